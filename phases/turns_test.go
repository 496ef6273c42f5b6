package phases

import (
	"context"
	"crypto/md5"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// serving is a cluster whose hosts are temporary folders, and whose servers are all one store.
type serving struct {
	t        *testing.T
	api      *resource.API
	store    *resourcetest.Store
	machines map[string]*resourcetest.Machine
}

const (
	firstMaster, secondMaster = "m1.example.com", "m2.example.com"
	firstNode, secondNode     = "n1.example.com", "n2.example.com"

	moreHosts = "openshift_master_cluster_hostname=api.example.com\n[masters]\n" + secondMaster + "\n[nodes]\n" +
		secondMaster + " openshift_node_group_name=node-config-master-infra\n" + secondNode + " openshift_node_group_name=node-config-compute\n[OSEv3:vars]"
)

// A container that is stopped starts again, and the API's keeps exiting with a fatal configuration.
const fakeDocker = `case $1 in
ps) if [[ $* == *k8s_api* && -e $ROOT/crashing ]]; then echo "c$RANDOM Exited"; else echo "c Up"; fi ;;
logs) echo 'F0101 00:00:00.000000 1 start.go:1] unknown flag: --fatal' ;;
*) echo "$1" >> $ROOT/restarts; if grep -q fatal $ROOT/etc/origin/master/master-config.yaml; then touch $ROOT/crashing; else rm -f $ROOT/crashing; fi ;;
esac`

func newServing(t *testing.T) *serving {
	c := &serving{t: t, machines: map[string]*resourcetest.Machine{}}
	c.api, c.store = resourcetest.NewAPI(t)
	for _, path := range []string{readyPath, "/healthz"} {
		c.store.Texts[path] = "ok"
	}
	for _, ref := range []kube.Ref{
		{Kind: "Namespace", Name: render.NodeNamespace}, {Kind: "Role", Namespace: render.NodeNamespace, Name: render.NodeConfigReader},
		{Kind: "SecurityContextConstraints", Name: privileged}, {Kind: "ImageStream", Namespace: render.NodeNamespace},
	} {
		c.store.Objects[ref.Path()] = render.Object{}
	}
	for _, name := range []string{firstMaster, secondMaster, firstNode, secondNode} {
		m, node := resourcetest.New(t), kube.Ref{Kind: "Node", Name: name}
		m.Program("docker", fakeDocker)
		// A diagnosis must not look at this machine.
		for _, program := range []string{"journalctl", "timeout", "ss", "iptables"} {
			m.Program(program, ":")
		}
		m.Program("systemctl", `case $* in show*) echo ActiveState=active ;; is-enabled*) echo enabled ;; *restart*) echo kubelet >> $ROOT/restarts; [ ! -e $ROOT/broken ] ;; esac`)
		m.Write("restarts", "", 0o600)
		c.machines[name], c.store.Texts[node.Path("proxy", "healthz")] = m, "ok"
		c.store.Objects[node.Path()] = render.Object{
			"metadata": render.Object{"name": name, "annotations": render.Object{}}, "spec": render.Object{},
			"status": render.Object{"conditions": []any{render.Object{"type": "Ready", "status": "True"}}},
		}
	}
	return c
}

// inFolder moves a host's paths into its machine's folder, and leads every connection to the store.
type inFolder struct {
	resource.Transport
	root, store string
}

func (f inFolder) moved(path string) string {
	baselines := f.root + "/state/baseline"
	if file, found := strings.CutPrefix(path, baselines+"/"); found {
		return baselines + f.moved("/"+file)
	}
	if strings.HasPrefix(path, "/") && !strings.HasPrefix(path, f.root) {
		return f.root + path
	}
	return path
}

func (f inFolder) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	args := command.Args
	command.Args = nil
	for _, arg := range args {
		command.Args = append(command.Args, f.moved(arg))
	}
	return f.Transport.Run(ctx, command)
}

func (f inFolder) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return f.Transport.ReadFile(ctx, f.moved(path))
}

func (f inFolder) WriteFile(ctx context.Context, path string, data []byte) error {
	return f.Transport.WriteFile(ctx, f.moved(path), data)
}

func (f inFolder) Dial(ctx context.Context, _ string) (net.Conn, error) {
	return f.Transport.Dial(ctx, f.store)
}

// begin is a run as init leaves it.
func (c *serving) begin(lines ...string) *run {
	r := (&Plan{command: installCommand, cluster: clustertest.Cluster(c.t, append([]string{moreHosts}, lines...)...)}).newRun(selection{}, RunOptions{})
	r.api, r.bootstrapToken = c.api, func(context.Context, *resource.API) (string, error) { return "token", nil }
	r.serving.Store(true)
	keys := pki.Material{pki.CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.store.Certificate().Raw})}
	for name, s := range r.sites {
		s.on, s.api, s.stored, s.material, s.config = c.machines[name].Host(), c.api, keys, keys, new(render.LiveConfig)
		s.on.Transport = inFolder{s.on.Transport, c.machines[name].Root, c.store.Listener.Addr().String()}
		s.found.KubeletRunning, s.found.HasAPIPod, s.IsEtcd = true, s.IsMaster, false
		s.Facts.Login = cluster.Account{User: "root", Group: "root", Home: "/root"}
		c.machines[name].Write("root/.kube/config", "", 0o600)
		if s.IsMaster {
			r.holders = append(r.holders, s)
		}
	}
	return r
}

// carryOut gives the failures and the notices, as one text.
func (c *serving) carryOut(ctx context.Context, steps ...engine.Step) string {
	c.t.Helper()
	var said []string
	summary, err := engine.Run(ctx, []engine.Phase{{Name: "master", Steps: steps}}, engine.Options{Emit: func(event engine.Event) {
		if event.Kind == engine.Notice {
			said = append(said, event.Message)
		}
	}})
	if err != nil {
		c.t.Fatal(err)
	}
	for _, failure := range summary.Failures() {
		said = append(said, fmt.Sprint(failure.Host, ": ", failure.Cause, failure.Details))
	}
	return strings.Join(said, "\n")
}

func (c *serving) wantSaid(said string, phrases ...string) {
	c.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			c.t.Errorf("no %q in %q", phrase, said)
		}
	}
	if len(phrases) == 0 && said != "" {
		c.t.Fatal(said)
	}
}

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
	said := install("osm_api_server_args={'fatal': ['1']}")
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
}

func TestNoNodeIsLeftCordonedWithoutAWord(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	m, node := c.machines[firstNode], c.store.Objects[kube.Ref{Kind: "Node", Name: firstNode}.Path()]
	restart := func(ctx context.Context, wantCordoned bool) string {
		t.Helper()
		r := &restarter{run: c.begin(), asked: Restarts{Drain: true, ID: "one"}, drains: new(resource.Drains)}
		said := c.carryOut(ctx, r.step(nodesRole, r.sites[firstNode]).build(r.sites[firstNode]))
		if cordoned := node["spec"].(render.Object)["unschedulable"] == true; cordoned != wantCordoned {
			t.Errorf("after %q the node is cordoned: %t", said, cordoned)
		}
		return said
	}
	c.store.Objects["/api/v1/pods/held"] = render.Object{"metadata": render.Object{"name": "held", "namespace": "a"}, "spec": render.Object{"nodeName": firstNode}}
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
