package heketi

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/resource"
)

// GlusterHost is what a host has of GlusterFS.
type GlusterHost struct {
	// Installed is true if the server runs as a unit of the host's.
	Installed bool
	// HasVolume is true if its pool has the volume that was asked about, and HasAny if it has any.
	HasVolume, HasAny bool
}

const glusterHostScript = `# look for a GlusterFS
! systemctl -q is-active glusterd || echo installed
[ -z "$(ls -A "$1/vols" 2> /dev/null)" ] || echo any
[ ! -d "$1/vols/$2" ] || echo volume`

// InspectGlusterHost looks for a server, and for one volume. glusterState is GlusterState.
func InspectGlusterHost(ctx context.Context, h *resource.Host, glusterState, volume string) (GlusterHost, error) {
	out, err := h.Run(ctx, glusterHostScript, glusterState, volume)
	said := strings.Fields(out)
	return GlusterHost{
		Installed: slices.Contains(said, "installed"), HasVolume: slices.Contains(said, "volume"), HasAny: slices.Contains(said, "any"),
	}, err
}
