apiVersion: v1
kind: ServiceAccount
metadata:
  name: metrics-server
  namespace: openshift-metrics-server
  labels: {kubernetes.io/cluster-service: "true", metrics-server-infra: support}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:metrics-server
  labels: {kubernetes.io/cluster-service: "true", metrics-server-infra: support}
rules:
- {apiGroups: [""], resources: [pods, nodes, nodes/stats, namespaces], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:metrics-server
  labels: {kubernetes.io/cluster-service: "true", metrics-server-infra: support}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:metrics-server"}
subjects:
- {kind: ServiceAccount, namespace: openshift-metrics-server, name: metrics-server}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: metrics-server:system:auth-delegator
  labels: {kubernetes.io/cluster-service: "true", metrics-server-infra: support}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
- {kind: ServiceAccount, namespace: openshift-metrics-server, name: metrics-server}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: metrics-server-auth-reader
  namespace: kube-system
  labels: {kubernetes.io/cluster-service: "true", metrics-server-infra: support}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, namespace: openshift-metrics-server, name: metrics-server}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:aggregated-metrics-reader
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-cluster-reader: "true"
rules:
- {apiGroups: [metrics.k8s.io], resources: [pods, nodes], verbs: [get, list, watch]}
---
apiVersion: v1
kind: Service
metadata:
  name: metrics-server
  namespace: openshift-metrics-server
  labels: {kubernetes.io/cluster-service: "true", kubernetes.io/name: Metrics-server, metrics-server-infra: metrics-server}
spec:
  selector: {k8s-app: metrics-server}
  ports:
  - {port: 443, targetPort: https}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: metrics-server
  namespace: openshift-metrics-server
  labels: {k8s-app: metrics-server, kubernetes.io/cluster-service: "true", metrics-server-infra: metrics-server}
spec:
  replicas: 1
  selector:
    matchLabels: {k8s-app: metrics-server}
  template:
    metadata:
      labels: {k8s-app: metrics-server}
      annotations: {scheduler.alpha.kubernetes.io/critical-pod: ""}
    spec:
      serviceAccountName: metrics-server
      priorityClassName: system-cluster-critical
      nodeSelector: {{ optional .Selector }}
      containers:
      - name: metrics-server
        image: {{ .Image }}
        command:
        - /usr/bin/metrics-server
        - --source=kubernetes.summary_api:?useServiceAccount=true&kubeletHttps=true&kubeletPort=10250
        - --tls-cert-file=/certs/tls.crt
        - --tls-private-key-file=/certs/tls.key
        - --metric_resolution={{ .Resolution }}
        - --secure-port=8443
        ports:
        - {name: https, containerPort: 8443}
        volumeMounts:
        - {name: metrics-server-certs, mountPath: /certs, readOnly: true}
      volumes:
      - {name: metrics-server-certs, secret: {secretName: metrics-server-certs}}
