package e2e

import (
	"testing"
)

const (
	registryTrust = "/etc/docker/certs.d/docker-registry.default.svc:5000/node-client-ca.crt"
	registryRolls = " && oc rollout status -n default dc/docker-registry"
	routerIsUp    = " && timeout 100 sh -c 'until curl -s -o /dev/null localhost:80; do sleep 1; done'"
)

// breakages are on node2 where they can be, since node1 is the one that runs an application for their group.
var breakages = []struct {
	name, host, cause, cure string
	// layer is what verify names, and found what doctor finds.
	layer, found string
}{
	{
		"a node's trust", "node2",
		// The sync pod would put the CA back among the system's anchors, which docker also trusts.
		"mount --bind /etc/pki/ca-trust/source/anchors/lab-registry.crt /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem && " +
			"ln -sf /etc/pki/ca-trust/source/anchors/lab-registry.crt " + registryTrust,
		"umount /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem && ln -sf /etc/origin/node/client-ca.crt " + registryTrust,
		"the node's CA trust", "registry-trust@node2",
	},
	{
		"the registry hostname", "master1",
		"oc set env -n default dc/docker-registry OPENSHIFT_DEFAULT_REGISTRY- REGISTRY_OPENSHIFT_SERVER_ADDR-" + registryRolls,
		"oc set env -n default dc/docker-registry {OPENSHIFT_DEFAULT_REGISTRY,REGISTRY_OPENSHIFT_SERVER_ADDR}=docker-registry.default.svc:5000" +
			registryRolls,
		"the registry hostname", "registry-name@master1",
	},
	{
		"a router that is scaled to 0", "master1",
		"oc scale -n default dc/router --replicas=0", "oc scale -n default dc/router --replicas=1" + routerIsUp,
		"the router", "workload-scaled-down@",
	},
	{
		"the router's port", "master1",
		"iptables -I INPUT ! -i lo -p tcp --dport 80 -j REJECT", "iptables -D INPUT ! -i lo -p tcp --dport 80 -j REJECT",
		"the router", "router-port@master1",
	},
	{
		"the SDN's port", "node2",
		"iptables -I INPUT -p udp --dport 4789 -j DROP", "iptables -D INPUT -p udp --dport 4789 -j DROP",
		"the pod network", "pod-network@node2",
	},
}

func TestClusterWithBrokenLayers(t *testing.T) {
	b := newDefaultBastion(t)
	b.write(t, "hosts", b.Inventory()+`openshift_web_console_install=false
openshift_console_install=false
openshift_cluster_monitoring_operator_install=false
openshift_enable_service_catalog=false
`)
	b.defaultInstall(t)
	for _, broken := range breakages {
		t.Run(broken.name, func(t *testing.T) {
			b.on(t, broken.host, broken.cause)
			defer b.on(t, broken.host, broken.cure)
			b.run(t, 2, "verify").wantSomeFailure(t, broken.layer+": ")
			b.awaitFindings(t, []string{broken.found})
		})
	}
	b.awaitFindings(t, nil)
	b.run(t, 0, "verify")
}
