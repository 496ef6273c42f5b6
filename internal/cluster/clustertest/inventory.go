// Package clustertest builds clusters for tests from inventory text.
package clustertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/inventory"
)

// Minimal is the least that can be installed. It ends inside [OSEv3:vars].
const Minimal = `[OSEv3:children]
masters
etcd
nodes
[masters]
m1.example.com
[etcd]
m1.example.com
[nodes]
m1.example.com openshift_node_group_name=node-config-master-infra
n1.example.com openshift_node_group_name=node-config-compute
[OSEv3:vars]
openshift_deployment_type=origin
openshift_use_openshift_sdn=false
os_sdn_network_plugin_name=cni
openshift_install_examples=false
# ManageIQ is off by default.
osm_use_cockpit=false
openshift_hosted_manage_router=false
openshift_hosted_manage_registry=false
openshift_hosted_manage_registry_console=false
openshift_web_console_install=false
openshift_console_install=false
openshift_cluster_monitoring_operator_install=false
openshift_enable_service_catalog=false
`

// Inventory loads Minimal with further lines, the first of which is line 26.
func Inventory(t testing.TB, more ...string) *inventory.Inventory {
	t.Helper()
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, []byte(Minimal+strings.Join(more, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	inv, err := inventory.Load(inventory.Options{Sources: []string{path}})
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

var withoutAddOns = cluster.NewSchema()

// Cluster is ClusterOf without any add-on, for the packages that the add-ons stand on.
func Cluster(t *testing.T, more ...string) *cluster.Cluster {
	t.Helper()
	return ClusterOf(t, withoutAddOns, more...)
}

// ClusterOf is that inventory on CentOS hosts, whose addresses count from 192.0.2.11.
func ClusterOf(t *testing.T, schema *cluster.Schema, more ...string) *cluster.Cluster {
	t.Helper()
	c, problems := schema.Load(Inventory(t, more...), cluster.Request{Scaleup: cluster.AllScaleupRoles})
	if c == nil {
		t.Fatalf("the inventory was refused: %v", problems)
	}
	facts := map[string]cluster.Facts{}
	for i, host := range c.Hosts {
		facts[host.Name] = cluster.Facts{
			Known: true, Hostname: host.Name, NodeName: host.Name, IP: fmt.Sprintf("192.0.2.%d", 11+i), MTU: 1500,
			Distribution: "centos", Version: "7", SELinux: true, MemoryBytes: 16 << 30, CPUs: 4, Nameservers: []string{"192.0.2.1"},
		}
	}
	if c, problems = c.WithFacts(facts); c == nil {
		t.Fatalf("the inventory was refused, given facts: %v", problems)
	}
	return c
}
