package phases_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

// openStackDirectory has the shape of the one that operators keep for upstream's OpenStack playbooks.
var openStackDirectory = map[string]string{
	"inventory.sh": `#!/bin/sh
echo '{
  "OSEv3": {"hosts": ["master-0", "infra-0", "app-0"], "vars": {"openshift_master_cluster_hostname": "192.0.2.9"}},
  "openstack_nodes": {"hosts": ["app-0", "master-0", "infra-0"]}, "nodes": {"hosts": ["app-0", "master-0", "infra-0"]},
  "openstack_master_nodes": {"hosts": ["master-0"]}, "masters": {"hosts": ["master-0"]},
  "openstack_etcd_nodes": {"hosts": ["master-0"]}, "etcd": {"hosts": ["master-0"]},
  "openstack_infra_nodes": {"hosts": ["infra-0"]}, "openstack_compute_nodes": {"hosts": ["app-0"]},
  "openstack_cns_nodes": {"hosts": []}, "glusterfs": {"hosts": []}, "lb": {"hosts": []},
  "localhost": {"ansible_connection": "local"},
  "_meta": {"hostvars": {
    "master-0": {"ansible_host": "192.0.2.11", "private_v4": "192.0.2.11", "openshift_public_ip": "",
      "openshift_public_hostname": "master-0", "openshift_node_group_name": "node-config-master-crio"},
    "infra-0": {"ansible_host": "192.0.2.12", "private_v4": "192.0.2.12", "openshift_public_ip": "",
      "openshift_public_hostname": "infra-0", "openshift_node_group_name": "node-config-infra"},
    "app-0": {"ansible_host": "192.0.2.13", "private_v4": "192.0.2.13", "openshift_public_ip": "", "openshift_public_hostname": "app-0",
      "openshift_node_group_name": "node-config-compute"}
  }}
}'`,
	"group_vars/all.yml": "{ansible_user: openshift, openshift_openstack_clusterid: site, openshift_openstack_public_dns_domain: " +
		"example.com, openshift_openstack_num_nodes: 1}",
	"group_vars/OSEv3.yml": `
ansible_become: true
openshift_deployment_type: origin
openshift_master_default_subdomain: "apps.{{ openshift_openstack_clusterid }}.{{ openshift_openstack_public_dns_domain }}"
openshift_cloudprovider_kind: openstack
openshift_cloudprovider_openstack_auth_url: https://keystone.example.com:5000/v3
openshift_cloudprovider_openstack_username: installer
openshift_cloudprovider_openstack_password: "{{ lookup('env', 'OS_PASSWORD') }}"
openshift_cloudprovider_openstack_tenant_name: project`,
	"group_vars/openstack_master_nodes.yml": "openshift_use_crio: true",
	"host_vars/app-0.yml":                   "openshift_docker_log_driver: journald",
}

// Red Hat bug 1647516 came from such a directory.
func TestTheDirectoryOfTheOpenStackPlaybooksRenders(t *testing.T) {
	t.Setenv("OS_PASSWORD", "from-the-environment")
	dir := t.TempDir()
	for file, content := range openStackDirectory {
		path := filepath.Join(dir, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
	inv, err := inventory.Load(inventory.Options{Sources: []string{dir}})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := phases.Install(inv, phases.Options{})
	if err != nil {
		t.Fatal(err)
	}
	rendered := clustertest.Rendered(t, plan)
	for path, phrase := range map[string]string{
		"hosts/app-0/etc/origin/cloudprovider/openstack.conf":           `username = "installer"`,
		"hosts/app-0/etc/sysconfig/docker":                              "--log-driver journald",
		"hosts/master-0/etc/origin/master/master-config.yaml":           "subdomain: apps.site.example.com",
		"objects/openshift-node/configmap/node-config-master-crio.yaml": "crio.sock",
		"objects/openshift-node/configmap/node-config-infra.yaml":       "cloud-provider: - openstack",
	} {
		if !strings.Contains(strings.Join(strings.Fields(rendered[path]), " "), phrase) {
			t.Errorf("no %q in %s:\n%s", phrase, path, rendered[path])
		}
	}
	if strings.Contains(rendered["objects/openshift-node/configmap/node-config-infra.yaml"], "crio") {
		t.Error("the master's runtime is in the group of a node with docker")
	}
}
