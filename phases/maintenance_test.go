package phases

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

func TestALaterRunLiftsNoCordonOfTheOperators(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	node := c.store.Objects[kube.Ref{Kind: "Node", Name: firstNode}.Path()]
	spec, annotations := node["spec"].(render.Object), node["metadata"].(render.Object)["annotations"].(render.Object)
	restart := func(id string) string {
		r := &restarter{run: c.begin(), asked: Restarts{Drain: true, ID: id}, drains: new(resource.Drains)}
		r.selection.hosts = map[string]bool{firstNode: true}
		return c.carryOut(t.Context(), r.steps(nodesRole)...)
	}
	c.killAfter("cordon " + firstNode)
	restart("killed")
	if spec["unschedulable"] != true || len(annotations) == 0 {
		t.Fatalf("the killed run has left %v", node)
	}
	// `oc adm uncordon` and `oc adm cordon` would leave the Node just as it is now.
	c.wantSaid(restart("later"), "another, unfinished `shiftctl restart --drain`")
	if spec["unschedulable"] != true || !c.failed {
		t.Errorf("the later run has gone on, and left %v", node)
	}
	c.store.Objects[kube.Ref{Kind: "Node"}.Path()] = render.Object{"items": []render.Object{node}}
	for asked, refused := range map[Restarts]bool{{Drain: true, ID: "later"}: true, {Drain: true, ID: "killed"}: false, {ID: "later"}: false} {
		if err := (&restarter{run: c.begin(), asked: asked}).judgeCordons(t.Context()); (err != nil) != refused || refused && !strings.Contains(engine.Problems(err)[0].Fix, "oc adm uncordon "+firstNode) {
			t.Errorf("init says of %+v: %v", asked, err)
		}
	}
	delete(annotations, resource.CordonAnnotation)
	c.wantSaid(restart("killed"))
	if spec["unschedulable"] != true {
		t.Error("the first run has lifted a cordon that the operator has claimed")
	}
}

func TestANodeThatWasUncordonedByHandIsInService(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	r := c.begin()
	c.store.Objects[nodeRef(r.sites[firstNode]).Path()]["metadata"].(render.Object)["annotations"] = render.Object{resource.CordonAnnotation: "upgrade"}
	if (&precedence{run: r}).isOut(t.Context(), r.sites[firstNode]) {
		t.Error("it would go before a node that is down")
	}
}
