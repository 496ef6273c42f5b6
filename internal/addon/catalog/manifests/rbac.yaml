apiVersion: v1
kind: ServiceAccount
metadata: {name: service-catalog-apiserver, namespace: kube-service-catalog}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: service-catalog-controller, namespace: kube-service-catalog}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:service-catalog:aggregate-to-admin
  labels: {rbac.authorization.k8s.io/aggregate-to-admin: "true"}
rules:
- apiGroups: [servicecatalog.k8s.io]
  resources: [servicebrokers, serviceclasses, serviceplans, serviceinstances, servicebindings]
  verbs: [create, update, patch, delete, get, list, watch]
- {apiGroups: [settings.k8s.io], resources: [podpresets], verbs: [create, update, delete, get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:service-catalog:aggregate-to-edit
  labels: {rbac.authorization.k8s.io/aggregate-to-edit: "true"}
rules:
- apiGroups: [servicecatalog.k8s.io]
  resources: [servicebrokers, serviceclasses, serviceplans, serviceinstances, servicebindings]
  verbs: [create, update, patch, delete, get, list, watch]
- {apiGroups: [settings.k8s.io], resources: [podpresets], verbs: [create, update, delete, get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: system:service-catalog:aggregate-to-view
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
- apiGroups: [servicecatalog.k8s.io]
  resources: [servicebrokers, serviceclasses, serviceplans, serviceinstances, servicebindings]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: servicecatalog-serviceclass-viewer
rules:
- {apiGroups: [servicecatalog.k8s.io], resources: [clusterserviceclasses, clusterserviceplans], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: servicecatalog-serviceclass-viewer-binding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: servicecatalog-serviceclass-viewer}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: servicecatalog.k8s.io:service-catalog-readiness
rules:
- {nonResourceURLs: [/healthz/ready], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: servicecatalog.k8s.io:service-catalog-readiness
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "servicecatalog.k8s.io:service-catalog-readiness"}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:unauthenticated"}
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sar-creator
rules:
- {apiGroups: [""], resources: [subjectaccessreviews.authorization.k8s.io], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: service-catalog-sar-creator-binding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sar-creator}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: system:auth-delegator-binding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: extension-apiserver-authentication-reader-binding
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: namespace-viewer
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: service-catalog-namespace-viewer-binding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: namespace-viewer}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: service-catalog-controller-namespace-viewer-binding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: namespace-viewer}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: service-catalog-controller
rules:
- {apiGroups: [""], resources: [secrets], verbs: [create, update, patch, delete, get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [patch, create]}
- {apiGroups: [settings.k8s.io], resources: [podpresets], verbs: [create, update, delete, get, list, watch]}
- apiGroups: [servicecatalog.k8s.io]
  resources: [clusterservicebrokers, serviceinstances, servicebindings, servicebrokers]
  verbs: [get, list, watch]
- apiGroups: [servicecatalog.k8s.io]
  resources: [clusterserviceclasses, clusterserviceplans, serviceclasses, serviceplans]
  verbs: [create, update, patch, delete, get, list, watch]
- apiGroups: [servicecatalog.k8s.io]
  resources:
  - clusterservicebrokers/status
  - clusterserviceclasses/status
  - clusterserviceplans/status
  - servicebrokers/status
  - serviceclasses/status
  - serviceplans/status
  - serviceinstances/status
  - serviceinstances/reference
  - servicebindings/status
  - servicebindings/finalizers
  verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: service-catalog-controller-binding
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: service-catalog-controller}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: configmap-accessor, namespace: kube-service-catalog}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [create, update, get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: configmap-accessor-binding
  namespace: kube-service-catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: configmap-accessor}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-controller}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: cluster-info-configmap, namespace: kube-service-catalog}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [create, update, get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cluster-info-configmap-binding
  namespace: kube-service-catalog
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cluster-info-configmap}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-controller}
