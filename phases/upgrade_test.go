package phases

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
)

const (
	// The second line leaves no check that would look beyond a host's folder.
	upgradeSettings = "openshift_use_openshift_sdn=true\nos_sdn_network_plugin_name=redhat/openshift-ovs-subnet\nopenshift_enable_origin_repo=false\n" +
		"openshift_disable_check=docker_image_availability,docker_storage,clock_skew,file_systems\nopenshift_enable_excluders=false"
	earlierBuild = "openshift_pkg_version=-3.11.98\nopenshift_image_tag=v3.11.98"
	laterBuild   = "openshift_pkg_version=-3.11.117\nopenshift_image_tag=v3.11.117\nosm_etcd_image=quay.io/coreos/etcd:v3.2.40"

	fakeRPM = `[[ $1 = -q && $2 = --qf ]] || exit 0
for name in "${@:4}"; do [[ $3 != *NAME* ]] || printf '%s ' "$name"; echo "$(< $ROOT/installed)"; done`
	// The host's own metadata lacks the later build until it has expired.
	fakeYum = `case $* in
*expire-cache*) : > $ROOT/expired ;;
*' list '*) for name in origin{,-node,-clients,-hyperkube}; do printf "$name.x86_64 3.11.%s-1.el7 repo\n" 98 117 219; done ;;
*--assumeno*) ;;
*--downloadonly*) [ -e $ROOT/expired ] && : > $ROOT/cached ;;
*) [ -e $ROOT/cached ] && last=${!#} && echo "3.11${last#*-3.11}" > $ROOT/installed ;;
esac`
	// Each program notes in running/ what it has started from.
	upgradingDocker = `case $1 in
ps) [[ $* =~ k8s_([a-z]+)_ ]] && echo "${BASH_REMATCH[1]} Up" ;;
stop) name=${4/api/apiserver}; grep -o 'image: .*' $ROOT/etc/origin/node/pods/${name/controllers/controller}.yaml > $ROOT/running/$4 ;;
esac`
	upgradingSystemctl = `case $* in show*) echo ActiveState=active ;; is-enabled*) echo enabled ;; *restart*) cp $ROOT/installed $ROOT/running/kubelet ;; esac`
)

// upgradable is a serving cluster at the earlier build, with an etcd member on its first master.
type upgradable struct {
	*serving
	// confirm, if set, has the runs begin with their preview.
	confirm func(restarts []string) bool
}

func newUpgradable(t *testing.T) upgradable {
	c := upgradable{serving: newServing(t)}
	c.store.Texts["/health"] = `{"health": "true"}`
	for name, m := range c.machines {
		for program, script := range map[string]string{
			"rpm": fakeRPM, "oc": `[[ $* != *--confirm ]] || : > $ROOT/reconciled; [ -e $ROOT/reconciled ] || echo scc/restricted`, "yum": fakeYum, "docker": upgradingDocker, "systemctl": upgradingSystemctl, "mktemp": `mkdir -p $ROOT/work && echo $ROOT/work`,
		} {
			m.Program(program, script)
		}
		m.Write("installed", "3.11.98-1.el7\n", 0o600)
		m.Write("running/kubelet", m.Read("installed"), 0o600)
		c.startNetworkPod(name)
	}
	r := c.begin(upgradeSettings, earlierBuild)
	c.reachMember(r)
	c.wantSaid(c.carryOut(t.Context(), r.onEach(func(*site) []hostStep {
		return []hostStep{{stage: masterConfigured, objects: func(s *site) []engine.Resource {
			all := s.on.Place(r.kubeletFiles(s)...)
			if s.IsMaster {
				all = append(all, s.on.Place(slices.Concat(r.masterFiles(s), r.apiPod(s), r.controllersPod(s))...)...)
			}
			if s.IsEtcd {
				all = slices.Concat(all, r.etcdMember(s), r.syncPods(s), r.sdn())
				for _, group := range r.cluster.NodeGroups {
					all = append(all, r.groupMap(group))
				}
			}
			return all
		}}}
	})...))
	return c
}

func (c upgradable) reachMember(r *run) {
	s := r.sites[firstMaster]
	key, err := x509.MarshalPKCS8PrivateKey(c.store.TLS.Certificates[0].PrivateKey)
	if err == nil {
		s.way, err = etcd.NewWay("", "https://example.com", etcd.Credentials{
			CA: c.authority(), Cert: c.authority(), Key: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
		}, s.on.Dial)
	}
	if s.IsEtcd = true; err != nil {
		c.t.Fatal(err)
	}
}

func (c upgradable) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Error(err)
	}
}

// startNetworkPod does what the DaemonSet would.
func (c upgradable) startNetworkPod(node string) {
	c.must(c.api.Create(c.t.Context(), render.Object{
		"kind": "Pod", "metadata": render.Object{"namespace": render.SDNNamespace, "name": node},
		"spec": render.Object{"nodeName": node}, "status": render.Object{"phase": "Running"},
	}))
}

func (c upgradable) cordoned() (names []string) {
	for name := range c.machines {
		var node kube.Node
		if c.must(c.api.Get(c.t.Context(), kube.Ref{Kind: "Node", Name: name}, &node)); node.Spec.Unschedulable {
			names = append(names, name)
		}
	}
	return names
}

// upgrade runs the plan but for the connections, the backup and the proof.
func (c upgradable) upgrade(part string, lines ...string) string {
	lines = append([]string{upgradeSettings, laterBuild}, lines...)
	plan, err := Upgrade(clustertest.Inventory(c.t, append([]string{moreHosts}, lines...)...), part, BackupOptions{Skip: true}, Options{})
	if err != nil {
		c.t.Fatal(err)
	}
	r := c.beginPlan(plan, lines...)
	c.reachMember(r)
	// As a run finds it that follows one which was killed during the restart.
	r.sites[firstNode].found.KubeletRunning = false
	r.sites[secondNode].found.DockerRunning = true
	phases := r.layOut(plan.contents(r))
	phases[0].Steps = []engine.Step{{Name: recognised.step, Inspect: r.upgrade.settleVersions}}
	if c.confirm != nil {
		r.options.Confirm, r.sites[firstMaster].found.HasMasterConfig = c.confirm, true
		phases[0].Steps = append(phases[0].Steps, engine.Step{Name: "preview", Needs: after(recognised.everywhere()), Inspect: r.preview})
	}
	return c.carryOutPhases(c.t.Context(), phases[:len(phases)-1]...)
}

var ovs = kube.Ref{Kind: "DaemonSet", Namespace: render.SDNNamespace, Name: "ovs"}

// watch holds each change against the order that makes an upgrade safe, and then asks whether to kill the run.
func (c upgradable) watch(kills func(engine.Event) bool) {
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
				if api := c.machines[master].Read("running/api"); !strings.Contains(api, "v3.11.117") {
					c.t.Errorf("%s: %s, and %s runs %s", event.Host, event.Message, master, api)
				}
			}
		}
		if strings.HasPrefix(event.Message, "update ") && strings.Contains(event.Message, render.SDNNamespace) {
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

func (c upgradable) kubelets() (builds string) {
	for _, name := range []string{firstMaster, secondMaster, firstNode, secondNode} {
		builds += strings.TrimSuffix(strings.TrimPrefix(c.machines[name].Read("running/kubelet"), "3.11."), "-1.el7\n") + " "
	}
	return strings.TrimSpace(builds)
}

func TestAnUpgradeIsFinishedHoweverOftenItIsKilled(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	// As openshift-ansible and an operator may have left things.
	c.must(c.api.Patch(t.Context(), ovs, render.Object{"spec": render.Object{"updateStrategy": render.Object{"type": "RollingUpdate"}}}))
	edits := []struct{ host, path, old, new string }{
		{firstMaster, render.RecyclerPath, "name: recycler\n", "name: another\n"},
		{firstMaster, render.APIPodPath, "name: api\n", "name: api\n    workingDir: /edited\n"},
		{secondMaster, render.MasterConfigPath, "maxRequestsInFlight: 500", "maxRequestsInFlight: 400"},
		{firstNode, render.NodeDir + "/" + render.NodeConfigKey, "kind: NodeConfig\n", "kind: NodeConfig\nfromTheGroup: edited\n"},
	}
	for _, edit := range edits {
		m := c.machines[edit.host]
		m.Write(edit.path, strings.Replace(m.Read(edit.path), edit.old, edit.new, 1), 0o600)
	}

	// Each kind of change kills one run, on the first host that has it.
	seen := map[string]bool{}
	c.watch(func(event engine.Event) bool {
		kind := strings.NewReplacer(c.machines[cmp.Or(event.Host, firstMaster)].Root, "", event.Host, "").Replace(event.Message)
		defer func() { seen[kind] = true }()
		return !seen[kind]
	})
	said := c.upgrade("")
	for c.killed.Load() {
		said = c.upgrade("")
	}
	// These hosts have no runtime, or a kubelet that is down.
	said = strings.ReplaceAll(said, "\nit was not healthy before the run, so the change of /etc/sysconfig/origin-node will stay even if it fails", "")
	if c.failed || strings.Contains(said, "\n") || len(seen) < 15 {
		t.Fatalf("after %d kills: %s", len(seen), said)
	}

	if builds, cordoned := c.kubelets(), c.cordoned(); builds != "117 117 117 117" || cordoned != nil {
		t.Errorf("the kubelets run %s, and %v are cordoned", builds, cordoned)
	}
	for _, master := range []string{firstMaster, secondMaster} {
		c.wantSaid(c.machines[master].Read("running/controllers"), "v3.11.117")
	}
	c.wantSaid(c.machines[firstMaster].Read("running/etcd"), "v3.2.40")
	c.wantSaid(fmt.Sprint(c.store.Objects[ovs.Path()]["spec"]), "origin-node:v3.11.117")
	for _, edit := range edits {
		c.wantSaid(c.machines[edit.host].Read(edit.path), edit.new)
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
	c.confirm = func(restarts []string) bool {
		c.wantSaid(strings.Join(restarts, "\n"), "restart pod master-etcd", "restart pod master-api", "cordon "+secondNode, secondNode+": update the packages")
		return false
	}
	c.watch(func(event engine.Event) bool {
		t.Errorf("without consent: %s: %s", event.Host, event.Message)
		return true
	})
	c.wantSaid(c.upgrade(""), "the answer was no")

	c.confirm = func([]string) bool { return true }
	c.watch(func(engine.Event) bool { return false })
	c.store.Objects["/api/v1/nodes"] = render.Object{"items": []any{render.Object{"metadata": render.Object{"name": secondNode}}}}
	for _, step := range []struct{ part, line, said, builds string }{
		{nodesRole, "", "has not been upgraded", "98 98 98 98"},
		{"", "openshift_image_tag=v3.11.98", "ahead of a control plane", "98 98 98 98"},
		{"control-plane", "", "2 of 2 hosts", "117 117 98 98"},
		{"", earlierBuild, "downgrade", "117 117 98 98"},
		// The repository has a later build than the masters'.
		{nodesRole, "openshift_pkg_version=-3.11*\nopenshift_upgrade_nodes_label=a=b", "1 of 1 hosts", "117 117 98 117"},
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
	for _, name := range []string{firstNode, secondNode} {
		c.machines[name].Program("systemctl", trialSystemctl)
	}
	c.store.Objects["/api/v1/nodes"] = render.Object{"items": []any{render.Object{"metadata": render.Object{"name": secondNode}}}}
	said := c.upgrade(nodesRole, "openshift_http_proxy=http://fatal.example.com:3128", "openshift_upgrade_nodes_label=a=b")
	c.wantSaid(said, "has been taken back", "Its packages stay upgraded", "stays cordoned")
	if file := c.machines[secondNode].Read("/etc/sysconfig/origin-node"); strings.Contains(file, "fatal") {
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
		if live := fmt.Sprint(c.store.Objects[kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: group}.Path()]["data"]); !strings.Contains(live, "mirror.example.com") {
			t.Errorf("after %q, %s has %s", said, group, live)
		}
	}
}

func TestAKilledRestartGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	c := newUpgradable(t)
	var restarts []string
	c.sees = func(event engine.Event) bool {
		if event.Kind != engine.Changed || !event.Disruptive {
			return false
		}
		restarts = append(restarts, strings.TrimPrefix(event.Message, "restart "))
		return len(restarts) == 4
	}
	for range 3 {
		r := &restarter{run: c.begin(upgradeSettings, earlierBuild), asked: Restarts{ID: "one"}, done: map[engine.Need]bool{}}
		c.reachMember(r.run)
		phases := r.phases()
		phases[0].Steps = []engine.Step{{Name: recognised.step, Inspect: r.readProgress}}
		c.carryOutPhases(t.Context(), phases...)
	}
	// Only the master that was in the middle of its turn has its API restarted twice.
	const want = "pod master-etcd, pod master-api, pod master-controllers, pod master-api, pod master-api, pod master-controllers, origin-node, origin-node, origin-node, origin-node"
	if got := strings.Join(restarts, ", "); got != want {
		t.Errorf("the restarts were: %s", got)
	}
}

func TestAnUpgradeNeedsNothingOfAnAddOnThatIsLeftOut(t *testing.T) {
	t.Parallel()
	plan, err := Upgrade(clustertest.Inventory(t, "openshift_console_install=true"), "", BackupOptions{}, Options{})
	if err == nil {
		plan, err = plan.Select(Selection{Skip: []string{"console"}})
	}
	if err != nil {
		t.Fatal(err)
	}
	r := plan.newRun(plan.selection, RunOptions{})
	phases := r.layOut(plan.contents(r))
	if console := phases[slices.IndexFunc(phases, func(p engine.Phase) bool { return p.Name == "console" })]; console.Skipped != "left out by --skip-phase" {
		t.Errorf("the console is skipped as %q", console.Skipped)
	}
	for _, phase := range r.assumed {
		t.Errorf("the run would be refused unless %s is installed", phase.Name)
	}
}
