package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// liveCluster has a balancer, and an application with two replicas.
type liveCluster struct {
	*bastion
	groups   roles
	settings []string
	client   *apiClient
}

func newLiveCluster(t *testing.T, masters, nodes string) *liveCluster {
	t.Helper()
	options := clusterHosts
	options.Hosts = strings.Fields("lb " + masters + " node1 node2")
	c := &liveCluster{
		bastion: newBastion(t, options), groups: roles{"lb": "lb", "masters": masters, "etcd": masters, "nodes": nodes}, settings: firstBuild,
	}
	c.set(t)
	c.install(t, 0)
	c.client = c.apiClient("lb", "lb.lab.example", []byte(c.on(t, "master1", "cat /etc/origin/master/ca.crt")))
	c.client.token = c.on(t, "master1",
		`oc create serviceaccount writer > /dev/null &&
			oc create clusterrolebinding writer --clusterrole=cluster-admin --serviceaccount=default:writer > /dev/null
		for i in $(seq 60); do secret=$(oc get secrets -o name | grep -m 1 writer-token) && break; sleep 0.5; done
		oc get $secret -o jsonpath={.data.token} | base64 -d`)
	c.on(t, "master1", `oc create -f - <<END
{"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"}, "spec": {"replicas": 2,
  "selector": {"matchLabels": {"app": "app"}}, "template": {
  "metadata": {"labels": {"app": "app"}},
  "spec": {"nodeSelector": {"node-role.kubernetes.io/compute": "true"}, "terminationGracePeriodSeconds": 1, "containers": [{"name": "app",
    "image": "`+site.Registry+`/openshift/origin-placeholder:v3.11"}]}}}}
END`)
	c.until(t, `[ "$(oc get deployment app -o jsonpath={.status.readyReplicas})" = 2 ]`)
	return c
}

func (c *liveCluster) set(t *testing.T, variables ...string) {
	t.Helper()
	c.arrange(t, c.groups, slices.Concat(c.settings, variables)...)
}

// keep is set for the rest of the test.
func (c *liveCluster) keep(t *testing.T, variables ...string) {
	t.Helper()
	c.settings = slices.Concat(c.settings, variables)
	c.set(t)
}

// watchApplication asks the API for the application's pods until the function that it returns is called.
// Like any client, it asks once more when its connection breaks.
func (c *liveCluster) watchApplication(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var looks, repeated int
	var longest time.Duration
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ; ; time.Sleep(200 * time.Millisecond) {
			const pods = "/api/v1/namespaces/default/pods?labelSelector=app%3Dapp"
			asked := time.Now()
			answer, err := c.client.do(ctx, http.MethodGet, pods, "")
			if err != nil && ctx.Err() == nil {
				t.Logf("%s: %v", asked.Format(time.TimeOnly), err)
				answer, err = c.client.do(ctx, http.MethodGet, pods, "")
				repeated++
			}
			var list kube.List[kube.Pod]
			switch longest = max(longest, time.Since(asked)); {
			case ctx.Err() != nil:
				return
			case err != nil:
				t.Errorf("%s: the API did not answer: %v", asked.Format(time.TimeOnly), err)
			case json.Unmarshal([]byte(answer), &list) != nil || !slices.ContainsFunc(list.Items, kube.Pod.Serves):
				t.Errorf("%s: none of the application's %d pods is ready", asked.Format(time.TimeOnly), len(list.Items))
			}
			looks++
		}
	})
	stop = sync.OnceFunc(func() {
		cancel()
		watcher.Wait()
		if looks == 0 {
			t.Error("the application was never looked at")
		}
		t.Logf("%d looks at the application, of which %d were asked twice; the slowest took %.1f s", looks, repeated, longest.Seconds())
	})
	t.Cleanup(stop)
	return stop
}

// restartedSince lists, host by host, the pods of the control plane and the cluster's services that are no longer those of before.
func (b *bastion) restartedSince(t *testing.T, before string) string {
	t.Helper()
	hostsOf := func(listing string) []string { return strings.Split(listing, "== ")[1:] }
	var all []string
	for i, now := range hostsOf(b.processes(t)) {
		var names []string
		host, lines, _ := strings.Cut(hostsOf(before)[i], "\n")
		for line := range strings.Lines(lines) {
			name, _, _ := strings.Cut(strings.TrimPrefix(strings.Fields(line)[0], "k8s_"), "_")
			name = strings.TrimSuffix(name, ".service")
			if !strings.Contains(now, strings.TrimSpace(line)) && !strings.HasSuffix(strings.TrimSpace(line), "exited") &&
				slices.Contains([]string{"api", "controllers", "etcd", "origin-node", "docker", "dnsmasq", "haproxy"}, name) {
				names = append(names, name)
			}
		}
		if slices.Sort(names); len(names) > 0 {
			all = append(all, host+":"+strings.Join(slices.Compact(names), ","))
		}
	}
	return strings.Join(all, " ")
}

func (b *bastion) wantRestarted(t *testing.T, before, want string) {
	t.Helper()
	if got := b.restartedSince(t, before); got != want {
		t.Errorf("what has restarted:\n got: %s\nwant: %s", got, want)
	}
}

var (
	firstBuild = []string{"openshift_pkg_version=-3.11.0", "openshift_image_tag=v3.11.0"}
	// latestBuild is 3.11.1.
	latestBuild = []string{
		"openshift_pkg_version=-3.11*", "openshift_image_tag=v3.11",
		"openshift_additional_repos=[{'name': 'lab-newer', 'baseurl': '" + lab.NewerRepoURL + "', 'enabled': 1, 'gpgcheck': 0}]",
	}
)

func TestClusterUpgrade(t *testing.T) {
	c := newLiveCluster(t, threeMasters, "node1 node2")
	c.editManifest(t)
	c.wantBalanced(t, threeMasters)
	c.keep(t, latestBuild...)
	t.Run("refusals", c.refusedUpgrades)
	t.Run("killed and resumed", c.killedUpgrade)
	t.Run("afterwards", c.afterUpgrade)
}

// editManifest makes a hand edit beside the image, and waits out the restart that it causes.
func (c *liveCluster) editManifest(t *testing.T) {
	t.Helper()
	c.on(t, "master2", `set -e
		old=$(docker ps -q --filter name=k8s_api_)
		sed 's/^\( *\)name: api$/&\n\1workingDir: \/tmp/' /etc/origin/node/pods/apiserver.yaml > /root/edited.yaml
		grep -q workingDir /root/edited.yaml
		chmod 600 /root/edited.yaml
		mv /root/edited.yaml /etc/origin/node/pods/apiserver.yaml
		for i in $(seq 360); do
			[ "$(docker ps -q --filter name=k8s_api_)" != "$old" ] && curl -skf https://127.0.0.1:8443/healthz/ready && exit
			sleep 0.5
		done; exit 1`)
}

func (c *liveCluster) refusedUpgrades(t *testing.T) {
	c.install(t, 2, "--yes").wantFailureWith(t, "from v3.11.0 to v3.11,", "shiftctl upgrade")
	c.run(t, 2, "upgrade", "nodes", "--yes").wantFailureWith(t, "upgrade control-plane")
	c.run(t, 2, "upgrade", "--yes", "-e", "openshift_pkg_version=-3.11.7").wantFailureWith(t, "no enabled repository has origin-node-3.11.7")
	o := c.run(t, 1, "upgrade")
	o.wantFailures(t, 1, "upgrade a running cluster", "node2.lab.example: cordon", "restart pod master-api")
	o.wantNoChange(t)
}

func (c *liveCluster) killedUpgrade(t *testing.T) {
	defer c.watchApplication(t)()
	c.on(t, "master1", "oc adm cordon master3.lab.example")
	run := c.start(t, "upgrade", "--yes")
	kill := func() {
		_ = run.cmd.Process.Kill() // It may just have ended.
		_ = run.cmd.Wait()
		t.Logf("killed after:\n%s", &run.progress)
	}
	run.await("changed: update /etc/origin/node/pods/controller.yaml")
	kill()
	c.on(t, "master1", "oc create poddisruptionbudget both --selector app=app --min-available 2")
	run = c.start(t, "resume", "--yes")
	run.await("blocked by the PodDisruptionBudget default/both")
	run.signal(os.Interrupt)
	if o := run.wait(99); !strings.Contains(o.progress, "the node was uncordoned") {
		t.Errorf("no word of the node:\n%s", o.progress)
	}
	c.wantNodes(t, "master1", "master1 master2 master3:Ready,SchedulingDisabled node1 node2")
	c.on(t, "master1", "oc delete poddisruptionbudget both")
	run = c.start(t, "resume", "--yes")
	run.await("changed: update the packages")
	kill()
	run = c.start(t, "resume", "--yes")
	t.Log(run.wait(0).progress)
}

func (c *liveCluster) afterUpgrade(t *testing.T) {
	for _, host := range strings.Fields(threeMasters + " node1 node2") {
		c.wantOn(t, host,
			`rpm -qa --qf '%{VERSION}\n' 'origin*' | sort -u; grep IMAGE_VERSION /etc/sysconfig/origin-node; ls /var/lib/shiftctl/restart`,
			"3.11.1\nIMAGE_VERSION=v3.11")
	}
	for _, host := range strings.Fields(threeMasters) {
		c.wantOn(t, host, `grep -ho 'control-plane:.*' /etc/origin/node/pods/* | xargs`, "control-plane:v3.11 control-plane:v3.11")
	}
	c.wantOn(t, "master2", "grep -c workingDir /etc/origin/node/pods/apiserver.yaml", "1")
	c.wantOn(t, "master1", `oc get pods --all-namespaces -l 'app=sync' -o yaml | grep -o 'origin-node:v.*' | sort -u`, "origin-node:v3.11")
	c.wantNodes(t, "master1", "master1 master2 master3:Ready,SchedulingDisabled node1 node2")
	if backups, err := os.ReadDir(c.dir + "/.local/state/shiftctl/backups"); len(backups) == 0 {
		t.Errorf("there is no backup: %v", err)
	}
	c.run(t, 0, "upgrade").wantNoChange(t)
	c.install(t, 0, "--check").wantNoChange(t)
	c.run(t, 2, "upgrade", "--yes", "-e", "openshift_pkg_version=-3.11.0").wantFailureWith(t, "downgrade")
}
