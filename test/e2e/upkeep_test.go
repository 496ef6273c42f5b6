package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

// say gives the standard output and the standard error of a command that prints text.
func (b *bastion) say(t *testing.T, status int, verb string, args ...string) (stdout, stderr string) {
	t.Helper()
	var out, said strings.Builder
	cmd := b.command(t, verb, append(args, "-o", "text")...)
	cmd.Stdout, cmd.Stderr = &out, &said
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s %q: %v, want exit status %d\n%s%s", verb, args, err, status, &said, &out)
	}
	return out.String(), said.String()
}

func (b *bastion) wantSilence(t *testing.T, verb string, args ...string) {
	t.Helper()
	if out, said := b.say(t, 0, verb, append(args, "--quiet")...); out+said != "" {
		t.Errorf("%s --quiet prints:\n%s%s", verb, said, out)
	}
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("no %q in:\n%s", phrase, text)
		}
	}
}

// The controllers backdate by five minutes, so each of these lasts three.
const briefCertificates = "osm_controller_args={'experimental-cluster-signing-duration': ['8m']}"

func TestClusterKubeletsRenew(t *testing.T) {
	b := newBastion(t, lab.Options{Hosts: []string{"master1", "node1"}, Defaults: true})
	b.requireRealServers(t)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"}, briefCertificates, withoutAddOns)
	b.install(t, 0)
	// From now on the kubelet also asks for the address of the SDN's interface.
	b.onAll(t, "systemctl restart origin-node")

	const submit = `submit() { echo '{"apiVersion": "certificates.k8s.io/v1beta1", "kind": "CertificateSigningRequest",
		"metadata": {"name": "'$1'"}, "spec": {"usages": ["digital signature", "key encipherment", "'$3' auth"], "request": "'$(
		openssl req -new -newkey rsa:2048 -nodes -keyout /dev/null -subj /O=system:nodes/CN=system:node:$4.lab.example ${5:+-addext $5} \
			-config <(printf '[req]\nstring_mask=nombstr\ndistinguished_name=req\n') 2> /dev/null | base64 -w 0)'"}}' |
		oc --config /etc/origin/node/$2.kubeconfig create -f -; }; `
	b.on(t, "node1", submit+`set -e
		submit own node server node1 subjectAltName=DNS:node1.lab.example
		submit as-another node client master1
		submit for-another node server node1 subjectAltName=DNS:master1.lab.example
		submit by-token bootstrap client node1`)

	const serials = `for purpose in client server; do openssl x509 -noout -serial -checkend 0 \
		-in /etc/origin/node/certificates/kubelet-$purpose-current.pem | head -n 1; done`
	seen := map[string]bool{}
	began := time.Now()
	for ; time.Since(began) < 10*time.Minute; time.Sleep(10 * time.Second) {
		for _, host := range b.Hosts() {
			for line := range strings.Lines(b.on(t, host, "set -eo pipefail; "+serials)) {
				seen[strings.TrimSpace(line)] = true
			}
		}
	}
	if t.Logf("two kubelets had %d certificates in ten minutes", len(seen)); len(seen) < 16 {
		t.Error("they have not passed through three lifetimes")
	}
	b.wantNodes(t, "master1", "master1 node1")
	for _, node := range b.Hosts() {
		b.on(t, "master1", "oc logs -n openshift-node $(oc get pods -n openshift-node -l app=sync -o name --field-selector spec.nodeName="+
			node+".lab.example)")
	}
	b.wantOn(t, "master1", `oc get csr own as-another for-another by-token --no-headers | awk '{ print $NF }' | xargs`,
		"Approved,Issued Pending Pending Pending")
	// A renewal may be pending just then.
	if again := b.install(t, 0); again.Changes != strings.Count(again.progress, "changed: approve") {
		t.Errorf("a further install made changes:\n%s", again.progress)
	}
}

const withoutAddOns = `openshift_hosted_manage_router=false
openshift_hosted_manage_registry=false
openshift_hosted_manage_registry_console=false
openshift_web_console_install=false
openshift_console_install=false
openshift_cluster_monitoring_operator_install=false
openshift_enable_service_catalog=false
template_service_broker_install=false
ansible_service_broker_install=false
openshift_install_examples=false`

// TestClusterOnTimers has the package on a host that is no part of the cluster.
func TestClusterOnTimers(t *testing.T) {
	options := lab.Options{Hosts: []string{"master1", "node1", "node3"}}
	labtest.Require(t, options)
	packages := buildPackages(t)
	b := newBastion(t, options)
	b.requireRealServers(t)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"})
	b.install(t, 0)
	b.equip(t, "node3", packages, "rpm")
	b.steps(t, []step{
		{"each is silent when all is well", (*bastion).quietCommands},
		{"the timers come turned off", (*bastion).setTimersUp},
		{"they renew what ends soon, and wait for the lock", (*bastion).renewOnTimer},
		{"they keep three backups, and the newest restores", (*bastion).backUpOnTimer},
		{"a rehearsal renews all", (*bastion).forceRenewal},
		{"a dead worker does not hold the renewal up", (*bastion).renewWithoutWorker},
	})
}

func (b *bastion) quietCommands(t *testing.T) {
	before := b.processes(t)
	b.wantSilence(t, "doctor")
	b.wantSilence(t, "certs check")
	b.wantSilence(t, "certs approve")
	b.wantSilence(t, "certs renew", "--within=60", "--yes")
	b.wantSilence(t, "install", "--check")
	b.wantSilence(t, "backup")
	b.wantRestarted(t, before, "")
	out, _ := b.say(t, 2, "certs check", "--quiet", "--days=400")
	wantPhrases(t, out, "\nNOT OK: of ")
	_, said := b.say(t, 0, "install", "--check", "--quiet", "-e", "openshift_master_max_requests_inflight=400")
	wantPhrases(t, said, "would: update /etc/origin/master/master-config.yaml")

	path, _ := b.say(t, 0, "backup", "--out", b.dir)
	if _, err := os.Stat(strings.TrimSuffix(path, "\n")); err != nil {
		t.Error(err)
	}
	out, _ = b.say(t, 0, "info")
	t.Log(out)
	wantPhrases(t, out, "master,etcd,node  Ready   3.11.0   docker", "leader", "of 8.0 GiB", "in 364 days", "0 hours ago: "+path)
}

func (b *bastion) setTimersUp(t *testing.T) {
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	b.wantOn(t, "node3", "systemctl is-enabled shiftctl-{backup,renew,doctor}.timer | xargs", "disabled disabled disabled")
	b.on(t, "node3", fmt.Sprintf(`set -e; cp hosts /etc/shiftctl/; echo %s > /etc/shiftctl/backup-recipients; echo %s > key
		sed -i 's/^BACKUP_KEEP=.*/BACKUP_KEEP=3/' /etc/shiftctl/timers.conf
		cd /etc/systemd/system
		for unit in shiftctl-{backup,renew,doctor}; do
			mkdir $unit.{timer,service}.d
			printf '[Timer]\nOnCalendar=\nOnCalendar=*:*:0/15\nAccuracySec=1\n' > $unit.timer.d/often.conf
			printf '[Service]\nRestartSec=3\n' > $unit.service.d/often.conf
		done
		systemctl daemon-reload`, identity.Recipient(), identity))
}

// onTimer runs one until a script holds on its host, and then until its service has ended.
func (b *bastion) onTimer(t *testing.T, name, until string) {
	t.Helper()
	b.on(t, "node3", fmt.Sprintf(`systemctl enable --now %[1]s.timer
		for ((end = SECONDS + 400; SECONDS < end;)); do ( %[2]s ) && break; sleep 1; done
		systemctl disable --now %[1]s.timer
		while systemctl -q is-active %[1]s; do sleep 1; done
		( %[2]s ) || { journalctl --no-pager -u %[1]s; exit 1; }`, "shiftctl-"+name, until))
}

func (b *bastion) renewOnTimer(t *testing.T) {
	const gauges = "/var/lib/node_exporter/textfile_collector/shiftctl.prom"
	daysLeft := func() int {
		b.on(t, "node3", "rm -f "+gauges)
		b.onTimer(t, "doctor", "[ -e "+gauges+" ]")
		seconds, _ := strconv.Atoi(b.on(t, "node3", `awk '/part="master"/ { print $2 }' `+gauges))
		return seconds / 86400
	}
	b.age(t, time.Now().Add(10*24*time.Hour+time.Hour), false)
	if left := daysLeft(); left != 10 {
		t.Errorf("the gauge has %d days", left)
	}
	b.on(t, "master1", "systemd-run --unit=holder flock /run/shiftctl.lock sleep 40")
	b.onTimer(t, "renew", "shiftctl certs check -i hosts --days 300 --quiet > /dev/null 2>&1")
	b.on(t, "node3", `journalctl -u shiftctl-renew | grep 'Scheduled restart job' && ! systemctl is-failed shiftctl-renew`)
	b.on(t, "master1", `openssl s_client -connect 127.0.0.1:8443 < /dev/null | openssl x509 -noout -checkend $((700 * 86400))`)
	if left := daysLeft(); left < 700 {
		t.Errorf("after the renewal the gauge has %d days", left)
	}
}

func (b *bastion) backUpOnTimer(t *testing.T) {
	const another = "master1.lab.example-20200101T000000Z-00000000.tar.gz.age"
	b.makeData(t)
	b.on(t, "node3", "mkdir -p /var/backups/shiftctl; touch /var/backups/shiftctl/"+another)
	b.onTimer(t, "backup", `[ $(cat /var/log/shiftctl/runs/*/journal.jsonl | grep -c '"changed".*delete /var/backups') -ge 2 ]`)
	archives := strings.Fields(b.on(t, "node3", "ls -A /var/backups/shiftctl"))
	if len(archives) != 4 || !slices.Contains(archives, another) {
		t.Fatalf("the directory has %q", archives)
	}
	b.on(t, "master1", "oc delete secret -n shop till")
	b.on(t, "node3", "shiftctl restore -i hosts --yes --identity key "+filepath.Join("/var/backups/shiftctl", archives[3]))
	b.wantData(t, "master1")
}

func (b *bastion) forceRenewal(t *testing.T) {
	const serials = "cd /etc/origin/master; for name in master.server admin; do openssl x509 -noout -serial -in $name.crt; done"
	before := strings.Fields(b.on(t, "master1", serials))
	b.run(t, 0, "certs renew", "--yes").wantNoChange(t)
	b.run(t, 0, "certs renew", "--yes", "--force")
	if after := strings.Fields(b.on(t, "master1", serials)); after[0] == before[0] || after[1] == before[1] {
		t.Errorf("the serials were %q, and are %q", before, after)
	}
	b.wantNodes(t, "master1", "master1 node1")
}

func (b *bastion) renewWithoutWorker(t *testing.T) {
	b.age(t, time.Now().Add(10*24*time.Hour), false)
	if err := b.PowerOff(t.Context(), "node1"); err != nil {
		t.Fatal(err)
	}
	_, said := b.say(t, 0, "certs renew", "--yes", "--within=60", "--quiet")
	wantPhrases(t, said, "continuing without the unreachable node1.lab.example")
	b.on(t, "master1", `openssl s_client -connect 127.0.0.1:8443 < /dev/null | openssl x509 -noout -checkend $((700 * 86400))`)
}

func TestClusterWithAFullEtcd(t *testing.T) {
	b := newBastion(t, lab.Options{Hosts: []string{"master1", "node1", "node2", "node3"}})
	b.requireRealServers(t)
	members := "master1 node2 node3"
	b.arrange(t, roles{"masters": "master1", "etcd": members, "nodes": "node1"})
	b.install(t, 0)
	for _, member := range strings.Fields(members) {
		b.on(t, member, "sed -i 's/^ETCD_QUOTA_BACKEND_BYTES=.*/ETCD_QUOTA_BACKEND_BYTES=50000000/' /etc/etcd/etcd.conf")
	}
	b.run(t, 0, "restart", "etcd", "--yes")

	// Each round leaves 400 kB of history, and one object that must last.
	const write = `write() {
			oc create configmap kept-$1 && echo kept-$1 >> /root/acknowledged &&
			oc create configmap large --dry-run -o json --from-file=data=<(head -c 300000 /dev/urandom | base64) | oc replace -f -
		} &> /root/said
		oc create configmap large &> /dev/null; `
	b.on(t, "master1", write+`. /etc/profile.d/etcdctl.sh; for i in $(seq 200); do
			write $i || exit; [ $(etcdctl3 endpoint status -w json | grep -oP 'dbSize":\K\d+') -lt 41000000 ] || exit 0
		done; exit 1`)
	_, diagnosis := b.diagnosis(t)
	wantPhrases(t, diagnosis, "etcd-space", "shiftctl etcd defrag")
	b.on(t, "master1", write+`for i in $(seq 201 400); do write $i || { grep 'database space exceeded' /root/said; exit; }; done; exit 1`)
	b.awaitFindings(t, []string{"etcd-alarm@"}, "NOSPACE", "shiftctl etcd defrag")

	before, _ := b.say(t, 0, "info")
	b.run(t, 1, "etcd defrag").wantNoChange(t)
	o := b.run(t, 0, "etcd defrag", "--yes")
	after, _ := b.say(t, 0, "info")
	t.Log(before, o.progress, after)
	leader, _, _ := strings.Cut(regexp.MustCompile(`\S+ +leader`).FindString(before), " ")
	wantPhrases(t, o.progress, "[leader] "+leader+": changed: defragment")
	if o.Changes != 5 {
		t.Errorf("%d changes, want a compaction, three members and the alarm", o.Changes)
	}
	b.until(t, "oc create configmap afterwards")
	t.Log("acknowledged writes:", b.on(t, "master1",
		"xargs oc get configmaps --no-headers < /root/acknowledged > /root/kept && wc -l < /root/kept"))
	b.awaitFindings(t, nil)
}
