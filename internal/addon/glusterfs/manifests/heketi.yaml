# A bootstrap heketi, whose database is in its pod, makes the volume for the database of the lasting one.
{{- $name := .DeploymentName }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Namespace }}
  labels:
    glusterfs: {{ $name }}-service
    {{ if .Bootstrap }}deploy-heketi: support{{ else }}heketi: {{ .Name }}-service{{ end }}
spec:
  selector:
    glusterfs: {{ $name }}-pod
  ports:
  - {name: heketi, port: 8080, targetPort: 8080}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: {{ $name }}
  namespace: {{ .Namespace }}
  labels:
    glusterfs: {{ $name }}-dc
    {{ if .Bootstrap }}deploy-heketi: support{{ else }}heketi: {{ .Name }}-dc{{ end }}
spec:
  replicas: 1
  selector:
    glusterfs: {{ $name }}-pod
  strategy: {type: Recreate}
  triggers:
  - type: ConfigChange
  template:
    metadata:
      labels:
        glusterfs: {{ $name }}-pod
        {{ if .Bootstrap }}deploy-heketi: support{{ else }}heketi: {{ .Name }}-pod{{ end }}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: heketi-{{ .Name }}-service-account
      containers:
      - name: heketi
        image: {{ .Heketi.Image }}
        imagePullPolicy: IfNotPresent
        env:
        - name: HEKETI_ADMIN_KEY
          valueFrom: &adminKey
            secretKeyRef:
              name: heketi-{{ .Name }}-admin-secret
              key: key
        - {name: HEKETI_CLI_KEY, valueFrom: *adminKey}
        - {name: HEKETI_CLI_USER, value: admin}
        - {name: HEKETI_DEBUG_UMOUNT_FAILURES, value: "true"}
        - name: HEKETI_EXECUTOR
          value: {{ .Heketi.Executor }}
        - name: HEKETI_FSTAB
          value: {{ optional .Heketi.Fstab }}
        - {name: HEKETI_IGNORE_STALE_OPERATIONS, value: "true"}
        - {name: HEKETI_KUBE_GLUSTER_DAEMONSET, value: "1"}
        - name: HEKETI_LVM_WRAPPER
          value: {{ optional .Heketi.LVMWrapper }}
        - {name: HEKETI_SNAPSHOT_LIMIT, value: "14"}
        - name: HEKETI_USER_KEY
          valueFrom:
            secretKeyRef:
              name: heketi-{{ .Name }}-user-secret
              key: key
        ports:
        - containerPort: 8080
        readinessProbe:
          httpGet: {path: /hello, port: 8080}
          initialDelaySeconds: 3
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /hello, port: 8080}
          initialDelaySeconds: 30
          timeoutSeconds: 3
        volumeMounts:
        - {name: db, mountPath: /var/lib/heketi}
        - {name: config, mountPath: /etc/heketi}
      volumes:
      - name: db
        {{- if .Bootstrap }}
        emptyDir: {}
        {{- else }}
        glusterfs:
          endpoints: heketi-db-{{ .Name }}-endpoints
          path: heketidbstorage
        {{- end }}
      - name: config
        secret:
          secretName: heketi-{{ .Name }}-config-secret
{{- if not .Bootstrap }}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: {{ .Heketi.Route }}
  namespace: {{ .Namespace }}
  labels:
    glusterfs: {{ $name }}-route
    heketi: {{ .Name }}-route
spec:
  to:
    kind: Service
    name: {{ $name }}
{{- end }}
