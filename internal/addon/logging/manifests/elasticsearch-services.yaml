apiVersion: v1
kind: ConfigMap
metadata:
  name: logging-elasticsearch{{ .Suffix }}
  namespace: openshift-logging
data: {{ include "elasticsearch-config.yaml" . }}
---
apiVersion: v1
kind: Service
metadata:
  name: logging-es{{ .Suffix }}
  namespace: openshift-logging
  labels: {logging-infra: support}
spec:
  selector:
    provider: openshift
    component: es{{ .Suffix }}
  ports:
  - {port: 9200, targetPort: restapi}
---
# The members must find each other before any of them is ready.
apiVersion: v1
kind: Service
metadata:
  name: logging-es{{ .Suffix }}-cluster
  namespace: openshift-logging
  labels: {logging-infra: support}
  annotations: {service.alpha.kubernetes.io/tolerate-unready-endpoints: "true"}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    provider: openshift
    component: es{{ .Suffix }}
  ports:
  - port: 9300
---
apiVersion: v1
kind: Service
metadata:
  name: logging-es{{ .Suffix }}-prometheus
  namespace: openshift-logging
  labels: {logging-infra: support}
  annotations:
    service.alpha.openshift.io/serving-cert-secret-name: prometheus-tls{{ .Suffix }}
    prometheus.io/scrape: "true"
    prometheus.io/scheme: https
    prometheus.io/path: /_prometheus/metrics
    prometheus.io/port: "4443"
spec:
  selector:
    provider: openshift
    component: es{{ .Suffix }}
  ports:
  - {name: proxy, port: 443, targetPort: 4443}
