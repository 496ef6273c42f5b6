package install

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const (
	nfsServer    = "nfs-server"
	exportsTable = "nfs-exports"
)

// NFS sets up the host in [nfs].
func NFS(s *session.Session) engine.Phase {
	return s.Optional(step.NFSExports.Phase, "NFS Install", func(s *session.Session) (steps []engine.Step) {
		for _, host := range s.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return host.IsNFS }) {
			steps = append(steps, s.HostStep(step.NFSExports, host, step.After(step.Ports.On(host.Name)), serveExports))
		}
		return steps
	})
}

func exportsFile() resource.File {
	return resource.File{Path: layout.ExportsPath, Mode: 0o644, Format: merge.Text, Restarts: []string{exportsTable}}
}

// reloadExports is no restart, which would stall every client for the server's grace period.
var reloadExports = resource.Refresh{
	Name: exportsTable, Summary: "reload the NFS exports", Script: `! systemctl -q is-active nfs-server || exportfs -r`,
}

func serveExports(h *session.Host) engine.Work {
	const settings = "nfs-config"
	exports := h.Live.Cluster.Exports
	var items []resource.Item
	for _, export := range exports {
		if !export.Spare {
			items = append(items, resource.ExportDirectory(export.Path))
		}
	}
	table := exportsFile()
	var wanted []byte
	table.Source = func(ctx context.Context) (_ []byte, err error) {
		wanted, err = exportsOf(ctx, h)
		return wanted, err
	}
	items = append(items, table,
		// On an adopted server openshift-ansible's default would otherwise stay, as a hand edit.
		resource.Rewrite{
			Path: table.Path, Summary: "restrict the exports to the cluster's nodes in " + table.Path, Restarts: table.Restarts,
			Transform: func(live []byte) ([]byte, error) { return render.NarrowedExports(live, wanted, exports), nil },
		},
		resource.File{
			Path: "/etc/sysconfig/nfs", Mode: 0o644, Content: render.NFSSysconfig(), Format: merge.Assignments,
			Restarts: []string{settings, nfsServer},
		},
		// Where that unit stays active, it hands the server what it read at boot.
		resource.Refresh{
			Name: settings, Summary: "reload the NFS settings", Script: `! systemctl -q is-active nfs-config || systemctl restart nfs-config`,
		},
		reloadExports,
		resource.Service{Unit: nfsServer, Disruptive: true},
	)
	return step.Do(h.Want(items...).WaitFor(health.Units(h, "the NFS server", nfsServer)))
}

// exportsOf takes nothing away from a node that the run could not ask, nor a spare directory that holds data.
func exportsOf(ctx context.Context, server *session.Host) (live []byte, err error) {
	l := server.Live
	if !l.Offline {
		if live, err = server.Exec.ReadFile(ctx, layout.ExportsPath); err != nil {
			return nil, err
		}
	}
	var inUse []cluster.Export
	for _, export := range l.Cluster.Exports {
		used := !export.Spare
		if !used && render.IsExported(live, export.Path) {
			if used, err = server.Exec.HoldsData(ctx, export.Path); err != nil {
				return nil, err
			}
		}
		if used {
			inUse = append(inUse, export)
		}
	}
	nodes := l.Hosts().Nodes()
	kept := slices.DeleteFunc(render.NFSClients(live), func(client render.NFSClient) bool {
		return nodes.Any(func(h *session.Host) bool { return render.ServerName(h.Name) == client.Node && h.NFSSource != "" })
	})
	return render.Exports(inUse, append(kept, NFSClients(nodes)...)), nil
}

// NFSClients returns the addresses from which nodes reach the NFS server, as far as they are known.
func NFSClients(nodes session.Hosts) (clients []render.NFSClient) {
	for _, h := range nodes {
		if h.Facts.Known || h.Live.Offline {
			clients = append(clients, render.NFSClient{Node: h.Name, Address: h.Facts.IP})
		}
		if h.NFSSource != "" {
			clients = append(clients, render.NFSClient{Node: h.Name, Address: h.NFSSource})
		}
	}
	return clients
}

// AmendExports lays out the phase of a scaleup or a removal, or none where the run has no NFS server.
func AmendExports(s *session.Session, summary string, amend func(l *session.Live, exports []byte) []byte) []engine.Phase {
	phase := engine.Phase{Name: step.NFSExports.Phase, Title: "NFS Exports"}
	for _, host := range s.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return host.IsNFS && s.Targets(host) }) {
		phase.Steps = append(phase.Steps, s.HostStep(step.NFSExports, host, nil, func(h *session.Host) engine.Work {
			transform := func(exports []byte) ([]byte, error) { return amend(h.Live, exports), nil }
			return h.Apply(resource.FilePatch{File: exportsFile(), Summary: summary, Transform: transform}, reloadExports)
		}))
	}
	if len(phase.Steps) == 0 {
		return nil
	}
	return []engine.Phase{phase}
}
