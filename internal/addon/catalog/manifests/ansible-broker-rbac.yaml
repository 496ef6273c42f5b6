apiVersion: v1
kind: ServiceAccount
metadata: {name: asb, namespace: openshift-ansible-service-broker}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: asb-client, namespace: openshift-ansible-service-broker}
---
# The controllers fill the token in.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: asb-client
  namespace: openshift-ansible-service-broker
  annotations: {kubernetes.io/service-account.name: asb-client}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: asb-auth
rules:
- {apiGroups: [""], resources: [namespaces], verbs: [create, delete]}
- {apiGroups: [authorization.openshift.io], resources: [subjectrulesreview], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [image.openshift.io], resources: [images], verbs: [get, list]}
- {apiGroups: [""], resources: [images], verbs: [get, list]}
- {apiGroups: [network.openshift.io], resources: [clusternetworks], verbs: [get]}
- {apiGroups: [network.openshift.io], resources: [netnamespaces], verbs: [get, update]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, delete]}
- {apiGroups: [automationbroker.io], resources: [bundles, bundlebindings, bundleinstances], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: asb-access
rules:
- {nonResourceURLs: [/osb, "/osb/*"], verbs: [get, post, put, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: asb-user-access
  labels:
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
    rbac.authorization.k8s.io/aggregate-to-{{ .SandboxRole }}: "true"
rules:
- {apiGroups: [automationbroker.io], resources: [access], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: asb-admin
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}
subjects:
- {kind: ServiceAccount, namespace: openshift-ansible-service-broker, name: asb}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: asb-auth
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: asb-auth}
subjects:
- {kind: ServiceAccount, namespace: openshift-ansible-service-broker, name: asb}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: asb-access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: asb-access}
subjects:
- {kind: ServiceAccount, namespace: openshift-ansible-service-broker, name: asb-client}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: bundles.automationbroker.io}
spec:
  group: automationbroker.io
  version: v1alpha1
  scope: Namespaced
  names: {kind: Bundle, singular: bundle, plural: bundles}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: bundlebindings.automationbroker.io}
spec:
  group: automationbroker.io
  version: v1alpha1
  scope: Namespaced
  names: {kind: BundleBinding, singular: bundlebinding, plural: bundlebindings}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: bundleinstances.automationbroker.io}
spec:
  group: automationbroker.io
  version: v1alpha1
  scope: Namespaced
  names: {kind: BundleInstance, singular: bundleinstance, plural: bundleinstances}
