package phases

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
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

const exportsTable = "nfs-exports"

func exportsFile() resource.File {
	return resource.File{Path: render.ExportsPath, Mode: 0o644, Format: merge.Text, Restarts: []string{exportsTable}}
}

// reloadExports is no restart, which would stall every client for the server's grace period.
func reloadExports() resource.Refresh {
	return resource.Refresh{Name: exportsTable, Summary: "have the NFS server read its exports", Script: `! systemctl -q is-active nfs-server || exportfs -r`}
}

func (r *run) exports(s *site) (items []resource.Item) {
	const settings = "nfs-config"
	for _, export := range r.cluster.Exports {
		if !export.Spare {
			items = append(items, resource.ExportFolder(export.Path))
		}
	}
	table := exportsFile()
	var wanted []byte
	table.Source = func(ctx context.Context) (_ []byte, err error) {
		wanted, err = r.exportsOf(ctx, s)
		return wanted, err
	}
	// On an adopted server openshift-ansible's default would otherwise stay, as a hand edit.
	narrowed := resource.Rewrite{Path: table.Path, Summary: "export to the nodes alone in " + table.Path, Restarts: table.Restarts, Transform: func(live []byte) ([]byte, error) {
		return render.NarrowedExports(live, wanted, r.cluster.Exports), nil
	}}
	return append(items, table, narrowed,
		resource.File{Path: "/etc/sysconfig/nfs", Mode: 0o644, Content: render.NFSSysconfig(), Format: merge.Assignments, Restarts: []string{settings, nfsServer}},
		// Where that unit stays active, it hands the server what it read at boot.
		resource.Refresh{Name: settings, Summary: "have NFS read its settings", Script: `! systemctl -q is-active nfs-config || systemctl restart nfs-config`},
		reloadExports(),
		resource.Service{Unit: nfsServer, Disruptive: true},
	)
}

// exportsOf takes nothing away from a node that the run could not ask, nor a spare directory that holds data.
func (r *run) exportsOf(ctx context.Context, server *site) (live []byte, err error) {
	if r.material != nil {
		if live, err = server.on.ReadFile(ctx, render.ExportsPath); err != nil {
			return nil, err
		}
	}
	var inUse []cluster.Export
	for _, export := range r.cluster.Exports {
		used := !export.Spare
		if !used && render.IsExported(live, export.Path) {
			if used, err = server.on.HoldsData(ctx, export.Path); err != nil {
				return nil, err
			}
		}
		if used {
			inUse = append(inUse, export)
		}
	}
	nodes := r.cluster.Nodes()
	kept := slices.DeleteFunc(render.NFSClients(live), func(client render.NFSClient) bool {
		return slices.ContainsFunc(nodes, func(h *cluster.Host) bool {
			return render.ServerName(h.Name) == client.Node && r.sites[h.Name].nfsSource != ""
		})
	})
	return render.Exports(inUse, append(kept, r.nfsClients(nodes)...)), nil
}

func (r *run) nfsClients(nodes []*cluster.Host) (clients []render.NFSClient) {
	for _, node := range nodes {
		if node.Facts.Known || r.material == nil {
			clients = append(clients, render.NFSClient{Node: node.Name, Address: node.Facts.IP})
		}
		if source := r.sites[node.Name].nfsSource; source != "" {
			clients = append(clients, render.NFSClient{Node: node.Name, Address: source})
		}
	}
	return clients
}

// findNFSSource allows for a node that reaches the server over a storage network, and not from its usual address.
func (r *run) findNFSSource(ctx context.Context, s *site) (err error) {
	if s.IsNode && len(r.planned.Exports) > 0 {
		server := r.planned.Hosts[slices.IndexFunc(r.planned.Hosts, func(h *cluster.Host) bool { return h.IsNFS })]
		s.nfsSource, err = facts.SourceAddress(ctx, s.on, server.Name)
	}
	return err
}

// amendExports is the phase of a scaleup or a removal, or none where the inventory has no NFS server.
func (r *run) amendExports(summary string, amend func(content []byte) []byte) []engine.Phase {
	steps := r.onEach(func(s *site) []hostStep {
		if !s.IsNFS || !r.concerns(s.Host) {
			return nil
		}
		return []hostStep{{stage: nfsServes, items: func(*site) []resource.Item {
			amendment := resource.Amendment{File: exportsFile(), Summary: summary, Transform: func(content []byte) ([]byte, error) { return amend(content), nil }}
			return []resource.Item{amendment, reloadExports()}
		}}}
	})
	if len(steps) == 0 {
		return nil
	}
	return []engine.Phase{{Name: nfsServes.phase, Title: "NFS Exports", Steps: steps}}
}

func (r *run) exportToNewNodes() []engine.Phase {
	return r.amendExports("add the new nodes", func(content []byte) []byte {
		return render.WithNFSClients(content, r.nfsClients(r.joining(func(g cluster.Growth) bool { return g.Nodes })))
	})
}

func (r *run) stopExportingToRemovedNode() []engine.Phase {
	return r.amendExports("drop "+r.removal.Host, func(content []byte) []byte {
		return render.WithoutNFSClients(content, func(client render.NFSClient) bool { return r.leaver.is(client.Node, client.Address) })
	})
}
