{{- $config := include "template-broker-config.yaml" . | toYAML -}}
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-template-service-broker
  annotations: {openshift.io/node-selector: ""}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: apiserver, namespace: openshift-template-service-broker}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: templateservicebroker-client, namespace: openshift-template-service-broker}
---
# The controllers fill the token in.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: templateservicebroker-client
  namespace: openshift-template-service-broker
  annotations: {kubernetes.io/service-account.name: templateservicebroker-client}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: templateservicebroker-client
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:templateservicebroker-client"}
subjects:
- {kind: ServiceAccount, namespace: openshift-template-service-broker, name: templateservicebroker-client}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: auth-delegator-openshift-template-service-broker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:auth-delegator"}
subjects:
- {kind: ServiceAccount, namespace: openshift-template-service-broker, name: apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tsb-openshift-template-service-broker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "system:openshift:controller:template-service-broker"}
subjects:
- {kind: ServiceAccount, namespace: openshift-template-service-broker, name: apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: extension-apiserver-authentication-reader-openshift-template-service-broker
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
- {kind: ServiceAccount, namespace: openshift-template-service-broker, name: apiserver}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: templateservicebroker-auth-reader, namespace: openshift-template-service-broker}
rules:
- {apiGroups: [""], resources: [secrets], resourceNames: [templateservicebroker-client], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: templateservicebroker-auth-reader
  namespace: openshift-template-service-broker
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: templateservicebroker-auth-reader}
subjects:
- {kind: ServiceAccount, namespace: kube-service-catalog, name: service-catalog-controller}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: apiserver-config, namespace: openshift-template-service-broker}
data:
  apiserver-config.yaml: {{ $config }}
---
apiVersion: v1
kind: Service
metadata:
  name: apiserver
  namespace: openshift-template-service-broker
  annotations: {service.alpha.openshift.io/serving-cert-secret-name: apiserver-serving-cert}
spec:
  selector: {apiserver: "true"}
  ports:
  - {port: 443, targetPort: 8443}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: apiserver
  namespace: openshift-template-service-broker
  labels: {apiserver: "true"}
spec:
  selector:
    matchLabels: {apiserver: "true"}
  template:
    metadata:
      labels: {apiserver: "true"}
      annotations:
        shiftctl.io/template-sum: {{ podChecksum $config }}
    spec:
      serviceAccountName: apiserver
      nodeSelector: {node-role.kubernetes.io/master: "true"}
      containers:
      - name: c
        image: {{ .Image }}
        imagePullPolicy: IfNotPresent
        command:
        - /usr/bin/template-service-broker
        - start
        - template-service-broker
        - --secure-port=8443
        - --audit-log-path=-
        - --tls-cert-file=/var/serving-cert/tls.crt
        - --tls-private-key-file=/var/serving-cert/tls.key
        - --v=0
        - --config=/var/apiserver-config/apiserver-config.yaml
        ports:
        - containerPort: 8443
        readinessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          periodSeconds: 5
          failureThreshold: 3
        livenessProbe:
          httpGet: {scheme: HTTPS, port: 8443, path: /healthz}
          initialDelaySeconds: 30
          timeoutSeconds: 5
          periodSeconds: 10
          failureThreshold: 3
        volumeMounts:
        - {name: serving-cert, mountPath: /var/serving-cert}
        - {name: apiserver-config, mountPath: /var/apiserver-config}
      volumes:
      - {name: serving-cert, secret: {secretName: apiserver-serving-cert}}
      - {name: apiserver-config, configMap: {name: apiserver-config}}
