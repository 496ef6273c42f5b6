# The provisioners of both groups share this role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: glusterblock-provisioner-runner
  labels: {glusterfs: block-provisioner-runner-clusterrole, glusterblock: provisioner-runner-clusterrole}
rules:
- {apiGroups: [""], resources: [persistentvolumes], verbs: [get, list, watch, create, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, update]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [endpoints], verbs: [get, list, watch, create, update, patch]}
- {apiGroups: [""], resources: [events], verbs: [list, watch, create, update, patch]}
- {apiGroups: [""], resources: [secrets], verbs: [get, create, delete]}
- {apiGroups: [""], resources: [services], verbs: [get]}
- {apiGroups: [""], resources: [routes], verbs: [get, list]}
