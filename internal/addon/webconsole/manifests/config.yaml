apiVersion: webconsole.config.openshift.io/v1
kind: WebConsoleConfiguration
clusterInfo:
  consolePublicURL: {{ .MasterURL }}/console/
  masterPublicURL: {{ .MasterURL }}
  logoutPublicURL: {{ .LogoutURL }}
  adminConsolePublicURL: {{ .AdminConsoleURL }}
  metricsPublicURL: {{ .MetricsURL }}
  loggingPublicURL: {{ .LoggingURL }}
extensions:
  scriptURLs: {{ .Scripts }}
  stylesheetURLs: {{ .Stylesheets }}
  properties: {{ optional .Properties }}
features:
  inactivityTimeoutMinutes: {{ .InactivityMinutes }}
  clusterResourceOverridesEnabled: {{ .ResourceOverrides }}
servingInfo:
  bindAddress: 0.0.0.0:8443
  bindNetwork: tcp4
  certFile: /var/serving-cert/tls.crt
  keyFile: /var/serving-cert/tls.key
