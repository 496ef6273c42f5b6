#!/bin/bash
# master-restart COMPONENT: stops a control plane pod, which the kubelet then starts again.
set -euo pipefail
if (($# < 1)); then
  echo "usage: master-restart api|controllers|etcd" >&2
  exit 1
fi
ids=$(docker ps --quiet --filter label=io.kubernetes.pod.namespace=kube-system --filter "label=io.kubernetes.container.name=$1")
if [[ -z $ids ]]; then
  echo "$1 is not running" >&2
  exit 0
fi
docker stop --time 30 $ids > /dev/null
