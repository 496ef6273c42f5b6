apiVersion: v1
kind: ServiceAccount
metadata:
  name: local-volume-provisioner
  namespace: {{ .Project }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "local-storage:provisioner-pv-binding"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:persistent-volume-provisioner"}
subjects:
- kind: ServiceAccount
  name: local-volume-provisioner
  namespace: {{ .Project }}
---
# It reads its node's labels. The role system:node would let it read every secret too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "local-storage:node-reader"}
rules:
- {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "local-storage:node-reader"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "local-storage:node-reader"}
subjects:
- kind: ServiceAccount
  name: local-volume-provisioner
  namespace: {{ .Project }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: local-volume-provisioner-config
  namespace: {{ .Project }}
data: {{ optional .Config }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: local-volume-provisioner
  namespace: {{ .Project }}
rules:
- {apiGroups: [""], resources: [configmaps], resourceNames: [local-volume-provisioner-config], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: local-volume-provisioner
  namespace: {{ .Project }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: local-volume-provisioner}
subjects:
- kind: ServiceAccount
  name: local-volume-provisioner
  namespace: {{ .Project }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: local-volume-provisioner
  namespace: {{ .Project }}
spec:
  selector:
    matchLabels: {app: local-volume-provisioner}
  template:
    metadata:
      labels: {app: local-volume-provisioner}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum (toYAML .Config) }}
    spec:
      serviceAccountName: local-volume-provisioner
      containers:
      - name: provisioner
        image: {{ .Image }}
        env:
        - {name: MY_NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        - {name: MY_NAMESPACE, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.namespace}}}
        - {name: VOLUME_CONFIG_NAME, value: local-volume-provisioner-config}
        # It empties released volumes, whichever project's pods have written to them.
        securityContext:
          runAsUser: 0
          seLinuxOptions: {level: "s0:c0.c1023"}
        volumeMounts:
        - name: local-storage
          mountPath: {{ .Path }}
        - {name: provisioner-config, mountPath: /etc/provisioner/config, readOnly: true}
      volumes:
      - name: local-storage
        hostPath:
          path: {{ .Path }}
      - {name: provisioner-config, configMap: {name: local-volume-provisioner-config}}
