apiVersion: v1
kind: ServiceAccount
metadata:
  name: heketi-{{ .Name }}-service-account
  namespace: {{ .Namespace }}
{{- if eq .Heketi.Executor "kubernetes" }}
---
# heketi runs commands in the servers' pods.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: heketi-{{ .Name }}-edit
  namespace: {{ .Namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects:
- kind: ServiceAccount
  namespace: {{ .Namespace }}
  name: heketi-{{ .Name }}-service-account
{{- end }}
