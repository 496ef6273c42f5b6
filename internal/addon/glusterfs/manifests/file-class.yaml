apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: {{ .Class.Name }}
  {{- if .Class.Default }}
  annotations: {storageclass.kubernetes.io/is-default-class: "true"}
  {{- end }}
provisioner: kubernetes.io/glusterfs
allowVolumeExpansion: {{ optional .Class.Expands }}
parameters:
  resturl: http://{{ .Heketi.Host }}:{{ .Heketi.Port }}
  restuser: admin
  volumetype: {{ optional .Class.VolumeType }}
  volumeoptions: {{ optional .Class.VolumeOptions }}
  volumenameprefix: {{ optional .Class.VolumePrefix }}
  {{- if or .Heketi.InPod .Heketi.AdminKey }}
  secretNamespace: {{ .Namespace }}
  secretName: heketi-{{ .Name }}-admin-secret
  {{- end }}
