// Package install has the phases that set hosts up by the inventory, one file a phase.
// A scaleup, an upgrade and an adoption use them too.
package install

import (
	"bytes"
	"maps"
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Source says where the configuration of masters and nodes comes from.
type Source interface {
	// MasterFiles returns the files that a master's servers read.
	MasterFiles(*session.Host) []resource.Item
	// ControlPlanePod returns the static pod of a master's API or controllers.
	ControlPlanePod(h *session.Host, component, path string, manifest []byte) []resource.Item
	// ChangesMaster reports whether a master that serves gets those as a canary change.
	ChangesMaster(*session.Host) bool
	// NodeConfig returns what a node's sync pod will find in its group's ConfigMap.
	NodeConfig(*session.Host) []byte
	// SessionKeys returns the keys of login sessions, or none to keep the cluster's.
	SessionKeys(*session.Live) []cluster.SessionKey
}

// FromInventory is the Source of an install.
type FromInventory struct{}

func (FromInventory) ControlPlanePod(_ *session.Host, component, path string, manifest []byte) []resource.Item {
	return []resource.Item{staticPod(component, path, manifest)}
}

func (FromInventory) ChangesMaster(h *session.Host) bool {
	return h.Live.Serving() && h.Found.HasAPIPod
}

func (FromInventory) NodeConfig(h *session.Host) []byte {
	c := h.Live.Cluster
	config := render.NodeConfig(c, c.Group(&h.HostSpec))
	if h.Found.KubeletNamed {
		// openshift-ansible's sync pod adds this very line. Without it the kubelet would register as another node.
		config = append(config, "nodeName: "+h.Facts.NodeName+"\n"...)
	}
	return config
}

func (FromInventory) SessionKeys(l *session.Live) []cluster.SessionKey {
	return l.Cluster.Master.OAuth.SessionKeys
}

func (FromInventory) MasterFiles(h *session.Host) []resource.Item {
	c := h.Live.Cluster
	server, controllers := []string{layout.API}, []string{layout.Controllers}
	items := []resource.Item{
		environmentFile(layout.MasterEnvPath, render.MasterEnv(c, h.Host), layout.ControlPlane...),
		resource.File{Path: layout.SchedulerPath, Mode: 0o644, Content: render.SchedulerPolicy(c), Format: merge.JSON, Restarts: controllers},
		resource.File{Path: layout.RecyclerPath, Mode: 0o644, Content: render.RecyclerPod(c), Format: merge.Manifest, Restarts: controllers},
		// The API reads this file again whenever it changes.
		resource.File{
			Path: layout.HtpasswdPath, Mode: 0o600, Content: render.Htpasswd(c),
			Format: merge.Htpasswd, CreateOnly: !c.Master.Htpasswd.Managed, Secret: true,
		},
	}
	if c.Master.Audit.NeedsLogDir {
		items = append(items, resource.Directory{Path: cluster.AuditLogDir, Mode: 0o700})
	}
	for _, file := range c.Master.Files {
		if file.Content != nil {
			items = append(items, resource.File{Path: file.Path, Mode: file.Mode, Content: file.Content, Format: merge.Text, Restarts: server})
		}
	}
	if c.Master.Encryption != nil && !h.Live.Offline {
		items = append(items, encryptionFile(h, c.Master.Encryption))
	}
	items = append(items, suppliedCertificates(h.Live)...)
	// The configuration goes after all that it names, or a restart in between would fail.
	return append(items, resource.File{
		Path: layout.MasterConfigPath, Mode: 0o600, Content: render.MasterConfig(c, h.Host),
		Format: merge.YAML, SecretKeys: cluster.SecretProviderKeys, Restarts: layout.ControlPlane,
	})
}

// suppliedCertificates returns the operator's own files. Offline it leaves out the keys.
func suppliedCertificates(l *session.Live) (items []resource.Item) {
	supplied := l.Cluster.Certificates
	files := slices.Sorted(maps.Keys(supplied.Files))
	if slices.ContainsFunc(files, func(file string) bool { return path.Dir(file) == cluster.NamedCertificatesDir }) {
		items = append(items, resource.Directory{Path: cluster.NamedCertificatesDir, Mode: 0o700})
	}
	for _, file := range files {
		content := supplied.Files[file]
		if content == nil || l.Offline && bytes.Contains(content, []byte("PRIVATE KEY")) {
			continue
		}
		item := resource.File{Path: file, Mode: 0o600, Content: content, Format: merge.Text, Secret: !l.Offline}
		if supplied.ReadByAPI(file) {
			item.Restarts = []string{layout.API}
		}
		items = append(items, item)
	}
	return items
}
