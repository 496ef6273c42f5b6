package phases_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/phases"
)

const (
	// The second line leaves no check that would look beyond a host's directory.
	upgradeSettings = "openshift_use_openshift_sdn=true\nos_sdn_network_plugin_name=redhat/openshift-ovs-subnet\n" +
		"openshift_enable_origin_repo=false\n" +
		"openshift_disable_check=docker_image_availability,docker_storage,clock_skew,file_systems\nopenshift_enable_excluders=false"
	earlierBuild = "openshift_pkg_version=-3.11.98\nopenshift_image_tag=v3.11.98"
	laterBuild   = "openshift_pkg_version=-3.11.117\nopenshift_image_tag=v3.11.117\nosm_etcd_image=quay.io/coreos/etcd:v3.2.40"
)

// newUpgradable is a cluster at the earlier build.
func newUpgradable(t *testing.T) *fakeCluster {
	c := newCluster(t, upgradeSettings, earlierBuild)
	for name, h := range c.hosts {
		h.Program("mktemp", `[[ $* != *-p* ]] || exec /usr/bin/mktemp "$@"; mkdir -p $ROOT/work && echo $ROOT/work`)
		c.startNetworkPod(name)
	}
	// As a run finds it that follows one which was killed during the restart.
	c.hosts[firstNode].facts["kubelet_running"] = ""
	return c
}

// startNetworkPod does what the DaemonSet would.
func (c *fakeCluster) startNetworkPod(node string) {
	c.must(c.api.Create(c.t.Context(), render.Object{
		"kind": "Pod", "metadata": render.Object{"namespace": layout.SDNNamespace, "name": node},
		"spec": render.Object{"nodeName": node}, "status": render.Object{"phase": "Running"},
	}))
}

func (c *fakeCluster) cordoned() (names []string) {
	for name := range c.hosts {
		var node kube.Node
		if c.must(c.api.Get(c.t.Context(), kube.Ref{Kind: "Node", Name: name}, &node)); node.Spec.Unschedulable {
			names = append(names, name)
		}
	}
	return names
}

// upgrade runs the plan but for the backup and the verification.
func (c *fakeCluster) upgrade(part string, lines ...string) string {
	keep := func(id step.ID, _ *engine.Step) bool { return id.Phase != "backup" && id.Phase != "verify" }
	return c.run(upgradeOf(part), keep, append([]string{laterBuild}, lines...)...)
}

var ovs = kube.Ref{Kind: "DaemonSet", Namespace: layout.SDNNamespace, Name: "ovs"}

// watch holds each change against the order that makes an upgrade safe, and then asks whether to kill the run.
func (c *fakeCluster) watch(kills func(engine.Event) bool) {
	c.sees = func(event engine.Event) bool {
		if event.Kind != engine.Changed {
			return false
		}
		replaces := strings.HasPrefix(event.Message, "replace the pods")
		if replaces {
			c.startNetworkPod(event.Host)
		}
		if replaces || strings.HasPrefix(event.Message, "update the packages") {
			if cordoned := c.cordoned(); !slices.Equal(cordoned, []string{event.Host}) {
				c.t.Errorf("%s: %s, with %v cordoned", event.Host, event.Message, cordoned)
			}
			for _, master := range []string{firstMaster, secondMaster} {
				if apiClient := c.hosts[master].Read("running-api" + layout.APIPodPath); !strings.Contains(apiClient, "v3.11.117") {
					c.t.Errorf("%s: %s, and %s runs %s", event.Host, event.Message, master, apiClient)
				}
			}
		}
		if strings.HasPrefix(event.Message, "update ") && strings.Contains(event.Message, layout.SDNNamespace) {
			var set struct {
				Spec struct{ UpdateStrategy struct{ Type string } }
			}
			if c.must(c.api.Get(c.t.Context(), ovs, &set)); set.Spec.UpdateStrategy.Type != "OnDelete" {
				c.t.Errorf("%s, which rolls over nodes that are not drained", event.Message)
			}
		}
		return kills(event)
	}
}

func (c *fakeCluster) kubelets() (builds string) {
	for _, name := range []string{firstMaster, secondMaster, firstNode, secondNode} {
		builds += strings.TrimSuffix(strings.TrimPrefix(c.hosts[name].Read("running-kubelet/etc/installed"), "3.11."), "-1.el7\n") + " "
	}
	return strings.TrimSpace(builds)
}

func TestAnUpgradeIsFinishedHoweverOftenItIsKilled(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	// As openshift-ansible and an operator may have left things.
	c.must(c.api.Patch(t.Context(), ovs, render.Object{"spec": render.Object{"updateStrategy": render.Object{"type": "RollingUpdate"}}}))
	edits := []struct{ host, path, old, new string }{
		{firstMaster, layout.RecyclerPath, "name: recycler\n", "name: another\n"},
		{firstMaster, layout.APIPodPath, "name: api\n", "name: api\n    workingDir: /edited\n"},
		{secondMaster, layout.MasterConfigPath, "maxRequestsInFlight: 500", "maxRequestsInFlight: 400"},
		{firstNode, layout.NodeDir + "/" + layout.NodeConfigKey, "kind: NodeConfig\n", "kind: NodeConfig\nfromTheGroup: edited\n"},
	}
	for _, edit := range edits {
		m := c.hosts[edit.host]
		m.Write(edit.path, strings.Replace(m.Read(edit.path), edit.old, edit.new, 1), 0o600)
	}

	// Each kind of change kills one run, on the first host that has it.
	seen := map[string]bool{}
	c.watch(func(event engine.Event) bool {
		kind := strings.NewReplacer(c.hosts[cmp.Or(event.Host, firstMaster)].Root, "", event.Host, "").Replace(event.Message)
		defer func() { seen[kind] = true }()
		return !seen[kind]
	})
	said := c.upgrade("")
	for c.killed.Load() {
		said = c.upgrade("")
	}
	// These hosts have no runtime, or a kubelet that is down.
	said = strings.ReplaceAll(said,
		"\nthe host was already unhealthy before the run, so the change to /etc/sysconfig/origin-node will not be rolled back if it fails", "")
	if c.failed() || strings.Contains(said, "\n") || len(seen) < 15 {
		t.Fatalf("after %d kills: %s", len(seen), said)
	}

	if builds, cordoned := c.kubelets(), c.cordoned(); builds != "117 117 117 117" || cordoned != nil {
		t.Errorf("the kubelets run %s, and %v are cordoned", builds, cordoned)
	}
	for _, master := range []string{firstMaster, secondMaster} {
		c.wantSaid(c.hosts[master].Read("running-controllers"+layout.ControllersPodPath), "v3.11.117")
	}
	c.wantSaid(c.hosts[firstMaster].Read("running-etcd"+layout.EtcdPodPath), "v3.2.40")
	c.wantSaid(fmt.Sprint(c.store.Objects[ovs.Path()]["spec"]), "origin-node:v3.11.117")
	for _, edit := range edits {
		c.wantSaid(c.hosts[edit.host].Read(edit.path), edit.new)
	}
	c.watch(func(event engine.Event) bool {
		t.Errorf("a further run has made a change: %s: %s", event.Host, event.Message)
		return false
	})
	c.wantSaid(c.upgrade(""), "0 of 4 hosts")
}

func TestAnUpgradeAsksFirstAndPutsNoNodeAheadOfTheMasters(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	c.options.Prompts.Confirm = func(restarts []string) bool {
		c.wantSaid(strings.Join(restarts, "\n"), "restart pod master-etcd", "restart pod master-api", "cordon "+secondNode,
			secondNode+": update the packages")
		return false
	}
	c.watch(func(event engine.Event) bool {
		t.Errorf("without consent: %s: %s", event.Host, event.Message)
		return true
	})
	c.wantSaid(c.upgrade(""), "the answer was no")

	c.options.Prompts.Confirm = func([]string) bool { return true }
	c.watch(func(engine.Event) bool { return false })
	c.store.Objects["/api/v1/nodes"] = render.Object{"items": []any{render.Object{"metadata": render.Object{"name": secondNode}}}}
	for _, step := range []struct{ part, line, said, builds string }{
		{"nodes", "", "has not been upgraded", "98 98 98 98"},
		{"", "openshift_image_tag=v3.11.98", "newer than the control plane", "98 98 98 98"},
		{"control-plane", "", "2 of 2 hosts", "117 117 98 98"},
		{"", earlierBuild, "downgrade", "117 117 98 98"},
		// The repository has a later build than the masters'.
		{"nodes", "openshift_pkg_version=-3.11*\nopenshift_upgrade_nodes_label=a=b", "1 of 1 hosts", "117 117 98 117"},
	} {
		said := c.upgrade(step.part, step.line)
		if c.wantSaid(said, step.said); c.kubelets() != step.builds {
			t.Fatalf("after %+v the kubelets run %s: %s", step, c.kubelets(), said)
		}
	}
}

func TestAnUpgradeTakesTheKubeletsBadFilesBack(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	c.watch(func(engine.Event) bool { return false })
	c.wantSaid(c.upgrade("control-plane"), "2 of 2 hosts")
	c.store.Objects["/api/v1/nodes"] = render.Object{"items": []any{render.Object{"metadata": render.Object{"name": secondNode}}}}
	said := c.upgrade("nodes", "openshift_http_proxy=http://fatal.example.com:3128", "openshift_upgrade_nodes_label=a=b")
	c.wantSaid(said, "was rolled back", "The host's packages remain upgraded", "stays cordoned")
	if file := c.hosts[secondNode].Read("/etc/sysconfig/origin-node"); strings.Contains(file, "fatal") {
		t.Errorf("the change has stayed:\n%s", file)
	}
}

func TestAnUpgradeGivesTheNodeGroupsTheNewRegistry(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	// The masters have no sync pods here, so the run is ended before their group's turn.
	c.watch(func(engine.Event) bool { return false })
	watch := c.sees
	c.sees = func(event engine.Event) bool {
		return watch(event) || event.Kind == engine.StepStarted && strings.Contains(event.Step, "node-config-master-infra")
	}
	c.runSyncPods("/etc/sysconfig/origin-node")
	said := c.upgrade("", "oreg_url=mirror.example.com/okd/origin-${component}:${version}")
	for _, group := range []string{"node-config-infra", "node-config-compute"} {
		if live := fmt.Sprint(c.store.Objects[kube.Ref{
			Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: group,
		}.Path()]["data"]); !strings.Contains(live, "mirror.example.com") {
			t.Errorf("after %q, %s has %s", said, group, live)
		}
	}
}

func TestAnUpgradeNeedsNothingOfAnAddOnThatIsLeftOut(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	c.options.Check = true
	skipping := upgradeOf("").only(phases.Selection{Skip: []string{"console"}})
	c.succeed(skipping, whole, laterBuild, "openshift_console_install=true")
	console := c.summary.Phases[slices.IndexFunc(c.summary.Phases, func(p engine.PhaseSummary) bool { return p.Name == "console" })]
	if console.Reason != "excluded by --skip-phase" {
		t.Errorf("the console is skipped as %q", console.Reason)
	}
}

func TestAnUpgradeRunsItsHooksInOrderOrRefuses(t *testing.T) {
	c, dir := newUpgradable(t), t.TempDir()
	var hooks []string
	for _, hook := range slices.Concat(cluster.MasterHooks, cluster.NodeHooks) {
		c.must(os.WriteFile(filepath.Join(dir, string(hook)), nil, 0o600))
		hooks = append(hooks, string(hook)+"="+filepath.Join(dir, string(hook)))
	}
	if _, err := exec.LookPath("ansible-playbook"); err != nil {
		if c.wantSaid(c.upgrade("", hooks...), "has no ansible-playbook"); c.kubelets() != "98 98 98 98" {
			t.Fatalf("the kubelets run %s", c.kubelets())
		}
	}
	c.must(os.WriteFile(filepath.Join(dir, "ansible-playbook"), []byte("#!/bin/sh\n\"$2\" --list | grep -q oo_first_master\n"), 0o700))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	order := map[string][]string{}
	moment := regexp.MustCompile(`upgrade_(\w*hook)\)$|\b(restart pod master-api$|^cordon|^uncordon|^update the packages)`)
	c.watch(func(event engine.Event) bool {
		if match := moment.FindStringSubmatch(event.Message); match != nil {
			order[event.Host] = append(order[event.Host], match[1]+match[2])
		}
		return false
	})
	said := c.upgrade("", hooks...)
	for host, want := range map[string]string{
		firstMaster: "pre_hook, hook, restart pod master-api, post_hook, cordon, update the packages, uncordon",
		secondNode:  "cordon, pre_drain_hook, pre_hook, update the packages, hook, uncordon, post_hook",
	} {
		if got := strings.Join(order[host], ", "); got != want {
			t.Errorf("%s: got %s, want %s\n%s", host, got, want, said)
		}
	}
}

func TestAnUpgradeDoesNotResetEditedConstraintsUnasked(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	c.watch(func(engine.Event) bool { return false })
	for _, h := range c.hosts {
		h.Write("edited-scc", "", 0o600)
	}
	c.wantSaid(c.upgrade("control-plane"), "would reset default security context constraints", "scc/restricted")
	c.wantSaid(c.upgrade("control-plane", "openshift_reconcile_sccs_reject_change=false"), "2 of 2 hosts")
}

func TestConstraintsAreReconciledOnceHoweverTheRunsEnd(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	c.watch(func(engine.Event) bool { return false })
	untilThen := func(id step.ID, _ *engine.Step) bool {
		return !slices.Contains([]string{"backup", "constraints", "verify"}, id.Phase)
	}
	c.run(upgradeOf("control-plane"), untilThen, laterBuild)
	master := c.hosts[firstMaster]
	if said := c.upgrade("control-plane"); master.Read("reconciled") != "" {
		t.Fatalf("the masters are done, and the constraints have been forgotten: %s", said)
	}
	// What differs from now on is the site's own edit.
	c.must(os.Remove(master.Path("reconciled")))
	if said := c.upgrade(""); c.failed() || master.Read("reconciled") == "" {
		t.Errorf("the upgrade of the workers has failed, or reset the constraints: %s", said)
	}
}
