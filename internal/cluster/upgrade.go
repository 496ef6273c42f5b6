package cluster

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// These are for messages.
const (
	UpgradeLabelSetting    = "openshift_upgrade_nodes_label"
	KeepConstraintsSetting = "openshift_reconcile_sccs_reject_change"
)

// Hook is a moment of an upgrade at which the operator's Ansible tasks run. Its value is the variable that names their file.
type Hook string

const (
	BeforeMaster        Hook = "openshift_master_upgrade_pre_hook"
	BeforeMasterRestart Hook = "openshift_master_upgrade_hook"
	AfterMaster         Hook = "openshift_master_upgrade_post_hook"
	BeforeDrain         Hook = "openshift_node_upgrade_pre_drain_hook"
	BeforeNode          Hook = "openshift_node_upgrade_pre_hook"
	BeforeUncordon      Hook = "openshift_node_upgrade_hook"
	AfterNode           Hook = "openshift_node_upgrade_post_hook"
)

// MasterHooks and NodeHooks are in their order. The latter are for the nodes outside the control plane.
var (
	MasterHooks = []Hook{BeforeMaster, BeforeMasterRestart, AfterMaster}
	NodeHooks   = []Hook{BeforeDrain, BeforeNode, BeforeUncordon, AfterNode}
)

func (h Hook) declared(moment string) vars.Variable {
	return vars.Text(string(h), "", "a file of Ansible tasks on the bastion, to run "+moment).PerHost()
}

// readHooks does not open the files, which only an upgrade needs.
func readHooks(r *Reader) (files map[Hook]string) {
	for _, hook := range slices.Concat(MasterHooks, NodeHooks) {
		if name := r.Text(string(hook)); name != "" {
			if files == nil {
				files = map[Hook]string{}
			}
			files[hook] = r.BastionPath(string(hook), name)
		}
	}
	return files
}

var upgradeVariables = vars.Section{Title: "Upgrades", Variables: []vars.Variable{
	BeforeMaster.declared("before each master is upgraded"),
	BeforeMasterRestart.declared("after a master's files are updated, before it restarts"),
	AfterMaster.declared("after a master is ready again"),
	BeforeDrain.declared("after a node is cordoned, before it is drained"),
	BeforeNode.declared("after a node is drained"),
	BeforeUncordon.declared("after a node is upgraded, before it is uncordoned"),
	AfterNode.declared("after a node is uncordoned"),
	vars.Text("openshift_upgrade_nodes_serial", "1", "how many nodes are upgraded at once: a number, or a percentage such as 20%"),
	vars.Number("openshift_upgrade_nodes_max_fail_percentage", "0",
		"the percentage of a batch of nodes that may fail before the upgrade stops"),
	vars.Text(UpgradeLabelSetting, "", "a label selector for the nodes to upgrade; masters are always upgraded"),
	vars.Number("openshift_upgrade_nodes_drain_timeout", "0",
		"the seconds after which a node is upgraded even if its drain has not finished; with 0 an undrained node is never upgraded"),
	vars.Boolean(KeepConstraintsSetting, "true", "refuse an upgrade that would reset edits to the default security context constraints"),
	vars.Text("openshift_rolling_restart_mode", "services", "services, or system to reboot each upgraded node"),
}}

// Upgrade is how the nodes are taken through one.
type Upgrade struct {
	// Serial is a number of nodes, or their percentage.
	Serial           int
	SerialIsShare    bool
	FailurePercent   int
	NodeSelector     string
	DrainTimeout     time.Duration
	Reboots          bool
	KeepsConstraints bool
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
	}, "a number of nodes, or a percentage such as 20%")
	return Upgrade{
		Serial: serial.Serial, SerialIsShare: serial.SerialIsShare,
		FailurePercent:   r.Integer("openshift_upgrade_nodes_max_fail_percentage", 0, 100),
		NodeSelector:     r.Text(UpgradeLabelSetting),
		DrainTimeout:     time.Duration(r.Integer("openshift_upgrade_nodes_drain_timeout", 0, math.MaxInt32)) * time.Second,
		Reboots:          r.OneOf("openshift_rolling_restart_mode", "services", "system") == "system",
		KeepsConstraints: r.Boolean(KeepConstraintsSetting),
	}
}
