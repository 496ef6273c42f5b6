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

// Red Hat bug 1647516: the master's runtime got into the configuration of a group with docker.
func TestCRIOMastersLeaveTheDockerGroupAlone(t *testing.T) {
	hosts := strings.NewReplacer("node-config-master-infra", "node-config-master-crio", "node-config-compute",
		"node-config-infra").Replace(clustertest.Minimal)
	for name, files := range map[string]map[string]string{
		"group_vars": {"hosts": hosts, "group_vars/masters.yml": "openshift_use_crio: true"},
		"host_vars": {
			"hosts": hosts, "group_vars/OSEv3.yml": "openshift_use_crio: true", "host_vars/n1.example.com.yml": "openshift_use_crio: false",
		},
		"host lines": {"hosts": strings.Replace(hosts, "master-crio", "master-crio openshift_use_crio=true", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for file, content := range files {
				path := filepath.Join(dir, file)
				if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			inv, err := inventory.Load(inventory.Options{Sources: []string{filepath.Join(dir, "hosts")}})
			if err != nil {
				t.Fatal(err)
			}
			plan, err := phases.Install(inv, phases.Options{})
			if err != nil {
				t.Fatal(err)
			}
			rendered := clustertest.Rendered(t, plan)
			for path, wanted := range map[string]bool{
				"objects/openshift-node/configmap/node-config-master-crio.yaml": true, "hosts/m1.example.com/etc/origin/node/node-config.yaml": true,
				"objects/openshift-node/configmap/node-config-infra.yaml": false, "hosts/n1.example.com/etc/origin/node/node-config.yaml": false,
			} {
				if content := rendered[path]; content == "" || strings.Contains(content, "crio.sock") != wanted {
					t.Errorf("%s:\n%s", path, content)
				}
			}
			if _, has := rendered["hosts/n1.example.com/etc/crio/crio.conf"]; has || rendered["hosts/m1.example.com/etc/crio/crio.conf"] == "" {
				t.Error("CRI-O is not set up on the master alone")
			}
		})
	}
}
