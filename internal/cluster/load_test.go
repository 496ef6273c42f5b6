package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

const hash = "$apr1$salt$C9Lq0KqfvQXhL4aKkVJ0n/"

func load(t *testing.T, text string) (*cluster.Cluster, []vars.Problem) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	inv, err := inventory.Load(inventory.Options{Sources: []string{path}})
	if err != nil {
		t.Fatal(err)
	}
	return addons.Schema.Load(inv, cluster.Request{Scaleup: cluster.AllScaleupRoles})
}

func TestEveryPhaseThatIsOnByDefaultCanBeInstalled(t *testing.T) {
	head, _, _ := strings.Cut(clustertest.Minimal, "openshift_use_openshift_sdn")
	c, problems := load(t, head)
	if c == nil || strings.Contains(fmt.Sprint(problems), "shiftctl does not support") {
		t.Errorf("got %q", problems)
	}
}

func TestAnEmptyInventoryIsRefused(t *testing.T) {
	if c, problems := load(t, ""); c != nil || len(problems) != 1 || !strings.Contains(problems[0].Message, "no host in [masters]") {
		t.Errorf("got %q", problems)
	}
}

func TestWhatHasNoEffectIsReportedAndHelpersAreOnlyNoted(t *testing.T) {
	c, problems := addons.Schema.Load(clustertest.Inventory(t,
		"containerized=true", "openshift_logging_es_cluster_size=3", "my_helper={{ broken",
		"[nodes]", "n1.example.com openshift_master_api_port=443"), cluster.Request{Scaleup: cluster.AllScaleupRoles})
	var got []string
	for _, problem := range problems {
		got = append(got, fmt.Sprint(problem.Position.Line, " ", problem.Message))
	}
	want := []string{
		"26 containerized has no effect: 3.11 always runs the control plane in pods, and the node in a container only on Atomic Host",
		"27 openshift_logging_es_cluster_size has no effect: it belongs to the phase logging, which is disabled",
		"28 my_helper is not an installer variable; treating it as user-defined",
		"30 openshift_master_api_port has no effect here: it is cluster-wide, so the masters' value is used",
	}
	if diff := cmp.Diff(want, got); diff != "" || c == nil {
		t.Errorf("cluster %v, warnings:\n%s", c != nil, diff)
	}
}

func TestImageNames(t *testing.T) {
	const enterprise = "openshift_deployment_type=openshift-enterprise\noreg_auth_user=u\noreg_auth_password=p\n"
	for _, test := range []struct{ lines, node, etcd, registry string }{
		{"", "quay.io/openshift/origin-node:v3.11", "quay.io/coreos/etcd:v3.2.32", "quay.io"},
		{
			enterprise + "openshift_release=v3.11.117", "registry.redhat.io/openshift3/ose-node:v3.11.117", "registry.redhat.io/rhel7/etcd:3.2.32",
			"registry.redhat.io",
		},
		{
			enterprise + "oreg_url=m.example.com/a/b/openshift3/ose-${component}:${version}", "m.example.com/a/b/openshift3/ose-node:v3.11",
			"m.example.com/a/b/rhel7/etcd:3.2.32", "m.example.com",
		},
		{
			"oreg_url=mirror:5000/origin-${component}:${version}", "mirror:5000/origin-node:v3.11", "mirror:5000/coreos/etcd:v3.2.32", "mirror:5000",
		},
		{"oreg_url=openshift/origin-${component}:${version}", "openshift/origin-node:v3.11", "quay.io/coreos/etcd:v3.2.32", "docker.io"},
		{
			"osm_etcd_image=e.example.com/etcd:3\nopenshift_image_tag=v3.11.0", "quay.io/openshift/origin-node:v3.11.0", "e.example.com/etcd:3",
			"quay.io",
		},
	} {
		images := clustertest.Cluster(t, test.lines).Images
		if got := []string{
			images.Component("node"), images.Etcd, images.Registry(),
		}; !slices.Equal(got, []string{test.node, test.etcd, test.registry}) {
			t.Errorf("%q gives %q", test.lines, got)
		}
	}
}

func TestTheInventoryOverridesTheCommandLine(t *testing.T) {
	inv := clustertest.Inventory(t, "ansible_ssh_extra_args=-C", "[nodes]",
		"n1.example.com ansible_host=192.0.2.9 ansible_port=2222 ansible_ssh_user=old ansible_become=no ansible_become_pass=sudo-secret")
	c, _ := addons.Schema.Load(inv, cluster.Request{Defaults: cluster.ConnectionDefaults{
		Connection: cluster.Connection{User: "flag", Become: true, Password: "login-secret"}, SSHCommonArgs: "-J jump",
	}})
	want := []cluster.Connection{
		{Address: "m1.example.com", User: "flag", Become: true, Password: "login-secret", SSHArgs: "-J jump -C"},
		{Address: "192.0.2.9", Port: 2222, User: "old", Password: "login-secret", BecomePassword: "sudo-secret", SSHArgs: "-J jump -C"},
	}
	if diff := cmp.Diff(want, []cluster.Connection{c.Hosts[0].Connection, c.Hosts[1].Connection}); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(c.Secrets, []string{"login-secret", "sudo-secret"}) {
		t.Errorf("secrets: %q", c.Secrets)
	}
}

func TestSecretsInsideStructuresAreCollected(t *testing.T) {
	c := clustertest.Cluster(t,
		"openshift_master_htpasswd_users={'a': '"+hash+"'}",
		"openshift_additional_registry_credentials=[{'host': 'r.example.com', 'password': 'pull-secret'}]",
		"openshift_additional_repos=[{'name': 'r', 'baseurl': 'https://u:repo-secret@r.example.com/', 'enabled': 1}]")
	if want := []string{hash, "openshift:pull-secret", "pull-secret", "repo-secret"}; !slices.Equal(c.Secrets, want) {
		t.Errorf("got %q, want %q", c.Secrets, want)
	}
}

func TestAGroupsMTUComesFromItsOwnHosts(t *testing.T) {
	c := clustertest.Cluster(t, "[nodes]", "n2.example.com openshift_node_group_name=node-config-compute")
	facts := map[string]cluster.Facts{}
	for host, mtu := range map[string]int{"m1.example.com": 9000, "n1.example.com": 1500, "n2.example.com": 1400} {
		facts[host] = cluster.Facts{Known: true, MTU: mtu}
	}
	got := map[string]int{}
	known, _ := c.WithFacts(facts)
	for _, group := range known.NodeGroups {
		got[group.Name] = group.MTU
	}
	if got["node-config-master-infra"] != 8950 || got["node-config-compute"] != 1350 || got["node-config-infra"] != 1450 {
		t.Errorf("MTUs: %v", got)
	}
	if mtu := c.Group(&c.Hosts[1].HostSpec).MTU; mtu != 1450 {
		t.Errorf("WithFacts changed the cluster that it copied: %d", mtu)
	}
}

func TestPortsByRole(t *testing.T) {
	c := clustertest.Cluster(t, "openshift_master_api_port=443", "openshift_node_port_range=30000-32767",
		"openshift_master_open_ports=[{'service': 'x', 'port': '7000/udp'}]")
	c.Hosts[1].Facts.SSHPorts = []int{22, 2222}
	const node = "10250/tcp 10256/tcp 80/tcp 443/tcp 1936/tcp 9000-10000/tcp 4789/udp 30000-32767/tcp 30000-32767/udp"
	for i, want := range []string{node + " 8444/tcp 8053/tcp 8053/udp 7000/udp 2379/tcp 2380/tcp", node + " 2222/tcp"} {
		if got := fmt.Sprint(c.OpenPorts(c.Hosts[i])); got != "["+want+"]" {
			t.Errorf("%s: %s", c.Hosts[i].Name, got)
		}
	}
}

func TestURLs(t *testing.T) {
	c := clustertest.Cluster(t, "openshift_master_api_port=443", "openshift_master_cluster_hostname=API.example.com",
		"openshift_public_hostname=www.example.com")
	got := []string{c.APIURL(), c.LoopbackURL(c.Hosts[0]), c.PublicURL(c.Hosts[0])}
	if want := []string{"https://api.example.com", "https://m1.example.com", "https://www.example.com"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestHostnameChoice(t *testing.T) {
	for _, test := range [][]string{
		{"m1.example.com", "M1.Example.com", "m1"},
		{"m1", "m1.localdomain", "m1"},
		{"192.0.2.1", "", "localhost4", strings.Repeat("a", 64)},
	} {
		if got := cluster.ChooseHostname("192.0.2.1", test[1:]...); got != test[0] {
			t.Errorf("%q gives %q", test[1:], got)
		}
	}
}

func TestDiskThresholds(t *testing.T) {
	for lines, want := range map[string][2]float64{
		"":                                   {40, 15},
		"openshift_check_min_host_disk_gb=5": {5, 5},
		"openshift_check_min_host_disk_gb={'/var': {'oo_masters_to_config': 30}}": {30, 15},
	} {
		c := clustertest.Cluster(t, lines)
		if got := [2]float64{c.Hosts[0].MinimumDiskGB()["/var"], c.Hosts[1].MinimumDiskGB()["/var"]}; got != want {
			t.Errorf("%q gives %v", lines, got)
		}
	}
}

func TestAnsiblesBcryptHashIsOneThatTheServerKnows(t *testing.T) {
	c := clustertest.Cluster(t, `openshift_master_htpasswd_users={'ann': '{{ "open" | password_hash("bcrypt", rounds=4) }}'}`)
	if hash := c.Master.Htpasswd.Users[0].Hash; !strings.HasPrefix(hash, "$2y$04$") {
		t.Errorf("got %s", hash)
	}
}

// doctor and certs check read only the roles, and their advice depends on both settings.
func TestTheApproversAreReadWithTheRoles(t *testing.T) {
	inv := clustertest.Inventory(t, "shiftctl_approve_renewals=false", "openshift_master_bootstrap_auto_approve=true")
	c, problems := addons.Schema.Load(inv, cluster.Request{OnlyRoles: true})
	if c == nil {
		t.Fatal(problems)
	}
	if m := c.Master; m.ApprovesRenewals == nil || *m.ApprovesRenewals || !m.BootstrapApprover {
		t.Errorf("renewals: %v, bootstrap approver: %v", m.ApprovesRenewals, m.BootstrapApprover)
	}
}
