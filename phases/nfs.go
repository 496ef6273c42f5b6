package phases

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var nfsServes = stage{"nfs", "exports"}

const nfsServer = "nfs-server"

func (r *run) nfs() engine.Phase {
	return r.optional(nfsServes.phase, "NFS Install", func() []engine.Step {
		return r.onEach(func(s *site) []hostStep {
			if !s.IsNFS {
				return nil
			}
			return []hostStep{{
				stage: nfsServes, needs: after(portsOpen.on(s)), items: r.exports,
				until: unitsRunning(s, "the NFS server", func() []string { return []string{nfsServer} }),
			}}
		})
	})
}

// afterExports is what a component needs before its pods can mount their storage.
func afterExports(storage ...cluster.Storage) []engine.Need {
	for _, s := range storage {
		if s.Kind == cluster.NFSStorage && s.NFSIsOurs {
			return after(nfsServes.everywhere())
		}
	}
	return nil
}

func (r *run) exports(*site) (items []resource.Item) {
	const settings, table = "nfs-config", "nfs-exports"
	for _, export := range r.cluster.Exports {
		items = append(items, resource.ExportFolder(export.Path))
	}
	return append(items,
		resource.File{Path: render.ExportsPath, Mode: 0o644, Content: render.Exports(r.cluster.Exports), Format: merge.Text, Restarts: []string{table}},
		resource.File{Path: "/etc/sysconfig/nfs", Mode: 0o644, Content: render.NFSSysconfig(), Format: merge.Assignments, Restarts: []string{settings, nfsServer}},
		// Where that unit stays active, it hands the server what it read at boot.
		resource.Refresh{Name: settings, Summary: "have NFS read its settings", Script: `! systemctl -q is-active nfs-config || systemctl restart nfs-config`},
		// A restart would stall every client for the server's grace period.
		resource.Refresh{Name: table, Summary: "have the NFS server read its exports", Script: `! systemctl -q is-active nfs-server || exportfs -r`},
		resource.Service{Unit: nfsServer, Disruptive: true},
	)
}
