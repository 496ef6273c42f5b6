package render_test

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/render"
)

func TestExportsFollowTheNodes(t *testing.T) {
	exports := []cluster.Export{{Path: "/exports/registry"}, {Path: "/exports/own", Clients: "10.0.0.0/8(ro)"}}
	first := render.NFSClient{Node: "n1", Address: "192.0.2.1"}
	second := render.NFSClient{Node: "n2", Address: "192.0.2.2"}
	one := render.Exports(exports, []render.NFSClient{first})
	two := render.Exports(exports, []render.NFSClient{second, first})
	if want := "\"/exports/registry\" 192.0.2.1(rw,root_squash) # node n1\n\"/exports/own\" 10.0.0.0/8(ro)\n"; string(one) != want {
		t.Errorf("with one node:\n%s", one)
	}
	if grown := render.WithNFSClients(one, []render.NFSClient{second}); string(grown) != string(two) {
		t.Errorf("after a scaleup:\n%s", grown)
	}
	adopted := "\"/exports/registry\" *(rw,root_squash)\n\"/exports/own\" 10.0.0.0/8(ro)\n/srv *(ro)\n"
	if narrowed := render.NarrowedExports([]byte(adopted), one, exports); string(narrowed) != string(one)+"/srv *(ro)\n" {
		t.Errorf("on an adopted server:\n%s", narrowed)
	}
	if shrunk := render.WithoutNFSClients(two, func(c render.NFSClient) bool { return c.Node == "n2" }); string(shrunk) != string(one) {
		t.Errorf("after a removal:\n%s", shrunk)
	}
}
