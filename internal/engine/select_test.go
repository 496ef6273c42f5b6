package engine

import "testing"

func TestSelectNamesTheWorkThatItReliesOn(t *testing.T) {
	whole := []Phase{
		phase("a", toyStep{Host: "1"}, toyStep{Host: "2"}, toyStep{Host: "3"}),
		phase("b", toyStep{Host: "1", Needs: needs("a", "1")}, toyStep{Host: "2", Needs: needs("a", "2")}),
		phase("c", toyStep{Host: "2", Needs: needs("b", EveryHost)}, toyStep{Host: "3", Needs: needs("a", "3")}),
	}
	kept, assumed := Select(whole, func(step Need) bool { return step.Phase != "b" && step.Host == "2" })
	one := func(host string) HostOutline { return HostOutline{Name: host, Steps: 1} }
	expect(t, "kept", Outline(kept), []PhaseOutline{
		{Name: "a", Title: "Title a", Hosts: []HostOutline{one("2")}, LeftOut: 2},
		{Name: "b", Title: "Title b"},
		{Name: "c", Title: "Title c", Hosts: []HostOutline{one("2")}, LeftOut: 1},
	})
	expect(t, "the order through what is gone", kept[2].Steps[0].Needs, needs("a", "2"))
	expect(t, "assumed", Outline(assumed), []PhaseOutline{
		{Name: "a", Title: "Title a", Hosts: []HostOutline{one("1")}},
		{Name: "b", Title: "Title b", Hosts: []HostOutline{one("1"), one("2")}},
	})
}
