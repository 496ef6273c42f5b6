package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/phases"
)

func groupsWith(edits string) string {
	return "openshift_node_groups=[{'name': 'node-config-compute', 'labels': ['node-role.kubernetes.io/compute=true'], 'edits': [" + edits +
		"]}, {'name': 'node-config-master-infra', 'labels': ['node-role.kubernetes.io/master=true', 'node-role.kubernetes.io/infra=true']}]"
}

func TestANodeGroupsEditsMeanWhatYeditMakesOfThem(t *testing.T) {
	const gates = "feature-gates: - RotateKubeletClientCertificate=true,RotateKubeletServerCertificate=true"
	for edits, want := range map[string]string{
		`{'key': 'networkConfig.mtu', 'value': '1400'}`:                                        "mtu: 1400 ",
		`{'key': 'allowDisabledDocker', 'value': 'yes'}`:                                       "allowDisabledDocker: true",
		`{'key': 'enableUnidling', 'value': 'false', 'value_type': 'bool'}`:                    "enableUnidling: false",
		`{'key': 'nodeName', 'value': '1400', 'value_type': 'str'}`:                            `nodeName: "1400"`,
		`{'key': 'nodeName', 'value': True, 'value_type': 'str'}`:                              `nodeName: "True"`,
		`{'key': 'kubeletArguments.max-pods', 'value': "['40']"}`:                              `max-pods: - "40"`,
		`{'key': 'kubeletArguments.max-pods', 'value': [40]}`:                                  `max-pods: - "40"`,
		`{'key': 'kubeletArguments.v', 'value': '1.10', 'action': 'append'}`:                   `v: - "1.10"`,
		`{'key': 'kubeletArguments.feature-gates', 'value': 'A=true', 'action': 'append'}`:     gates + " - A=true",
		`{'key': 'kubeletArguments.feature-gates', 'value': 'A=true', 'action': 'update'}`:     gates + " - A=true",
		`{'key': 'kubeletArguments.cert-dir', 'value': '/c', 'action': 'update', 'index': -1}`: "cert-dir: - /c enable",
		`{'key': 'kubeletArguments.cert-dir[0]', 'value': '/c'}`:                               "cert-dir: - /c enable",
		`{'key': 'networkConfig', 'value': '{mtu: 1300}', 'action': 'update'}`:                 "mtu: 1300 networkPluginName: cni",
		`{'key': 'kubeletArguments', 'value': {'max-pods': [7]}, ` +
			`'action': 'update'}`: `max-pods: - "7" node-labels`,
		`{'key': 'kubeletArguments.cert-dir', 'value': '/d', 'action': 'update', ` +
			`'curr_value': '/etc/origin/node/certificates'}`: "cert-dir: - /d enable",
	} {
		c := clustertest.Cluster(t, groupsWith(edits))
		if got := strings.Join(strings.Fields(string(render.NodeConfig(c, c.NodeGroups[0]))), " "); !strings.Contains(got, want) {
			t.Errorf("%s: no %q in %s", edits, want, got)
		}
		if problems := phases.Validate(clustertest.Inventory(t, groupsWith(edits))); len(problems) > 0 {
			t.Errorf("%s: %v", edits, problems)
		}
	}
}

func TestAnEditThatTheNodeCannotTakeIsNamed(t *testing.T) {
	for edits, want := range map[string]string{
		`{'key': 'networkConfig.mtu', 'value': '1400', 'value_type': 'str'}`:          "error: gives networkConfig.mtu something other",
		`{'key': 'networkConfig', 'value': {'mtu': '1400'}}`:                          "error: gives networkConfig.mtu something other",
		`{'key': 'iptablesSyncPeriod', 'value': '30'}`:                                "error: other than a duration",
		`{'key': 'kubeletArguments.max-pods', 'value': '40'}`:                         "error: other than a list",
		`{'key': 'dnsIP.address', 'value': 'a'}`:                                      "error: descends into dnsIP, which is an IP address",
		`{'key': 'dnsIP', 'value': 'notanip'}`:                                        "error: other than an IP address",
		`{'key': 'networkConfig.mtu', 'value': '0'}`:                                  "error: other than a whole number above 0",
		`{'key': 'networkConfig.mtu', 'value': 'null'}`:                               "error: other than a whole number above 0",
		`{'key': 'iptablesSyncPeriod', 'value': '0s'}`:                                "error: other than a duration",
		`{'key': 'kubeletArguments.max-pod', 'value': ['250']}`:                       "error: did you mean max-pods?",
		`{'key': 'kubeletArguments.pods-per-core', 'value': ['ten']}`:                 "error: other than a whole number",
		`{'key': 'kubeletArguments.sync-frequency', 'value': ['30']}`:                 "error: other than a duration",
		`{'key': 'kubeletArguments.fail-swap-on', 'value': ['no']}`:                   "error: other than true or false",
		`{'key': 'nodeName', 'value': '[a'}`:                                          "error: cannot be read as YAML",
		`{'key': 'kubeletArguments.cert-dir[3]', 'value': 'a'}`:                       "error: looks for item 3 in a list of 1",
		`{'key': 'kubeletArgument.max-pods', 'value': ['40']}`:                        "warning: did you mean kubeletArguments?",
		`{'key': 'servingInfo', 'value': {'minTlsVersion': 'a'}, 'action': 'update'}`: "warning: sets servingInfo.minTlsVersion, which",
		`{'key': 'networkConfig.mtu', 'value': 1400, 'action': 'update'}`:             "warning: has no effect: networkConfig.mtu is not a list",
		`{'key': 'kubeletArguments.max-pods', 'value': '40', 'action': 'update'}`: "warning: has no effect: " +
			"it updates a key that does not exist",
		`{'key': 'kubeletArguments.node-labels', 'value': ['a=b']}`: "warning: has no effect: the group's labels",
		`{'key': 'dnsIP', 'value': '0.0.0.0', 'action': 'replace'}`: "warning: is treated as put",
	} {
		severity, phrase, _ := strings.Cut(want, ": ")
		problems := phases.Validate(clustertest.Inventory(t, groupsWith(edits)))
		if len(problems) != 1 || problems[0].Severity != severity || !strings.Contains(fmt.Sprint(problems), phrase) {
			t.Errorf("%s: got %v, want %s", edits, problems, want)
		}
	}
}
