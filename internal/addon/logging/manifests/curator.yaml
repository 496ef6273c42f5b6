apiVersion: v1
kind: ServiceAccount
metadata: {name: aggregated-logging-curator, namespace: openshift-logging}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: logging-curator, namespace: openshift-logging}
data:
  config.yaml: |
    # For each project: how long its logs are kept, as delete: {days: N}.
  actions.yaml: |
    # Actions in Curator's own format, which take the place of config.yaml.
  curator5.yaml: {{ include "curator5.yaml" . | toYAML }}
{{- range .Stores }}
---
apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: logging-curator{{ .Suffix }}
  namespace: openshift-logging
  labels: &labels
    provider: openshift
    component: curator{{ .Suffix }}
    logging-infra: curator
spec:
  schedule: {{ .Minute }} {{ .Hour }} * * *
  concurrencyPolicy: Forbid
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        metadata:
          labels: *labels
          annotations:
            shiftctl.io/template-sum: {{ podChecksum }}
        spec:
          serviceAccountName: aggregated-logging-curator
          restartPolicy: Never
          nodeSelector: {{ optional .Curator.Selector }}
          containers:
          - name: curator
            image: {{ .Curator.Image }}
            imagePullPolicy: IfNotPresent
            resources: {{ optional .Curator.Resources }}
            env:
            - name: CURATOR_DEFAULT_DAYS
              value: {{ print .Days }}
            - {name: CURATOR_LOG_LEVEL, value: ERROR}
            - {name: CURATOR_SCRIPT_LOG_LEVEL, value: INFO}
            - {name: CURATOR_TIMEOUT, value: "300"}
            - {name: ES_CA, value: /etc/curator/keys/ca}
            - {name: ES_CLIENT_CERT, value: /etc/curator/keys/cert}
            - {name: ES_CLIENT_KEY, value: /etc/curator/keys/key}
            - name: ES_HOST
              value: logging-es{{ .Suffix }}
            - {name: ES_PORT, value: "9200"}
            - {name: K8S_HOST_URL, value: "https://kubernetes.default.svc.cluster.local"}
            volumeMounts:
            - {name: certs, mountPath: /etc/curator/keys, readOnly: true}
            - {name: config, mountPath: /etc/curator/settings, readOnly: true}
          volumes:
          - {name: certs, secret: {secretName: logging-curator}}
          - {name: config, configMap: {name: logging-curator}}
{{- end }}
