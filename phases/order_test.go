package phases_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// A run that is interrupted at once has still had the needs of all its steps resolved.
func TestEveryStepNeedsOnlyEarlierOnes(t *testing.T) {
	example, err := os.ReadFile("../examples/ha-hosts")
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(path, append(example, `
ansible_host=127.0.0.1
ansible_port={{ 1 + groups['all'].index(inventory_hostname) }}
openshift_https_proxy=http://127.0.0.1:1
openshift_cloudprovider_kind=aws
openshift_clusterid=a
openshift_project_request_template_manage=true
openshift_enable_olm=true
openshift_metrics_install_metrics=true
openshift_logging_install_logging=true
openshift_metrics_cassandra_storage_type=dynamic
openshift_logging_es_pvc_dynamic=true
openshift_hosted_registry_selector=kubernetes.io/hostname=infra1.example.com
openshift_logging_es_nodeselector={'node-role.kubernetes.io/infra': 'true'}
[new_nodes]
node3.example.com openshift_node_group_name=node-config-compute-crio openshift_use_crio=true
[OSEv3:children]
new_nodes
`...), 0o600); err != nil {
		t.Fatal(err)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	scaleup := func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
		return phases.Scaleup(inv, "", options)
	}
	plans := map[string]func(*inventory.Inventory, phases.Options) (*phases.Plan, error){"adopt": phases.Adopt}
	for _, part := range []string{"", "control-plane", "nodes"} {
		plans["upgrade "+part] = func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
			return phases.Upgrade(inv, part, phases.BackupOptions{}, options)
		}
	}
	for name, asked := range map[string]phases.Restarts{"restart": {Drain: true}, "reboot": {Reboot: true}, "restart nodes": {Role: "nodes"}} {
		plans[name] = func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
			return phases.Restart(inv, asked, options)
		}
	}
	for _, storage := range []string{"nfs", "hostpath"} {
		inv, err := inventory.Load(inventory.Options{Sources: []string{path}, ExtraVars: []string{"openshift_hosted_registry_storage_kind=" + storage}})
		if err != nil {
			t.Fatal(err)
		}
		maps.Copy(plans, map[string]func(*inventory.Inventory, phases.Options) (*phases.Plan, error){
			"install": phases.Install, "scaleup": scaleup, "verify": phases.Verify, "certs approve": phases.ApproveRequests,
			"certs renew": func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
				return phases.RenewCertificates(inv, nil, options)
			},
			"certs rotate-ca": func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
				return phases.RotateCAs(inv, nil, options)
			},
			"restore": func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
				return phases.Restore(inv, phases.RestoreOptions{Archive: "../internal/archive/testdata/format-1.tar.gz"}, options)
			},
			"uninstall": func(inv *inventory.Inventory, options phases.Options) (*phases.Plan, error) {
				return phases.UninstallCluster(inv, []string{"node3.example.com"}, phases.BackupOptions{}, options)
			},
		})
		for command, planOf := range plans {
			plan, err := planOf(inv, phases.Options{})
			if err == nil {
				_, err = plan.Run(interrupted, phases.RunOptions{StateDir: t.TempDir()})
			}
			if !errors.Is(err, phases.ErrInterrupted) {
				t.Errorf("%s with %s: %v", command, storage, err)
			}
		}
	}
}

func TestElasticsearchsSelectorMayDependOnFacts(t *testing.T) {
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	plan := planOf(t, "openshift_logging_install_logging=true", "openshift_logging_elasticsearch_storage_type=emptydir",
		`openshift_logging_es_nodeselector=node-role.kubernetes.io/infra={{ "true" if ansible_processor_vcpus > 1 else "no" }}`,
		"ansible_host=127.0.0.1", "ansible_port={{ 1 + groups['all'].index(inventory_hostname) }}")
	if _, err := plan.Run(interrupted, phases.RunOptions{StateDir: t.TempDir()}); !errors.Is(err, phases.ErrInterrupted) {
		t.Error(err)
	}
}
