package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/lab"
)

const allComplete = "init:Complete health-check:Complete prerequisites:Complete registry-auth:Complete ca:Complete node-config:Complete " +
	"runtime:Complete etcd:Complete master:Complete node-join:Complete verify:Complete"

func TestBareHosts(t *testing.T) {
	newBastion(t, lightHosts).steps(t, []step{
		{"a check lists every phase and leaves bare hosts untouched", (*bastion).checkBareHosts},
		{"the doctor calls them bare", func(b *bastion, t *testing.T) { b.awaitFindings(t, []string{"host-bare@master1,node1,node2"}) }},
		{"a wrong registry password stops the run before any change", (*bastion).wrongRegistryPassword},
		{"missing packages, images and memory are all reported at once", (*bastion).unhealthyHosts},
	})
}

// TestCluster follows one OKD cluster from bare hosts through its later changes.
func TestCluster(t *testing.T) {
	newBastion(t, clusterHosts).steps(t, []step{
		{"bare hosts become a cluster", (*bastion).firstInstall},
		{"the result agrees with openshift-ansible's", (*bastion).compareWithUpstream},
		{"a second run changes and restarts nothing", (*bastion).secondInstall},
		{"the master's helper scripts work", (*bastion).helperScripts},
		{"an htpasswd user logs in and rolls out a DeploymentConfig", (*bastion).loginAndDeploy},
		{"hand edits survive and restarts need consent", (*bastion).changeLiveCluster},
		{"a node configuration that kills the kubelet is rolled back", (*bastion).fatalNodeConfig},
		{"what would ruin the cluster is refused", (*bastion).refusals},
		{"no secret is on the bastion's disk", (*bastion).noSecretsKept},
	})
}

// disks lists every file that was written on the hosts, with its size and time.
func (b *bastion) disks(t *testing.T) []string {
	t.Helper()
	var files []string
	for _, host := range b.Hosts() {
		root := b.HostDisk(host)
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			name := strings.TrimPrefix(path, root)
			// Logging in writes to the logs, and reading rpm's database to its index.
			if err != nil || strings.HasPrefix(name, "/var/log/journal") || name == "/var/log/lastlog" || strings.HasPrefix(name, "/var/lib/rpm") {
				return err
			}
			info, err := entry.Info()
			if err == nil && !entry.IsDir() {
				files = append(files, fmt.Sprint(host, name, info.Mode(), info.Size(), info.ModTime()))
			} else if err == nil && strings.Count(name, "/") > 2 {
				files = append(files, host+name)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return append(files, b.processes(t), b.onAll(t,
		`rpm -qa | sort | md5sum; iptables-save | grep -v '^[#:]'; cat /proc/swaps; sysctl net.ipv4.ip_forward`))
}

func (b *bastion) wantUntouched(t *testing.T, before []string) {
	t.Helper()
	if diff := cmp.Diff(before, b.disks(t)); diff != "" {
		t.Errorf("the hosts have changed:\n%s", diff)
	}
}

func (b *bastion) checkBareHosts(t *testing.T) {
	before := b.disks(t)
	o := b.install(t, 0, "--check", "--diff")
	b.wantUntouched(t, before)
	for _, phase := range o.Phases[2:] {
		// Verification only waits, and waits are listed with -v.
		listed := phase.Name == "verify" || strings.Contains(o.progress, "["+phase.Name+"] master1.lab.example: would: ")
		if len(phase.Hosts) > 0 && (phase.Status != "Skipped" || !listed) {
			t.Errorf("%s is %s, or lists nothing", phase.Name, phase.Status)
		}
	}
	if !strings.Contains(o.progress, "+kind: MasterConfig") || strings.Contains(o.progress, "PRIVATE KEY") {
		t.Error("the diff lacks the master's configuration, or shows a key")
	}
	if left := b.onAll(t, `ls -A /run /var/tmp /tmp /dev/shm | grep shiftctl || :`); strings.Contains(left, "shiftctl") {
		t.Errorf("left behind:\n%s", left)
	}
}

func (b *bastion) wrongRegistryPassword(t *testing.T) {
	before := b.disks(t)
	o := b.install(t, 2, "-e", "oreg_auth_password=not-the-password")
	o.wantFailures(t, 3, "docker_image_availability", `login rejected (401) for user "puller"`, "oreg_auth_password")
	if got := o.statuses(); strings.Count(got, "Complete") != 1 || strings.Count(got, "Not Started") != 9 {
		t.Errorf("statuses: %s", got)
	}
	b.wantUntouched(t, before)
}

func (b *bastion) unhealthyHosts(t *testing.T) {
	o := b.install(t, 2, "-e", "openshift_release=3.11.999 openshift_check_min_host_memory_gb=9999 openshift_check_min_host_disk_gb=99999")
	for _, phrase := range []string{
		"origin-node-3.11.999*: available versions are 3.11.0", "origin-node:v3.11.999: not found (404)", "9999 GiB are required",
		"99999 GB are required",
	} {
		if got := fmt.Sprint(o.Phases[1].Failures); strings.Count(got, phrase) != 3 {
			t.Errorf("want %q of each host in %s", phrase, got)
		}
	}
}

func (b *bastion) firstInstall(t *testing.T) {
	if got := b.install(t, 0).statuses(); got != allComplete {
		t.Fatalf("statuses: %s", got)
	}
	b.wantThreeReadyNodes(t)
	b.on(t, "master1", `oc run proof --restart=Never --image=registry.lab.example:5000/openshift/origin-pod:v3.11`)
	b.until(t, `[ "$(oc get pod proof -o jsonpath={.status.phase})" = Running ]`)
	b.until(t, `oc exec proof -- getent hosts kubernetes.default.svc.cluster.local | grep ^172.30.0.1`)
	b.wantOn(t, "node1",
		`wc -l < /proc/swaps; iptables -S INPUT | grep -A 1 OS_FIREWALL_ALLOW | cut -d ' ' -f 4; ls -A /var/lib/shiftctl/restart`,
		"1\nOS_FIREWALL_ALLOW\nREJECT")
}

func (b *bastion) secondInstall(t *testing.T) {
	before := b.processes(t)
	o := b.install(t, 0)
	o.wantNoChange(t)
	if o.statuses() != allComplete {
		t.Errorf("statuses: %s", o.statuses())
	}
	b.install(t, 0, "--check").wantNoChange(t)
	if diff := cmp.Diff(before, b.processes(t)); diff != "" {
		t.Errorf("something has restarted:\n%s", diff)
	}
	b.wantOn(t, "master1", `oc get pods -n openshift-node --no-headers | awk '{ print substr($1, 1, 5), $3, $4 }' | uniq -c | xargs`,
		"3 sync- Running 0")
}

func (b *bastion) helperScripts(t *testing.T) {
	b.wantOn(t, "master1", `. /etc/profile.d/etcdctl.sh; etcdctl2 cluster-health | tail -n 1; etcdctl3 member list | cut -d , -f 3`,
		"cluster is healthy\n master1.lab.example")
	b.on(t, "master1", `master-logs etcd etcd 2>&1 | grep 'ready to serve client requests'`)

	// As when cloud-init has written its own resolv.conf.
	const resolver = `grep -v '^#' /etc/resolv.conf; cat /etc/origin/node/resolv.conf; getent hosts master1.lab.example`
	before := b.on(t, "node2", resolver)
	b.on(t, "node2",
		`printf 'search lab.example\nnameserver 192.0.2.1\n' > /etc/resolv.conf; /etc/NetworkManager/dispatcher.d/99-origin-dns.sh eth0 up`)
	b.wantOn(t, "node2", resolver, before)
}

func (b *bastion) loginAndDeploy(t *testing.T) {
	b.requireRealServers(t)
	const oc = "oc --config=/tmp/developer.kubeconfig "
	const login = oc + "login https://master1.lab.example:8443 --certificate-authority=/etc/origin/master/ca.crt -u " + lab.DeveloperUser
	b.on(t, "master1", "! "+login+" -p wrong && "+login+" -p "+lab.DeveloperPassword)
	b.wantOn(t, "master1", oc+"whoami", lab.DeveloperUser)
	b.on(t, "master1", oc+"new-project proof && "+oc+
		"create deploymentconfig app --image=registry.lab.example:5000/openshift/origin-pod:v3.11")
	b.until(t,
		oc+`get rc app-1 -o jsonpath='{.metadata.annotations.openshift\.io/deployment\.phase} {.status.readyReplicas}' | grep -x 'Complete 1'`)
}

func (b *bastion) changeLiveCluster(t *testing.T) {
	const config = "/etc/origin/master/master-config.yaml"
	b.on(t, "master1", `echo 'added:$apr1$x$y' >> /etc/origin/master/htpasswd
		sed -i 's/maxRequestsInFlight: 500/maxRequestsInFlight: 400/; s/sessionMaxAgeSeconds: 3600/sessionMaxAgeSeconds: 60/' `+config)
	b.install(t, 0, "--check").wantNoChange(t)

	change := []string{
		"-e", "openshift_master_session_max_seconds=120", "-e",
		"@" + b.write(t, "users.yml", "openshift_master_htpasswd_users: {second: '{SHA}abc='}"),
	}
	before := b.processes(t)
	b.install(t, 2, change...).wantFailures(t, 1, "oauthConfig.sessionConfig.sessionMaxAgeSeconds", "60", "120", "--overwrite")
	change = append(change, "--overwrite")
	b.install(t, 1, change...).wantFailures(t, 1, "restart pod master-api", "restart pod master-controllers", "--yes")
	b.wantOn(t, "master1", `cut -d : -f 1 /etc/origin/master/htpasswd`, lab.DeveloperUser+"\nadded")
	if diff := cmp.Diff(before, b.processes(t)); diff != "" {
		t.Errorf("a refused run has restarted something:\n%s", diff)
	}

	const containers = `for c in etcd api controllers; do docker ps -q --filter name=k8s_${c}_master; done`
	old := strings.Fields(b.on(t, "master1", containers))
	b.install(t, 0, append(change, "--yes")...)
	if now := strings.Fields(b.on(t, "master1", containers)); len(now) != 3 || now[0] != old[0] || now[1] == old[1] || now[2] == old[2] {
		t.Errorf("want only the API and the controllers restarted: from %q to %q", old, now)
	}
	b.wantOn(t, "master1",
		`grep -E 'maxRequestsInFlight|sessionMaxAge' `+config+` | xargs; cut -d : -f 1 /etc/origin/master/htpasswd | sort | xargs`,
		"sessionMaxAgeSeconds: 120 maxRequestsInFlight: 400\nadded second")
	b.on(t, "master1", `grep -l 'sessionMaxAgeSeconds: 60$' /var/lib/shiftctl/backup/*`+config)
	b.install(t, 0, append(change, "--check")...).wantNoChange(t)
}

func (b *bastion) fatalNodeConfig(t *testing.T) {
	groups := b.write(t, "groups.yml", `openshift_node_groups:
- {name: node-config-master-infra, labels: [node-role.kubernetes.io/master=true, node-role.kubernetes.io/infra=true]}
- {name: node-config-compute, labels: [node-role.kubernetes.io/compute=true],
  edits: [{key: kubeletArguments.kube-reserved, value: [many]}]}`)
	b.install(t, 2, "--yes", "-e", "@"+groups).wantSomeFailure(t, "node-config-compute", "so the old configuration was restored")
	b.install(t, 0, "--yes")
	b.wantThreeReadyNodes(t)
}

func (b *bastion) refusals(t *testing.T) {
	b.install(t, 2, "-e", "openshift_portal_net=172.31.0.0/16").wantFailures(t, 1,
		"the service network would change from 172.30.0.0/16 to 172.31.0.0/16")
	for _, test := range []struct{ host, spoil, reconnect, phrase string }{
		{
			"master1", "mv /etc/origin/master/ca.key /root/kept", "mv /root/kept /etc/origin/master/ca.key",
			"ca.key is missing from an existing cluster",
		},
		{"master1", "mv /var/lib/etcd/member /var/lib/etcd/kept", "mv /var/lib/etcd/kept /var/lib/etcd/member", "the etcd data is missing"},
		{"master1", "mv /var/lib/shiftctl /root/kept", "mv /root/kept /var/lib/shiftctl", "that shiftctl did not install"},
		{
			"node2", "cd /etc/origin/node; mv client-ca.crt /root/kept; cp /etc/pki/ca-trust/source/anchors/lab-registry.crt client-ca.crt",
			"mv /root/kept /etc/origin/node/client-ca.crt", "this host is a node of another cluster",
		},
	} {
		b.on(t, test.host, test.spoil)
		o := b.install(t, 2, "--yes")
		b.on(t, test.host, test.reconnect)
		o.wantFailures(t, 1, test.host, test.phrase)
		o.wantNoChange(t)
	}
}

func (b *bastion) noSecretsKept(t *testing.T) {
	secrets := strings.Fields(b.on(t, "master1", `cd /etc/origin/master
		sed -n 's/.*"auth": "\(.*\)".*/\1/p' /root/.docker/config.json
		sed -n 's/.*\(token\|authentication\|encryption\|client-key-data\): //p' bootstrap.kubeconfig session-secrets.yaml admin.kubeconfig
		sed -n 2p ca.key`))
	if len(secrets) != 6 {
		t.Fatalf("found %d secrets to look for, want 6", len(secrets))
	}
	kept, _ := filepath.Glob(filepath.Join(b.dir, ".local/state/shiftctl/runs/*/*"))
	if len(kept) < 10 {
		t.Fatalf("found only %q", kept)
	}
	for _, path := range kept {
		content, _ := os.ReadFile(path)
		for _, secret := range append(secrets, lab.RegistryPassword, "$2y$") {
			if strings.Contains(string(content), secret) {
				t.Errorf("%s holds %.20s", path, secret)
			}
		}
	}
}
