package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

// haCluster is a cluster with an intermediate CA of the operator's, and a bought certificate for its public name.
type haCluster struct {
	*bastion
	root, ca, seller *pkitest.Pair
	settings         []string
	// token was issued before any master came or went.
	token string
}

const (
	threeMasters = "master1 master2 master3"
	// Neither is the default.
	ownRanges = "openshift_portal_net=172.31.0.0/16\nosm_cluster_network_cidr=10.128.0.0/15"
)

func TestClusterHA(t *testing.T) {
	options := lab.Options{Hosts: []string{"lb", "master1", "master2", "master3", "master4", "node1", "node2"}}
	h := &haCluster{
		bastion: newBastion(t, options), root: pkitest.Issue(t, nil, "root", pkitest.Authority()),
		seller: pkitest.Issue(t, nil, "seller", pkitest.Authority()),
	}
	h.ca = pkitest.Issue(t, h.root, "intermediate", pkitest.Authority())
	bought := pkitest.Issue(t, h.seller, "public", pkitest.Server("public.lab.example"))
	h.settings = []string{
		"openshift_master_cluster_hostname=api.lab.example", "openshift_master_cluster_public_hostname=public.lab.example",
		fmt.Sprintf("openshift_master_ca_certificate={'certfile': '%s', 'keyfile': '%s'}",
			h.write(t, "ca.crt", string(h.ca.Cert)+string(h.root.Cert)), h.write(t, "ca.key", string(h.ca.Key))),
		fmt.Sprintf("openshift_master_named_certificates=[{'certfile': '%s', 'keyfile': '%s', 'cafile': '%s'}]",
			h.write(t, "public.crt", string(bought.Cert)), h.write(t, "public.key", string(bought.Key)),
			h.write(t, "seller.crt", string(h.seller.Cert))),
	}
	for _, s := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"bug 1427003: three masters with a CA and a named certificate", h.firstInstall},
		{"a second run in another order changes nothing", h.secondInstall},
		{"an unfit named certificate, and another CA, are refused", h.refusedCertificates},
		{"a new master is like its peers", h.addMaster},
		{"a node is added, and the bastion's certificates are needed no more", h.addNode},
		{"a changed setting rolls through the masters", h.rollingChange},
		{"no member is added or removed while one is down", h.memberDown},
		{"the first master is lost and replaced", h.loseFirstMaster},
		{"a live node and a live master are removed, and the master comes back", h.removeLiveHosts},
	} {
		if !t.Run(s.name, s.run) {
			return
		}
	}
}

func (h *haCluster) arrange(t *testing.T, groups roles, more ...string) {
	t.Helper()
	groups["lb"] = "lb"
	h.bastion.arrange(t, groups, slices.Concat(h.settings, more)...)
}

func (h *haCluster) throughBalancer() *apiClient {
	client := h.apiClient("lb", "api.lab.example", h.ca.Cert)
	client.token = h.token
	return client
}

// wantOurCA also has clients that trust one CA alone reach each master.
func (h *haCluster) wantOurCA(t *testing.T, masters string) {
	t.Helper()
	for _, master := range strings.Fields(masters) {
		h.wantOn(t, master, "cat /etc/origin/master/ca.crt", strings.TrimSpace(string(h.ca.Cert)))
		h.on(t, master, "cd /etc/origin/master; test -s ca.key -a -s ca.serial.txt -a -s /etc/etcd/ca/ca.key")
		for name, ca := range map[string]*pkitest.Pair{master + ".lab.example": h.ca, "api.lab.example": h.root, "public.lab.example": h.seller} {
			client := h.apiClient(master, name, ca.Cert)
			client.token = h.token
			client.get(t, "/api/v1/namespaces/default")
		}
	}
}

func (h *haCluster) firstInstall(t *testing.T) {
	h.arrange(t, roles{"masters": threeMasters, "etcd": threeMasters, "nodes": "node1"}, ownRanges)
	h.install(t, 0, "--check")
	h.install(t, 0).wantStatuses(t, strings.Replace(allComplete, " master:", " load-balancer:Complete master:", 1))
	h.wantNodes(t, "master1", threeMasters+" node1")
	h.wantMembers(t, "master1", threeMasters)
	h.wantBalanced(t, threeMasters)
	h.token = h.writersToken(t)
	h.wantOurCA(t, threeMasters)
	h.wantOn(t, "node1", "cat /etc/origin/node/client-ca.crt", strings.TrimSpace(string(h.ca.Cert)))
}

func (h *haCluster) secondInstall(t *testing.T) {
	before := h.processes(t)
	h.install(t, 0).wantNoChange(t)
	h.arrange(t, roles{"masters": "master3 master1 master2", "etcd": "master2 master3 master1", "nodes": "node1"}, ownRanges)
	h.install(t, 0).wantNoChange(t)
	if diff := cmp.Diff(before, h.processes(t)); diff != "" {
		t.Errorf("something has restarted:\n%s", diff)
	}
}

func (h *haCluster) refusedCertificates(t *testing.T) {
	other := pkitest.Issue(t, nil, "other", pkitest.Authority())
	files := func(name string, pair *pkitest.Pair) string {
		return fmt.Sprintf(`"certfile": %q, "keyfile": %q`, h.write(t, name+".crt", string(pair.Cert)), h.write(t, name+".key", string(pair.Key)))
	}
	o := h.install(t, 2, "--yes", "-e", `{"openshift_master_ca_certificate": {`+files("other", other)+`}}`)
	o.wantFailures(t, 1, pki.Fingerprint(other.Cert), pki.Fingerprint(h.ca.Cert))
	o.wantNoChange(t)
	wide := pkitest.Issue(t, other, "wide", pkitest.Server("*.lab.example"))
	o = h.install(t, 2, "--yes", "-e", fmt.Sprintf(`{"openshift_master_named_certificates": [{%s, "cafile": %q}]}`, files("wide", wide),
		filepath.Join(h.dir, "other.crt")))
	o.wantFailures(t, 1, "covers the internal API hostname api.lab.example")
	o.wantNoChange(t)
}

func (h *haCluster) addMaster(t *testing.T) {
	const config = "/etc/origin/master/master-config.yaml"
	for _, master := range strings.Fields(threeMasters) {
		h.on(t, master, `echo 'added:$apr1$x$y' >> /etc/origin/master/htpasswd; sed -i 's/maxRequestsInFlight: 500/maxRequestsInFlight: 400/' `+
			config)
	}
	groups := roles{"masters": threeMasters, "etcd": threeMasters, "nodes": "node1", "new_masters": "master4"}
	repository := func(name string) string {
		return fmt.Sprintf("{'name': 'lab-%s', 'baseurl': 'http://repo.lab.example/%[1]s/', 'enabled': 1, 'gpgcheck': 0}", name)
	}
	h.arrange(t, groups, "openshift_additional_repos=["+repository("openshift-newer")+"]")
	o := h.run(t, 2, "scaleup", "masters")
	o.wantFailures(t, 1, "master4", "the cluster runs origin-node 3.11.0", "have only 3.11.1")
	o.wantNoChange(t)

	// The ranges are no longer in the inventory, and a newer build is on offer.
	h.arrange(t, groups, "openshift_additional_repos=["+repository("openshift")+", "+repository("openshift-newer")+"]")
	h.run(t, 0, "scaleup", "masters", "--check")
	peers := func() string { return h.on(t, "master1", "docker ps -q --filter name=_master-") }
	before, stop := peers(), h.throughBalancer().keepWriting(t, "adding")
	o = h.run(t, 0, "scaleup", "masters")
	stop()
	o.wantEdits(t, "move master4.lab.example from [new_masters] to [masters]", "move master4.lab.example from [new_nodes] to [nodes]")
	if healthy, listed := strings.LastIndex(o.progress, "[master] master4"),
		strings.Index(o.progress, "add master4.lab.example"); listed < healthy {
		t.Errorf("it entered the balancer too early:\n%s", o.progress)
	}
	if peers() != before {
		t.Error("a peer has restarted")
	}
	h.wantOurCA(t, threeMasters+" master4")
	h.wantNodes(t, "master4", threeMasters+" master4 node1")
	h.wantBalanced(t, threeMasters+" master4")
	for _, same := range []string{
		`rpm -q origin origin-node origin-hyperkube origin-clients origin-excluder; cat /etc/origin/node/node-config.yaml`,
		`cd /etc/origin/master; sha256sum $(find . ` +
			`../node/pods -type f | grep -vE 'master\.(server|etcd-client)|(master|proxy).kubeconfig|master-config|pods/etcd' | sort)`,
		`grep -vE 'master[0-9]|192\\?\.0' ` + config,
	} {
		h.wantOn(t, "master4", same, h.on(t, "master2", same))
	}
	h.run(t, 0, "scaleup", "masters").wantNoChange(t)

	h.arrange(t, groups, ownRanges)
	h.install(t, 2, "--yes").wantFailures(t, 1, "the cluster has 4 masters, but [masters] lists 3")
}

func (h *haCluster) addNode(t *testing.T) {
	for _, name := range []string{"ca.crt", "ca.key", "public.crt", "public.key", "seller.crt"} {
		if err := os.Remove(filepath.Join(h.dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	h.arrange(t, roles{"masters": threeMasters + " master4", "etcd": threeMasters, "nodes": "node1", "new_nodes": "node2"}, ownRanges)
	h.run(t, 0, "scaleup", "nodes").wantEdits(t, "move node2.lab.example from [new_nodes] to [nodes]")
	h.arrange(t, roles{"masters": threeMasters + " master4", "etcd": threeMasters, "nodes": "node1 node2"}, ownRanges)
	h.install(t, 0).wantNoChange(t)
}

func (h *haCluster) rollingChange(t *testing.T) {
	h.settings = append(h.settings, "openshift_master_session_max_seconds=120")
	h.arrange(t, roles{"masters": threeMasters + " master4", "etcd": threeMasters, "nodes": "node1 node2"}, ownRanges)
	stop := h.throughBalancer().keepWriting(t, "rolling")
	h.install(t, 0, "--yes")
	stop()
	h.wantOn(t, "master4", `grep -E 'maxRequestsInFlight|sessionMaxAge' /etc/origin/master/master-config.yaml | xargs`,
		"sessionMaxAgeSeconds: 120 maxRequestsInFlight: 400")
}

func (h *haCluster) memberDown(t *testing.T) {
	h.arrange(t, roles{"masters": threeMasters + " master4", "etcd": threeMasters, "nodes": "node1 node2", "new_etcd": "master4"}, ownRanges)
	h.on(t, "master2", `mv /etc/origin/node/pods/etcd.yaml /root; while [ -n "$(docker ps -q --filter name=k8s_etcd_)" ]; do sleep 0.2; done`)
	o := h.run(t, 2, "scaleup", "etcd")
	o.wantFailures(t, 1, "etcd member master2.lab.example is down; adding a member would leave only 2 of 4 members running",
		"remove master2.lab.example --dead")
	o.wantNoChange(t)
	o = h.run(t, 2, "remove", "master3.lab.example", "--yes")
	o.wantFailures(t, 1, "removing master3.lab.example would leave only 1 of 2 members running")
	o.wantNoChange(t)
	h.run(t, 2, "remove", "master2.lab.example", "--dead", "--yes").wantFailures(t, 1, "--dead was given, but the host is reachable")
	h.install(t, 0)
	h.wantMembers(t, "master1", threeMasters)
}

func (h *haCluster) loseFirstMaster(t *testing.T) {
	const cutOff = "ansible_port={{ 1 if inventory_hostname == 'master1.lab.example' else 22 }}"
	h.run(t, 2, "remove", "master1.lab.example", "--dead", "--yes", "-e", `{"`+strings.Replace(cutOff, "=", `": "`, 1)+`"}`).wantFailures(t, 1,
		"is healthy, so the host is not dead")

	h.on(t, "master1",
		`systemctl stop origin-node docker; rm -rf /etc/origin /etc/etcd /var/lib/etcd/*; `+
			`systemd-run -q --on-active=1 --timer-property=AccuracySec=10ms systemctl stop ssh`)
	h.on(t, "master2", `while (: < /dev/tcp/master1.lab.example/22) 2> /dev/null; do sleep 0.2; done`)
	h.run(t, 4, "scaleup").wantFailures(t, 1, "master1", "shiftctl remove master1.lab.example --dead")
	h.run(t, 4, "remove", "master1.lab.example").wantFailures(t, 1, "add --dead")
	h.run(t, 1, "remove", "master1.lab.example", "--dead").wantFailures(t, 1, "remove the etcd member master1.lab.example",
		"delete Node master1.lab.example", "--yes")

	stop := h.throughBalancer().keepWriting(t, "replacing")
	h.run(t, 0, "resume", "--yes").wantEdits(t, "remove master1.lab.example from [masters], [nodes], [etcd]")
	h.run(t, 0, "remove", "master1.lab.example", "--dead").wantNoChange(t)
	const survivors = "master2 master3 master4"
	h.arrange(t, roles{"masters": survivors, "etcd": "master2 master3", "nodes": "node1 node2", "new_etcd": "master4"}, ownRanges)
	h.run(t, 0, "scaleup")
	stop()
	h.wantMembers(t, "master4", survivors)
	h.wantNodes(t, "master4", survivors+" node1 node2")
	h.wantBalanced(t, survivors)
	h.wantOurCA(t, survivors)
	h.arrange(t, roles{"masters": survivors, "etcd": survivors, "nodes": "node1 node2"}, ownRanges)
	h.install(t, 0).wantNoChange(t)
	h.run(t, 2, "remove", "master9.lab.example", "--dead", "--yes").wantFailures(t, 1, "neither the inventory nor the cluster has")
}

func (h *haCluster) removeLiveHosts(t *testing.T) {
	h.on(t, "master2",
		`oc run loose --restart=Never --image=registry.lab.example:5000/openshift/origin-pod:v3.11 --overrides='{"spec": {"nodeName": `+
			`"node2.lab.example"}}'`)
	h.run(t, 2, "remove", "node2.lab.example", "--yes", "-e",
		`{"ansible_host": "{{ inventory_hostname.replace('node2', 'node1') }}"}`).wantFailures(t, 1, "is a different host of the inventory")
	h.arrange(t, roles{"masters": "master3 master4", "etcd": "master3 master4", "nodes": "master2 node1 node2"}, ownRanges)
	h.run(t, 2, "remove", "master2.lab.example", "--yes").wantFailures(t, 1, "this host runs a master, but is not in [masters]")
	h.arrange(t, roles{"masters": "master2 master3 master4", "etcd": "master2 master3 master4", "nodes": "node1 node2"}, ownRanges)
	h.run(t, 2, "remove", "node2.lab.example", "--yes").wantFailures(t, 1, "no controller to recreate them")
	h.run(t, 0, "remove", "node2.lab.example", "--yes", "--force")
	h.wantOn(t, "master2", "oc get pods --no-headers 2> /dev/null | wc -l", "0")

	h.arrange(t, roles{"masters": "master2 master3 master4", "etcd": "master2 master3 master4", "nodes": "node1"}, ownRanges)
	stop := h.throughBalancer().keepWriting(t, "removing")
	h.run(t, 0, "remove", "master2.lab.example", "--yes")
	stop()
	h.wantMembers(t, "master3", "master3 master4")
	h.wantNodes(t, "master3", "master3 master4 node1")
	h.wantBalanced(t, "master3 master4")
	h.wantOn(t, "master2",
		`docker ps -q; find /etc/etcd /etc/origin /var/lib/shiftctl /var/lib/etcd -name ca.key -o -name db; `+
			`ls /var/lib/shiftctl/backup/*/etc/origin/master/ca.crt | wc -l`, "1")

	h.arrange(t, roles{
		"masters": "master3 master4", "etcd": "master3 master4", "nodes": "node1", "new_masters": "master2", "new_etcd": "master2",
	}, ownRanges)
	stop = h.throughBalancer().keepWriting(t, "returning")
	h.run(t, 0, "scaleup")
	stop()
	h.wantMembers(t, "master2", "master2 master3 master4")
	h.wantNodes(t, "master2", "master2 master3 master4 node1")
	h.wantOurCA(t, "master2")
}
