#!/bin/bash
# master-exec COMPONENT CONTAINER COMMAND...: runs a command in a control plane container.
set -euo pipefail
if (($# < 3)); then
  echo "usage: master-exec api|controllers|etcd CONTAINER COMMAND..." >&2
  exit 1
fi
id=$(docker ps --quiet --filter label=io.kubernetes.pod.namespace=kube-system --filter "label=io.kubernetes.container.name=$2" | sed -n 1p)
if [[ -z $id ]]; then
  # openshift-ansible's playbooks count on success here.
  echo "$1 is not running" >&2
  exit 0
fi
exec docker exec "$id" "${@:3}"
