#!/bin/bash
# Runs openshift-sdn, with the service proxy and the cluster's DNS, for the node.
set -euo pipefail

config=/etc/origin/node/node-config.yaml
account=/var/run/secrets/kubernetes.io/serviceaccount

# await WHAT COMMAND... gives up after ten minutes.
await() {
  until "${@:2}"; do
    if ((SECONDS > 600)); then
      echo "error: gave up waiting for $1" >&2
      exit 1
    fi
    echo "waiting for $1"
    sleep 3 & wait $!
  done
}
alone() { ! socat -u /dev/null UNIX-CONNECT:/var/run/openshift-sdn/cni-server.sock 2> /dev/null; }

trap 'exit 0' TERM
await "the earlier openshift-sdn of this node to stop" alone
await "$config" test -s "$config"

# The server writes this again once it can serve pods.
rm -f /etc/cni/net.d/80-openshift-network.conf
# The kubelet may be running a plugin, so each takes its place in one step.
for plugin in /opt/cni/bin/*; do
  cp -f "$plugin" /host/opt/cni/bin/.new
  mv -f /host/opt/cni/bin/.new "/host$plugin"
done

# It has the log level, and any proxy.
set -a +u
[ ! -f "$NODE_SYSCONFIG" ] || . "$NODE_SYSCONFIG"
set +a -u

cat > /tmp/kubeconfig << END
apiVersion: v1
kind: Config
current-context: sdn
contexts: [{name: sdn, context: {cluster: api, user: sdn}}]
clusters: [{name: api, cluster: {server: "$API_URL", certificate-authority: $account/ca.crt}}]
users: [{name: sdn, user: {tokenFile: $account/token}}]
END

server=(openshift start network)
! command -v openshift-sdn > /dev/null || server=(openshift-sdn)
exec "${server[@]}" --config="$config" --kubeconfig=/tmp/kubeconfig --loglevel="${DEBUG_LOGLEVEL:-2}"
