# The routes' certificates and the OAuth client's secret are set afterwards, so that no diff shows them.
apiVersion: v1
kind: ServiceAccount
metadata: {name: aggregated-logging-kibana, namespace: openshift-logging}
{{- range .Stores }}
---
apiVersion: v1
kind: Service
metadata:
  name: logging-kibana{{ .Suffix }}
  namespace: openshift-logging
  labels: {logging-infra: support}
spec:
  selector:
    provider: openshift
    component: kibana{{ .Suffix }}
  ports:
  - {port: 443, targetPort: oaproxy}
---
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: logging-kibana{{ .Suffix }}
  namespace: openshift-logging
  labels: {provider: openshift, component: support, logging-infra: support}
spec:
  host: {{ .Route.Host }}
  to:
    kind: Service
    name: logging-kibana{{ .Suffix }}
  tls: {termination: reencrypt, insecureEdgeTerminationPolicy: Redirect}
---
apiVersion: apps.openshift.io/v1
kind: DeploymentConfig
metadata:
  name: logging-kibana{{ .Suffix }}
  namespace: openshift-logging
  labels: &labels
    provider: openshift
    component: kibana{{ .Suffix }}
    logging-infra: kibana
spec:
  replicas: {{ .Kibana.Replicas }}
  selector: *labels
  template:
    metadata:
      labels: *labels
      annotations:
        shiftctl.io/template-sum: {{ podChecksum }}
    spec:
      serviceAccountName: aggregated-logging-kibana
      nodeSelector: {{ optional .Kibana.Selector }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {logging-infra: kibana}
      containers:
      - name: kibana
        image: {{ .Kibana.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .Kibana.Resources }}
        env:
        - name: ELASTICSEARCH_URL
          value: https://logging-es{{ .Suffix }}:9200
        - {name: KIBANA_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {containerName: kibana, resource: limits.memory}}}
        volumeMounts:
        - {name: kibana, mountPath: /etc/kibana/keys, readOnly: true}
        readinessProbe:
          exec: {command: [/usr/share/kibana/probe/readiness.sh]}
          initialDelaySeconds: 5
          timeoutSeconds: 4
          periodSeconds: 5
      - name: kibana-proxy
        image: {{ .KibanaProxy.Image }}
        imagePullPolicy: IfNotPresent
        resources: {{ optional .KibanaProxy.Resources }}
        args:
        - --provider=openshift
        - --https-address=:3000
        - --tls-cert=/secret/server-cert
        - --tls-key=/secret/server-key
        - --upstream=http://localhost:5601
        - --upstream-ca=/var/run/secrets/kubernetes.io/serviceaccount/ca.crt
        - --client-id=kibana-proxy
        - --client-secret-file=/secret/oauth-secret
        - --cookie-secret-file=/secret/session-secret
        - --scope=user:info user:check-access user:list-projects
        - --pass-access-token
        - --skip-provider-button
        env:
        {{- range $.ProxyVariables }}
        - name: {{ . }}
          valueFrom:
            secretKeyRef:
              name: site-proxy
              key: {{ . }}
        {{- end }}
        - {name: OAP_DEBUG, value: "False"}
        - {name: OCP_AUTH_PROXY_MEMORY_LIMIT, valueFrom: {resourceFieldRef: {containerName: kibana-proxy, resource: limits.memory}}}
        ports:
        - {name: oaproxy, containerPort: 3000}
        volumeMounts:
        - {name: kibana-proxy, mountPath: /secret, readOnly: true}
      volumes:
      - {name: kibana, secret: {secretName: logging-kibana}}
      - {name: kibana-proxy, secret: {secretName: logging-kibana-proxy}}
{{- end }}
---
apiVersion: oauth.openshift.io/v1
kind: OAuthClient
metadata:
  name: kibana-proxy
  labels: {logging-infra: support}
accessTokenMaxAgeSeconds: 604800
redirectURIs:
{{- range .Stores }}
- https://{{ .Route.Host }}
{{- end }}
scopeRestrictions:
- literals: ["user:info", "user:check-access", "user:list-projects"]
