package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

func program(b testing.TB) string {
	if *shiftctl != "" {
		return *shiftctl
	}
	return labtest.BuildShiftctl(b)
}

// BenchmarkOffline gives each host a line of its own, and a value in Jinja.
func BenchmarkOffline(b *testing.B) {
	f, dir, command := newFigures(b), b.TempDir(), program(b)
	for range *runs {
		for _, hosts := range []int{200, 2000} {
			var text strings.Builder
			text.WriteString(clustertest.Minimal +
				"openshift_public_hostname={{ inventory_hostname_short }}.example.org\nosm_cluster_network_cidr=10.128.0.0/9\n[nodes]\n")
			for i := range hosts - 2 {
				fmt.Fprintf(&text, "w%d.example.com ansible_host=10.0.%d.%d openshift_node_group_name=node-config-compute\n", i, i/256, i%256)
			}
			for _, verb := range []string{"validate", "plan"} {
				took := measure(b, exec.Command(command, verb, "-i", write(b, dir, "hosts", text.String())), dir)
				f.add(fmt.Sprintf("%s, %d hosts: s", verb, hosts), took.wall)
				f.add(fmt.Sprintf("%s, %d hosts: CPU s", verb, hosts), took.cpu)
			}
		}
	}
	for _, verb := range []string{"validate", "plan"} {
		for _, unit := range []string{"s", "CPU s"} {
			f.derive(verb+", 2000 against 200: "+unit, f.median(verb+", 2000 hosts: "+unit)/f.median(verb+", 200 hosts: "+unit),
				"target: at most 12")
		}
	}
}

// BenchmarkSettingsAtScale gives what ten times the hosts cost with each family of settings on.
func BenchmarkSettingsAtScale(b *testing.B) {
	f, dir, command := newFigures(b), b.TempDir(), program(b)
	for family, settings := range map[string]string{
		"proxy": "openshift_http_proxy=http://proxy.example.com:3128\nopenshift_https_proxy=http://proxy.example.com:3128\n" +
			"openshift_no_proxy=.example.org",
		"registry": "oreg_url=m1.example.com:5000/okd/origin-${component}:${version}\noreg_auth_user=a\noreg_auth_password=long-enough\n" +
			"openshift_docker_insecure_registries=m1.example.com:5000",
		"repos":    "openshift_additional_repos=[{'name': 'site', 'baseurl': 'https://repo.example.com/okd'}]",
		"firewall": "os_firewall_use_firewalld=true",
		"nfs":      "openshift_hosted_registry_storage_kind=nfs\n[OSEv3:children]\nnfs\n[nfs]\nm1.example.com",
		"add-ons": "openshift_logging_install_logging=true\nopenshift_logging_storage_kind=emptydir\n" +
			"openshift_logging_es_nodeselector={'node-role.kubernetes.io/infra': 'true'}\n" +
			"openshift_metrics_install_metrics=true\nopenshift_metrics_cassandra_storage_type=emptydir",
	} {
		for range *runs {
			for _, hosts := range []int{400, 4000} {
				text := clustertest.Minimal + "osm_cluster_network_cidr=10.128.0.0/9\n" + settings +
					fmt.Sprintf("\n[nodes]\nw[1:%d].example.com openshift_node_group_name=node-config-compute\n", hosts-2)
				took := measure(b, exec.Command(command, "plan", "-i", write(b, dir, "hosts", text)), dir)
				f.add(fmt.Sprintf("%s, %d hosts: CPU s", family, hosts), took.cpu)
				f.add(fmt.Sprintf("%s, %d hosts: MiB", family, hosts), took.memory)
			}
		}
		for _, unit := range []string{"CPU s", "MiB"} {
			f.derive(family+", 4000 against 400: "+unit, f.median(family+", 4000 hosts: "+unit)/f.median(family+", 400 hosts: "+unit),
				"target: at most 12")
		}
	}
}
