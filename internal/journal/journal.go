package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// format changes only when an older reader would misread a journal. A new
// field or kind of event does not change it.
const format = 1

// Header is what it takes to repeat a run. It must hold no secret.
type Header struct {
	Command string `json:"command"`
	// Args are the command's positional arguments.
	Args    []string `json:"args,omitempty"`
	Version string   `json:"version"`
	// Inventories are absolute paths.
	Inventories []string `json:"inventories"`
	Check       bool     `json:"check"`
	// Flags are those that were given, each as --name=value.
	Flags []string `json:"flags,omitempty"`
	// ExtraVars are what was given with -e, in order: an @file, a JSON mapping,
	// or the bare name of a variable whose value may be a secret.
	ExtraVars []string `json:"extraVars,omitempty"`
	// Restart is the command that continues the run.
	Restart string `json:"restart,omitempty"`
	// InventoryEdits are due once the run has succeeded.
	InventoryEdits []string `json:"inventoryEdits,omitempty"`

	// Earlier is set by resume.
	Earlier Earlier `json:"earlier,omitzero"`
	// Dir is the working directory, against which the paths in Flags and
	// ExtraVars resolve. Create fills it in if it is empty.
	Dir string `json:"dir"`
	// Started and PID are set by Create. The PID is for people: a lock tells
	// whether the run is alive.
	Started time.Time `json:"started"`
	PID     int       `json:"pid"`
}

type firstLine struct {
	Format int `json:"format"`
	Header
}

// Journal is the record of a run in progress. It holds a flock on its file,
// which the kernel releases however the process ends.
type Journal struct {
	dir string

	mu     sync.Mutex
	file   *os.File
	closed bool
	err    error
	// whole is the length of the lines that were written in full, and unwritten has those since the first that was not.
	whole     int64
	unwritten []byte
}

// Create starts the record of a new run under the state directory.
func Create(stateDir string, h Header) (*Journal, error) {
	h.Started, h.PID = time.Now().UTC(), os.Getpid()
	if h.Dir == "" {
		// A run can do without a working directory, so a deleted one is no error.
		h.Dir, _ = os.Getwd()
	}
	j, err := create(filepath.Join(stateDir, runsName), h)
	if err != nil {
		return nil, fmt.Errorf("creating the journal in %s: %w", stateDir, err)
	}
	return j, nil
}

// create prepares the run under a hidden name, so that no reader meets a
// journal that lacks its header or its lock.
func create(runs string, h Header) (*Journal, error) {
	if err := os.MkdirAll(runs, 0o700); err != nil {
		return nil, err
	}
	hidden, err := os.MkdirTemp(runs, "."+h.Started.Format(runTimeLayout)+"-")
	if err != nil {
		return nil, err
	}
	j := &Journal{dir: filepath.Join(runs, strings.TrimPrefix(filepath.Base(hidden), "."))}
	if j.file, err = os.OpenFile(filepath.Join(hidden, journalName), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return nil, errors.Join(err, os.RemoveAll(hidden))
	}
	err = os.NewSyscallError("flock", syscall.Flock(int(j.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB))
	if err == nil {
		err = j.writeLine(firstLine{format, h})
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(hidden, reserveName), make([]byte, reserveSize), 0o600)
	}
	if err == nil {
		err = os.Rename(hidden, j.dir)
	}
	if err != nil {
		return nil, errors.Join(err, j.file.Close(), os.RemoveAll(hidden))
	}
	return j, nil
}

// Record writes an event at once, leaving traces and diffs to the log. A full
// disk must not break off a change on a host, so Close returns any error.
func (j *Journal) Record(event engine.Event) {
	if event.Kind == engine.Trace {
		return
	}
	event.Time, event.Diff = event.Time.UTC(), ""
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.err = j.writeLine(event)
	}
}

func (j *Journal) writeLine(value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// Nothing follows a failed write: only the last line may be torn.
	if line, err = append(line, '\n'), j.err; err == nil {
		_, err = j.file.Write(line)
	}
	if err == nil {
		j.whole += int64(len(line))
	} else {
		j.unwritten = append(j.unwritten, line...)
	}
	return err
}

// The reserve is space that Close frees, so that a disk which fills during a run still takes the run's outcome.
const (
	reserveName = "reserve"
	reserveSize = 1 << 20
)

// OpenLog opens the run's full log for appending. The caller closes it.
func (j *Journal) OpenLog() (*os.File, error) {
	return os.OpenFile(LogPath(j.dir), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}

// Close ends the record, and reports the first write that failed.
func (j *Journal) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.closed = true
		_ = os.Remove(filepath.Join(j.dir, reserveName)) // If it stays, the next write says what that costs.
		if j.err != nil {
			_, j.err = j.file.WriteAt(j.unwritten, j.whole)
		}
		if err := errors.Join(j.file.Sync(), j.file.Close()); j.err == nil {
			j.err = err
		}
	}
	if j.err != nil {
		return fmt.Errorf("the journal in %s is incomplete: %w", j.dir, j.err)
	}
	return nil
}
