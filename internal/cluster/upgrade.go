package cluster

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// UpgradeLabelSetting is for messages.
const UpgradeLabelSetting = "openshift_upgrade_nodes_label"

var upgradeVariables = vars.Section{Title: "Upgrades", Variables: []vars.Variable{
	vars.Text("openshift_upgrade_nodes_serial", "1", "how many nodes are upgraded at once: a number, or a share such as 20%"),
	vars.Number("openshift_upgrade_nodes_max_fail_percentage", "0", "the share of that number that may fail before the upgrade stops"),
	vars.Text(UpgradeLabelSetting, "", "a label selector for the nodes to upgrade; masters always are"),
	vars.Number("openshift_upgrade_nodes_drain_timeout", "0",
		"the seconds after which a node is upgraded with pods still on it; with 0 it never is"),
	vars.Text("openshift_rolling_restart_mode", "services", "system reboots each node that is upgraded"),
}}

// Upgrade is how the nodes are taken through one.
type Upgrade struct {
	// Serial is a number of nodes, or their percentage.
	Serial         int
	SerialIsShare  bool
	FailurePercent int
	NodeSelector   string
	DrainTimeout   time.Duration
	Reboots        bool
}

// Pace is how many of so many nodes go at once, and how many may fail. Both are rounded down, as Ansible does.
func (u Upgrade) Pace(nodes int) (width, failures int) {
	width = u.Serial
	if u.SerialIsShare {
		width = nodes * u.Serial / 100
	}
	width = max(1, min(width, nodes))
	return width, width * u.FailurePercent / 100
}

func readUpgrade(r *Reader) Upgrade {
	serial := vars.Read(r.Reader, "openshift_upgrade_nodes_serial", func(value any) (Upgrade, bool) {
		text, _ := vars.AsText(value)
		digits, isShare := strings.CutSuffix(text, "%")
		n, err := strconv.Atoi(digits)
		return Upgrade{Serial: n, SerialIsShare: isShare}, err == nil && n > 0 && (!isShare || n <= 100)
	}, "a number of nodes, or a share such as 20%")
	return Upgrade{
		Serial: serial.Serial, SerialIsShare: serial.SerialIsShare,
		FailurePercent: r.Integer("openshift_upgrade_nodes_max_fail_percentage", 0, 100),
		NodeSelector:   r.Text(UpgradeLabelSetting),
		DrainTimeout:   time.Duration(r.Integer("openshift_upgrade_nodes_drain_timeout", 0, math.MaxInt32)) * time.Second,
		Reboots:        r.OneOf("openshift_rolling_restart_mode", "services", "system") == "system",
	}
}
