apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: {{ .Name }}
  namespace: openshift-logging
  labels: &labels
    provider: openshift
    component: es{{ .Suffix }}
    logging-infra: elasticsearch
    deployment: {{ .Name }}
spec:
  replicas: 1
  selector: *labels
  # With a trigger, one change would stop all members at once.
  triggers: []
  revisionHistoryLimit: 0
  strategy:
    type: Recreate
    recreateParams: {timeoutSeconds: 1800}
  template:
    metadata:
      labels: *labels
      annotations:
        shiftctl.io/template-sum: {{ include "elasticsearch-config.yaml" . | podChecksum }}
    spec:
      serviceAccountName: aggregated-logging-elasticsearch
      nodeSelector: {{ optional .Elasticsearch.Selector }}
      securityContext:
        supplementalGroups:
        - {{ .StorageGroup }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {logging-infra: elasticsearch}
      containers:
      - name: elasticsearch
        image: {{ .Elasticsearch.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Elasticsearch.Resources }}
        env:
        - name: CLUSTER_NAME
          value: logging-es{{ .Suffix }}
        - name: DC_NAME
          value: {{ .Name }}
        - {name: HAS_DATA, value: "true"}
        - {name: HEAP_DUMP_LOCATION, value: /elasticsearch/persistent/heapdump.hprof}
        - name: INSTANCE_RAM
          value: {{ .Elasticsearch.MemoryLimit }}
        - {name: IS_MASTER, value: "true"}
        - {name: KUBERNETES_TRUST_CERTIFICATES, value: "true"}
        - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - name: NODE_QUORUM
          value: {{ print .Quorum }}
        - name: POD_LABEL
          value: component=es{{ .Suffix }}
        - name: PRIMARY_SHARDS
          value: {{ print .Shards }}
        - name: PROMETHEUS_USER
          value: {{ .MetricsReader }}
        - {name: READINESS_PROBE_TIMEOUT, value: "30"}
        - {name: RECOVER_AFTER_TIME, value: 5m}
        - name: RECOVER_EXPECTED_NODES
          value: {{ print .Elasticsearch.Replicas }}
        - name: REPLICA_SHARDS
          value: {{ print .ReplicaShards }}
        - name: SERVICE_DNS
          value: logging-es{{ .Suffix }}-cluster
        ports:
        - {name: restapi, containerPort: 9200}
        - {name: cluster, containerPort: 9300}
        volumeMounts:
        - {name: elasticsearch, mountPath: /etc/elasticsearch/secret, readOnly: true}
        - {name: elasticsearch-config, mountPath: /usr/share/java/elasticsearch/config, readOnly: true}
        - {name: elasticsearch-storage, mountPath: /elasticsearch/persistent}
        - {name: podinfo, mountPath: /etc/podinfo, readOnly: true}
        readinessProbe:
          exec: {command: [/usr/share/elasticsearch/probe/readiness.sh]}
          initialDelaySeconds: 10
          timeoutSeconds: 30
          periodSeconds: 5
      - name: proxy
        image: {{ .MetricsProxyImage }}
        imagePullPolicy: IfNotPresent
        resources:
          requests: {cpu: 100m, memory: 64Mi}
          limits: {memory: 64Mi}
        args:
        - --provider=openshift
        - --https-address=:4443
        - --tls-cert=/etc/tls/private/tls.crt
        - --tls-key=/etc/tls/private/tls.key
        - --upstream=https://localhost:9200
        - --upstream-ca=/etc/elasticsearch/secret/admin-ca
        - --cookie-secret-file=/etc/elasticsearch/secret/cookie-secret
        - --client-id=system:serviceaccount:openshift-logging:aggregated-logging-elasticsearch
        - --client-secret-file=/var/run/secrets/kubernetes.io/serviceaccount/token
        - '--openshift-sar={"namespace": "openshift-logging", "verb": "view", "resource": "prometheus", "group": "metrics.openshift.io"}'
        - '--openshift-delegate-urls={"/": {"namespace": "openshift-logging", "verb": "view", "resource": "prometheus",
          "group": "metrics.openshift.io"}}'
        - --pass-access-token
        - --pass-user-headers
        - --pass-user-bearer-token
        ports:
        - {name: proxy, containerPort: 4443}
        volumeMounts:
        - {name: proxy-tls, mountPath: /etc/tls/private, readOnly: true}
        - {name: elasticsearch, mountPath: /etc/elasticsearch/secret, readOnly: true}
      volumes:
      - name: proxy-tls
        secret:
          secretName: prometheus-tls{{ .Suffix }}
      - {name: elasticsearch, secret: {secretName: logging-elasticsearch}}
      - name: elasticsearch-config
        configMap:
          name: logging-elasticsearch{{ .Suffix }}
      - name: podinfo
        downwardAPI:
          items:
          - {path: mem_limit, resourceFieldRef: {containerName: elasticsearch, resource: limits.memory}}
      - name: elasticsearch-storage
        {{- if .Claim }}
        persistentVolumeClaim:
          claimName: {{ .Claim }}
        {{- else }}
        emptyDir: {}
        {{- end }}
