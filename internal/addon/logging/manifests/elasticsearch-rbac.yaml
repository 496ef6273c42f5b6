apiVersion: v1
kind: ServiceAccount
metadata: {name: aggregated-logging-elasticsearch, namespace: openshift-logging}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: logging-elasticsearch-view-role, namespace: openshift-logging}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
- {kind: ServiceAccount, namespace: openshift-logging, name: aggregated-logging-elasticsearch}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rolebinding-reader}
rules:
- {apiGroups: [""], resources: [clusterrolebindings], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: logging-elasticsearch-rolebinding-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rolebinding-reader}
subjects:
- {kind: ServiceAccount, namespace: openshift-logging, name: aggregated-logging-elasticsearch}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: logging-elasticsearch-auth-delegator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
- {kind: ServiceAccount, namespace: openshift-logging, name: aggregated-logging-elasticsearch}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: prometheus-metrics-viewer, namespace: openshift-logging}
rules:
- {apiGroups: [metrics.openshift.io], resources: [prometheus], verbs: [view]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: prometheus-metrics-viewer, namespace: openshift-logging}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: prometheus-metrics-viewer}
subjects:
- kind: ServiceAccount
  namespace: {{ .PrometheusNamespace }}
  name: prometheus
