apiVersion: servicecatalog.k8s.io/v1beta1
kind: ClusterServiceBroker
metadata:
  name: {{ .Name }}
spec:
  url: {{ .URL }}
  caBundle: {{ .CA }}
  authInfo:
    bearer:
      secretRef:
        namespace: {{ .Namespace }}
        name: {{ .TokenSecret }}
