package draft_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
)

func masterConfigOf(t *testing.T, lines ...string) []byte {
	t.Helper()
	c := clustertest.Cluster(t, lines...)
	return render.MasterConfig(c, c.Hosts[0])
}

// linesFor gives the lines that are offered for a live configuration, and the keys that get none.
func linesFor(live, want []byte) (lines, unmatched []string) {
	differences, config := merge.Compare(merge.YAML, live, want)
	for _, d := range differences {
		if line := draft.MatchingMasterConfig(config, d.Path, "masked").String(); line != "" {
			lines = append(lines, strings.Split(line, " and osm_")[0])
		} else {
			unmatched = append(unmatched, strings.Join(d.Path, "."))
		}
	}
	return lines, unmatched
}

func TestTheLinesThatAreOfferedMatchTheMaster(t *testing.T) {
	live := masterConfigOf(t,
		"osm_api_server_args={'event-ttl': ['2h']}", "osm_controller_args={'node-monitor-period': ['10s']}",
		"openshift_master_scheduler_args={'v': ['3']}",
		"openshift_master_audit_config={'enabled': True}", "openshift_master_image_policy_config={'maxImagesBulkImportedPerRepository': 3}",
		"openshift_master_admission_plugin_config={'AlwaysPullImages': {'configuration': {'kind': 'DefaultAdmissionConfig', 'apiVersion': "+
			"'v1', 'disable': False}}}",
		"oreg_url=mirror.example.com/okd/origin-${component}:${version}", "openshift_master_pod_eviction_timeout=2m",
		"openshift_node_port_range=30000-30100",
		"openshift_master_external_ratelimit_qps=1", "openshift_master_external_ratelimit_burst=2", "openshift_master_loopback_ratelimit_qps=3",
		"openshift_master_loopback_ratelimit_burst=4",
		"openshift_master_external_ip_network_cidrs=['198.51.100.0/24']", "openshift_master_ingress_ip_network_cidr=203.0.113.0/24",
		"openshift_portal_net=172.31.0.0/16", "osm_cluster_network_cidr=10.0.0.0/14", "openshift_master_api_port=9443",
		"openshift_master_cluster_hostname=api.example.com", "openshift_master_cluster_public_hostname=public.example.com",
		"openshift_master_oauth_always_show_provider_selection=true", "openshift_master_oauth_grant_method=prompt",
		"openshift_master_session_max_seconds=9",
		"openshift_master_session_name=crumb", "openshift_master_access_token_max_seconds=31536000", "openshift_master_auth_token_max_seconds=7",
		"osm_default_node_selector=zone=east", `osm_project_request_message=it's "mine" # \ alone`, "osm_project_request_template=default/own",
		"osm_mcs_allocator_range=s0:/3", "osm_mcs_labels_per_project=6", "osm_uid_allocator_range=1000-9999/100",
		"openshift_master_default_subdomain=own.example.com",
		"openshift_master_cipher_suites=['TLS_RSA_WITH_AES_128_CBC_SHA']", "openshift_master_max_requests_inflight=400",
		"openshift_master_min_tls_version=VersionTLS12",
		"openshift_master_dynamic_provisioning_enabled=false",
		"openshift_master_identity_providers=[{'name': 'a', 'login': True, 'challenge': True, 'kind': 'HTPasswdPasswordIdentityProvider'}]",
	)
	lines, _ := linesFor(live, masterConfigOf(t))
	if more, unmatched := linesFor(live, masterConfigOf(t, lines...)); len(more)+len(unmatched) > 0 {
		t.Errorf("with %q, these are still offered: %q, and these still differ: %q", lines, more, unmatched)
	}

	secret := masterConfigOf(t,
		"openshift_master_identity_providers=[{'name': 'a', 'login': True, 'kind': 'GitHubIdentityProvider', 'clientID': 'id', 'clientSecret': "+
			"'hush-hush', 'organizations': ['o']}]")
	if lines, _ = linesFor(secret, masterConfigOf(t)); len(lines) != 1 || !strings.Contains(lines[0], "'clientSecret': 'masked'") {
		t.Errorf("the lines for a provider with a secret are %q", lines)
	}
}

func TestTheLineThatIsOfferedMatchesANodeGroup(t *testing.T) {
	configOf := func(c *cluster.Cluster) []byte { return render.NodeConfig(c, c.Group(&c.Hosts[1].HostSpec)) }
	c := clustertest.Cluster(t)
	live := []byte(strings.NewReplacer(
		"kubeletArguments:\n", "kubeletArguments:\n  max-pods: ['77']\n", "compute=true", "compute=true,zone=east", "iptablesSyncPeriod: 30s",
		"iptablesSyncPeriod: 9s",
	).Replace(string(configOf(c))))
	differences, config := merge.Compare(merge.YAML, live, configOf(c))
	group := draft.LiveGroup{Config: config}
	for _, d := range differences {
		group.Paths = append(group.Paths, d.Path)
	}
	line := draft.MatchingNodeGroups(c, map[string]draft.LiveGroup{"node-config-compute": group}).String()
	if left, _ := merge.Compare(merge.YAML, live, configOf(clustertest.Cluster(t, line))); len(differences) != 3 || len(left) > 0 {
		t.Errorf("of %v, %s leaves %v", differences, line, left)
	}
}

// The record of a real run of openshift-ansible is kept outside the repository.
func TestWhatOpenShiftAnsibleWroteDiffersOnlyByItsHandEdits(t *testing.T) {
	c := clustertest.Cluster(t, "oreg_url=registry.lab.example:5000/openshift/origin-${component}:${version}",
		"openshift_master_default_subdomain=apps.lab.example",
		"openshift_master_identity_providers=[{'name': 'htpasswd_auth', 'login': 'true', 'challenge': 'true', 'kind': "+
			"'HTPasswdPasswordIdentityProvider'}]")
	ours := strings.NewReplacer("master1.lab.example", "m1.example.com", `master1\.lab\.example`, `m1\.example\.com`)
	for name, test := range map[string]struct {
		format         merge.Format
		want           []byte
		from, to, path string
	}{
		"master-config.yaml": {
			merge.YAML, render.MasterConfig(c, c.Hosts[0]), "InFlight: 500", "InFlight: 400", "servingInfo.maxRequestsInFlight",
		},
		"node-config.yaml": {
			merge.YAML, render.NodeConfig(c, c.Group(&c.Hosts[1].HostSpec)), "kubeletArguments:\n", "kubeletArguments:\n  max-pods: ['77']\n",
			"kubeletArguments.max-pods",
		},
		"etcd.conf": {
			merge.Assignments, render.EtcdConfig(c.Hosts[0], render.EtcdFounding(c)), "INTERVAL=500", "INTERVAL=100", "ETCD_HEARTBEAT_INTERVAL",
		},
	} {
		recorded, err := os.ReadFile("../../../shared/reference/upstream-result/" + name)
		if err != nil {
			t.Skipf("skipped: the record of an openshift-ansible run is not at hand: %v", err)
		}
		live := []byte(strings.Replace(ours.Replace(string(recorded)), test.from, test.to, 1))
		differences, _ := merge.Compare(test.format, live, test.want)
		if len(differences) != 1 || strings.Join(differences[0].Path, ".") != test.path {
			t.Errorf("%s: the differences are %v, want only %s", name, differences, test.path)
		}
		if merged, conflicts, err := merge.Merge(test.format, test.want, live, test.want, false); !slices.Equal(merged, live) ||
			len(conflicts) > 0 || err != nil {
			t.Errorf("%s is not kept once it has been adopted: %v, %v", name, conflicts, err)
		}
	}
}

func TestThePaceOfAnUpgradeRoundsDown(t *testing.T) {
	for _, test := range []struct {
		serial, percent        string
		nodes, width, failures int
	}{
		{"1", "0", 9, 1, 0}, {"20%", "0", 4, 1, 0}, {"20%", "50", 24, 4, 2}, {"4", "49", 24, 4, 1}, {"40", "50", 2, 2, 1},
	} {
		c := clustertest.Cluster(t, "openshift_upgrade_nodes_serial="+test.serial, "openshift_upgrade_nodes_max_fail_percentage="+test.percent)
		if width, failures := c.Upgrade.Pace(test.nodes); width != test.width || failures != test.failures {
			t.Errorf("%+v: %d at once, and %d may fail", test, width, failures)
		}
	}
}
