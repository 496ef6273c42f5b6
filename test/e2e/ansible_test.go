package e2e

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// inherited is a cluster that openshift-ansible has built, and whose inventory is lost.
type inherited struct {
	*bastion
	// masters are those that are alive.
	masters []string
}

var (
	inheritedHosts = []string{"lb", "master1", "master2", "master3", "node1", "node2"}
	inheritedRoles = roles{"lb": "lb", "masters": "master1 master2 master3", "etcd": "master1 master2 master3", "nodes": "node1 node2"}
)

// forAnsible puts the routers and the registry on the workers, and leaves off what would only cost processor time.
const forAnsible = `openshift_disable_check=docker_image_availability
oreg_test_login=false
openshift_pkg_version=-3.11.0
openshift_image_tag=v3.11.0
openshift_router_selector=node-role.kubernetes.io/compute=true
openshift_registry_selector=kubernetes.io/hostname=node1.lab.example
openshift_hosted_registry_storage_kind=hostpath
openshift_hosted_registry_storage_access_modes=['ReadWriteOnce']
openshift_hosted_manage_registry_console=false
openshift_install_examples=false
openshift_cluster_monitoring_operator_install=false
openshift_console_install=false
ansible_service_broker_install=false
openshift_loadbalancer_limit_nofile=20000
openshift_loadbalancer_global_maxconn=4000
openshift_loadbalancer_default_maxconn=4000
`

const routedApp = `oc create namespace shop; oc create -n shop -f - <<'END'
{"apiVersion": "v1", "kind": "List", "items": [
  {"apiVersion": "policy/v1beta1", "kind": "PodDisruptionBudget", "metadata": {"name": "web"}, "spec": {"minAvailable": 1,
    "selector": {"matchLabels": {"app": "web"}}}},
  {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"selector": {"app": "web"}, "ports": [{"port": 8080}]}},
  {"apiVersion": "v1", "kind": "Route", "metadata": {"name": "web"}, "spec": {"to": {"kind": "Service", "name": "web"}}},
  {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"replicas": 2,
    "selector": {"matchLabels": {"app": "web"}}, "template": {
    "metadata": {"labels": {"app": "web"}},
    "spec": {"terminationGracePeriodSeconds": 1, "containers": [
      {"name": "web", "image": "` + site.AppBuilder +
	`", "command": ["serve", "8080", "/etc/hostname"], "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 5}}]}}}}]}
END`

// patientProbe is a hand edit. Three APIs that start together on two cores need longer than their kubelets would wait.
const patientProbe = "sed -i 's/initialDelaySeconds: 45/initialDelaySeconds: 180/' /etc/origin/node/pods/apiserver.yaml"

// withAnsible skips a test unless the lab can run openshift-ansible on the real programs.
func withAnsible(t *testing.T, options lab.Options) lab.Options {
	t.Helper()
	options.Defaults, options.OpenShiftAnsible = true, os.Getenv("OPENSHIFT_ANSIBLE")
	labtest.Require(t, options)
	labtest.RequirePrograms(t, artifact.SDN, artifact.Router, artifact.Registry, artifact.Catalog, artifact.TemplateBroker,
		artifact.WebConsole)
	if options.OpenShiftAnsible == "" {
		t.Skipf("%s needs a checkout of openshift-ansible's branch release-3.11 in OPENSHIFT_ANSIBLE", t.Name())
	}
	return options
}

func (b *bastion) playbook(t *testing.T, name string) {
	t.Helper()
	var log strings.Builder
	began := time.Now()
	if err := b.Playbook(t.Context(), &log, filepath.Join(b.dir, "hosts"), name); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, log.String()[max(0, log.Len()-12000):])
	}
	t.Logf("openshift-ansible's %s: %.0f s", name, time.Since(began).Seconds())
}

// newInherited boots a copy of the disks, which the first test has openshift-ansible install. Further hosts are bare.
func newInherited(t *testing.T, further ...string) *inherited {
	options := withAnsible(t, lab.Options{
		Hosts: slices.Concat(inheritedHosts, further), Disks: lab.Disks{Name: "ansible", Recipe: forAnsible + routedApp + patientProbe},
	})
	began := time.Now()
	b := newBastion(t, options)
	if !b.FromKeptDisks() {
		b.installWithAnsible(t)
		if err := b.Keep(); err != nil {
			t.Fatal(err)
		}
		began = time.Now()
		b = newBastion(t, options)
	}
	booted := time.Since(began)
	if err := os.Remove(filepath.Join(b.dir, "hosts")); err != nil {
		t.Fatal(err)
	}
	c := &inherited{b, []string{"master1", "master2", "master3"}}
	c.settle(t)
	t.Logf("the copy booted in %.0f s, and served after %.0f s", booted.Seconds(), time.Since(began).Seconds())
	return c
}

func (b *bastion) installWithAnsible(t *testing.T) {
	b.arrange(t, inheritedRoles, forAnsible)
	b.keepPristine(t)
	b.on(t, "node1", "install -d -m 777 /var/lib/openshift_volumes")
	b.playbook(t, "prerequisites.yml")
	b.playbook(t, "deploy_cluster.yml")
	b.on(t, "master1", routedApp)
	b.until(t, "oc get -n shop pdb web -o jsonpath={.status.currentHealthy} | grep -x 2")
	b.build(t)
	for _, master := range strings.Fields(inheritedRoles["masters"]) {
		b.on(t, master, patientProbe+"; sync")
	}
}

// eventually is until for any master that is alive, with the patience that six hosts on two cores call for.
func (c *inherited) eventually(t *testing.T, script string) {
	t.Helper()
	c.on(t, c.masters[0], `for ((end = SECONDS + 600; SECONDS < end;)); do ( `+script+` ) &> /tmp/why && exit; sleep 5; done
		cat /tmp/why; oc get pods --all-namespaces -o wide; exit 1`)
}

// settle waits until every pod is ready again, and the catalog and the route answer.
func (c *inherited) settle(t *testing.T) {
	t.Helper()
	c.eventually(t, `for node in node1 node2; do curl --silent --fail --max-time 3 -H 'Host: web-shop.`+site.AppsDomain+
		`' http://$node.lab.example/ || exit; done && `+
		`pods=$(oc get pods --all-namespaces --no-headers) && ! grep -v Completed <<< "$pods" | grep -vE ' ([0-9]+)/\1 +Running' && `+
		`oc get clusterservicebrokers -o name | grep template`)
}

// readInventory is all that the operator knows: one master's address, and a key.
func (c *inherited) readInventory(t *testing.T) string {
	t.Helper()
	secrets := filepath.Join(c.dir, "group_vars/OSEv3.yml")
	if err := os.MkdirAll(filepath.Dir(secrets), 0o700); err != nil {
		t.Fatal(err)
	}
	var said strings.Builder
	began := time.Now()
	cmd := c.Command(t.Context(), c.shiftctl, "inventory", "--from-cluster", site.Host(c.masters[0]).Address(), "--secrets", secrets,
		"--user", "root", "--private-key", c.KeyFile(), "--ssh-common-args", "-o UserKnownHostsFile="+c.KnownHostsFile())
	cmd.Env, cmd.Stderr = append(cmd.Environ(), "HOME="+c.dir, "SSH_AUTH_SOCK="), &said
	out, err := cmd.Output()
	if err != nil || strings.Contains(string(out)+said.String(), lab.RegistryPassword) {
		t.Fatalf("inventory --from-cluster: %v\n%s%s", err, out, &said)
	}
	t.Logf("inventory --from-cluster: %.1f s\n%s%s", time.Since(began).Seconds(), &said, out)
	c.write(t, "hosts", string(out))
	return string(out)
}

// traffic is an application's users, and a client that writes numbered objects.
type traffic struct {
	*inherited
	end func()

	mu           sync.Mutex
	acknowledged []string
	longestGap   time.Duration
}

func (c *inherited) startTraffic(t *testing.T) *traffic {
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	w := &traffic{inherited: c, end: func() {
		cancel()
		workers.Wait()
	}}
	masters := slices.Clone(c.masters)
	workers.Go(func() { w.browse(ctx) })
	workers.Go(func() { w.writeObjects(ctx, masters) })
	t.Cleanup(w.end)
	return w
}

// browse takes either router, as a balancer before them would.
func (w *traffic) browse(ctx context.Context) {
	answers := func(node string) bool {
		client := http.Client{Timeout: 3 * time.Second, Transport: &http.Transport{
			DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return w.Dial(ctx, node, 80) },
		}}
		answer, err := client.Get("http://web-shop." + site.AppsDomain + "/")
		if err != nil {
			return false
		}
		defer answer.Body.Close()
		page, _ := io.ReadAll(answer.Body)
		return strings.HasPrefix(string(page), "web-")
	}
	for last := time.Now(); ctx.Err() == nil; time.Sleep(500 * time.Millisecond) {
		served := answers("node1") || answers("node2")
		if w.longestGap = max(w.longestGap, time.Since(last)); served {
			last = time.Now()
		}
	}
}

// createConfigMap goes through the balancer. With oc it would take a fifth of the lab's processor time.
const createConfigMap = `cd /etc/origin/master &&
  curl --silent --fail --max-time 5 --cacert ca-bundle.crt --cert admin.crt --key admin.key \
	-H 'Content-Type: application/json' -d '{"metadata": {"name": "%s"}}' https://lb.lab.example:8443/api/v1/namespaces/shop/configmaps`

func (w *traffic) writeObjects(ctx context.Context, masters []string) {
	for i := 0; ctx.Err() == nil; i++ {
		name := fmt.Sprint("written-", i)
		brief, cancel := context.WithTimeout(ctx, 15*time.Second)
		if _, err := w.SSH(brief, masters[i%len(masters)], fmt.Sprintf(createConfigMap, name)); err == nil {
			w.mu.Lock()
			w.acknowledged = append(w.acknowledged, name)
			w.mu.Unlock()
		}
		cancel()
		time.Sleep(2 * time.Second)
	}
}

func (w *traffic) written() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.acknowledged)
}

// wantKept ends the traffic. The application must answer again, and each of those writes be there.
func (w *traffic) wantKept(t *testing.T, written []string) {
	t.Helper()
	w.settle(t)
	w.end()
	kept := strings.Fields(w.on(t, w.masters[0], "oc get configmaps -n shop -o jsonpath={.items[*].metadata.name}"))
	lost := slices.DeleteFunc(slices.Clone(written), func(name string) bool { return slices.Contains(kept, name) })
	t.Logf("%d acknowledged writes, %d lost; the application's longest gap was %.1f s", len(written), len(lost), w.longestGap.Seconds())
	if len(lost) > 0 || len(written) == 0 {
		t.Errorf("of %d acknowledged writes these are lost: %q", len(written), lost)
	}
}

func (w *traffic) finish(t *testing.T) {
	t.Helper()
	w.wantKept(t, w.written())
}
