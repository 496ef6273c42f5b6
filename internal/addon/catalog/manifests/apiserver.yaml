apiVersion: v1
kind: Service
metadata: {name: apiserver, namespace: kube-service-catalog}
spec:
  selector: {app: apiserver}
  ports:
  - {name: secure, port: 443, targetPort: 6443}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata: {name: apiserver, namespace: kube-service-catalog}
spec:
  to: {kind: Service, name: apiserver}
  port: {targetPort: secure}
  tls: {termination: passthrough}
---
# The catalog's API server is ready once it reaches etcd.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: apiserver
  namespace: kube-service-catalog
  labels: {app: apiserver}
spec:
  selector:
    matchLabels: {app: apiserver}
  template:
    metadata:
      labels: {app: apiserver}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: service-catalog-apiserver
      nodeSelector: {node-role.kubernetes.io/master: "true"}
      containers:
      - name: apiserver
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        command: [/usr/bin/service-catalog]
        args:
        - apiserver
        - --secure-port
        - "6443"
        - -v
        - "3"
        - --storage-type
        - etcd
        - --etcd-servers
        - {{ .EtcdServers }}
        - --etcd-cafile
        - /etc/origin/master/master.etcd-ca.crt
        - --etcd-certfile
        - /etc/origin/master/master.etcd-client.crt
        - --etcd-keyfile
        - /etc/origin/master/master.etcd-client.key
        - --cors-allowed-origins
        - localhost
        - --enable-admission-plugins
        - NamespaceLifecycle,DefaultServicePlan,ServiceBindingsLifecycle,ServicePlanChangeValidator,BrokerAuthSarCheck
        - --feature-gates
        - OriginatingIdentity=true
        {{- if .NamespacedBrokers }}
        - --feature-gates
        - NamespacedServiceBroker=true
        {{- end }}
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
        - {name: apiserver-ssl, mountPath: /var/run/kubernetes-service-catalog, readOnly: true}
        - {name: etcd-host-cert, mountPath: /etc/origin/master, readOnly: true}
      volumes:
      - name: apiserver-ssl
        secret:
          secretName: apiserver-ssl
          items:
          - {key: tls.crt, path: apiserver.crt}
          - {key: tls.key, path: apiserver.key}
      - {name: etcd-host-cert, hostPath: {path: /etc/origin/master}}
