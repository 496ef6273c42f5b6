apiVersion: v1
kind: ServiceAccount
metadata: {name: node-problem-detector, namespace: openshift-node-problem-detector}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: node-problem-detector}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:node-problem-detector"}
subjects:
- {kind: ServiceAccount, namespace: openshift-node-problem-detector, name: node-problem-detector}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: node-problem-detector, namespace: openshift-node-problem-detector}
data:
  kernel-monitor.json: {{ file "kernel-monitor.json" }}
  docker-monitor.json: {{ file "docker-monitor.json" }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: node-problem-detector
  namespace: openshift-node-problem-detector
  labels: {app: node-problem-detector}
spec:
  selector:
    matchLabels: {name: node-problem-detector}
  template:
    metadata:
      labels: {name: node-problem-detector}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum (file "kernel-monitor.json") (file "docker-monitor.json") }}
    spec:
      serviceAccountName: node-problem-detector
      containers:
      - name: node-problem-detector
        image: {{ .Image }}
        imagePullPolicy: {{ .PullPolicy }}
        command:
        - node-problem-detector
        - --logtostderr
        - --system-log-monitors=/etc/npd/kernel-monitor.json,/etc/npd/docker-monitor.json
        env:
        - {name: NODE_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: spec.nodeName}}}
        # SELinux lets no confined container read the journal.
        securityContext: {privileged: true}
        volumeMounts:
        - {name: log, mountPath: /host/log, readOnly: true}
        - {name: localtime, mountPath: /etc/localtime, readOnly: true}
        - {name: config, mountPath: /etc/npd}
      volumes:
      - {name: log, hostPath: {path: /var/log/}}
      - {name: localtime, hostPath: {path: /etc/localtime}}
      - {name: config, configMap: {name: node-problem-detector}}
