package phases

import (
	"context"
	"crypto/md5"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

func TestAFatalSettingStopsAtOneMasterAndIsTakenBack(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	install := func(lines ...string) string {
		r := c.begin(lines...)
		return c.carryOut(t.Context(), r.changeMaster(r.sites[firstMaster], nil).build(r.sites[firstMaster]), r.changeMaster(r.sites[secondMaster], nil).build(r.sites[secondMaster]))
	}
	c.wantSaid(install())
	configs := map[string]string{}
	for _, name := range []string{firstMaster, secondMaster} {
		configs[name] = c.machines[name].Read(render.MasterConfigPath)
		c.machines[name].Write("restarts", "", 0o600)
	}
	const fatal = "osm_api_server_args={'fatal': ['1']}"
	// The next run finds the files in place, and an API that is down.
	c.killAfter("restart pod master-api")
	install(fatal)
	said := install(fatal)
	c.wantSaid(said, "keeps exiting", "--fatal", "has been taken back")
	c.wantSaid(install())
	for name, config := range configs {
		m := c.machines[name]
		if restarted := m.Read("restarts") != ""; m.Read(render.MasterConfigPath) != config || restarted != strings.HasPrefix(said, name) {
			t.Errorf("after %q, %s has been restarted (%t) and has:\n%s", said, name, restarted, m.Read(render.MasterConfigPath))
		}
	}
}

// runSyncPods rejects a configuration with the word fatal, after installing it as openshift-ansible's pod would.
func (c *serving) runSyncPods(sysconfig string) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var pods sync.WaitGroup
	c.t.Cleanup(func() { cancel(); pods.Wait() })
	for _, name := range []string{firstNode, secondNode} {
		pods.Go(func() {
			for m, last := c.machines[name], ""; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				var group struct{ Data map[string]string }
				err := c.api.Get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: render.FollowedGroup([]byte(m.Read(sysconfig)))}, &group)
				config, annotation := group.Data[render.NodeConfigKey], render.SyncAnnotation
				if err != nil || config == last {
					continue
				}
				if strings.Contains(config, "fatal") {
					annotation = render.RejectedAnnotation
				}
				// The pod of a kubelet that is down is gone, and mends nothing.
				if !strings.Contains(last, "fatal") {
					m.Write(render.NodeDir+"/"+render.NodeConfigKey, config, 0o600)
				}
				last = config
				_ = c.api.Patch(ctx, kube.Ref{Kind: "Node", Name: name}, render.Object{"metadata": render.Object{"annotations": render.Object{annotation: fmt.Sprintf("%x", md5.Sum([]byte(config)))}}})
			}
		})
	}
}

func TestAGroupChangesOnlyOnceOneNodeRunsWithTheChange(t *testing.T) {
	t.Parallel()
	const sysconfig, config = "/etc/sysconfig/origin-node", render.NodeDir + "/" + render.NodeConfigKey
	c := newServing(t)
	install := func(maxPods string) string {
		r := c.begin(`openshift_node_groups=[{'name': 'node-config-compute', 'labels': ['node-role.kubernetes.io/compute=true'], 'edits': [{'key': 'kubeletArguments.max-pods', 'value': ['` + maxPods + `']}]}, ` +
			`{'name': 'node-config-master-infra', 'labels': ['node-role.kubernetes.io/master=true', 'node-role.kubernetes.io/infra=true']}]`)
		return c.carryOut(t.Context(), r.changeGroups(nil)[0].build(r.apiHost()))
	}
	wantOnNodes := func(maxPods string) {
		t.Helper()
		for _, name := range []string{firstNode, secondNode} {
			m := c.machines[name]
			for deadline := time.Now().Add(20 * time.Second); !strings.Contains(m.Read(config), maxPods); time.Sleep(20 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("%s lacks %s:\n%s", name, maxPods, m.Read(config))
				}
			}
			if got := render.FollowedGroup([]byte(m.Read(sysconfig))); got != "node-config-compute" {
				t.Errorf("%s follows %s", name, got)
			}
		}
		if err := c.api.Get(t.Context(), kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: render.TrialGroup("node-config-compute")}, nil); !kube.IsNotFound(err) {
			t.Errorf("the trial's ConfigMap: %v", err)
		}
	}
	for _, m := range c.machines {
		m.Write(sysconfig, "BOOTSTRAP_CONFIG_NAME=node-config-compute\n", 0o644)
	}
	c.runSyncPods(sysconfig)
	c.wantSaid(install("7701"))
	wantOnNodes("7701")

	said := install("fatal")
	c.wantSaid(said, "does not run with the new configuration", "has been taken back")
	wantOnNodes("7701")
	for _, name := range []string{firstNode, secondNode} {
		if restarts := c.machines[name].Read("restarts"); (restarts != "") != strings.HasPrefix(said, name) {
			t.Errorf("after %q, %s has had the restarts %q", said, name, restarts)
		}
	}
	c.wantSaid(install("8802"))
	wantOnNodes("8802")

	// The next run finds the trial begun.
	c.killAfter("try the change")
	install("fatal")
	c.wantSaid(install("fatal"), "has been taken back")
	wantOnNodes("8802")
}

func TestNoNodeIsLeftCordonedWithoutAWord(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	m, node := c.machines[firstNode], c.store.Objects[kube.Ref{Kind: "Node", Name: firstNode}.Path()]
	restart := func(ctx context.Context, wantCordoned bool) string {
		t.Helper()
		r := &restarter{run: c.begin(), asked: Restarts{Drain: true, ID: "one"}, drains: new(resource.Drains)}
		r.selection.hosts = map[string]bool{firstNode: true}
		said := c.carryOut(ctx, r.steps(nodesRole)...)
		if cordoned := node["spec"].(render.Object)["unschedulable"] == true; cordoned != wantCordoned {
			t.Errorf("after %q the node is cordoned: %t", said, cordoned)
		}
		return said
	}
	c.store.Objects["/api/v1/pods/held"] = render.Object{"metadata": render.Object{"name": "held", "namespace": "a", "ownerReferences": []any{render.Object{"kind": "ReplicaSet"}}}, "spec": render.Object{"nodeName": firstNode}}
	interrupted, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for c.api.Get(interrupted, kube.Ref{Kind: "Pod", Namespace: "a", Name: "held/eviction/held"}, nil) != nil && interrupted.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
	}()
	c.wantSaid(restart(interrupted, false), "takes pods again")

	delete(c.store.Objects, "/api/v1/pods/held")
	m.Write("broken", "", 0o600)
	c.wantSaid(restart(t.Context(), true), "stays cordoned", "oc adm uncordon "+firstNode)
	m.Program("systemctl", `case $* in show*) echo ActiveState=active ;; is-enabled*) echo enabled ;; esac`)
	c.wantSaid(restart(t.Context(), false))
	if got := m.Read("state/restarted-v1/nodes"); got != "one\n" {
		t.Errorf("the host has noted %q", got)
	}
}

func TestADrainIsPassedOverOnlyOnANodeThatIsDown(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	r := c.begin()
	for _, test := range []struct {
		unit, ready string
		gone        bool
	}{{"true", "False", false}, {"false", "True", false}, {"false", "Unknown", true}} {
		c.machines[firstNode].Program("systemctl", test.unit)
		c.store.Objects[kube.Ref{Kind: "Node", Name: firstNode}.Path()]["status"] = render.Object{"conditions": []any{render.Object{"type": "Ready", "status": test.ready}}}
		if gone, err := r.kubeletIsGone(t.Context(), r.sites[firstNode]); gone != test.gone || err != nil {
			t.Errorf("%+v: %t, %v", test, gone, err)
		}
	}
}

func TestTheBastionIsNotRebootedByWayOfSSH(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	r := c.begin()
	c.machines[secondNode].Program("cat", "echo another-boot")
	if err := refuseReboots(t.Context(), []*site{r.sites[secondNode]}); err != nil {
		t.Error(err)
	}
	if runtime.GOOS == "linux" {
		c.wantSaid(fmt.Sprint(refuseReboots(t.Context(), []*site{r.sites[firstNode]})), "shiftctl runs on this host")
	}
}

func TestANodeThatIsOutOfServiceGoesFirst(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	r := c.begin()
	healthy, cordoned, down := r.sites[firstMaster], r.sites[firstNode], r.sites[secondNode]
	if err := ensure(t.Context(), resource.Borrowed{Cordon: resource.Cordon{API: c.api, Node: firstNode}, By: "upgrade"}); err != nil {
		t.Fatal(err)
	}
	delete(c.store.Texts, nodeRef(down).Path("proxy", "healthz"))
	order := &precedence{run: r, due: func() []*site { return []*site{healthy, cordoned, down} }}
	for i, turn := range []struct {
		of       *site
		admitted bool
	}{{healthy, false}, {cordoned, true}, {healthy, false}, {down, true}, {healthy, true}} {
		if err := order.admits(t.Context(), turn.of); (err == nil) != turn.admitted {
			t.Errorf("turn %d, of %s: %v", i, turn.of.Name, err)
		}
	}
}
