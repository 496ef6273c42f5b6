package phases_test

import (
	"context"
	"os"
	"path"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/maintenance"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/phases"
)

// drainedRestart restarts the first worker alone.
func drainedRestart(id string) planner {
	return with(phases.Restart, phases.Restarts{Role: "nodes", Drain: true, ID: id}).only(phases.Selection{Hosts: []string{firstNode}})
}

func TestALaterRunLiftsNoCordonOfTheOperators(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	node := c.store.Objects[kube.Ref{Kind: "Node", Name: firstNode}.Path()]
	spec := node["spec"].(render.Object)
	annotations := node["metadata"].(render.Object)["annotations"].(render.Object)
	restart := func(id string) string { return c.run(drainedRestart(id), whole) }
	c.killAfter("cordon " + firstNode)
	restart("killed")
	if spec["unschedulable"] != true || len(annotations) == 0 {
		t.Fatalf("the killed run has left %v", node)
	}
	// `oc adm uncordon` and `oc adm cordon` would leave the Node just as it is now.
	c.wantSaid(restart("later"), "a different, unfinished `shiftctl restart --drain`")
	if spec["unschedulable"] != true || !c.failed() {
		t.Errorf("the later run has gone on, and left %v", node)
	}
	c.store.Objects[kube.Ref{Kind: "Node"}.Path()] = render.Object{"items": []render.Object{node}}
	for asked, refused := range map[phases.Restarts]bool{
		{Drain: true, ID: "later"}: true, {Drain: true, ID: "killed"}: false, {ID: "later"}: false,
	} {
		if said := c.run(with(phases.Restart, asked), onlyInit); c.failed() != refused ||
			refused && !strings.Contains(said, "oc adm uncordon "+firstNode) {
			t.Errorf("init says of %+v: %v", asked, said)
		}
	}
	delete(c.store.Objects, kube.Ref{Kind: "Node"}.Path())
	delete(annotations, api.CordonAnnotation)
	c.wantSaid(restart("killed"))
	if spec["unschedulable"] != true {
		t.Error("the first run has lifted a cordon that the operator has claimed")
	}
}

func TestNoNodeIsLeftCordonedWithoutAWord(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	m, node := c.hosts[firstNode], c.store.Objects[kube.Ref{Kind: "Node", Name: firstNode}.Path()]
	restart := func(ctx context.Context, wantCordoned bool) string {
		t.Helper()
		said := c.runUntil(ctx, drainedRestart("one"), whole)
		if cordoned := node["spec"].(render.Object)["unschedulable"] == true; cordoned != wantCordoned {
			t.Errorf("after %q the node is cordoned: %t", said, cordoned)
		}
		return said
	}
	c.put(heldPod, heldPodObject)
	interrupted, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for c.api.Get(interrupted, kube.Ref{Kind: "Pod", Namespace: "a", Name: "held/eviction/held"}, nil) != nil && interrupted.Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
	}()
	c.wantSaid(restart(interrupted, false), "was uncordoned")

	delete(c.store.Objects, "/api/v1/pods/held")
	m.Write("broken", "", 0o600)
	c.wantSaid(restart(t.Context(), true), "stays cordoned", "oc adm uncordon "+firstNode)
	c.must(os.Remove(m.Path("broken")))
	c.wantSaid(restart(t.Context(), false))
	if got := m.Read("var/lib/shiftctl/restarted-v1/nodes"); got != "one\n" {
		t.Errorf("the host has noted %q", got)
	}
}

func TestAKubeletWithoutANodeIsNotTakenForDrained(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	delete(c.store.Objects, nodeRef(firstNode).Path())
	c.wantSaid(c.run(drainedRestart("a"), whole), "the API has no Node "+firstNode)
	if restarts := c.hosts[firstNode].Read("restarts"); restarts != "" {
		t.Errorf("restarted: %s", restarts)
	}
}

func TestADrainIsPassedOverOnlyOnANodeThatIsDown(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		active, ready string
		gone          bool
	}{{"0", "False", false}, {"3", "True", false}, {"3", "Unknown", true}} {
		c := newCluster(t)
		c.hosts[firstNode].Program("systemctl", `[[ $* != *is-active* ]] || exit `+test.active+"\n"+programs["systemctl"])
		c.put(nodeRef(firstNode), `{"metadata": {"name": "`+firstNode+`"}, "status": {"conditions": [{"type": "Ready", "status": "`+test.ready+
			`"}]}}`)
		c.put(heldPod, heldPodObject)
		// The pod never leaves, so the run either waits for it, or restarts the runtime regardless.
		restarted := false
		c.sees = func(event engine.Event) bool {
			restarted = event.Kind == engine.Changed && event.Message == "restart docker"
			return restarted || event.Kind == engine.Waiting && strings.Contains(event.Detail, "held")
		}
		if said := c.run(drainedRestart("a"), whole); restarted != test.gone || !c.killed.Load() {
			t.Errorf("%+v: restarted: %t; %s", test, restarted, said)
		}
	}
}

var heldPod = kube.Ref{Kind: "Pod", Name: "held"}

const heldPodObject = `{"metadata": {"name": "held", "namespace": "a", "ownerReferences": [{"kind": "ReplicaSet"}]},
	"spec": {"nodeName": "` + firstNode + `"}}`

func TestTheBastionIsNotRebootedByWayOfSSH(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	reboot := func(host string) string {
		return c.run(with(phases.Restart, phases.Restarts{Reboot: true}).only(phases.Selection{Hosts: []string{host}}), onlyInit)
	}
	c.hosts[secondNode].Program("cat", `[[ $1 != *boot_id ]] || exec echo another-boot; exec /bin/cat "$@"`)
	c.wantOutcome(reboot(secondNode), "")
	if runtime.GOOS == "linux" {
		c.wantOutcome(reboot(firstNode), "shiftctl is running on this host")
	}
}

func TestANodeThatIsOutOfServiceGoesFirst(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.must(step.Ensure(t.Context(), api.Cordoned{Cordon: api.Cordon{API: c.api, Node: firstNode}, By: "upgrade"}))
	delete(c.store.Texts, nodeRef(secondNode).Path("proxy", "healthz"))
	// This one has been uncordoned by hand.
	marked := render.Object{"metadata": render.Object{"annotations": render.Object{api.CordonAnnotation: "upgrade"}}}
	c.must(c.api.Patch(t.Context(), nodeRef(secondMaster), marked))
	c.succeed(with(phases.Restart, phases.Restarts{}), onlyInit)
	const healthy, cordoned, down = firstMaster, firstNode, secondNode
	admits := maintenance.UnhealthyFirst(func(*session.Host) bool { return true })
	for i, turn := range []struct {
		of       string
		admitted bool
	}{{healthy, false}, {cordoned, true}, {cordoned, true}, {healthy, false}, {down, true}, {healthy, true}} {
		if err := admits(t.Context(), c.live.Host(turn.of)); (err == nil) != turn.admitted {
			t.Errorf("turn %d, of %s: %v", i, turn.of, err)
		}
	}
}

func TestARestartNeedsNoKeyOfEtcdsCA(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	for _, h := range c.hosts {
		c.must(os.RemoveAll(h.Path(path.Dir(pki.EtcdCA.Key()))))
	}
	c.succeed(with(phases.Restart, phases.Restarts{Role: "masters"}), whole)
	c.wantSaid(c.hosts[firstMaster].Read("restarts"), "api")
}

func TestARestartOfTwoMembersSaysThatTheAPIPauses(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "[etcd]\n"+secondMaster+"\n[OSEv3:vars]")
	c.wantSaid(c.succeed(with(phases.Restart, phases.Restarts{Role: "masters"}), onlyInit), "only two members")
}

func TestAHealthyMemberThatIsListedUnderAnotherURLIsNotRestarted(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	c.succeed(with(phases.Restart, phases.Restarts{Role: "masters"}), onlyInit)
	h := c.live.Host(firstMaster)
	c.must(health.KeepsQuorum(t.Context(), h))
	c.store.Texts["/members"] = strings.Replace(c.store.Texts["/members"], h.PeerURL(), "https://alias.example.com:2380", 1)
	if err := health.KeepsQuorum(t.Context(), h); err == nil {
		t.Error("its restart is allowed, although its share in the quorum is unknown")
	}
}

func TestAKilledRestartGoesOnWhereItWas(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	var restarts []string
	c.sees = func(event engine.Event) bool {
		if event.Kind != engine.Changed || !event.Disruptive {
			return false
		}
		restarts = append(restarts, strings.TrimPrefix(event.Message, "restart "))
		return len(restarts) == 4
	}
	for range 3 {
		c.run(with(phases.Restart, phases.Restarts{ID: "one"}), whole)
	}
	// Only the master that was in the middle of its turn has its API restarted twice.
	const want = "pod master-etcd, pod master-api, pod master-controllers, pod master-api, pod master-api, pod master-controllers, " +
		"origin-node, origin-node, origin-node, origin-node"
	if got := strings.Join(restarts, ", "); got != want {
		t.Errorf("the restarts were: %s", got)
	}
}
