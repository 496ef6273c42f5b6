package masterconfig_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/render"
)

// withMasters has m1 and the others as masters and members, behind a balancer. Their addresses follow their order.
func withMasters(t *testing.T, others ...string) *cluster.Cluster {
	lines := []string{
		"openshift_master_cluster_hostname=api.example.com", "osm_custom_cors_origins=www.example.org", "[OSEv3:children]", "lb", "[lb]",
		"lb.example.com",
	}
	for _, name := range others {
		lines = append(lines, "[masters]", name, "[etcd]", name, "[nodes]", name+" openshift_node_group_name=node-config-master")
	}
	return clustertest.Cluster(t, lines...)
}

func wantSame(t *testing.T, what string, want, got []byte, err error) {
	t.Helper()
	if diff := cmp.Diff(string(want), string(got)); diff != "" || err != nil {
		t.Errorf("%s: %v\n%s", what, err, diff)
	}
}

func parsed(t *testing.T, content []byte) masterconfig.Config {
	t.Helper()
	live, err := masterconfig.Parse(content)
	if err != nil {
		t.Fatal(err)
	}
	return live
}

// An install after a scaleup or a removal would otherwise find something to change.
func TestEditsOfTheListsGiveWhatWouldBeRendered(t *testing.T) {
	before, after := withMasters(t, "z.example.com"), withMasters(t, "z.example.com", "n.example.com")
	added := after.Host("n.example.com")
	old := render.MasterConfig(before, before.Hosts[1])
	grown := render.MasterConfig(after, after.Hosts[1])

	config, _ := parsed(t, old).WithMasterCount(3)
	config, err := parsed(t, config).WithEtcdMembers(after.Hosts[1], []*cluster.Host{added})
	wantSame(t, "a peer after a scaleup", grown, config, err)
	config, err = parsed(t, old).MovedTo(after, after.Hosts[1], added)
	wantSame(t, "the new master", render.MasterConfig(after, added), config, err)
	config, _ = parsed(t, grown).WithMasterCount(2)
	config, err = parsed(t, config).WithoutEtcdMembers(func(host string) bool { return host == added.Name })
	wantSame(t, "a peer after a removal", old, config, err)
	if _, err := parsed(t, old).WithoutEtcdMembers(func(string) bool { return true }); err == nil {
		t.Error("a master is left without etcd")
	}

	balancer := before.Host("lb.example.com").Balancer
	old, grown = render.BalancerConfig(before, balancer), render.BalancerConfig(after, balancer)
	for _, from := range [][]byte{old, grown} {
		config, err = render.WithBalancedMaster(from, after, added)
		wantSame(t, "a balancer after a scaleup", grown, config, err)
	}
	wantSame(t, "a balancer after a removal", old,
		render.WithoutBalancedMasters(grown, func(m render.BalancedMaster) bool { return m.Name == added.Name }), nil)
}

func TestHandEditsReachANewMasterAndSurviveOnTheOld(t *testing.T) {
	c := withMasters(t, "m2.example.com")
	edited := "# Ask before changing this.\n" + strings.Replace(string(render.MasterConfig(c, c.Hosts[0])), "maxRequestsInFlight: 500",
		"maxRequestsInFlight: 400", 1)
	moved, err := parsed(t, []byte(edited)).MovedTo(c, c.Hosts[0], c.Hosts[1])
	for _, phrase := range []string{
		"# Ask before", "maxRequestsInFlight: 400", "masterIP: 192.0.2.12", "masterPublicURL: https://m2.example.com:8443",
	} {
		if !strings.Contains(string(moved), phrase) {
			t.Errorf("no %q (%v) in:\n%s", phrase, err, moved)
		}
	}
	if got := parsed(t, moved).EtcdHosts(); !slices.Equal(got, []string{"m2.example.com", "m1.example.com"}) {
		t.Errorf("want its own member first: %q", got)
	}

	const own = "backend other\n    server m2.example.com 192.0.2.12:80\n"
	config := append(render.BalancerConfig(c, c.Host("lb.example.com").Balancer), own...)
	if got := string(render.WithoutBalancedMasters(config,
		func(m render.BalancedMaster) bool { return m.Address == "192.0.2.12" })); strings.Count(got, "192.0.2.12") != 1 ||
		!strings.HasSuffix(got, own) {
		t.Errorf("want only the API's backend changed:\n%s", got)
	}
	if _, err := render.WithBalancedMaster([]byte(own), c, c.Hosts[1]); err == nil {
		t.Error("a master is added to a file without the API's backend")
	}
}

func TestAMembersStartIsReadBackAsWritten(t *testing.T) {
	c := withMasters(t, "a.example.com")
	for _, start := range []render.EtcdStart{render.EtcdFounding(c), {Joins: true, Peers: []string{"x=https://192.0.2.9:2380"}}} {
		if diff := cmp.Diff(start, render.EtcdStartOf(render.EtcdConfig(c.Hosts[0], start))); diff != "" {
			t.Error(diff)
		}
	}
}
