apiVersion: v1
kind: ServiceAccount
metadata:
  name: hawkular
  namespace: {{ .Namespace }}
  labels: {metrics-infra: support}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: hawkular-view
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- kind: ServiceAccount
  namespace: {{ .Namespace }}
  name: hawkular
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hawkular-metrics
  labels: {metrics-infra: hawkular-metrics}
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hawkular-namespace-watcher
  labels: {metrics-infra: hawkular}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: hawkular-metrics}
subjects:
- kind: ServiceAccount
  namespace: {{ .Namespace }}
  name: hawkular
---
apiVersion: v1
kind: Service
metadata:
  name: hawkular-metrics
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-metrics, name: hawkular-metrics}
spec:
  selector: {name: hawkular-metrics}
  ports:
  - {port: 443, targetPort: https-endpoint}
---
# The route's certificates are set afterwards, so that no diff shows the key.
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: hawkular-metrics
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-metrics}
  annotations: {{ optional .RouteAnnotations }}
spec:
  host: {{ .Route.Host }}
  to: {kind: Service, name: hawkular-metrics}
  tls: {termination: reencrypt}
---
apiVersion: v1
kind: ReplicationController
metadata:
  name: hawkular-metrics
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-metrics, name: hawkular-metrics}
spec:
  replicas: {{ if .Started }}{{ .Hawkular.Replicas }}{{ else }}0{{ end }}
  selector: {name: hawkular-metrics}
  template:
    metadata:
      labels: {metrics-infra: hawkular-metrics, name: hawkular-metrics}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: hawkular
      nodeSelector: {{ optional .Hawkular.Selector }}
      containers:
      - name: hawkular-metrics
        image: {{ .Hawkular.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Hawkular.Resources }}
        command:
        - /opt/hawkular/scripts/hawkular-metrics-wrapper.sh
        - -b
        - 0.0.0.0
        - -Dhawkular.metrics.openshift.auth-methods=openshift-oauth,htpasswd
        - -Dhawkular.metrics.openshift.htpasswd-file=/hawkular-account/hawkular-metrics.htpasswd
        - -Dhawkular.metrics.allowed-cors-access-control-allow-headers=authorization
        - -Dhawkular.alerts.openshift.auth-methods=openshift-oauth,htpasswd
        - -Dhawkular.alerts.openshift.htpasswd-file=/hawkular-account/hawkular-metrics.htpasswd
        - -Dhawkular.alerts.allowed-cors-access-control-allow-headers=authorization
        - -Dhawkular.metrics.cassandra.nodes=hawkular-cassandra
        - -Dhawkular.metrics.cassandra.use-ssl
        - -Dhawkular-alerts.cassandra-nodes=hawkular-cassandra
        - -Dhawkular-alerts.cassandra-use-ssl
        - -Dhawkular.metrics.default-ttl={{ .Days }}
        - -Dhawkular.metrics.admin-tenant=_hawkular_admin
        - -Dhawkular.metrics.jmx-reporting-enabled
        - -Dorg.apache.tomcat.util.buf.UDecoder.ALLOW_ENCODED_SLASH=true
        - -Dorg.apache.catalina.connector.CoyoteAdapter.ALLOW_BACKSLASH=true
        - -Dcom.datastax.driver.FORCE_NIO=true
        - -DKUBERNETES_MASTER_URL=https://kubernetes.default.svc
        - -DUSER_WRITE_ACCESS={{ if .UsersWrite }}True{{ else }}False{{ end }}
        env:
        - {name: ENABLE_PROMETHEUS_ENDPOINT, value: "True"}
        - {name: JGROUPS_PASSWORD, valueFrom: {secretKeyRef: {name: hawkular-metrics-account, key: jgroups.password}}}
        - {name: MASTER_URL, value: "https://kubernetes.default.svc"}
        - {name: OPENSHIFT_KUBE_PING_LABELS, value: "metrics-infra=hawkular-metrics,name=hawkular-metrics"}
        - {name: OPENSHIFT_KUBE_PING_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - name: STARTUP_TIMEOUT
          value: {{ print .StartupSeconds }}
        - {name: TRUSTSTORE_AUTHORITIES, value: /hawkular-metrics-certs/tls.truststore.crt}
        ports:
        - {name: http-endpoint, containerPort: 8080}
        - {name: https-endpoint, containerPort: 8443}
        - {name: ping, containerPort: 8888}
        volumeMounts:
        - {name: hawkular-metrics-certs, mountPath: /hawkular-metrics-certs}
        - {name: hawkular-metrics-account, mountPath: /hawkular-account}
        readinessProbe:
          exec: {command: [/opt/hawkular/scripts/hawkular-metrics-readiness.py]}
        livenessProbe:
          exec: {command: [/opt/hawkular/scripts/hawkular-metrics-liveness.py]}
      volumes:
      - {name: hawkular-metrics-certs, secret: {secretName: hawkular-metrics-certs}}
      - {name: hawkular-metrics-account, secret: {secretName: hawkular-metrics-account}}
