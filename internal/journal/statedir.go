package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	runsName    = "runs"
	journalName = "journal.jsonl"
	logName     = "shiftctl.log"
	// runTimeLayout makes the names of runs sort by time.
	runTimeLayout = "20060102T150405.000000Z"
)

// ErrNoRuns is Latest's error for a state directory that records no run.
var ErrNoRuns = errors.New("no run has been recorded")

// DefaultStateDir is $XDG_STATE_HOME/shiftctl, or else ~/.local/state/shiftctl.
func DefaultStateDir() (string, error) {
	// The XDG specification says to ignore a relative path.
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "shiftctl"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("finding the state directory: %w", err)
	}
	return filepath.Join(home, ".local", "state", "shiftctl"), nil
}

// LogPath is the full log of the run in a directory.
func LogPath(runDir string) string { return filepath.Join(runDir, logName) }

// Latest gives the directory of the wanted run that is alive, or else was at work
// last. A run that was locked out at once thus does not hide the one that held the lock.
func Latest(stateDir string, wanted func(Header) bool) (runDir string, err error) {
	runs := filepath.Join(stateDir, runsName)
	entries, err := os.ReadDir(runs)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var newest time.Time
	for _, entry := range slices.Backward(entries) {
		path := filepath.Join(runs, entry.Name(), journalName)
		info, err := os.Stat(path)
		if err != nil || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		// A journal that cannot be read may be the wanted one: Read will say why.
		header, alive, err := peek(path)
		if err == nil && !wanted(header) {
			continue
		}
		if alive {
			return filepath.Dir(path), nil
		}
		if runDir == "" || info.ModTime().After(newest) {
			runDir, newest = filepath.Dir(path), info.ModTime()
		}
	}
	if runDir == "" {
		return "", fmt.Errorf("%w in %s", ErrNoRuns, stateDir)
	}
	return runDir, nil
}
