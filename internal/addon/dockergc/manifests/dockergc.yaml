apiVersion: v1
kind: ServiceAccount
metadata: {name: dockergc, namespace: default}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: dockergc
  namespace: default
  labels: {app: dockergc}
spec:
  selector:
    matchLabels: {app: dockergc}
  template:
    metadata:
      labels: {app: dockergc}
    spec:
      serviceAccountName: dockergc
      nodeSelector: {{ .Selector }}
      containers:
      - name: dockergc
        image: {{ .Image }}
        command: [/usr/bin/oc]
        args: [ex, dockergc, --image-gc-low-threshold=60, --image-gc-high-threshold=80, --minimum-ttl-duration=1h0m0s]
        # SELinux lets no confined container use docker's socket.
        securityContext: {privileged: true}
        resources:
          requests: {cpu: 50m, memory: 30Mi}
        volumeMounts:
        - {name: docker-socket, mountPath: /var/run/docker.sock}
        {{- range $i, $root := .Roots }}
        - name: docker-root-{{ $i }}
          mountPath: {{ $root }}
          readOnly: true
        {{- end }}
      volumes:
      - {name: docker-socket, hostPath: {path: /var/run/docker.sock}}
      {{- range $i, $root := .Roots }}
      - name: docker-root-{{ $i }}
        hostPath:
          path: {{ $root }}
      {{- end }}
