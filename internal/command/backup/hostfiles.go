package backup

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/session"
)

// ReadOwnFiles returns a host's keys and configuration as they are, in the shape that an archive has them.
func ReadOwnFiles(ctx context.Context, h *session.Host) (*archive.Host, error) {
	own := &archive.Host{Name: h.Name, Hostname: h.Facts.Hostname, IP: h.Facts.IP, Balancer: h.Found.IsBalancer}
	paths := slices.Concat(recovery.Manifests, []string{layout.MasterConfigPath, layout.EtcdConfigPath, pki.RetiredAccountKeys})
	for _, file := range pki.Files(pki.Roles{Master: true, Etcd: true}) {
		paths = append(paths, file.Path)
	}
	for _, path := range paths {
		content, err := h.Exec.ReadFile(ctx, path)
		if err == nil && content == nil && slices.Contains(recovery.Manifests, path) {
			content, err = h.Exec.ReadFile(ctx, recovery.HeldPath(path))
		}
		if err != nil {
			return nil, err
		}
		own.Entries = append(own.Entries, archive.Entry{Path: path, Kind: archive.File, Content: content})
	}
	own.Master = own.File(layout.APIPodPath) != nil
	own.Etcd = own.File(pki.EtcdPeer.Key()) != nil
	return own, nil
}
