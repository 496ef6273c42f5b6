package cluster

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// UpgradeLabelSetting is for messages.
const UpgradeLabelSetting = "openshift_upgrade_nodes_label"

var upgradeVariables = variableSection{"Upgrades", []variable{
	{"openshift_upgrade_nodes_serial", kindText, clusterWide, "1", public, "how many nodes are upgraded at once: a number, or a share such as 20%"},
	{"openshift_upgrade_nodes_max_fail_percentage", kindNumber, clusterWide, "0", public, "the share of that number that may fail before the upgrade stops"},
	{UpgradeLabelSetting, kindText, clusterWide, "", public, "a label selector for the nodes to upgrade; masters always are"},
	{"openshift_upgrade_nodes_drain_timeout", kindNumber, clusterWide, "0", public, "the seconds after which a node is upgraded with pods still on it; with 0 it never is"},
	{"openshift_rolling_restart_mode", kindText, clusterWide, "services", public, "system reboots each node that is upgraded"},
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

func readUpgrade(r *reader) Upgrade {
	serial := read(r, "openshift_upgrade_nodes_serial", func(value any) (Upgrade, bool) {
		text, _ := asText(value)
		digits, isShare := strings.CutSuffix(text, "%")
		n, err := strconv.Atoi(digits)
		return Upgrade{Serial: n, SerialIsShare: isShare}, err == nil && n > 0 && (!isShare || n <= 100)
	}, "a number of nodes, or a share such as 20%")
	return Upgrade{
		Serial: serial.Serial, SerialIsShare: serial.SerialIsShare,
		FailurePercent: r.integer("openshift_upgrade_nodes_max_fail_percentage", 0, 100),
		NodeSelector:   r.text(UpgradeLabelSetting),
		DrainTimeout:   time.Duration(r.integer("openshift_upgrade_nodes_drain_timeout", 0, math.MaxInt32)) * time.Second,
		Reboots:        r.oneOf("openshift_rolling_restart_mode", "services", "system") == "system",
	}
}
