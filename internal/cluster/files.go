package cluster

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// largestFile bounds what a setting can make shiftctl read.
const largestFile = 16 << 20

type fileResult struct {
	content []byte
	err     error
}

func readBounded(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil {
		return nil, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil, fmt.Errorf("not a regular file of at most %d MiB", largestFile>>20)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, largestFile))
}

// bastionPath takes a relative path from the folder of the file that gives it,
// and failing that from the working directory.
func (r *reader) bastionPath(variable, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if position := r.position(variable); !filepath.IsAbs(name) && position.Line > 0 {
		beside := filepath.Join(filepath.Dir(position.File), name)
		if _, err := os.Stat(name); err != nil {
			return beside
		} else if _, err := os.Stat(beside); err == nil {
			return beside
		}
	}
	return name
}

// fileAt reads a file on the bastion that a variable points to, or refuses it and returns nil.
func (r *reader) fileAt(variable, name string) []byte {
	if name == "" || !r.reliable(variable) {
		return nil
	}
	name = r.bastionPath(variable, name)
	result := r.readOnce(name)
	if result.err != nil {
		r.refuse(variable, fmt.Sprintf("names %s, which cannot be read: %v", name, result.err), "name a file on this machine")
		return nil
	}
	return append([]byte{}, result.content...)
}

func (s *source) readOnce(name string) fileResult {
	result, cached := s.files[name]
	if !cached {
		result.content, result.err = readBounded(name)
		s.files[name] = result
	}
	return result
}

// keptFileAt is fileAt for a file that the masters keep, so that a live cluster can do without the bastion's.
func (r *reader) keptFileAt(variable, name string) []byte {
	if !r.mayBeLive || name == "" {
		return r.fileAt(variable, name)
	}
	if at := r.bastionPath(variable, name); errors.Is(r.readOnce(at).err, fs.ErrNotExist) {
		r.warn(variable, "names "+at+", which is absent, so the masters must have it already", "")
		return nil
	}
	return r.fileAt(variable, name)
}

// file reads the file that is a variable's whole value.
func (r *reader) file(variable string) []byte { return r.fileAt(variable, r.text(variable)) }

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

// VisibleToControlPlane reports whether a path is in a folder that the API's pod mounts.
func VisibleToControlPlane(name string) bool {
	return slices.ContainsFunc([]string{pki.MasterDir, CloudProviderDir, "/var/lib/origin", "/etc/pki"}, func(dir string) bool {
		return strings.HasPrefix(OnMaster(name), dir+"/")
	})
}

// expectOnMaster records a file that a setting names and does not supply.
func (m *MasterSettings) expectOnMaster(r *reader, variable, name string) {
	switch {
	case name == "":
	case !VisibleToControlPlane(name):
		r.refuse(variable, "names "+name+", which the control plane's pods cannot see", "keep it under "+pki.MasterDir)
	default:
		m.Files = append(m.Files, MasterFile{Path: OnMaster(name), Setting: r.setting(variable)})
	}
}
