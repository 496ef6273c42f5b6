package discovery

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func object(t *testing.T, text string) (decoded render.Object) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &decoded))
	return decoded
}

type fakeMaster struct {
	Master
	files map[string][]byte
}

// masterOf is the first master of a cluster that was installed as described.
func masterOf(t *testing.T, c *cluster.Cluster) (fakeMaster, *resourcetest.Store) {
	m, self := resourcetest.New(t), c.Hosts[0]
	for _, program := range []string{"rpm", "yum"} {
		m.Program(program, "exit 1")
	}
	m.Files = map[string][]byte{
		layout.MasterConfigPath: render.MasterConfig(c, self), layout.MasterEnvPath: render.MasterEnv(c, self),
		layout.SchedulerPath: render.SchedulerPolicy(c),
		layout.APIPodPath:    render.APIPod(c), layout.EtcdPodPath: render.EtcdPod(c, self),
	}
	config, err := masterconfig.Parse(m.Files[layout.MasterConfigPath])
	must(t, err)

	apiClient, store := resourcetest.NewAPI(t)
	var nodes, groups []any
	for _, h := range c.Hosts {
		labels := map[string]string{}
		for _, label := range parseGroup(render.NodeConfig(c, c.Group(&h.HostSpec))).labels() {
			key, value, _ := strings.Cut(label, "=")
			labels[key] = value
		}
		nodes = append(nodes, render.Object{
			"metadata": render.Object{"name": h.Name, "labels": labels},
			"status":   render.Object{"addresses": []kube.NodeAddress{{Type: "InternalIP", Address: h.Facts.IP}}},
		})
	}
	for _, group := range c.NodeGroups {
		groups = append(groups, render.Object{
			"metadata": render.Object{"name": group.Name}, "data": render.Object{layout.NodeConfigKey: string(render.NodeConfig(c, group))},
		})
	}
	store.Objects[kube.Ref{Kind: "Node"}.Path()] = render.Object{"items": nodes}
	store.Objects[kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace}.Path()] = render.Object{"items": groups}
	return fakeMaster{Master{
		On: m.Host(), Facts: facts.Report{Facts: self.Facts, NodeUnits: []string{"origin-node"}}, Config: config, API: apiClient.Client,
		Connection: cluster.ConnectionDefaults{Connection: cluster.Connection{Address: self.Name}},
		Resolves:   func(context.Context, string) bool { return false },
	}, m.Files}, store
}

// load reads the result as a later command does.
func load(t *testing.T, found Inventory, like *cluster.Cluster) (*cluster.Cluster, []vars.Problem) {
	dir := t.TempDir()
	must(t, errors.Join(
		os.WriteFile(filepath.Join(dir, "hosts"), found.Text, 0o600),
		os.Mkdir(filepath.Join(dir, "group_vars"), 0o700), os.WriteFile(filepath.Join(dir, "group_vars/OSEv3.yml"), found.Secrets, 0o600),
	))
	inv, err := inventory.Load(inventory.Options{Sources: []string{filepath.Join(dir, "hosts")}})
	must(t, err)
	c, problems := addons.Schema.Load(inv, cluster.Request{MayBeLive: true})
	if c == nil {
		return nil, problems
	}
	known := map[string]cluster.Facts{}
	for _, h := range like.Hosts {
		known[h.Name] = h.Facts
	}
	return c.WithFacts(known)
}

func TestTheInventoryThatIsReadGivesTheSameCluster(t *testing.T) {
	const password = `it's "{{ no }}" template; #1`
	for name, lines := range map[string][]string{
		"the defaults": nil,
		"networks and names": {
			"osm_cluster_network_cidr=10.40.0.0/16", "osm_host_subnet_length=8", "openshift_portal_net=10.50.0.0/16",
			"openshift_master_api_port=443",
			"openshift_master_console_port=443", "openshift_master_cluster_public_hostname=www.example.com",
			"openshift_master_default_subdomain=apps.example.com",
		},
		"a login with a secret": {
			`openshift_master_identity_providers=[{'name': 'ldap', 'kind': 'LDAPPasswordIdentityProvider', 'login': 'true', 'challenge': 'true', ` +
				`'bindDN': 'cn=a', ` +
				`'bindPassword': 'it\'s "{{ "{{" }} no }}" template; #1', 'url': 'ldaps://ldap.example.com/o=a?uid', 'attributes': {'id': ['dn']}}]`,
		},
		"a token for builds": {
			`openshift_builddefaults_json={'BuildDefaults': {'configuration': {'apiVersion': 'v1', 'kind': 'BuildDefaultsConfig', ` +
				`'env': [{'name': 'NPM_TOKEN', 'value': 'in-a-build'}]}}}`,
		},
		"images, a proxy and a group": {
			"oreg_url=registry.example.com/okd/origin-${component}:${version}", "openshift_image_tag=v3.11.0",
			"openshift_https_proxy=http://ann:in-the-url@proxy.example.com:3128",
			"openshift_node_groups=[{'name': 'node-config-master-infra', 'labels': ['node-role.kubernetes.io/master=true', " +
				"'node-role.kubernetes.io/infra=true']}, " +
				"{'name': 'node-config-compute', 'labels': ['node-role.kubernetes.io/compute=true'], 'edits': [{'key': 'kubeletArguments.max-pods', " +
				"'value': ['40']}]}]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := clustertest.Cluster(t, lines...)
			master, _ := masterOf(t, want)
			found, err := Discover(t.Context(), master.Master)
			must(t, err)
			got, problems := load(t, found, want)
			if got == nil || len(found.Missing) > 0 {
				t.Fatalf("%v %q\n%s", problems, found.Missing, found.Text)
			}
			files := func(c *cluster.Cluster) (all []string) {
				for _, h := range c.Hosts {
					all = append(all, h.Name, h.NodeGroup, string(render.NodeConfig(c, c.Group(&h.HostSpec))))
				}
				return append(all, string(render.MasterConfig(c, c.Hosts[0])), string(render.MasterEnv(c, c.Hosts[0])), string(render.APIPod(c)))
			}
			if diff := cmp.Diff(files(want), files(got)); diff != "" {
				t.Errorf("%s\n%s", diff, found.Text)
			}
			for _, unwanted := range []string{
				password[len(password)-12:], "in-the-url", "in-a-build", "openshift_master_scheduler", "openshift_master_debug_level",
			} {
				if strings.Contains(string(found.Text), unwanted) {
					t.Errorf("%q is in\n%s", unwanted, found.Text)
				}
			}
		})
	}
}

func TestAddOnsAreReadFromTheirWorkloads(t *testing.T) {
	c := clustertest.Cluster(t)
	master, store := masterOf(t, c)
	store.Objects[kube.Ref{Kind: "DeploymentConfig", Namespace: "default", Name: "router"}.Path()] = object(t,
		`{"spec": {"replicas": 0, "template": {"spec": {"nodeSelector": {"node-role.kubernetes.io/compute": "true"}}}}}`)
	found, err := Discover(t.Context(), master.Master)
	must(t, err)
	for line, wanted := range map[string]bool{
		"openshift_hosted_router_replicas=0\n": true, "openshift_hosted_router_selector=node-role.kubernetes.io/compute=true\n": true,
		"openshift_hosted_manage_registry=false\n":                                               true,
		"n1.example.com ansible_host=192.0.2.12 openshift_node_group_name=node-config-compute\n": true,
		"openshift_hosted_manage_router":                                                         false, "openshift_logging": false,
	} {
		if strings.Contains(string(found.Text), line) != wanted {
			t.Errorf("%q, wanted %t, in\n%s", line, wanted, found.Text)
		}
	}
}

func TestSecretsOfDockerAndOfTheRegistryAreNotPrinted(t *testing.T) {
	master, store := masterOf(t, clustertest.Cluster(t))
	master.files[dockerSysconfig] = []byte("OPTIONS='--log-driver splunk --log-opt splunk-token=in-an-option'\n")
	store.Objects[kube.Ref{Kind: "DeploymentConfig", Namespace: "default", Name: layout.RegistryName}.Path()] = object(t,
		`{"spec": {"template": {"spec": {"volumes": [{"secret": {"secretName": "`+render.RegistryConfigSecret+`"}}]}}}}`)
	store.Objects[kube.Ref{Kind: "Secret", Namespace: "default", Name: render.RegistryConfigSecret}.Path()] = render.Object{
		"data": map[string][]byte{
			"config.yml": []byte("storage: {swift: {authurl: 'https://swift.example.com', username: ann, password: 804417, container: a}}"),
		},
	}
	found, err := Discover(t.Context(), master.Master)
	must(t, err)
	for _, secret := range []string{"in-an-option", "804417"} {
		if strings.Contains(string(found.Text), secret) || !strings.Contains(string(found.Secrets), secret) {
			t.Errorf("%s is in the wrong place:\n%s\n%s", secret, found.Text, found.Secrets)
		}
	}
}

func TestAnInventoryThatIsReadAcceptsNoLossOfLogsOrMetrics(t *testing.T) {
	c := clustertest.Cluster(t)
	master, store := masterOf(t, c)
	member := object(t, `{"spec": {"template": {"spec": {"containers": [{}], "volumes": [{"name": "data", "emptyDir": {}}]}}}}`)
	for ref, live := range map[kube.Ref]render.Object{
		{Kind: "ReplicationController", Namespace: layout.InfraNamespace, Name: "heapster"}: member,
		{Kind: "ReplicationController", Namespace: layout.InfraNamespace}:                   {"items": []any{member}},
		{Kind: "DaemonSet", Namespace: logging.Namespace, Name: logging.Fluentd}:            member,
		{Kind: "DeploymentConfig", Namespace: logging.Namespace}:                            {"items": []any{member}},
	} {
		store.Objects[ref.Path()] = live
	}
	found, err := Discover(t.Context(), master.Master)
	must(t, err)
	text := string(found.Text)
	if got, problems := load(t, found, c); got == nil || strings.Contains(text, "=emptydir") ||
		!strings.Contains(text, "would lose the logs") || !strings.Contains(text, "would lose the metrics") {
		t.Errorf("%v\n%s", problems, text)
	}
}

func TestWithoutTheAPIAnInventorySaysWhatItLacksAndInstallsNothing(t *testing.T) {
	c := clustertest.Cluster(t)
	master, _ := masterOf(t, c)
	master.API, master.APIDown = nil, errors.New("admin.crt has expired")
	found, err := Discover(t.Context(), master.Master)
	must(t, err)
	if missing := strings.Join(found.Missing, "\n"); !strings.Contains(missing, "the nodes") ||
		!strings.Contains(string(found.Text), "admin.crt has expired") {
		t.Errorf("missing: %s\n%s", missing, found.Text)
	}
	if got, problems := load(t, found, c); got != nil || !strings.Contains(fmt.Sprint(problems), "unknown_while_the_api_is_down") {
		t.Errorf("an install would take it: %v", problems)
	}
}
