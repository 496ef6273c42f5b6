#!/bin/bash
# Runs Open vSwitch for the node, and ends when either of its daemons does.
set -euo pipefail

ctl=/usr/share/openvswitch/scripts/ovs-ctl
logs=/var/log/openvswitch

pause() { sleep "$1" & wait $!; }

trap 'exit 0' TERM
while "$ctl" status > /dev/null 2>&1; do
  if ((SECONDS > 600)); then
    echo "error: Open vSwitch already runs on this node; stop that one, or set openshift_use_external_openvswitch=true" >&2
    exit 1
  fi
  echo "waiting for the Open vSwitch that runs on this node to stop"
  pause 5
done

trap '"$ctl" stop' EXIT
mkdir -p "$logs"
"$ctl" start --system-id=random --no-ovs-vswitchd
# It starts threads by the number of cores, and each locks memory.
if (($(nproc) > 12)); then
  ovs-vsctl --no-wait set Open_vSwitch . other_config:n-handler-threads=10 other_config:n-revalidator-threads=4
fi
"$ctl" start --system-id=random --no-ovsdb-server

tail -F "$logs/ovsdb-server.log" "$logs/ovs-vswitchd.log" &
while pause 15; "$ctl" status > /dev/null 2>&1; do :; done
echo "error: a daemon of Open vSwitch has ended" >&2
exit 1
