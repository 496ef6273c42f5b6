package phases

import (
	"testing"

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
	c.wantSaid(restart("later"), "stays cordoned", "oc adm uncordon "+firstNode)
	if spec["unschedulable"] != true || len(annotations) > 0 {
		t.Errorf("the later run has left %v", node)
	}
	c.wantSaid(restart("killed"))
	if spec["unschedulable"] != true {
		t.Error("the first run, resumed after that, has lifted the cordon")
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
