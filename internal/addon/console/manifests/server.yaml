{{- $config := include "config.yaml" . | toYAML -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: console
  namespace: openshift-console
  labels: {app: openshift-console}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: console-config
  namespace: openshift-console
  labels: {app: openshift-console}
data:
  console-config.yaml: {{ $config }}
---
apiVersion: v1
kind: Service
metadata:
  name: console
  namespace: openshift-console
  labels: {app: openshift-console}
  annotations: {service.alpha.openshift.io/serving-cert-secret-name: console-serving-cert}
spec:
  selector: {app: openshift-console, component: ui}
  ports:
  - {name: https, port: 443, targetPort: 8443}
---
# The client's secret and the route's certificate are set afterwards, so that no diff shows them.
apiVersion: oauth.openshift.io/v1
kind: OAuthClient
metadata:
  name: openshift-console
grantMethod: auto
redirectURIs:
- https://{{ .Hostname }}/
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: console
  namespace: openshift-console
  labels: {app: openshift-console}
spec:
  host: {{ .Hostname }}
  to: {kind: Service, name: console}
  port: {targetPort: https}
  tls: {termination: reencrypt, insecureEdgeTerminationPolicy: Redirect}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
  namespace: openshift-console
  labels: {app: openshift-console, component: ui}
spec:
  replicas: {{ .Replicas }}
  selector:
    matchLabels: {app: openshift-console, component: ui}
  template:
    metadata:
      labels: {app: openshift-console, component: ui}
      annotations:
        # The server reads its configuration only when it starts.
        shiftctl.io/config-sum: {{ checksum $config }}
    spec:
      nodeSelector: {{ optional .Selector }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: openshift-console}
      containers:
      - name: console
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        command:
        - /opt/bridge/bin/bridge
        - --public-dir=/opt/bridge/static
        - --config=/var/console-config/console-config.yaml
        ports:
        - containerPort: 8443
        resources:
          requests: {cpu: 100m, memory: 100Mi}
          limits: {cpu: 100m, memory: 100Mi}
        volumeMounts:
        - {name: serving-cert, mountPath: /var/serving-cert, readOnly: true}
        - {name: oauth-config, mountPath: /var/oauth-config, readOnly: true}
        - {name: console-config, mountPath: /var/console-config}
        readinessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /health}
        livenessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /health}
          initialDelaySeconds: 30
      volumes:
      - {name: serving-cert, secret: {secretName: console-serving-cert, defaultMode: 0440}}
      - {name: console-config, configMap: {name: console-config, defaultMode: 0440}}
      - {name: oauth-config, secret: {secretName: console-oauth-config, defaultMode: 0440}}
