package guard

import (
	"bytes"
	"errors"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func master(t *testing.T, m *resourcetest.Machine, lines ...string) preflight.Subject {
	c := clustertest.Cluster(t, lines...)
	return preflight.Subject{Cluster: c, Host: c.Hosts[0], Exec: m.Host()}
}

func TestAHaproxyThatServesSomethingElseIsLeftAlone(t *testing.T) {
	resourcetest.WantProblems(t, KeepsItsBalancer(facts.Report{}, false))
	resourcetest.WantProblems(t, KeepsItsBalancer(facts.Report{HaproxyRunning: true, IsBalancer: true, Managed: true}, false))
	resourcetest.WantProblems(t, KeepsItsBalancer(facts.Report{HaproxyRunning: true}, true))
	resourcetest.WantProblems(t, KeepsItsBalancer(facts.Report{HaproxyRunning: true, IsBalancer: true}, false), "shiftctl did not write")
}

func TestNoFirewallStartsUnderARunningNode(t *testing.T) {
	node := facts.Report{NodeUnits: []string{"origin-node"}, DockerRunning: true, Firewall: cluster.IPTables}
	resourcetest.WantProblems(t, KeepsItsFirewall(cluster.IPTables, node))
	resourcetest.WantProblems(t, KeepsItsFirewall(cluster.NoFirewall, node))
	resourcetest.WantProblems(t, KeepsItsFirewall(cluster.Firewalld, node), "starting firewalld on it would cut its pods off from the network")
	resourcetest.WantProblems(t, KeepsItsFirewall(cluster.Firewalld, facts.Report{DockerRunning: true}))
	node.DockerRunning = false
	resourcetest.WantProblems(t, KeepsItsFirewall(cluster.Firewalld, node))
}

func TestImmutableSettingsCannotChange(t *testing.T) {
	m := resourcetest.New(t)
	installed := master(t, m)
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(), installed, Strict))
	applied := render.MasterConfig(installed.Cluster, installed.Host)
	m.Files[layout.MasterConfigPath] = applied
	m.Files[layout.APIPodPath] = render.APIPod(installed.Cluster)
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(), installed, Strict))
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(),
		master(t, m, "oreg_url=mirror.example.com/okd/origin-${component}:${version}"), Strict))

	changed := master(t, m, "osm_host_subnet_length=8", "openshift_image_tag=v3.11.1")
	changed.Host.Facts.IP = "192.0.2.99"
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(), changed, Strict),
		"from 192.0.2.11 to 192.0.2.99", "with 9 bits per node to 10.128.0.0/14 with 8", "the version of api would change from v3.11 to v3.11.1")
}

func TestAnImmutableSettingChangedByHandMayBeFollowedOrLeftAlone(t *testing.T) {
	m := resourcetest.New(t)
	installed, edited := master(t, m), master(t, m, "osm_host_subnet_length=8")
	m.Write("state/baseline"+layout.MasterConfigPath, string(render.MasterConfig(installed.Cluster, installed.Host)), 0o600)
	m.Files[layout.MasterConfigPath] = render.MasterConfig(edited.Cluster, edited.Host)
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(), installed, Strict))
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(), edited, Strict))
	resourcetest.WantProblems(t, SameImmutableSettings(t.Context(), master(t, m, "osm_host_subnet_length=7"), Strict),
		"with 8 bits per node to 10.128.0.0/14 with 7")
}

func TestALoginCAThatWasNamedByHandIsEnough(t *testing.T) {
	const provider = `openshift_master_identity_providers=[{'name': 'corp', 'kind': 'LDAPPasswordIdentityProvider', 'login': 'true', ` +
		`'challenge': 'true', 'ca': 'own.crt', 'url': 'ldaps://ldap.example.com/o=a?uid', 'attributes': {'id': ['dn']}}]`
	m := resourcetest.New(t)
	s := master(t, m, provider)
	adopted := render.MasterConfig(s.Cluster, s.Host)
	m.Write("state/baseline"+layout.MasterConfigPath, string(adopted), 0o600)
	m.Files[layout.MasterConfigPath] = adopted
	resourcetest.WantProblems(t, MasterFit(t.Context(), s), "corp_ldap_ca.crt is missing")
	m.Files[layout.MasterConfigPath] = bytes.ReplaceAll(adopted, []byte("corp_ldap_ca.crt"), []byte("own.crt"))
	resourcetest.WantProblems(t, MasterFit(t.Context(), s))
}

func TestAMasterHasWhatTheInventorySays(t *testing.T) {
	m := resourcetest.New(t)
	s := master(t, m, "etcd_ip=198.51.100.11")
	s.Cluster.Master.Files = []cluster.MasterFile{
		{Path: m.Path("ldap.crt"), Setting: "the provider"}, {Path: m.Path("copied"), Content: []byte("x")},
	}
	resourcetest.WantProblems(t, errors.Join(MemberFit(s.Host), MasterFit(t.Context(), s)), "etcd is configured to listen on 198.51.100.11",
		"ldap.crt is missing")
	s.Host.Facts.Addresses = []cluster.Address{{Interface: "eth1", IP: "198.51.100.11"}}
	m.Write("ldap.crt", "", 0o600)
	resourcetest.WantProblems(t, errors.Join(MemberFit(s.Host), MasterFit(t.Context(), s)))
}
