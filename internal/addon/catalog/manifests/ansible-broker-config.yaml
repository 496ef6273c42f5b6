registry:
{{- with .Registry }}
- type: {{ .Type }}
  name: {{ .Name }}
  url: {{ optional .URL }}
  org: {{ optional .Organization }}
  tag: {{ .Tag }}
  white_list: {{ .Allowed }}
  black_list: {{ .Denied }}
  {{- if .User }}
  auth_type: secret
  auth_name: asb-registry-auth
  {{- end }}
{{- end }}
- type: local_openshift
  name: localregistry
  white_list: {{ .LocalAllowed }}
  namespaces: {{ .LocalNamespaces }}
dao: {type: crd}
log:
  stdout: true
  level: {{ .LogLevel }}
  color: true
openshift:
  host: ""
  ca_file: ""
  bearer_token_file: ""
  namespace: openshift-ansible-service-broker
  sandbox_role: {{ .SandboxRole }}
  image_pull_policy: {{ .PullPolicy }}
  keep_namespace: {{ .KeepNamespace }}
  keep_namespace_on_error: {{ .KeepNamespaceOnError }}
broker:
  dev_broker: {{ .DevBroker }}
  bootstrap_on_startup: {{ .BootstrapOnStartup }}
  refresh_interval: {{ .RefreshInterval }}
  launch_apb_on_bind: {{ .LaunchOnBind }}
  output_request: {{ .OutputRequest }}
  recovery: {{ .Recovery }}
  auto_escalate: {{ .AutoEscalate }}
  ssl_cert: /etc/tls/private/tls.crt
  ssl_cert_key: /etc/tls/private/tls.key
  auth:
  - {type: basic, enabled: false}
secrets: []
