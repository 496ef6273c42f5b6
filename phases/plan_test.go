package phases_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func planOf(t *testing.T, lines ...string) *phases.Plan {
	t.Helper()
	plan, err := phases.Install(clustertest.Inventory(t, lines...), phases.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func golden(t *testing.T, name string, files map[string]string, keep func(path string) bool) {
	t.Helper()
	var paths []string
	for path := range files {
		if keep(path) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	var got strings.Builder
	for _, path := range paths {
		fmt.Fprintf(&got, "-- %s --\n%s", path, files[path])
	}
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, _ := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("if this is meant, run go test ./phases -update:\n%s", diff)
	}
}

func TestRenderOfTheDefaults(t *testing.T) {
	// The worker's files, and the other groups, are the same but for names.
	golden(t, "origin.golden", clustertest.Rendered(t, planOf(t)), func(path string) bool {
		return !strings.HasPrefix(path, "hosts/n1") && (!strings.Contains(path, "/configmap/") || strings.Contains(path, "compute"))
	})
}

func TestRenderOfATunedEnterpriseCluster(t *testing.T) {
	defaults := clustertest.Rendered(t, planOf(t))
	files := clustertest.Rendered(t, planOf(t,
		"openshift_deployment_type=openshift-enterprise", "openshift_release=3.11.117", "debug_level=4", "openshift_node_sdn_mtu=1400",
		"oreg_auth_user=builder", "oreg_auth_password=pull-secret",
		"openshift_additional_repos=[{'id': 'mirror', 'baseurl': 'https://u:repo-secret@r.example.com/', 'enabled': 1, 'gpgkey': 'file:///k'}]",
		"openshift_master_cluster_hostname=api.example.com", "openshift_master_cluster_public_hostname=www.example.com",
		"openshift_master_identity_providers=[{'name': 'local', 'kind': 'HTPasswdPasswordIdentityProvider', 'login': 'true'}]",
		"openshift_master_htpasswd_users={'admin': '{SHA}hash-secret='}",
		"openshift_docker_log_driver=json-file", "openshift_docker_options=--label a=b",
		"openshift_docker_insecure_registries=172.30.0.0/16,r.example.com",
		"[nodes]", "n1.example.com openshift_schedulable=false os_firewall_use_firewalld=true",
	))
	golden(t, "enterprise.golden", files, func(path string) bool {
		return files[path] != defaults[path] && !strings.HasPrefix(path, "hosts/n1") && !strings.Contains(path, "/configmap/") &&
			!strings.Contains(path, "daemonset")
	})
	for path, content := range files {
		if strings.Contains(content, "-secret") && !strings.HasSuffix(path, "master-config.yaml") ||
			strings.Contains(content, "YnVpbGRlcjpwdWxs") {
			t.Errorf("%s shows a secret:\n%s", path, content)
		}
	}
	if _, written := files["hosts/n1.example.com/etc/systemd/system/docker.service.d/custom.conf"]; written {
		t.Error("docker is tied to iptables on a host with firewalld")
	}
}

// Any difference makes the sync pod restart the kubelet.
func TestTheSeededNodeConfigIsItsGroupsByteForByte(t *testing.T) {
	files := clustertest.Rendered(t, planOf(t))
	_, inMap, _ := strings.Cut(files["objects/openshift-node/configmap/node-config-compute.yaml"], "node-config.yaml: |\n")
	inMap, _, _ = strings.Cut("\n"+inMap, "\nkind: ConfigMap")
	if diff := cmp.Diff(strings.ReplaceAll(inMap, "\n    ", "\n")[1:]+"\n",
		files["hosts/n1.example.com/etc/origin/node/node-config.yaml"]); diff != "" {
		t.Error(diff)
	}
}

func TestHealthCheckIsSkippedOnlyWhenEveryCheckIsOff(t *testing.T) {
	phase := planOf(t, "[masters:vars]", "openshift_disable_check=*").Phases()[1]
	if phase.Skipped != "" || !slices.Equal(phase.Hosts, []string{"n1.example.com"}) {
		t.Errorf("%+v", phase)
	}
	if phase := planOf(t, "openshift_disable_check=*").Phases()[1]; phase.Skipped == "" || len(phase.Hosts) != 0 {
		t.Errorf("%+v", phase)
	}
}

func ExampleInstall() {
	inv, err := inventory.Load(inventory.Options{Sources: []string{"../examples/hosts"}})
	if err != nil {
		panic(err)
	}
	plan, err := phases.Install(inv, phases.Options{})
	if err != nil {
		panic(err)
	}
	for _, phase := range plan.Phases() {
		if phase.Skipped == "" {
			fmt.Println(phase.Name, len(phase.Hosts))
		}
	}
	// Output:
	// init 3
	// health-check 3
	// prerequisites 3
	// registry-auth 3
	// ca 3
	// node-config 3
	// runtime 3
	// etcd 1
	// master 1
	// master-additional 1
	// node-join 3
	// hosted 1
	// monitoring 1
	// web-console 1
	// console 1
	// service-catalog 1
	// verify 3
}
