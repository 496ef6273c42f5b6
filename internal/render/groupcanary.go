package render

import (
	"regexp"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

// TrialGroup names the ConfigMap in which one node gets its group's next configuration.
func TrialGroup(group string) string { return group + ".shiftctl-trial" }

// TrialConfigMap is that ConfigMap.
func TrialConfigMap(c *cluster.Cluster, group cluster.NodeGroup, config string) Object {
	group.Name = TrialGroup(group.Name)
	return WithValue(NodeGroupConfigMap(c, group), []string{"data", layout.NodeConfigKey}, config)
}

var followedGroup = regexp.MustCompile(`(?m)^BOOTSTRAP_CONFIG_NAME=(.*)$`)

// FollowedGroup is the ConfigMap that a kubelet's environment file has its sync pod follow.
func FollowedGroup(sysconfig []byte) string {
	if match := followedGroup.FindSubmatch(sysconfig); match != nil {
		return string(match[1])
	}
	return ""
}

// FollowingGroup returns that file with another ConfigMap.
func FollowingGroup(sysconfig []byte, name string) []byte {
	return followedGroup.ReplaceAllLiteral(sysconfig, []byte("BOOTSTRAP_CONFIG_NAME="+name))
}
