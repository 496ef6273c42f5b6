package phases

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/inventory"
)

func TestASettingStopsOnlyTheCommandsThatReadIt(t *testing.T) {
	commands := []struct {
		name string
		plan func(*inventory.Inventory) (*Plan, error)
	}{
		{"install", func(inv *inventory.Inventory) (*Plan, error) { return Install(inv, Options{}) }},
		{"upgrade", func(inv *inventory.Inventory) (*Plan, error) {
			return Upgrade(inv, "", BackupOptions{NoEncrypt: true}, Options{})
		}},
		{"scaleup", func(inv *inventory.Inventory) (*Plan, error) { return Scaleup(inv, "", Options{}) }},
	}
	for line, want := range map[string]string{
		"openshift_metering_install=true":        "install",
		"openshift_upgrade_nodes_serial=none":    "upgrade",
		"openshift_metrics_install_metrics=true": "install upgrade",
		"openshift_use_calico=true":              "install upgrade scaleup",
		"etcd_client_port=2479":                  "install upgrade scaleup",
	} {
		inv := clustertest.Inventory(t, line, "[OSEv3:children]\nnew_nodes\n[new_nodes]\nn2 openshift_node_group_name=node-config-compute")
		var stopped []string
		for _, command := range commands {
			if plan, err := command.plan(inv); err != nil || joinProblems(plan.problems, SeverityUnsupported) != nil {
				stopped = append(stopped, command.name)
			}
		}
		if got := strings.Join(stopped, " "); got != want {
			t.Errorf("%s stops %q, want %q", line, got, want)
		}
	}
}
