apiVersion: console.openshift.io/v1beta1
kind: ConsoleConfig
clusterInfo:
  consoleBaseAddress: https://{{ .Hostname }}
  consoleBasePath: ""
  masterPublicURL: {{ .MasterURL }}
  developerConsolePublicURL: {{ if .LinksToWebConsole }}{{ .MasterURL }}/console/{{ else }}""{{ end }}
servingInfo:
  bindAddress: https://0.0.0.0:8443
  certFile: /var/serving-cert/tls.crt
  keyFile: /var/serving-cert/tls.key
auth:
  clientID: openshift-console
  clientSecretFile: /var/oauth-config/clientSecret
  oauthEndpointCAFile: {{ .LoginCAFile }}
  logoutRedirect: {{ .LogoutURL }}
customization:
  branding: {{ .Branding }}
  documentationBaseURL: {{ .DocumentationURL }}
