apiVersion: v1
kind: ServiceAccount
metadata:
  name: heapster
  namespace: {{ .Namespace }}
  labels: {metrics-infra: support}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: heapster-cluster-reader
  labels: {metrics-infra: heapster}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-reader}
subjects:
- kind: ServiceAccount
  namespace: {{ .Namespace }}
  name: heapster
---
apiVersion: v1
kind: Service
metadata:
  name: heapster
  namespace: {{ .Namespace }}
  labels: {metrics-infra: heapster, name: heapster}
  annotations: {service.alpha.openshift.io/serving-cert-secret-name: heapster-certs}
spec:
  selector: {name: heapster}
  ports:
  - {port: 80, targetPort: http-endpoint}
---
apiVersion: v1
kind: ReplicationController
metadata:
  name: heapster
  namespace: {{ .Namespace }}
  labels: {metrics-infra: heapster, name: heapster}
spec:
  replicas: {{ if .Started }}1{{ else }}0{{ end }}
  selector: {name: heapster}
  template:
    metadata:
      labels: {metrics-infra: heapster, name: heapster}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: heapster
      nodeSelector: {{ optional .Heapster.Selector }}
      containers:
      - name: heapster
        image: {{ .Heapster.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Heapster.Resources }}
        command:
        - heapster-wrapper.sh
        - --wrapper.allowed_users_file=/secrets/heapster.allowed-users
        - --source=kubernetes.summary_api:${MASTER_URL}?useServiceAccount=true&kubeletHttps=true&kubeletPort=10250
        - --tls_cert=/heapster-certs/tls.crt
        - --tls_key=/heapster-certs/tls.key
        - --tls_client_ca=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt
        - --allowed_users=%allowed_users%
        - --metric_resolution={{ .Resolution }}
        {{- if not .Standalone }}
        - --wrapper.username_file=/hawkular-account/hawkular-metrics.username
        - --wrapper.password_file=/hawkular-account/hawkular-metrics.password
        - --wrapper.endpoint_check=https://hawkular-metrics:443/hawkular/metrics/status
        - "--sink=hawkular:https://hawkular-metrics:443?tenant=_system&labelToTenant=pod_namespace&labelNodeId=nodename\
          &caCert=/hawkular-metrics-certs/tls.crt&user=%username%&pass=%password%\
          &filter=label(container_name:^system.slice.*|^user.slice)&concurrencyLimit=5"
        readinessProbe:
          exec: {command: [/opt/heapster-readiness.sh]}
        {{- end }}
        env:
        - name: STARTUP_TIMEOUT
          value: {{ print .StartupSeconds }}
        ports:
        - {name: http-endpoint, containerPort: 8082}
        volumeMounts:
        - {name: heapster-secrets, mountPath: /secrets}
        - {name: heapster-certs, mountPath: /heapster-certs}
        {{- if not .Standalone }}
        - {name: hawkular-metrics-certs, mountPath: /hawkular-metrics-certs}
        - {name: hawkular-metrics-account, mountPath: /hawkular-account}
        {{- end }}
      volumes:
      - {name: heapster-secrets, secret: {secretName: heapster-secrets}}
      - {name: heapster-certs, secret: {secretName: heapster-certs}}
      {{- if not .Standalone }}
      - {name: hawkular-metrics-certs, secret: {secretName: hawkular-metrics-certs}}
      - {name: hawkular-metrics-account, secret: {secretName: hawkular-metrics-account}}
      {{- end }}
