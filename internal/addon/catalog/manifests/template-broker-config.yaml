apiVersion: config.templateservicebroker.openshift.io/v1
kind: TemplateServiceBrokerConfig
templateNamespaces: {{ .Namespaces }}
