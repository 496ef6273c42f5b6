package phases_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const (
	firstMaster, secondMaster = "m1.example.com", "m2.example.com"
	firstNode, secondNode     = "n1.example.com", "n2.example.com"

	moreHosts = "openshift_master_cluster_hostname=api.example.com\n[masters]\n" + secondMaster + "\n[nodes]\n" +
		secondMaster + " openshift_node_group_name=node-config-master-infra\n" +
		secondNode + " openshift_node_group_name=node-config-compute\n[OSEv3:vars]"
	threeMembers = "[etcd]\n" + secondMaster + "\n" + secondNode + "\n[OSEv3:vars]"

	kubeletClientFile = layout.CertificatesDir + "/kubelet-client-current.pem"
	kubeletServerFile = layout.CertificatesDir + "/kubelet-server-current.pem"

	// anyAddress is the key of a server that answers wherever no other does.
	anyAddress = "*"
)

var masters = []string{firstMaster, secondMaster}

// fakeCluster has two masters and two workers with real keys. Its APIs and members
// are all one store, and speak TLS with the files that they started from.
type fakeCluster struct {
	t *testing.T
	// lines are the inventory's, after clustertest.Minimal.
	lines   []string
	hosts   map[string]*fakeHost
	members []string
	api     *api.Client
	store   *resourcetest.Store
	// servers are by the address at which a host reaches them.
	servers map[string]*httptest.Server

	// options are the next run's.
	options session.Options
	// sees, if set, is told of each event. If it returns true, the run reaches nothing from then on, as if it were killed.
	sees func(engine.Event) (kill bool)

	// The rest is of the last run.
	killed  *atomic.Bool
	summary engine.Summary
	live    *session.Live
	laidOut []engine.Phase
}

// newBareCluster has hosts on which nothing is installed.
func newBareCluster(t *testing.T, lines ...string) *fakeCluster {
	c := &fakeCluster{
		t: t, lines: append([]string{moreHosts}, lines...), hosts: map[string]*fakeHost{}, servers: map[string]*httptest.Server{},
	}
	c.options = session.Options{StateDir: t.TempDir(), Prompts: session.Prompts{Confirm: func([]string) bool { return true }}}
	c.api, c.store = resourcetest.NewAPI(t)
	maps.Copy(c.store.Texts, map[string]string{"/healthz": "ok", "/healthz/ready": "ok", "/health": `{"health": "true"}`})
	for _, ref := range []kube.Ref{
		{Kind: "Namespace", Name: layout.NodeNamespace}, {Kind: "Role", Namespace: layout.NodeNamespace, Name: render.NodeConfigReader},
		{Kind: "SecurityContextConstraints", Name: "privileged"}, {Kind: "ImageStream", Namespace: layout.NodeNamespace},
	} {
		c.put(ref, "{}")
	}
	c.put(kube.Ref{Kind: "ServiceAccount", Namespace: layout.InfraNamespace, Name: layout.BootstrapAccount},
		`{"secrets": [{"name": "token"}]}`)
	c.put(kube.Ref{Kind: "Secret", Namespace: layout.InfraNamespace, Name: "token"},
		`{"type": "kubernetes.io/service-account-token", "data": {"token": "bWFkZS11cA=="}}`)
	var members []etcd.Member
	for _, host := range clustertest.Cluster(t, c.lines...).Hosts {
		c.hosts[host.Name] = newFakeHost(t, host.Name, host.Facts.IP)
		c.store.Texts[nodeRef(host.Name).Path("proxy", "healthz")] = "ok"
		c.put(nodeRef(host.Name), `{"metadata": {"name": "`+host.Name+`", "annotations": {}}, "spec": {},
			"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
		if host.IsEtcd {
			c.members = append(c.members, host.Name)
			members = append(members, etcd.Member{
				ID: uint64(len(c.members)), Name: host.Name,
				PeerURLs: []string{render.EtcdURL(host, cluster.EtcdPeerPort)}, ClientURLs: []string{render.EtcdURL(host, cluster.EtcdClientPort)},
			})
		}
		c.serve(host)
	}
	list, _ := json.Marshal(members)
	c.store.Texts["/members"] = string(list)
	return c
}

func nodeRef(name string) kube.Ref { return kube.Ref{Kind: "Node", Name: name} }

func (c *fakeCluster) put(ref kube.Ref, text string) {
	var object map[string]any
	c.must(json.Unmarshal([]byte(text), &object))
	c.store.Objects[ref.Path()] = object
}

func (c *fakeCluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// cut says which steps of a plan are run, beside init. It may change them.
type cut func(id step.ID, laidOut *engine.Step) (keep bool)

func whole(step.ID, *engine.Step) bool { return true }

func onlyInit(step.ID, *engine.Step) bool { return false }

// steps keeps the steps whose "phase/name@host" begins with one of the prefixes.
func steps(prefixes ...string) cut {
	return func(id step.ID, laidOut *engine.Step) bool {
		name := id.Phase + "/" + id.Name + "@" + laidOut.Host
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// withoutWaits is for the steps whose pods or servers the fake cluster would never start.
func (keep cut) withoutWaits() cut {
	return func(id step.ID, laidOut *engine.Step) bool {
		work := laidOut.Work
		laidOut.Work = func() engine.Work {
			quick := work()
			for i := range quick.Parts {
				quick.Parts[i].Until = nil
			}
			return quick
		}
		return keep(id, laidOut)
	}
}

// run carries out a command with further lines in the inventory. It returns the notices and the failures, as one text.
func (c *fakeCluster) run(planOf planner, keep cut, lines ...string) string {
	c.t.Helper()
	return c.runUntil(c.t.Context(), planOf, keep, lines...)
}

func (c *fakeCluster) runUntil(ctx context.Context, planOf planner, keep cut, lines ...string) string {
	c.t.Helper()
	plan, err := planOf(clustertest.Inventory(c.t, slices.Concat(c.lines, lines)...))
	c.must(err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	killed, options := new(atomic.Bool), c.options
	options.Connect = func(name string) (session.Link, error) {
		if h := c.hosts[name]; !h.down {
			return link{h.Rooted(), h, c, killed}, nil
		}
		return nil, &engine.Problem{Cause: "it is switched off", Class: engine.Unreachable}
	}
	var said []string
	c.killed = killed
	c.live, c.summary, err = plan.RunWith(ctx, options, func(all []engine.Phase) []engine.Phase {
		c.laidOut = all
		return cutDown(all, keep)
	}, func(event engine.Event) {
		if c.sees != nil && !killed.Load() && c.sees(event) {
			killed.Store(true)
			cancel()
		}
		if event.Kind == engine.Notice {
			said = append(said, event.Message)
		}
	})
	c.must(err)
	for _, failure := range c.summary.Failures() {
		said = append(said, fmt.Sprint(failure.Host, ": ", failure.Cause, failure.Details, " ", failure.Fix))
	}
	return strings.Join(said, "\n")
}

func cutDown(all []engine.Phase, keep cut) []engine.Phase {
	all = slices.Clone(all)
	kept := map[engine.Need]bool{}
	for p, phase := range all {
		all[p].Steps = slices.Clone(phase.Steps)
		for i, laidOut := range phase.Steps {
			id := step.ID{Phase: phase.Name, Name: laidOut.Name}
			kept[id.On(laidOut.Host)] = id.Phase == step.InitPhase || keep(id, &all[p].Steps[i])
		}
	}
	phases, _ := engine.Select(all, func(need engine.Need) bool { return kept[need] })
	for i, phase := range phases {
		if len(phase.Steps) == 0 {
			phases[i].Skipped = cmp.Or(phase.Skipped, "cut out")
		}
	}
	return phases
}

func (c *fakeCluster) failed() bool { return len(c.summary.Failures()) > 0 }

// succeed is run for a command that may be killed, and must not fail.
func (c *fakeCluster) succeed(planOf planner, keep cut, lines ...string) string {
	c.t.Helper()
	said := c.run(planOf, keep, lines...)
	if c.failed() && !c.killed.Load() {
		c.t.Fatal(said)
	}
	return said
}

// work returns the work of the last step with such a name in the last run's plan, whether or not it has been run.
func (c *fakeCluster) work(prefix string) (work engine.Work) {
	c.t.Helper()
	return c.step(prefix).Work()
}

func (c *fakeCluster) step(prefix string) engine.Step {
	c.t.Helper()
	for _, phase := range slices.Backward(c.laidOut) {
		for _, laidOut := range slices.Backward(phase.Steps) {
			if steps(prefix)(step.ID{Phase: phase.Name, Name: laidOut.Name}, &laidOut) {
				return laidOut
			}
		}
	}
	c.t.Fatal("there is no step " + prefix)
	return engine.Step{}
}

// wanted lists the resources of that step whose IDs have the words.
func (c *fakeCluster) wanted(prefix, words string) []engine.Resource {
	c.t.Helper()
	resources, err := step.Resources(c.t.Context(), c.step(prefix))
	c.must(err)
	if resources = slices.DeleteFunc(resources,
		func(r engine.Resource) bool { return !strings.Contains(r.ID(), words) }); len(resources) == 0 {
		c.t.Fatalf("%s wants no %s", prefix, words)
	}
	return resources
}

// killAfter ends the next run that makes a change with those words.
func (c *fakeCluster) killAfter(words string) {
	c.sees = func(event engine.Event) bool {
		if event.Kind != engine.Changed || !strings.Contains(event.Message, words) {
			return false
		}
		c.sees = nil
		return true
	}
}

// wantSaid without phrases wants nothing said.
func (c *fakeCluster) wantSaid(said string, phrases ...string) {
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

// wantOutcome wants the last run to have failed with the phrase, or with an empty one to have succeeded.
func (c *fakeCluster) wantOutcome(said, phrase string) {
	c.t.Helper()
	if c.failed() != (phrase != "") || !strings.Contains(said, phrase) {
		c.t.Errorf("got %q, want %q", said, phrase)
	}
}

func wantRefusal(t *testing.T, name string, err error, phrase string) {
	t.Helper()
	if (err == nil) != (phrase == "") || err != nil && !strings.Contains(fmt.Sprint(engine.Problems(err)), phrase) {
		t.Errorf("%s: got %v, want %q", name, err, phrase)
	}
}

func wantInOrder(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest, found := text, false
	for _, phrase := range phrases {
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("no %q in its place in:\n%s", phrase, text)
		}
	}
}
