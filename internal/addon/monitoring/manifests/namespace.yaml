apiVersion: v1
kind: Namespace
metadata:
  name: openshift-monitoring
  # Prometheus finds the namespaces to watch by this label.
  labels: {openshift.io/cluster-monitoring: "true"}
  annotations: {openshift.io/node-selector: ""}
