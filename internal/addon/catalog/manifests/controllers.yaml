apiVersion: v1
kind: Service
metadata:
  name: controller-manager
  namespace: kube-service-catalog
  annotations:
    service.alpha.openshift.io/serving-cert-secret-name: controllermanager-ssl
    prometheus.io/scrape: "true"
    prometheus.io/scheme: https
spec:
  selector: {app: controller-manager}
  ports:
  - {name: secure, port: 443, targetPort: 6443}
---
# The controllers are ready only once the cluster's API lists the catalog's.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: controller-manager
  namespace: kube-service-catalog
  labels: {app: controller-manager}
spec:
  selector:
    matchLabels: {app: controller-manager}
  template:
    metadata:
      labels: {app: controller-manager}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: service-catalog-controller
      nodeSelector: {node-role.kubernetes.io/master: "true"}
      containers:
      - name: controller-manager
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/service-catalog]
        args:
        - controller-manager
        - --secure-port
        - "6443"
        - -v
        - "3"
        - --leader-election-namespace
        - kube-service-catalog
        - --leader-elect-resource-lock
        - configmaps
        - --cluster-id-configmap-namespace=kube-service-catalog
        - --broker-relist-interval
        - 5m
        - --feature-gates
        - OriginatingIdentity=true
        {{- if .NamespacedBrokers }}
        - --feature-gates
        - NamespacedServiceBroker=true
        {{- end }}
        {{- if .AsyncBindings }}
        - --feature-gates
        - AsyncBindingOperations=true
        {{- end }}
        env:
        - {name: K8S_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        ports:
        - containerPort: 6443
        readinessProbe:
          httpGet: {scheme: HTTPS, port: 6443, path: /healthz/ready}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          periodSeconds: 5
          failureThreshold: 1
        livenessProbe:
          httpGet: {scheme: HTTPS, port: 6443, path: /healthz}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          periodSeconds: 10
          failureThreshold: 3
        volumeMounts:
        - {name: controllermanager-ssl, mountPath: /var/run/kubernetes-service-catalog, readOnly: true}
      volumes:
      - name: controllermanager-ssl
        secret:
          secretName: controllermanager-ssl
          items:
          - {key: tls.crt, path: apiserver.crt}
          - {key: tls.key, path: apiserver.key}
