package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

const admin = "/etc/origin/master/admin.kubeconfig"

// withoutLogins is the lab's inventory as one that names no identity provider.
func (b *bastion) withoutLogins(lines ...string) string {
	return regexp.MustCompile(`(?m)^openshift_master_(identity_providers|htpasswd_users)=.*\n`).ReplaceAllString(b.Inventory(), "") +
		strings.Join(lines, "\n") + "\n"
}

// The routers are on both workers, so that one answers while the other restarts.
var routine = []string{
	"openshift_router_selector=node-role.kubernetes.io/compute=true", "openshift_pkg_version=-3.11.0", "openshift_image_tag=v3.11.0",
}

// TestClusterThroughRoutineWork takes a default install through the commands that once erased its registry.
func TestClusterThroughRoutineWork(t *testing.T) {
	b := newDefaultBastion(t)
	b.encrypts = true
	b.write(t, "hosts", b.withoutLogins(routine...))
	b.steps(t, []step{
		{"nobody can log in", func(b *bastion, t *testing.T) {
			if o := b.install(t, 0, "-e", "openshift_master_cert_expire_days=100", "-e",
				"openshift_hosted_registry_cert_expire_days=100"); !strings.Contains(o.summary, "htpasswd -cB") {
				t.Errorf("no word of how to add a user:\n%s", o.summary)
			}
			b.wantOn(t, "master1", loginStatus, "401")
			b.until(t, "[ $(oc get pods -n openshift-monitoring -l 'app in (prometheus, alertmanager)' -o yaml | grep -c 'claimName: ') = 5 ]")
			b.until(t, "oc get -n openshift-monitoring deployment kube-state-metrics -o jsonpath={.status.readyReplicas} | grep -x 1")
		}},
		{"an image is pushed", func(b *bastion, t *testing.T) {
			b.build(t)
			b.on(t, "master1", "oc new-app -n built -i app && oc expose -n built service app")
			b.until(t, throughARouter)
		}},
		{"certs renew keeps it", (*bastion).renewKeepingPods},
		{"rotate-ca keeps it, and shuts the old keys out", (*bastion).rotateInThreeRuns},
		{"upgrade keeps it", (*bastion).upgradeKeepingData},
		{"a reboot keeps it", func(b *bastion, t *testing.T) {
			for _, host := range b.Hosts() {
				if err := b.Reboot(t.Context(), host); err != nil {
					t.Fatal(err)
				}
			}
			b.wantImage(t)
		}},
	})
}

const (
	loginStatus = `curl --silent --output /dev/null --write-out %{http_code} --cacert /etc/origin/master/ca.crt --user invented:anything -H ` +
		`'X-CSRF-Token: 1' ` +
		`'https://master1.lab.example:8443/oauth/authorize?client_id=openshift-challenging-client&response_type=token'`
	throughARouter = `for node in node1 node2; do curl --silent --max-time 3 -H 'Host: app-built.` + site.AppsDomain +
		`' http://$node.lab.example/; done | grep -qFx '` + site.AppPage + `'`
	registryPod = "oc get pods -n default -l docker-registry -o jsonpath={.items[*].metadata.uid}"
)

// wantImage downloads every blob, which a node that has the layers would not, and then has a kubelet pull with the project's own secret.
func (b *bastion) wantImage(t *testing.T) {
	t.Helper()
	const image = "docker-registry.default.svc:5000/built/app:latest"
	b.until(t, `rm -rf /tmp/pulled; skopeo copy --quiet --src-creds "x:$(oc serviceaccounts get-token -n built builder)" docker://`+image+
		` dir:/tmp/pulled`)
	b.on(t, "master1", "oc run -n built pulled --generator=run-pod/v1 --image-pull-policy=Always --image="+image)
	b.until(t, "oc get -n built pod pulled -o jsonpath={.status.phase} | grep -x Running")
	b.on(t, "master1", "oc delete -n built pod pulled --grace-period=1")
}

func (b *bastion) renewKeepingPods(t *testing.T) {
	const served = "openssl s_client -connect docker-registry.default.svc:5000 < /dev/null 2> /dev/null | openssl x509 -noout -checkend " +
		"31536000 > /dev/null; echo $?"
	pod := b.on(t, "master1", registryPod)
	b.wantOn(t, "master1", served, "1")
	t.Log(b.run(t, 0, "certs renew", "--yes").phaseTimes())
	b.wantOn(t, "master1", served, "0")
	b.wantOn(t, "master1", registryPod, pod)
	b.certificates(t, 0, "--days=360")
	b.wantImage(t)
	b.run(t, 0, "certs renew").wantNoChange(t)
}

func (b *bastion) rotateInThreeRuns(t *testing.T) {
	const keys = "sha256sum /etc/origin/master/*.key /etc/origin/master/session-secrets.yaml /etc/etcd/*.key /etc/etcd/ca/ca.key | " +
		"cut -c 1-64; " +
		"for pair in /etc/origin/node/certificates/*-current.pem; do openssl pkey -in $pair -pubout | sha256sum | cut -c 1-64; done"
	const asOld = `oc --config=/tmp/former --insecure-skip-tls-verify get nodes > /dev/null 2>&1; echo $?
		curl --silent --insecure --output /dev/null --write-out %{http_code} -H "Authorization: Bearer $(cat /tmp/token)" \
			https://master1.lab.example:8443/apis/user.openshift.io/v1/users/~`
	pod, before := b.on(t, "master1", registryPod), b.on(t, "master1", keys)
	b.on(t, "master1", "grep -v certificate-authority-data "+admin+
		" > /tmp/former; oc serviceaccounts get-token -n built default > /tmp/token")
	b.on(t, "master1", "cat > /tmp/watch <<'END'\nwhile sleep 0.5; do if "+throughARouter+
		"; then echo up; else date; fi; done > /tmp/answers\nEND\nsystemd-run --unit=lab-watch bash /tmp/watch")

	for _, args := range [][]string{{"--yes"}, {"--yes", "--phase=reissue"}} {
		o := b.run(t, 0, "certs rotate-ca", args...)
		if t.Log(o.phaseTimes()); !strings.Contains(o.summary, "built/app-1-") || !strings.Contains(o.statuses(), "init:Complete") ||
			strings.Contains(o.statuses(), "drop:Complete") {
			t.Errorf("it has not stopped and named the application's pod:\n%s", o.summary)
		}
		b.wantOn(t, "master1", asOld, "0\n200")
		b.run(t, 0, "certs rotate-ca").wantNoChange(t)
	}
	t.Log(b.run(t, 0, "certs rotate-ca", "--yes", "--phase=drop").phaseTimes())
	b.wantOn(t, "master1", "systemctl stop lab-watch; sort -u /tmp/answers", "up")
	t.Log("requests through the routers: " + b.on(t, "master1", "wc -l < /tmp/answers"))
	b.wantOn(t, "master1", asOld, "1\n401")
	for _, sum := range strings.Fields(b.on(t, "master1", keys)) {
		if strings.Contains(before, sum) {
			t.Errorf("the key with the sum %s has stayed", sum)
		}
	}
	b.wantOn(t, "master1", registryPod, pod)
	b.wantImage(t)
	b.awaitFindings(t, nil)
	b.install(t, 0).wantNoChange(t)
}

func (b *bastion) upgradeKeepingData(t *testing.T) {
	b.write(t, "hosts", b.withoutLogins(slices.Concat(routine, latestBuild)...))
	b.on(t, "master1", `oc run -n built lonely --generator=run-pod/v1 --image=`+site.AppBuilder+
		` --overrides='{"apiVersion": "v1", "spec": {"volumes": [{"name": "notes", "emptyDir": {}}]}}' -- serve 8080 /etc/hostname`)
	b.until(t, "oc get -n built pod lonely -o jsonpath={.status.phase} | grep -x Running")
	o := b.run(t, 2, "upgrade", "--yes")
	o.wantFailureWith(t, "built/lonely", "--force")
	o.wantFailureWith(t, "built/lonely: notes", "--delete-local-data")
	o.wantFailures(t, 2)
	o.wantNoChange(t)
	o = b.run(t, 2, "upgrade", "--yes", "--force", "--delete-local-data")
	o.wantFailures(t, 1, "no encryption key or passphrase was given")
	o.wantNoChange(t)
	t.Log(b.run(t, 0, "upgrade", "--yes", "--force", "--delete-local-data", "--passphrase-file", b.write(t, "passphrase", "lab")).phaseTimes())
	b.wantOn(t, "node1", "rpm -q --qf %{VERSION} origin-node", "3.11.1")
	b.wantImage(t)
}

// TestClusterLosesAMaster searches the whole disk of a removed master for the keys that the cluster still trusts.
func TestClusterLosesAMaster(t *testing.T) {
	b := newBastion(t, lab.Options{Hosts: []string{"lb", "master1", "master2", "node1"}})
	b.arrange(t, roles{"lb": "lb", "masters": "master1 master2", "etcd": "master1 master2", "nodes": "node1"})
	b.install(t, 0, "-e", "openshift_master_cert_expire_days=100")
	b.run(t, 0, "certs renew", "--yes")
	// A piece of each key as it is, and as a kubeconfig has it; and the end of each token.
	needles := b.on(t, "master2", `for key in /etc/origin/master/*.key /etc/etcd/*.key /etc/etcd/ca/ca.key; do
			[[ $key != *public* ]] || continue; sed -n 9p $key; base64 -w 0 $key | cut -c 801-864; done
		oc get secrets --all-namespaces -o jsonpath='{range .items[*]}{.data.token}{"\n"}{end}' | grep . | while read -r token; do
			base64 -d <<< $token | tail -c 60; echo; done`)
	search := fmt.Sprintf(`needles=%q; needles=$(printf %%b "$needles")
		find / \( -path /proc -o -path /sys -o -path /dev \) -prune -o -type f -print0 2> /dev/null | xargs -0 grep -lsF -e "$needles" --
		find / \( -path /proc -o -path /sys -o -path /usr -o -path /var/lib/docker \) -prune -o -type f -name '*gz*' -print 2> /dev/null |
			while read -r file; do ! zcat $file 2> /dev/null | grep -qaF -e "$needles" || echo $file; done`, needles)
	found := b.on(t, "master2", search)
	for _, place := range []string{"/ca.key", "/root/.kube/config", "certificates.tar.gz", "/member/snap/db"} {
		if !strings.Contains(found, place) {
			t.Fatalf("the search does not find %s:\n%s", place, found)
		}
	}
	b.run(t, 0, "remove", "master2.lab.example", "--yes")
	b.wantOn(t, "master2", search, "")
	b.wantNodes(t, "master1", "master1 node1")
	b.run(t, 0, "remove", "master2.lab.example", "--yes").wantNoChange(t)
}

// TestClusterOfThePreviousRelease follows CHANGELOG.md on a cluster that SHIFTCTL_PREVIOUS has installed.
func TestClusterOfThePreviousRelease(t *testing.T) {
	previous := os.Getenv("SHIFTCTL_PREVIOUS")
	if previous == "" {
		t.Skip("skipped: SHIFTCTL_PREVIOUS does not name the previous release's program")
	}
	b := newDefaultBastion(t)
	// That release could not finish the service catalog.
	settings, current := []string{"openshift_enable_service_catalog=false"}, b.shiftctl
	b.write(t, "hosts", b.withoutLogins(settings...))
	b.shiftctl = previous
	b.install(t, 0)
	b.shiftctl = current
	b.build(t)
	const asUser = "oc --config=/tmp/user login https://master1.lab.example:8443 --certificate-authority=/etc/origin/master/ca.crt -u " +
		"invented -p anything > /dev/null && oc --config=/tmp/user "
	const prometheus = "oc get pod -n openshift-monitoring prometheus-k8s-0 -o jsonpath={.metadata.uid}"
	b.on(t, "master1", asUser+"new-project theirs")
	b.until(t, prometheus)
	samples, pod := b.on(t, "master1", prometheus), b.on(t, "master1", registryPod)

	o := b.install(t, 2, "--yes")
	o.wantFailures(t, 1, "anyone can log in", "AllowAllPasswordIdentityProvider")
	o.wantNoChange(t)
	b.awaitFindings(t, []string{"open-logins@master1"})
	settings = append(settings, regexp.MustCompile(`openshift_master_identity_providers=[^"]*AllowAll[^"]*`).FindString(o.summary))
	b.write(t, "hosts", b.withoutLogins(settings...))
	t.Log(b.install(t, 0, "--yes").progress)
	b.wantOn(t, "master1", registryPod, pod)
	b.install(t, 2, "--yes", "-e", `{"openshift_hosted_registry_env_vars": {"A": "b"}}`).wantFailures(t, 1, "stores its images inside its pod",
		"hostpath")

	settings = append(settings, "openshift_hosted_registry_storage_kind=hostpath",
		"openshift_hosted_registry_selector=kubernetes.io/hostname=master1.lab.example")
	b.write(t, "hosts", b.withoutLogins(settings...))
	t.Log(b.install(t, 0, "--yes").progress)
	b.wantOn(t, "master1", "oc get dc docker-registry -o yaml | grep -c 'claimName: registry-claim$'", "1")
	b.wantImage(t)
	b.wantOn(t, "master1", prometheus, samples)
	b.wantOn(t, "master1", asUser+"get projects -o name", "project.project.openshift.io/theirs")
	b.install(t, 0).wantNoChange(t)
}
