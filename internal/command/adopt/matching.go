package adopt

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/draft"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// withoutEffect is true where openshift-ansible spells the same in another way, or leaves to the program the default that shiftctl writes.
func withoutEffect(d resource.Difference) bool {
	switch {
	case len(d.Path) == 0:
		return false
	case d.In == layout.MasterEnvPath:
		return d.Path[0] == "DEBUG_LOGLEVEL" && d.Live == merge.Absent && d.Want == "2"
	case d.In == layout.JournaldConfigPath:
		return d.Live == "True" && d.Want == "yes" || d.Live == "False" && d.Want == "no"
	case strings.HasPrefix(d.In, "/etc/sysconfig/docker"):
		return slices.Equal(strings.Fields(d.Live), strings.Fields(d.Want))
	default:
		return d.Object.Name == "webconsole-config" && d.Want == merge.Absent && slices.Contains([]string{`""`, "0", "{}"}, d.Live)
	}
}

func isNodeGroup(d resource.Difference) bool {
	return d.Object.Kind == "ConfigMap" && d.Object.Namespace == layout.NodeNamespace && len(d.Path) > 0
}

func matchingLine(c *cluster.Cluster, d resource.Difference, all []resource.Difference) string {
	switch {
	case len(d.Path) == 0:
		return ""
	case d.In == layout.MasterConfigPath:
		return draft.MatchingMasterConfig(d.Tree, d.Path, engine.Mask).String()
	case d.In == layout.HtpasswdPath:
		return draft.MatchingHtpasswd
	case d.In == layout.SchedulerPath:
		return draft.MatchingScheduler(d.Tree, d.Path[0]).String()
	case d.In == render.NodeSysconfigPath(c), d.In == layout.MasterEnvPath:
		return draft.MatchingEnvironment(d.In == layout.MasterEnvPath, d.Path[0], d.Tree[d.Path[0]]).String()
	case d.Object.Kind == "DeploymentConfig" && d.Object.Namespace == layout.RegistryNamespace:
		return draft.MatchingHosted(d.Object.Name, d.Tree, d.Path[0]).String()
	case isNodeGroup(d):
		groups := map[string]draft.LiveGroup{}
		for _, other := range all {
			if isNodeGroup(other) {
				groups[other.Object.Name] = draft.LiveGroup{Config: other.Tree, Paths: append(groups[other.Object.Name].Paths, other.Path)}
			}
		}
		return draft.MatchingNodeGroups(c, groups).String()
	default:
		return ""
	}
}
