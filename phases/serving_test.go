package phases

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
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
	// sees, if set, is told of each event. If it returns true, the run reaches nothing from then on, as if it were killed.
	sees   func(engine.Event) (kill bool)
	killed *atomic.Bool
	// earlier is what the next run resumes.
	earlier journal.Earlier
	// failed is true if the last run had a failure.
	failed bool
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
	killed      *atomic.Bool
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
	if f.killed.Load() {
		return remote.Result{}, errKilled
	}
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
	if f.killed.Load() {
		return errKilled
	}
	return f.Transport.WriteFile(ctx, f.moved(path), data)
}

func (f inFolder) Dial(ctx context.Context, _ string) (net.Conn, error) {
	return f.Transport.Dial(ctx, f.store)
}

var errKilled = errors.New("the run has been killed")

type mortalConn struct {
	net.Conn
	killed *atomic.Bool
}

func (c mortalConn) Write(data []byte) (int, error) {
	if c.killed.Load() {
		return 0, errKilled
	}
	return c.Conn.Write(data)
}

func (c *serving) authority() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.store.Certificate().Raw})
}

// lifeline is a new run's way to the API, and the switch that ends it.
func (c *serving) lifeline() (*resource.API, *atomic.Bool) {
	killed := new(atomic.Bool)
	client, err := kube.New(kube.Endpoint{
		Address: c.store.Listener.Addr().String(), ServerName: "example.com", CA: c.authority(),
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
			return mortalConn{conn, killed}, err
		},
	})
	if err != nil {
		c.t.Fatal(err)
	}
	c.killed = killed
	return &resource.API{Client: client}, killed
}

// killAfter ends the next run that makes a change with those words.
func (c *serving) killAfter(words string) {
	c.sees = func(event engine.Event) bool {
		if event.Kind != engine.Changed || !strings.Contains(event.Message, words) {
			return false
		}
		c.sees = nil
		return true
	}
}

// begin is a run as init leaves it.
func (c *serving) begin(lines ...string) *run {
	return c.beginPlan(&Plan{command: installCommand}, lines...)
}

func (c *serving) beginPlan(plan *Plan, lines ...string) *run {
	plan.cluster = clustertest.Cluster(c.t, append([]string{moreHosts}, lines...)...)
	r := plan.newRun(plan.selection, RunOptions{})
	api, killed := c.lifeline()
	r.api, r.bootstrapToken = api, func(context.Context, *resource.API) (string, error) { return "token", nil }
	r.serving.Store(true)
	keys := pki.Material{pki.CABundle: c.authority()}
	for name, s := range r.sites {
		s.on, s.api, s.stored, s.material, s.config = c.machines[name].Host(), api, keys, keys, new(render.LiveConfig)
		s.on.Transport = inFolder{s.on.Transport, c.machines[name].Root, c.store.Listener.Addr().String(), killed}
		s.found.KubeletRunning, s.found.HasAPIPod, s.IsEtcd = true, s.IsMaster, false
		s.before = health{api: s.IsMaster && c.machines[name].Read("crashing") == "(absent)", controllers: s.IsMaster}
		trials, _ := os.ReadDir(c.machines[name].Path("state/trial-v1"))
		for _, trial := range trials {
			s.found.Trials = append(s.found.Trials, trial.Name())
		}
		s.Facts.Login = cluster.Account{User: "root", Group: "root", Home: "/root"}
		c.machines[name].Write("root/.kube/config", "{}\n", 0o600)
		if s.IsMaster {
			r.holders = append(r.holders, s)
		}
	}
	return r
}

// carryOut gives the failures and the notices, as one text.
func (c *serving) carryOut(ctx context.Context, steps ...engine.Step) string {
	c.t.Helper()
	return c.carryOutPhases(ctx, engine.Phase{Name: "master", Steps: steps})
}

func (c *serving) carryOutPhases(ctx context.Context, phases ...engine.Phase) string {
	c.t.Helper()
	var said []string
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	summary, err := engine.Run(ctx, phases, engine.Options{Emit: func(event engine.Event) {
		if c.sees != nil && !c.killed.Load() && c.sees(event) {
			c.killed.Store(true)
			cancel()
		}
		if event.Kind == engine.Notice {
			said = append(said, event.Message)
		}
	}})
	if err != nil {
		c.t.Fatal(err)
	}
	c.failed = len(summary.Failures()) > 0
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
