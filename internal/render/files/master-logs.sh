#!/bin/bash
# master-logs COMPONENT CONTAINER [OPTION...]: prints the log of a control plane
# container, the last one to have run. The options are those of `docker logs`.
set -euo pipefail
if (($# < 2)); then
  echo "usage: master-logs api|controllers|etcd CONTAINER [OPTION...]" >&2
  exit 1
fi
id=$(docker ps --all --quiet --filter label=io.kubernetes.pod.namespace=kube-system --filter "label=io.kubernetes.container.name=$2" | sed -n 1p)
if [[ -z $id ]]; then
  echo "$1 has not run" >&2
  exit 0
fi
exec docker logs "${@:3}" "$id"
