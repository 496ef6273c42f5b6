package cluster

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// AuditLogDir is mounted in the API's pod when the audit log is there.
const AuditLogDir = "/var/log/origin"

// MasterFile is a file that the master's configuration names. Without content,
// it is the operator who must have put it on the masters.
type MasterFile struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
	// Setting names the variable that calls for it, for messages.
	Setting string
}

// OnMaster resolves a path as the control plane does.
func OnMaster(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(pki.MasterDir, name)
}

// VisibleToControlPlane reports whether a path is in a directory that the API's pod mounts.
func VisibleToControlPlane(name string) bool {
	return slices.ContainsFunc([]string{pki.MasterDir, CloudProviderDir, "/var/lib/origin", "/etc/pki"}, func(dir string) bool {
		return strings.HasPrefix(OnMaster(name), dir+"/")
	})
}

// expectOnMaster records a file that a setting names and does not supply.
func (m *MasterSettings) expectOnMaster(r *vars.Reader, variable, name string) {
	switch {
	case name == "":
	case !VisibleToControlPlane(name):
		r.Refuse(variable, "names "+name+", which the control plane's pods cannot see", "keep it under "+pki.MasterDir)
	default:
		m.Files = append(m.Files, MasterFile{Path: OnMaster(name), Setting: r.Locate(variable)})
	}
}
