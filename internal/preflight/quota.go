package preflight

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

const volumesMountScript = `# show the mount that holds a folder
path=$1
` + climbToExisting + `
findmnt -rn -o TARGET,FSTYPE,OPTIONS -T "$path" | tail -n 1`

// quotaPossible holds for a serving node too, whose kubelet would not come back from its restart.
func quotaPossible(ctx context.Context, s Subject) error {
	if s.Cluster.LocalQuota == "" {
		return nil
	}
	const volumes = layout.DataDir + "/openshift.local.volumes"
	const fix = "Mount XFS there with grpquota, or remove " + cluster.LocalQuotaVariable + "."
	out, err := s.read(ctx, volumesMountScript, volumes)
	switch mount := strings.Fields(out); {
	case len(mount) < 3:
		return err
	case mount[1] != "xfs":
		return Refusal(fix, "%s is on %s, but the local volume quota needs XFS", volumes, mount[1])
	case !slices.Contains(strings.Split(mount[2], ","), "grpquota"):
		return Refusal(fix, "%s is on %s, which is mounted without grpquota, so pods could not get their local volumes", volumes, mount[0])
	default:
		return nil
	}
}
