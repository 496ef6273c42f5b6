package e2e

import (
	"encoding/base64"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// TestClusterFailures sets each fault up before its run, so the time that is logged for the run bounds that of its diagnosis.
func TestClusterFailures(t *testing.T) {
	options := clusterHosts
	options.Hosts = fourHosts
	newBastion(t, options).steps(t, []step{
		{"bug 1504593: resume ends in a cluster once the images are there", (*bastion).resumedWithImages},
		{"bug 1500642: the kubelet has the login, beside those that were there", (*bastion).kubeletsLogIn},
		{"an API that exits is quoted", (*bastion).apiExits},
		{"a firewall before etcd is quoted", (*bastion).etcdIsWalledOff},
		{"a node that cannot reach the API is named", (*bastion).nodeIsWalledOff},
	})
}

const (
	loginFiles = "/root/.docker/config.json /var/lib/origin/.docker/config.json"
)

func (b *bastion) resumedWithImages(t *testing.T) {
	b.on(t, "node1", `for file in `+loginFiles+
		`; do mkdir -p ${file%/*}; echo '{"auths": {"mine.example.com": {"auth": "bWU6bWluZQ=="}}}' > $file; done`)
	b.missingImages(t).wantStatuses(t, allComplete)
	b.wantNodes(t, "master1", "master1 node1 node2 node3")
}

func (b *bastion) kubeletsLogIn(t *testing.T) {
	wantLogin := func(password string) {
		t.Helper()
		for _, host := range b.Hosts() {
			b.wantOn(t, host, "cat "+loginFiles+" | grep -cF "+base64.StdEncoding.EncodeToString([]byte("puller:"+password)), "2")
		}
		b.wantOn(t, "node1", "cat "+loginFiles+" | grep -c bWU6bWluZQ==", "2")
	}
	wantLogin(lab.RegistryPassword)
	// No install pulls this image beforehand, so it is the kubelet that logs in.
	const pod = `oc run $name --restart=Never --image=registry.lab.example:5000/openshift/origin-control-plane:v3.11 ` +
		`--overrides='{"apiVersion": "v1", "spec": {"nodeName": "'$name'.lab.example"}}' --command -- sleep infinity`
	b.on(t, "node2", "rm /var/lib/origin/.docker/config.json")
	b.on(t, "master1", "for name in node1 node2; do "+pod+"; done")
	b.until(t, `oc get pods | grep '^node1 .*Running' && oc get pods | grep -E '^node2 .*(ErrImagePull|ImagePullBackOff)'`)
	b.install(t, 0, "--phase=registry-auth", "-e", "oreg_auth_password=changed", "-e", "openshift_disable_check=docker_image_availability")
	wantLogin("changed")
	b.install(t, 0, "--phase=registry-auth")
	b.until(t, `oc get pods | grep '^node2 .*Running'`)
}

const stopAPI = `docker stop $(docker ps --format '{{.ID}} {{.Names}}' | awk '/k8s_api_/ { print $1 }')`

func (b *bastion) apiExits(t *testing.T) {
	const config = "/etc/origin/master/master-config.yaml"
	b.on(t, "master1", "sed -i.kept 's/certFile: master.server.crt/certFile: mistyped.crt/' "+config+"; "+stopAPI)
	b.install(t, 2, "--yes").wantSomeFailure(t, "master1", "mistyped.crt")
	b.on(t, "master1", "mv "+config+".kept "+config)
}

func (b *bastion) etcdIsWalledOff(t *testing.T) {
	const rule = " INPUT -p tcp --dport 2379 -j REJECT"
	b.on(t, "master1", "iptables -I"+rule)
	b.install(t, 2, "--yes").wantSomeFailure(t, "master1", "2379")
	b.on(t, "master1", "iptables -D"+rule)
	b.run(t, 0, "resume", "--yes")
}

func (b *bastion) nodeIsWalledOff(t *testing.T) {
	const rule = " OUTPUT -p tcp --dport 8443 -j DROP"
	b.on(t, "node3",
		"iptables -I"+rule+"; rm /etc/origin/node/node.kubeconfig /etc/origin/node/certificates/*; systemctl --no-block restart origin-node")
	b.install(t, 2, "--yes").wantSomeFailure(t, "node3", "8443")
	b.on(t, "node3", "iptables -D"+rule)
	b.run(t, 0, "resume", "--yes")
	b.wantNodes(t, "master1", "master1 node1 node2 node3")
}
