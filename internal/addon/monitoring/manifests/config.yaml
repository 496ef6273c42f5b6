prometheusOperator:
  baseImage: {{ .Images.PrometheusOperator }}
  prometheusConfigReloaderBaseImage: {{ .Images.PrometheusReloader }}
  configReloaderBaseImage: {{ .Images.ConfigMapReloader }}
  nodeSelector: {{ optional .Selector }}
prometheusK8s:
  baseImage: {{ .Images.Prometheus }}
  nodeSelector: {{ optional .Selector }}
  retention: {{ optional .Retention }}
  externalLabels:
    cluster: {{ .ClusterID }}
{{- with .PrometheusClaim }}
  volumeClaimTemplate:
    spec:
      storageClassName: {{ optional .Class }}
      resources:
        requests:
          storage: {{ .Size }}
{{- end }}
alertmanagerMain:
  baseImage: {{ .Images.Alertmanager }}
  nodeSelector: {{ optional .Selector }}
{{- with .AlertmanagerClaim }}
  volumeClaimTemplate:
    spec:
      storageClassName: {{ optional .Class }}
      resources:
        requests:
          storage: {{ .Size }}
{{- end }}
grafana:
  baseImage: {{ .Images.Grafana }}
  nodeSelector: {{ optional .Selector }}
kubeStateMetrics:
  baseImage: {{ .Images.StateMetrics }}
  nodeSelector: {{ optional .Selector }}
nodeExporter:
  baseImage: {{ .Images.NodeExporter }}
kubeRbacProxy:
  baseImage: {{ .Images.RBACProxy }}
auth:
  baseImage: {{ .Images.OAuthProxy }}
{{- if .Proxy.IsSet }}
http:
  httpProxy: {{ optional .Proxy.HTTP }}
  httpsProxy: {{ optional .Proxy.HTTPS }}
  noProxy: {{ .Proxy.NoProxy }}
{{- end }}
{{- if .WatchesEtcd }}
etcd:
  targets:
  {{- if .EtcdAddresses }}
    ips: {{ .EtcdAddresses }}
  {{- else }}
    selector: {openshift.io/component: etcd, openshift.io/control-plane: "true"}
  {{- end }}
{{- end }}
