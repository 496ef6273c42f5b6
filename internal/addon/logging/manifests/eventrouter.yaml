# The event router writes the cluster's events to its log, from where Fluentd takes them.
apiVersion: v1
kind: ServiceAccount
metadata: {name: aggregated-logging-eventrouter, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: event-reader}
rules:
- {apiGroups: [""], resources: [events], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: event-reader-binding}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: event-reader}
subjects:
- {kind: ServiceAccount, namespace: default, name: aggregated-logging-eventrouter}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: logging-eventrouter, namespace: default}
data:
  config.json: |
    {
        "sink": "stdout"
    }
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: logging-eventrouter
  namespace: default
  labels: &labels {provider: openshift, component: eventrouter, logging-infra: eventrouter}
spec:
  replicas: 1
  selector: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: aggregated-logging-eventrouter
      nodeSelector: {{ optional .Selector }}
      containers:
      - name: kube-eventrouter
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Resources }}
        volumeMounts:
        - {name: config-volume, mountPath: /etc/eventrouter}
      volumes:
      - {name: config-volume, configMap: {name: logging-eventrouter}}
