package render

import (
	"bytes"
	"os/exec"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	legacy "github.com/openshift/api/legacyconfig/v1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/layout"
)

func strictly[T any](t *testing.T, content []byte, without ...string) T {
	t.Helper()
	var loose Tree
	var typed T
	if err := yaml.Unmarshal(content, &loose); err != nil {
		t.Fatal(err)
	}
	for _, key := range without {
		parent, last := loose, key
		if outer, inner, nested := strings.Cut(key, "."); nested {
			parent, last = loose[outer].(Tree), inner
		}
		delete(parent, last)
	}
	if err := yaml.UnmarshalStrict(YAML(loose), &typed); err != nil {
		t.Fatalf("%T: %v", typed, err)
	}
	return typed
}

func TestVariablesReachTheMasterConfig(t *testing.T) {
	const message = `ask: "us" # {now} 'please'`
	c := clustertest.Cluster(t, "osm_project_request_message="+message, "openshift_master_api_port=443", "openshift_portal_net=10.0.0.0/16",
		"osm_controller_args={'node-monitor-period': ['10s'], 'profiling': [False]}", "openshift_master_access_token_max_seconds=60")
	// The server still accepts these keys, which its types have lost.
	config := strictly[legacy.MasterConfig](t, MasterConfig(c, c.Hosts[0]), "pauseControllers", "kubernetesMasterConfig.masterCount",
		"kubernetesMasterConfig.staticNodeNames", "policyConfig.bootstrapPolicyFile",
		"policyConfig.openshiftInfrastructureNamespace", "policyConfig.openshiftSharedResourcesNamespace",
		"masterClients.externalKubernetesClientConnectionOverrides", "masterClients.externalKubernetesKubeConfig")
	flags := config.KubernetesMasterConfig.ControllerArguments
	got := []any{
		config.ProjectConfig.ProjectRequestMessage, config.ServingInfo.BindAddress, config.MasterPublicURL,
		config.KubernetesMasterConfig.ServicesSubnet,
		flags["node-monitor-period"], flags["profiling"], flags["cluster-signing-key-file"],
		config.OAuthConfig.TokenConfig.AccessTokenMaxAgeSeconds,
	}
	want := []any{
		message, "0.0.0.0:443", "https://m1.example.com", "10.0.0.0/16", []string{"10s"}, []string{"false"},
		[]string{"/etc/origin/master/ca.key"}, int32(60),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPodsHaveOnlyKnownFields(t *testing.T) {
	c := clustertest.Cluster(t)
	for _, manifest := range [][]byte{
		APIPod(c), ControllersPod(c, c.Hosts[0]), EtcdPod(c, c.Hosts[0]), RecyclerPod(c), YAML(ProbePod("uid", "n1", "node", "sleep", "900")),
	} {
		if pod := strictly[core.Pod](t, manifest); pod.Spec.Containers[0].Image == "" {
			t.Errorf("%s has no image", pod.Name)
		}
	}
	sync := strictly[apps.DaemonSet](t, YAML(Sync(c)[1])).Spec.Template.Spec.Containers[0]
	// The kubelet would turn these into other text before bash saw them.
	for _, expanded := range []string{"$$", "$(NODE_NAME)", "$(NODE_SYSCONFIG)"} {
		if strings.Contains(sync.Command[2], expanded) {
			t.Errorf("the sync script has %s", expanded)
		}
	}
}

func TestAGroupsEditsStayInThatGroup(t *testing.T) {
	c := clustertest.Cluster(t, "openshift_node_groups=["+
		"{'name': 'node-config-master-infra', 'labels': ['node-role.kubernetes.io/master=true,node-role.kubernetes.io/infra=true'],"+
		" 'edits': [{'key': 'kubeletArguments.max-pods', 'value': [40]}, {'key': 'networkConfig.mtu', 'value': 1300}]},"+
		"{'name': 'node-config-compute', 'labels': ['zone=a']}]")
	edited := strictly[legacy.NodeConfig](t, NodeConfig(c, c.NodeGroups[0]))
	plain := strictly[legacy.NodeConfig](t, NodeConfig(c, c.NodeGroups[1]))
	got := []any{
		edited.KubeletArguments["max-pods"], edited.NetworkConfig.MTU, edited.KubeletArguments["node-labels"],
		plain.KubeletArguments["max-pods"], plain.NetworkConfig.MTU, plain.KubeletArguments["node-labels"],
	}
	want := []any{
		[]string{"40"}, uint32(1300), []string{"node-role.kubernetes.io/master=true,node-role.kubernetes.io/infra=true"},
		[]string(nil), uint32(1450), []string{"zone=a"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func requireBash(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("skipped: no bash")
	}
}

func TestTextStaysTextInAssignments(t *testing.T) {
	requireBash(t)
	for _, value := range []string{"", "plain", "two words", `it's`, `"$(echo run)" ` + "`echo run`", `a\b'c$HOME`, "#;&|*"} {
		out, err := exec.Command("bash", "-c", string(assignments("KEY", value))+`printf %s "$KEY"`).Output()
		if err != nil || string(out) != value {
			t.Errorf("%q comes back as %q (%v)", value, out, err)
		}
	}
}

func TestScriptsParse(t *testing.T) {
	requireBash(t)
	entries, _ := files.ReadDir("files")
	for _, entry := range entries {
		if path.Ext(entry.Name()) != ".sh" {
			continue
		}
		cmd := exec.Command("bash", "-n")
		cmd.Stdin = bytes.NewReader(Fixed(entry.Name()))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%s: %s", entry.Name(), out)
		}
	}
}

func TestEditsOfSystemFiles(t *testing.T) {
	const mark = "# Names are resolved by this node's dnsmasq; see /etc/NetworkManager/dispatcher.d/99-origin-dns.sh\n"
	const rule = "-A OS_FIREWALL_ALLOW -p tcp -m state --state NEW -m tcp --dport 9000:9010 -j ACCEPT\n"
	resolver := func(live []byte) []byte { return ResolvConf(live, "192.0.2.11") }
	firewall := func(live []byte) []byte {
		return SavedIPTables(live, []string{"INPUT -j " + layout.FirewallChain, strings.TrimSpace(rule[len("-A "):])})
	}
	for name, test := range map[string]struct {
		edit       func([]byte) []byte
		live, want string
	}{
		"resolver": {
			resolver, "search a.example cluster.local\nnameserver 192.0.2.1\noptions rotate",
			mark + "options rotate\nsearch cluster.local a.example\nnameserver 192.0.2.11\n",
		},
		"resolver after a new address": {resolver, mark + "nameserver 192.0.2.99\n", mark + "search cluster.local\nnameserver 192.0.2.11\n"},
		"fstab": {
			FstabWithoutSwap, "/dev/a / xfs defaults\n/dev/b  swap  swap defaults\n", "/dev/a / xfs defaults\n#/dev/b  swap  swap defaults\n",
		},
		"fstab without swap": {FstabWithoutSwap, "/dev/swap / xfs defaults", "/dev/swap / xfs defaults"},
		"stock firewall": {
			firewall, "*nat\nCOMMIT\n*filter\n:INPUT ACCEPT [0:0]\n-A INPUT -i lo -j ACCEPT\n-A INPUT -j REJECT\nCOMMIT\n",
			"*nat\nCOMMIT\n*filter\n:INPUT ACCEPT [0:0]\n:OS_FIREWALL_ALLOW - [0:0]\n-A INPUT -i lo -j ACCEPT\n-A INPUT -j OS_FIREWALL_ALLOW\n" +
				"-A INPUT -j REJECT\n" + rule + "COMMIT\n",
		},
		"no firewall": {firewall, "", "*filter\n:OS_FIREWALL_ALLOW - [0:0]\n-A INPUT -j OS_FIREWALL_ALLOW\n" + rule + "COMMIT\n"},
	} {
		once := test.edit([]byte(test.live))
		if diff := cmp.Diff(test.want, string(once)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if twice := test.edit(once); !bytes.Equal(once, twice) {
			t.Errorf("%s: a second edit gives %q", name, twice)
		}
	}
}
