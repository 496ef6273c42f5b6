apiVersion: v1
kind: ServiceAccount
metadata:
  name: cassandra
  namespace: {{ .Namespace }}
  labels: {metrics-infra: support}
---
apiVersion: v1
kind: Service
metadata:
  name: hawkular-cassandra
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-cassandra, name: hawkular-cassandra}
spec:
  selector: {type: hawkular-cassandra}
  ports:
  - {name: cql-port, port: 9042, targetPort: cql-port}
  - {name: thrift-port, port: 9160, targetPort: thrift-port}
  - {name: tcp-port, port: 7000, targetPort: tcp-port}
  - {name: ssl-port, port: 7001, targetPort: ssl-port}
---
apiVersion: v1
kind: Service
metadata:
  name: hawkular-cassandra-nodes
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-cassandra, name: hawkular-cassandra}
spec:
  clusterIP: None
  selector: {type: hawkular-cassandra}
  ports:
  - {name: cql-port, port: 9042, targetPort: cql-port}
  - {name: thrift-port, port: 9160, targetPort: thrift-port}
  - {name: tcp-port, port: 7000, targetPort: tcp-port}
  - {name: ssl-port, port: 7001, targetPort: ssl-port}
