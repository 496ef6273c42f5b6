# This job makes Cassandra's tables.
apiVersion: batch/v1
kind: Job
metadata:
  name: hawkular-metrics-schema
  namespace: {{ .Namespace }}
  labels: {metrics-infra: hawkular-metrics, name: hawkular-metrics-schema}
spec:
  template:
    metadata:
      labels: {metrics-infra: hawkular-metrics, name: hawkular-metrics-schema}
      annotations:
        # It runs again when the first member changes, which may then have lost the tables.
        shiftctl.io/template-sum: {{ include "cassandra-member.yaml" .FirstMember | podChecksum }}
    spec:
      restartPolicy: OnFailure
      nodeSelector: {{ optional .Schema.Selector }}
      containers:
      - name: hawkular-metrics-schema
        image: {{ .Schema.Image }}
        imagePullPolicy: IfNotPresent
        env:
        - {name: TRUSTSTORE_AUTHORITIES, value: /hawkular-metrics-certs/tls.truststore.crt}
        volumeMounts:
        - {name: hawkular-metrics-certs, mountPath: /hawkular-metrics-certs}
        - {name: hawkular-metrics-account, mountPath: /hawkular-account}
      volumes:
      - {name: hawkular-metrics-certs, secret: {secretName: hawkular-metrics-certs}}
      - {name: hawkular-metrics-account, secret: {secretName: hawkular-metrics-account}}
