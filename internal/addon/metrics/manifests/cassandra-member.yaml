# Each member has a controller of its own, because each has a claim of its own.
apiVersion: v1
kind: ReplicationController
metadata:
  name: hawkular-cassandra-{{ .Number }}
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-cassandra, name: hawkular-cassandra, type: hawkular-cassandra}
spec:
  replicas: {{ if .Started }}1{{ else }}0{{ end }}
  selector:
    name: hawkular-cassandra-{{ .Number }}
  template:
    metadata:
      labels:
        metrics-infra: hawkular-cassandra
        name: hawkular-cassandra-{{ .Number }}
        type: hawkular-cassandra
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: cassandra
      nodeSelector: {{ optional .Cassandra.Selector }}
      terminationGracePeriodSeconds: 1800
      securityContext:
        supplementalGroups:
        - {{ .StorageGroup }}
        {{- if .Identity.Level }}
        # Nothing assigns these in openshift-infra, and a pod with another SELinux level could not read the last one's data.
        runAsUser: {{ .Identity.User }}
        fsGroup: {{ .Identity.Group }}
        seLinuxOptions:
          level: {{ .Identity.Level }}
        {{- end }}
      containers:
      - name: hawkular-cassandra-{{ .Number }}
        image: {{ .Cassandra.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Cassandra.Resources }}
        command:
        - /opt/apache-cassandra/bin/cassandra-docker.sh
        - --cluster_name=hawkular-metrics
        - --data_volume=/cassandra_data
        - --internode_encryption=all
        - --require_node_auth=true
        - --enable_client_encryption=true
        - --require_client_auth=true
        env:
        - {name: CASSANDRA_DATA_VOLUME, value: /cassandra_data}
        - name: CASSANDRA_MASTER
          value: {{ eq .Number 1 | print }}
        - name: CPU_LIMIT
          valueFrom:
            resourceFieldRef:
              containerName: hawkular-cassandra-{{ .Number }}
              resource: limits.cpu
              divisor: 1m
        - {name: ENABLE_PROMETHEUS_ENDPOINT, value: "True"}
        - {name: JVM_OPTS, value: -Dcassandra.commitlog.ignorereplayerrors=true}
        - name: MEMORY_LIMIT
          valueFrom:
            resourceFieldRef:
              containerName: hawkular-cassandra-{{ .Number }}
              resource: limits.memory
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: TAKE_SNAPSHOT, value: "False"}
        - {name: TRUSTSTORE_CLIENT_AUTHORITIES, value: /hawkular-cassandra-certs/tls.client.truststore.crt}
        - {name: TRUSTSTORE_NODES_AUTHORITIES, value: /hawkular-cassandra-certs/tls.peer.truststore.crt}
        ports:
        - {name: cql-port, containerPort: 9042}
        - {name: thrift-port, containerPort: 9160}
        - {name: tcp-port, containerPort: 7000}
        - {name: ssl-port, containerPort: 7001}
        volumeMounts:
        - {name: cassandra-data, mountPath: /cassandra_data}
        - {name: hawkular-cassandra-certs, mountPath: /hawkular-cassandra-certs}
        readinessProbe:
          exec: {command: [/opt/apache-cassandra/bin/cassandra-docker-ready.sh]}
          timeoutSeconds: 10
        lifecycle:
          postStart:
            exec: {command: [/opt/apache-cassandra/bin/cassandra-poststart.sh]}
          preStop:
            exec: {command: [/opt/apache-cassandra/bin/cassandra-prestop.sh]}
      volumes:
      - name: cassandra-data
        {{- if .Claim }}
        persistentVolumeClaim:
          claimName: {{ .Claim }}
        {{- else }}
        emptyDir: {}
        {{- end }}
      - {name: hawkular-cassandra-certs, secret: {secretName: hawkular-cassandra-certs}}
