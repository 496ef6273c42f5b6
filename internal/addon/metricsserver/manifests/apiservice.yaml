apiVersion: apiregistration.k8s.io/v1beta1
kind: APIService
metadata:
  name: v1beta1.metrics.k8s.io
  labels: {kubernetes.io/cluster-service: "true", metrics-server-infra: support}
spec:
  group: metrics.k8s.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {namespace: openshift-metrics-server, name: metrics-server}
  caBundle: {{ . }}
