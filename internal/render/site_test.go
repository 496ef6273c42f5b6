package render

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
)

// The providers' own parsers read this spelling back as it was given.
func TestAProvidersPasswordIsQuoted(t *testing.T) {
	got := string(CloudConfig(&cluster.Cloud{
		Kind: "openstack", Settings: []cluster.CloudSetting{{Section: "Global", Key: "password", Value: `p#a;s"s\w ord`}},
	}))
	if want := "[Global]\n" + `password = "p#a;s\"s\\w ord"` + "\n"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestANewNodeChangesOnlyTheMastersExceptions(t *testing.T) {
	const proxy = "openshift_https_proxy=http://user:password@proxy.example.com:3128"
	before := clustertest.Cluster(t, proxy)
	after := clustertest.Cluster(t, proxy, "[nodes]", "a1.example.com openshift_node_group_name=node-config-compute")
	amended := WithoutProxyFor(MasterEnv(before, before.Hosts[0]), after.NamesForMasters(after.Hosts[2:]))
	if want := MasterEnv(after, after.Hosts[0]); string(amended) != string(want) || !strings.Contains(string(want), "a1.example.com") ||
		EnvironmentMode(want) != 0o600 {
		t.Errorf("amended:\n%srendered:\n%s", amended, want)
	}
	if old := string(DockerSysconfig(before, before.Hosts[1])); old != string(DockerSysconfig(after, after.Hosts[1])) {
		t.Error("docker would be restarted on the other nodes")
	}
}
