package resource

import (
	"path"
	"time"
)

// StateDir is where a host keeps baselines, backups and restart markers.
const StateDir = "/var/lib/shiftctl"

// State names the places of those records on one host.
type State struct {
	StateDir string
	// RunStarted names the directory of this run's backups.
	RunStarted time.Time
}

func (s State) baselinePath(file string) string { return path.Join(s.StateDir, "baseline", file) }

// BackupDir holds the files that this run has replaced.
func (s State) BackupDir() string { return path.Join(s.StateDir, "backup", s.RunStamp()) }

func (s State) backupPath(file string) string { return path.Join(s.BackupDir(), file) }

func (s State) RunStamp() string { return s.RunStarted.UTC().Format("20060102T150405Z") }

func (s State) markerPaths(names []string) []string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = s.markerPath(name)
	}
	return paths
}

func (s State) markerPath(name string) string { return path.Join(s.StateDir, "restart", name) }

// writtenDir has a file as shiftctl last left it, where that differs from its baseline: with the package's
// own lines and the hand edits of that time. Each copy is named by the checksum of the baseline that it goes with.
func (s State) writtenDir(file string) string { return path.Join(s.StateDir, "written-v1", file) }
