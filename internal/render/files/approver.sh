# Approves each pending request that a kubelet may have made, whatever its host.
set -uo pipefail
trap 'exit 0' TERM
pending='{{range .items}}{{if not .status.conditions}}{{.metadata.name}} {{.spec.username}}{{"\n"}}{{end}}{{end}}'

while true; do
  oc get certificatesigningrequests -o "go-template=$pending" | while read -r name requester; do
    case $requester in
      system:serviceaccount:openshift-infra:node-bootstrapper | system:node:* | system:admin) oc adm certificate approve -- "$name" ;;
    esac
  done
  sleep 10 & wait $!
done
