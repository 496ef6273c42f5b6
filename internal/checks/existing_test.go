package checks

import (
	"errors"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func master(t *testing.T, m *resourcetest.Machine, lines ...string) Subject {
	c := clustertest.Cluster(t, lines...)
	return Subject{Cluster: c, Host: c.Hosts[0], On: m.Host()}
}

func TestAHaproxyThatServesSomethingElseIsLeftAlone(t *testing.T) {
	wantProblems(t, KeepsItsBalancer(facts.Report{}, false))
	wantProblems(t, KeepsItsBalancer(facts.Report{HaproxyRunning: true, IsBalancer: true, Managed: true}, false))
	wantProblems(t, KeepsItsBalancer(facts.Report{HaproxyRunning: true}, true))
	wantProblems(t, KeepsItsBalancer(facts.Report{HaproxyRunning: true, IsBalancer: true}, false), "shiftctl did not write")
}

func TestNoFirewallStartsUnderARunningNode(t *testing.T) {
	node := facts.Report{NodeUnits: []string{"origin-node"}, DockerRunning: true, Firewall: cluster.IPTables}
	wantProblems(t, KeepsItsFirewall(cluster.IPTables, node))
	wantProblems(t, KeepsItsFirewall(cluster.NoFirewall, node))
	wantProblems(t, KeepsItsFirewall(cluster.Firewalld, node), "starting firewalld on it would cut off its pods")
	wantProblems(t, KeepsItsFirewall(cluster.Firewalld, facts.Report{DockerRunning: true}))
	node.DockerRunning = false
	wantProblems(t, KeepsItsFirewall(cluster.Firewalld, node))
}

func TestFoundationsCannotChange(t *testing.T) {
	m := resourcetest.New(t)
	installed := master(t, m)
	wantProblems(t, SameFoundations(t.Context(), installed))
	applied := render.MasterConfig(installed.Cluster, installed.Host)
	m.Files[render.MasterConfigPath], m.Files[render.APIPodPath] = applied, render.APIPod(installed.Cluster)
	wantProblems(t, SameFoundations(t.Context(), installed))
	wantProblems(t, SameFoundations(t.Context(), master(t, m, "oreg_url=mirror.example.com/okd/origin-${component}:${version}")))

	changed := master(t, m, "osm_host_subnet_length=8", "openshift_image_tag=v3.11.1")
	changed.Host.Facts.IP = "192.0.2.99"
	wantProblems(t, SameFoundations(t.Context(), changed),
		"from 192.0.2.11 to 192.0.2.99", "with 9 bits a node to 10.128.0.0/14 with 8", "the version of api would change from v3.11 to v3.11.1")
}

func TestAFoundationChangedByHandMayBeFollowedOrLeftAlone(t *testing.T) {
	m := resourcetest.New(t)
	installed, edited := master(t, m), master(t, m, "osm_host_subnet_length=8")
	m.Write("state/baseline"+render.MasterConfigPath, string(render.MasterConfig(installed.Cluster, installed.Host)), 0o600)
	m.Files[render.MasterConfigPath] = render.MasterConfig(edited.Cluster, edited.Host)
	wantProblems(t, SameFoundations(t.Context(), installed))
	wantProblems(t, SameFoundations(t.Context(), edited))
	wantProblems(t, SameFoundations(t.Context(), master(t, m, "osm_host_subnet_length=7")), "with 8 bits a node to 10.128.0.0/14 with 7")
}

func TestAMasterHasWhatTheInventorySays(t *testing.T) {
	m := resourcetest.New(t)
	s := master(t, m, "etcd_ip=198.51.100.11")
	s.Cluster.Master.Files = []cluster.MasterFile{{Path: m.Path("ldap.crt"), Setting: "the provider"}, {Path: m.Path("copied"), Content: []byte("x")}}
	wantProblems(t, errors.Join(MemberFit(s.Host), MasterFit(t.Context(), s)), "etcd is to listen on 198.51.100.11", "ldap.crt is absent")
	s.Host.Facts.Addresses = []cluster.Address{{Interface: "eth1", IP: "198.51.100.11"}}
	m.Write("ldap.crt", "", 0o600)
	wantProblems(t, errors.Join(MemberFit(s.Host), MasterFit(t.Context(), s)))
}
