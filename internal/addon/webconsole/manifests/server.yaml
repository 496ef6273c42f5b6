# The API server looks for the web console under these names.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-web-console
  annotations: {openshift.io/node-selector: ""}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: webconsole
  namespace: openshift-web-console
  labels: {app: openshift-web-console}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: webconsole-config
  namespace: openshift-web-console
  labels: {app: openshift-web-console}
data:
  webconsole-config.yaml: {{ include "config.yaml" . | toYAML }}
---
apiVersion: v1
kind: Service
metadata:
  name: webconsole
  namespace: openshift-web-console
  labels: {app: openshift-web-console}
  annotations:
    service.alpha.openshift.io/serving-cert-secret-name: webconsole-serving-cert
    prometheus.io/scrape: "true"
    prometheus.io/scheme: https
spec:
  selector: {webconsole: "true"}
  ports:
  - {name: https, port: 443, targetPort: 8443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: webconsole
  namespace: openshift-web-console
  labels: {app: openshift-web-console, webconsole: "true"}
spec:
  replicas: {{ .Replicas }}
  selector:
    matchLabels: {app: openshift-web-console, webconsole: "true"}
  # Two versions side by side would serve pages whose assets the other lacks.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 100%}
  template:
    metadata:
      labels: {app: openshift-web-console, webconsole: "true"}
    spec:
      serviceAccountName: webconsole
      nodeSelector: {{ optional .Selector }}
      containers:
      - name: webconsole
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        command:
        - /usr/bin/origin-web-console
        - --audit-log-path=-
        - -v=0
        - --config=/var/webconsole-config/webconsole-config.yaml
        ports:
        - containerPort: 8443
        resources:
          requests: {cpu: 100m, memory: 100Mi}
        volumeMounts:
        - {name: serving-cert, mountPath: /var/serving-cert}
        - {name: webconsole-config, mountPath: /var/webconsole-config}
        readinessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
        # Operators edit the ConfigMap and expect the console to follow, so the probe fails once the file has changed.
        # Without NSS_SDB_USE_CACHE=no, each curl leaks kernel memory.
        livenessProbe:
          exec:
            command:
            - /bin/sh
            - -c
            - |-
              first=/tmp/config-at-start
              [ -e $first ] || cat "$1" > $first
              [ "$(cat "$1")" = "$(cat $first)" ] || { echo "restarting for a new configuration"; exit 1; }
              NSS_SDB_USE_CACHE=no exec curl --insecure --fail --silent --show-error --output /dev/null "$2"
            - probe
            - /var/webconsole-config/webconsole-config.yaml
            - https://127.0.0.1:8443/console/
      volumes:
      - {name: serving-cert, secret: {secretName: webconsole-serving-cert, defaultMode: 0440}}
      - {name: webconsole-config, configMap: {name: webconsole-config, defaultMode: 0440}}
