apiVersion: v1
kind: Namespace
metadata:
  name: operator-lifecycle-manager
  annotations: {openshift.io/node-selector: ""}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: olm-operator-serviceaccount, namespace: operator-lifecycle-manager}
---
# OLM grants the operators that it installs whatever they ask for, so it must hold every right itself.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:controller:operator-lifecycle-manager
rules:
- {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
- {nonResourceURLs: ["*"], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: olm-operator-binding-operator-lifecycle-manager
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:controller:operator-lifecycle-manager"}
subjects:
- {kind: ServiceAccount, namespace: operator-lifecycle-manager, name: olm-operator-serviceaccount}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aggregate-olm-edit
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [operators.coreos.com]
  resources: [clusterserviceversions, catalogsources, installplans, subscriptions]
  verbs: [get, list, watch, create, update, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aggregate-olm-view
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [operators.coreos.com]
  resources: [clusterserviceversions, catalogsources, installplans, subscriptions]
  verbs: [get, list, watch]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: olm-operator
  namespace: operator-lifecycle-manager
  labels: {app: olm-operator}
spec:
  replicas: 1
  selector:
    matchLabels: {app: olm-operator}
  template:
    metadata:
      labels: {app: olm-operator}
    spec:
      serviceAccountName: olm-operator-serviceaccount
      containers:
      - name: olm-operator
        image: {{ .OperatorImage }}
        imagePullPolicy: IfNotPresent
        command: [/bin/olm]
        env:
        - {name: OPERATOR_NAME, value: olm-operator}
        - {name: OPERATOR_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        ports:
        - containerPort: 8080
        livenessProbe:
          httpGet: {scheme: HTTP, port: 8080, path: /healthz}
        readinessProbe:
          httpGet: {scheme: HTTP, port: 8080, path: /healthz}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog-operator
  namespace: operator-lifecycle-manager
  labels: {app: catalog-operator}
spec:
  replicas: 1
  selector:
    matchLabels: {app: catalog-operator}
  template:
    metadata:
      labels: {app: catalog-operator}
    spec:
      serviceAccountName: olm-operator-serviceaccount
      containers:
      - name: catalog-operator
        image: {{ .CatalogImage }}
        imagePullPolicy: IfNotPresent
        command: [/bin/catalog, -namespace, operator-lifecycle-manager, -debug]
        ports:
        - containerPort: 8080
        livenessProbe:
          httpGet: {scheme: HTTP, port: 8080, path: /healthz}
        readinessProbe:
          httpGet: {scheme: HTTP, port: 8080, path: /healthz}
