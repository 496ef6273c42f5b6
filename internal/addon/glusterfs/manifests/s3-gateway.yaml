{{- $id := print .Name "-" .S3.Account -}}
apiVersion: v1
kind: Service
metadata:
  name: gluster-s3-{{ $id }}-service
  namespace: {{ .Namespace }}
  labels:
    glusterfs: s3-{{ $id }}-service
    gluster-s3: {{ $id }}-service
spec:
  selector:
    glusterfs: s3-{{ $id }}-pod
  ports:
  - {port: 8080, targetPort: 8080}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: gluster-s3-{{ $id }}-route
  namespace: {{ .Namespace }}
  labels:
    glusterfs: s3-{{ $id }}-route
    gluster-s3: {{ $id }}-route
spec:
  to:
    kind: Service
    name: gluster-s3-{{ $id }}-service
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: gluster-s3-{{ $id }}-dc
  namespace: {{ .Namespace }}
  labels:
    glusterfs: s3-{{ $id }}-dc
    gluster-s3: {{ $id }}-dc
spec:
  replicas: 1
  selector:
    glusterfs: s3-{{ $id }}-pod
  strategy: {type: Recreate}
  triggers:
  - type: ConfigChange
  template:
    metadata:
      labels:
        glusterfs: s3-{{ $id }}-pod
        gluster-s3: {{ $id }}-pod
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: gluster-s3-{{ .Name }}
      containers:
      # The image runs systemd, for which it is privileged and sees the host's cgroups.
      - name: gluster-s3
        image: {{ .S3.Image }}
        imagePullPolicy: IfNotPresent
        securityContext: {privileged: true}
        env:
        - name: S3_ACCOUNT
          value: {{ .S3.Account }}
        - name: S3_PASSWORD
          valueFrom:
            secretKeyRef:
              name: gluster-s3-{{ $id }}-secret
              key: password
        - name: S3_USER
          value: {{ .S3.User }}
        ports:
        - {name: gluster, containerPort: 8080}
        volumeMounts:
        - {name: glusterfs-cgroup, mountPath: /sys/fs/cgroup, readOnly: true}
        - name: gluster-vol1
          mountPath: /mnt/gluster-object/{{ .S3.Account }}
        - {name: gluster-vol2, mountPath: /mnt/gluster-object/gsmetadata}
      volumes:
      - {name: glusterfs-cgroup, hostPath: {path: /sys/fs/cgroup}}
      - name: gluster-vol1
        persistentVolumeClaim:
          claimName: {{ (index .S3.Claims 0).Name }}
      - name: gluster-vol2
        persistentVolumeClaim:
          claimName: {{ (index .S3.Claims 1).Name }}
