apiVersion: v1
kind: ServiceAccount
metadata: {name: aggregated-logging-fluentd, namespace: openshift-logging}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: logging-fluentd-cluster-reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-reader}
subjects:
- {kind: ServiceAccount, namespace: openshift-logging, name: aggregated-logging-fluentd}
---
apiVersion: scheduling.k8s.io/v1beta1
kind: PriorityClass
metadata: {name: cluster-logging}
value: 100000
---
apiVersion: v1
kind: ConfigMap
metadata: {name: logging-fluentd, namespace: openshift-logging}
data:
  # The image holds the pieces that this chains.
  fluent.conf: |
    @include configs.d/openshift/system.conf
    @include configs.d/openshift/input-pre-*.conf
    @include configs.d/dynamic/input-docker-*.conf
    @include configs.d/dynamic/input-syslog-*.conf
    @include configs.d/openshift/input-post-*.conf
    <label @INGRESS>
      @include configs.d/openshift/filter-pre-*.conf
      @include configs.d/openshift/filter-retag-journal.conf
      @include configs.d/openshift/filter-k8s-meta.conf
      @include configs.d/openshift/filter-kibana-transform.conf
      @include configs.d/openshift/filter-k8s-flatten-hash.conf
      @include configs.d/openshift/filter-k8s-record-transform.conf
      @include configs.d/openshift/filter-syslog-record-transform.conf
      @include configs.d/openshift/filter-viaq-data-model.conf
      @include configs.d/openshift/filter-post-*.conf
    </label>
    <label @OUTPUT>
      @include configs.d/openshift/output-pre-*.conf
      @include configs.d/openshift/output-operations.conf
      @include configs.d/openshift/output-applications.conf
    </label>
  throttle-config.yaml: |
    # For each project: how many lines are read at a time, as read_lines_limit: N.
  secure-forward.conf: |
    # A <store> here is sent a copy of the logs.
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logging-fluentd
  namespace: openshift-logging
  labels: {provider: openshift, component: fluentd, logging-infra: fluentd}
  annotations: {prometheus.io/scrape: "true", prometheus.io/port: "24231", prometheus.io/scheme: https}
spec:
  selector:
    matchLabels: {provider: openshift, component: fluentd}
  template:
    metadata:
      labels: {provider: openshift, component: fluentd, logging-infra: fluentd}
      annotations:
        scheduler.alpha.kubernetes.io/critical-pod: ""
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: aggregated-logging-fluentd
      priorityClassName: cluster-logging
      nodeSelector: {{ .Fluentd.Selector }}
      tolerations:
      - operator: Exists
      containers:
      - name: fluentd-elasticsearch
        image: {{ .Fluentd.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Fluentd.Resources }}
        securityContext: {privileged: true}
        env:
        {{- if .AuditsEngine }}
        - {name: AUDIT_CONTAINER_ENGINE, value: "true"}
        {{- end }}
        {{- with .AuditFile }}
        - name: AUDIT_FILE
          value: {{ . }}
        {{- end }}
        {{- with .AuditPositionFile }}
        - name: AUDIT_POS_FILE
          value: {{ . }}
        {{- end }}
        - {name: BUFFER_QUEUE_LIMIT, value: "32"}
        - {name: BUFFER_SIZE_LIMIT, value: 8m}
        - {name: ES_CA, value: /etc/fluent/keys/ca}
        - {name: ES_CLIENT_CERT, value: /etc/fluent/keys/cert}
        - {name: ES_CLIENT_KEY, value: /etc/fluent/keys/key}
        - {name: ES_HOST, value: logging-es}
        - {name: ES_PORT, value: "9200"}
        - {name: FILE_BUFFER_LIMIT, value: 256Mi}
        - {name: FLUENTD_CPU_LIMIT, valueFrom: {resourceFieldRef: {containerName: fluentd-elasticsearch, resource: limits.cpu}}}
        - {name: FLUENTD_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {containerName: fluentd-elasticsearch, resource: limits.memory}}}
        - {name: JOURNAL_READ_FROM_HEAD}
        - {name: JOURNAL_SOURCE}
        - {name: K8S_HOST_URL, value: "https://kubernetes.default.svc.cluster.local"}
        - name: MERGE_JSON_LOG
          value: {{ print .MergeJSON }}
        {{- if .AuditsEngine }}
        - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        {{- end }}
        - {name: OPS_CA, value: /etc/fluent/keys/ops-ca}
        - {name: OPS_CLIENT_CERT, value: /etc/fluent/keys/ops-cert}
        - {name: OPS_CLIENT_KEY, value: /etc/fluent/keys/ops-key}
        - name: OPS_HOST
          value: logging-es{{ .OpsStore.Suffix }}
        - {name: OPS_PORT, value: "9200"}
        {{- if .EventRouter }}
        - {name: TRANSFORM_EVENTS, value: "true"}
        {{- end }}
        volumeMounts:
        - {name: config, mountPath: /etc/fluent/configs.d/user, readOnly: true}
        - {name: certs, mountPath: /etc/fluent/keys, readOnly: true}
        - {name: dockerhostname, mountPath: /etc/docker-hostname, readOnly: true}
        - {name: runlogjournal, mountPath: /run/log/journal}
        - {name: varlog, mountPath: /var/log}
        - {name: filebufferstorage, mountPath: /var/lib/fluentd}
        - {name: varlibdockercontainers, mountPath: /var/lib/docker, readOnly: true}
        - {name: localtime, mountPath: /etc/localtime, readOnly: true}
        - {name: originnodecfg, mountPath: /etc/origin/node, readOnly: true}
        - {name: dockercfg, mountPath: /etc/sysconfig/docker, readOnly: true}
        - {name: dockerdaemoncfg, mountPath: /etc/docker, readOnly: true}
      volumes:
      - {name: config, configMap: {name: logging-fluentd}}
      - {name: certs, secret: {secretName: logging-fluentd}}
      - {name: dockerhostname, hostPath: {path: /etc/hostname}}
      - {name: runlogjournal, hostPath: {path: /run/log/journal}}
      - {name: varlog, hostPath: {path: /var/log}}
      - {name: filebufferstorage, hostPath: {path: /var/lib/fluentd}}
      - {name: varlibdockercontainers, hostPath: {path: /var/lib/docker}}
      - {name: localtime, hostPath: {path: /etc/localtime}}
      - {name: originnodecfg, hostPath: {path: /etc/origin/node}}
      - {name: dockercfg, hostPath: {path: /etc/sysconfig/docker}}
      - {name: dockerdaemoncfg, hostPath: {path: /etc/docker}}
