#!/bin/bash
# What `make demo` runs, once bin/shiftctl and bin/lab are built. It calls itself in the virtual machine, and while the lab is up.
set -euo pipefail
cd "$(dirname "$0")/.."

export SHIFTCTL_LAB_DEFAULTS=1

install() {
  bin/lab inventory > bin/demo-hosts
  grep -q node-config-compute bin/demo-hosts || sed -i s/node-config-master-infra/node-config-all-in-one/ bin/demo-hosts
  bin/lab exec bin/shiftctl install -i bin/demo-hosts --state-dir bin/demo-state
  bin/lab ssh master1 bash < examples/demo-app.sh
  printf '\nPayload: %s\nTurned off, as the payload lacks the programs (docs/dev/testing.md):\n' "$(bin/lab payload)"
  sed -n '/openshift_enable_origin_repo/d; s/^\(.*\)=false$/  \1/p' bin/demo-hosts
}

in_guest() {
  hosts=master1,node1,node2
  [ -z "$SHIFTCTL_LAB_EMULATED" ] || hosts=master1
  # A serial terminal has no size for shiftctl to draw in.
  bin/lab run --keep --hosts $hosts examples/demo.sh install 2>&1 | cat
  if [ "$1" = 1 ]; then
    echo 'This is a shell in the virtual machine. Try `bin/lab ssh master1 oc get pods --all-namespaces`; `exit` ends it all.'
    bash || :
  fi
  bin/lab down
}

if [ $# -gt 0 ]; then
  "$@"
elif [ "${VM:-}" = 1 ] || ! why=$(bin/lab check 2>&1); then
  [ -z "${why:-}" ] || printf '%s\nThe demo runs in a virtual machine instead.\n' "$why" >&2
  bin/lab vm examples/demo.sh in_guest "${KEEP:-}"
  echo 'The virtual machine has been shut down.'
elif [ "${KEEP:-}" = 1 ]; then
  bin/lab run --keep examples/demo.sh install
  echo 'The lab is still up. Try `bin/lab ssh master1 oc get pods --all-namespaces`, and end it with `bin/lab down`.'
else
  bin/lab run examples/demo.sh install
  echo 'The lab has been torn down.'
fi
