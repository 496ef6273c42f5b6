package e2e

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/report"
)

const withRouterAndRegistry = "openshift_hosted_manage_router=true\nopenshift_hosted_manage_registry=true\n" +
	"openshift_master_default_subdomain=apps.example.com\nopenshift_hosted_registry_storage_kind=hostpath"

// TestClusterExpiry has etcd as a pod and as two services, so that no member comes back without another.
func TestClusterExpiry(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"master1", "node1", "node2", "node3"}
	b := newBastion(t, options)
	b.requireRealServers(t)
	b.steps(t, []step{
		{"an install names the next expiry", (*bastion).installToExpire},
		{"expired leaves come back, on hosts without shiftctl's records", (*bastion).renewExpired},
		{"expired CAs are replaced, one without its key", (*bastion).rotateExpired},
		{"only the requests that a host bears out are approved", (*bastion).approvePending},
	})
}

var expiringRoles = roles{"masters": "master1", "etcd": "master1 node2 node3", "nodes": "node1"}

func (b *bastion) installToExpire(t *testing.T) {
	b.arrange(t, expiringRoles, withRouterAndRegistry, "openshift_web_console_install=true")
	var ended struct{ NextExpiry report.Certificate }
	if err := json.Unmarshal([]byte(b.install(t, 0, withoutVerify).summary), &ended); err != nil {
		t.Fatal(err)
	}
	if next := ended.NextExpiry; next.Part != "node" || next.DaysLeft != 364 || !strings.Contains(next.Renewal, "the cluster approves") {
		t.Errorf("the next to expire is %+v, want a kubelet's in 364 days", next)
	}
	b.on(t, "master1",
		`oc create configmap kept && oc new-project shop --skip-config-write && oc create service clusterip -n shop front --tcp=443 &&
		oc annotate -n shop service front service.alpha.openshift.io/serving-cert-secret-name=front`)
	b.certificates(t, 0)
	b.certificates(t, 2, "--days=400")
	b.run(t, 0, "certs renew").wantNoChange(t)
}

// certificates counts what `certs check` lists, by status.
func (b *bastion) certificates(t *testing.T, status int, args ...string) map[string]int {
	t.Helper()
	var listed struct{ Certificates []report.Certificate }
	if err := json.Unmarshal([]byte(b.run(t, status, "certs check", args...).summary), &listed); err != nil {
		t.Fatal(err)
	}
	if !slices.IsSortedFunc(listed.Certificates, func(a, b report.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }) {
		t.Error("the soonest is not first")
	}
	counts := map[string]int{}
	for _, c := range listed.Certificates {
		counts[c.Status]++
	}
	t.Log(counts)
	return counts
}

func (o outcome) phaseTimes() []string {
	return regexp.MustCompile(`\[\S+\] Complete \(.*?\)`).FindAllString(o.progress, -1)
}

const (
	caSums     = `cd /etc/origin/master; sha256sum ca.crt front-proxy-ca.crt service-signer.crt /etc/etcd/ca.crt`
	hostedPods = `oc get pods -n default -l deploymentconfig -o name`
)

func (b *bastion) lapse(t *testing.T, withCAs bool) {
	b.age(t, time.Now().Add(-time.Minute), withCAs)
	b.restartEverything(t)
	b.on(t, "master1", `! oc get nodes --request-timeout=3s`)
	if b.certificates(t, 2)["expired"] < 15 {
		t.Error("too few have expired")
	}
}

func (b *bastion) wantConsoleServesItsSecret(t *testing.T) {
	t.Helper()
	const fingerprint = " | openssl x509 -noout -fingerprint -checkend 86400"
	const secret = `oc get secret -n openshift-web-console webconsole-serving-cert -o 'jsonpath={.data.tls\.crt}' | base64 -d`
	address := b.on(t, "master1", "oc get pods -n openshift-web-console -o 'jsonpath={.items[0].status.podIP}'")
	b.wantOn(t, "master1", "openssl s_client -connect "+address+":8443 < /dev/null 2> /dev/null"+fingerprint,
		b.on(t, "master1", secret+fingerprint))
}

func (b *bastion) wantRescued(t *testing.T, formerPods string) {
	t.Helper()
	b.wantNodes(t, "master1", "master1 node1")
	b.wantMembers(t, "node2", "master1 node2 node3")
	b.wantOn(t, "master1", "oc get configmap -n default kept -o name", "configmap/kept")
	b.on(t, "master1", `oc logs -n openshift-node $(oc get pods -n openshift-node -o name --field-selector spec.nodeName=node1.lab.example)`)
	b.wantOn(t, "master1", served+`served router-certs 'tls\.crt' /etc/origin/master/ca.crt`, "*.apps.example.com apps.example.com")
	b.on(t, "master1", served+`served registry-certificates 'registry\.crt' /etc/origin/node/client-ca.crt | grep docker-registry.default.svc`)
	b.on(t, "master1",
		`oc get secret -n shop front -o 'jsonpath={.data.tls\.crt}' | base64 -d | openssl verify -CAfile /etc/origin/master/service-signer.crt`)
	b.wantConsoleServesItsSecret(t)
	b.wantOn(t, "master1", hostedPods, formerPods)
	b.certificates(t, 0, "--days=360")
	b.wantOn(t, "master1",
		"ls -A /var/lib/shiftctl/restart; ls /var/lib/shiftctl; test -L /etc/origin/node/certificates/kubelet-client-current.pem",
		"backup\nrestart")
	b.arrange(t, expiringRoles)
	b.run(t, 0, "verify")
}

func (b *bastion) renewExpired(t *testing.T) {
	cas, pods := b.on(t, "master1", caSums), b.on(t, "master1", hostedPods)
	b.lapse(t, false)
	// openshift-ansible keeps no records, has etcd's CA on one host, and leaves files that nothing reads.
	b.onAll(t, `rm -rf /var/lib/shiftctl; [ "$(hostname -s)" = node2 ] || rm -rf /etc/etcd/ca`)
	b.on(t, "master1", `cd /etc/origin/master; cp master.server.crt etcd.server.crt`)
	b.arrange(t, expiringRoles, "openshift_master_identity_providers=[{'name': 'broken'", "openshift_metering_install=true")
	b.run(t, 2, "certs renew", "--yes", "--only=master").wantFailureWith(t, "etcd certificates have also expired")
	b.run(t, 0, "certs renew", "--check")
	b.run(t, 1, "certs renew").wantNoChange(t)
	t.Log(b.run(t, 0, "certs renew", "--yes").phaseTimes())
	b.run(t, 0, "certs renew").wantNoChange(t)
	b.wantOn(t, "master1", caSums, cas)
	b.wantOn(t, "node1", `tar -tzf /var/lib/shiftctl/backup/*/certificates.tar.gz | grep -c current.pem`, "2")
	b.wantRescued(t, pods)
}

func (b *bastion) rotateExpired(t *testing.T) {
	cas, pods := b.on(t, "master1", caSums), b.on(t, "master1", hostedPods)
	b.on(t, "master1", "mkdir /etc/etcd/ca; cat > /etc/etcd/ca/ca.key <<END\n"+b.on(t, "node2", "cat /etc/etcd/ca/ca.key")+
		"\nEND\ncp /etc/etcd/ca.crt /etc/etcd/ca/")
	b.lapse(t, true)
	b.on(t, "master1", "rm /etc/origin/master/ca.key")
	b.run(t, 2, "certs renew", "--yes").wantSomeFailure(t, "expired on", "certs rotate-ca")
	b.run(t, 2, "certs rotate-ca", "--yes", "--ca=cluster").wantFailureWith(t, "the etcd CA", "--ca")
	t.Log(b.run(t, 0, "certs rotate-ca", "--yes").phaseTimes())
	// The site's own network plugin is one of the clients that its operator has to restart.
	b.onAll(t, "systemctl try-restart lab-network 2> /dev/null || :")
	for line := range strings.Lines(b.on(t, "master1", caSums)) {
		if strings.Contains(cas, strings.Fields(line)[0]) {
			t.Errorf("not replaced: %s", line)
		}
	}
	b.wantRescued(t, pods)
}

func (b *bastion) approvePending(t *testing.T) {
	b.on(t, "master1", "oc delete daemonset -n openshift-node renewal-approver")
	for name, host := range map[string]string{"stranger": "node9", "greedy": "node1"} {
		b.on(t, "master1",
			fmt.Sprintf(
				`request=$(openssl req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:%[2]s.lab.example -addext \
					subjectAltName=DNS:kubernetes.default 2> /dev/null | base64 -w 0)
			echo '{"apiVersion": "certificates.k8s.io/v1beta1", "kind": "CertificateSigningRequest", "metadata": {"name": "%[1]s"},
			"spec": {"request": "'$request'",
				"usages": ["server auth"]}}' | oc create --as system:node:%[2]s.lab.example --as-group system:masters -f -`, name, host))
	}
	b.on(t, "node1", `rm /etc/origin/node/node.kubeconfig /etc/origin/node/certificates/*; systemctl --no-block restart origin-node`)
	b.until(t, `[ $(oc get csr | grep -c Pending) = 3 ]`)
	o := b.run(t, 0, "certs approve")
	for _, phrase := range []string{"kubernetes.default is not a name of the host",
		"node9.lab.example: that node is not in the inventory, or is outside --limit"} {
		if !strings.Contains(o.progress, phrase) {
			t.Errorf("no %q in:\n%s", phrase, o.progress)
		}
	}
	b.wantOn(t, "master1", `oc get csr | awk '/Pending/ { print $1 }' | xargs; oc get --raw /api/v1/nodes/node1.lab.example/proxy/healthz`,
		"greedy stranger\nok")
}

// TestClusterRotation kills a renewal and a rotation as often as -kill-every says.
func TestClusterRotation(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"lb", "master1", "master2", "master3", "node1"}
	b := newBastion(t, options)
	b.arrange(t, roles{"masters": threeMasters, "etcd": threeMasters, "nodes": "node1", "lb": "lb"},
		"openshift_master_cluster_hostname=api.lab.example")
	b.install(t, 0, "-e", "openshift_master_cert_expire_days=20", "-e", "etcd_ca_default_days=400")
	token := b.writersToken(t)
	writer := func() *apiClient {
		client := b.apiClient("lb", "api.lab.example", []byte(b.on(t, "master1", "cat /etc/origin/master/ca-bundle.crt")))
		client.token = token
		return client
	}
	b.certificates(t, 2)
	stop := writer().keepWriting(t, "renew")
	b.killedAndResumed(t, func() bool { return true }, "certs renew")
	stop()
	b.certificates(t, 0)
	b.install(t, 0, withoutVerify).wantNoChange(t)

	const config = "sha256sum /etc/origin/master/master-config.yaml"
	old := b.on(t, "master1", "cat /etc/origin/master/{ca,front-proxy-ca,service-signer}.crt /etc/etcd/ca.crt")
	before := b.on(t, "master2", config)
	b.on(t, "master1", "cp /etc/origin/master/admin.kubeconfig /tmp/former")
	b.run(t, 2, "certs rotate-ca", "--yes", "--phase=drop").wantNoChange(t)
	stop = writer().keepWriting(t, "trust")
	b.run(t, 0, "certs rotate-ca", "--yes", "--phase=trust")
	stop()
	b.on(t, "master1", "oc --config=/tmp/former get nodes")
	b.install(t, 2, "--yes").wantFailures(t, 1, "is unfinished")

	stop = writer().keepWriting(t, "rotate")
	// The last changes delete the record, after which the command would begin another rotation.
	b.killedAndResumed(t, func() bool {
		return b.on(t, "master1", `grep -cs '"done": [012]' /var/lib/shiftctl/rotation.json || :`) == "1"
	}, "certs rotate-ca")
	stop()

	b.wantMembers(t, "master2", threeMasters)
	b.wantNodes(t, "master3", threeMasters+" node1")
	b.wantOn(t, "master2", config, before)
	b.on(t, "master1", "oc --config=/tmp/former --insecure-skip-tls-verify get nodes 2>&1 | grep -iE 'forbidden|unauthorized|credentials'")
	held := b.onAll(t, `cat /etc/origin/*/*.crt /etc/etcd/{,ca/}*.crt /etc/origin/node/certificates/*-current.pem 2> /dev/null
		sed -n 's/.*-data: //p' /etc/origin/*/*.kubeconfig 2> /dev/null | while read -r value; do
			base64 -d <<< $value; done; ls /var/lib/shiftctl/rotation.json 2> /dev/null || :`)
	for _, former := range append(regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n`).FindAllString(old+"\n",
		-1), "rotation.json") {
		if strings.Contains(held, former) {
			t.Errorf("a host still has:\n%s", former)
		}
	}
	processes := b.processes(t)
	b.install(t, 0).wantNoChange(t)
	if diff := cmp.Diff(processes, b.processes(t)); diff != "" {
		t.Errorf("something has restarted:\n%s", diff)
	}
}

// killedAndResumed kills a command after each -kill-every changes, for as long as it may.
func (b *bastion) killedAndResumed(t *testing.T, may func() bool, verb string) {
	t.Helper()
	kills, run := 0, b.start(t, verb, "--yes")
	for ; run.makes(*killEvery) && may(); run = b.start(t, "resume", "--yes") {
		_ = run.cmd.Process.Kill() // It may just have ended.
		_ = run.cmd.Wait()
		kills++
	}
	run.wait(0)
	t.Logf("%s was killed %d times", verb, kills)
}
