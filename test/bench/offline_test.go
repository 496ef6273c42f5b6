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
			text.WriteString(clustertest.Minimal + "openshift_public_hostname={{ inventory_hostname_short }}.example.org\nosm_cluster_network_cidr=10.128.0.0/9\n[nodes]\n")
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
			f.derive(verb+", 2000 against 200: "+unit, f.median(verb+", 2000 hosts: "+unit)/f.median(verb+", 200 hosts: "+unit), "target: at most 12")
		}
	}
}
