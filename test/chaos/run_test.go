package chaos

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// timeout is how long a run may take after its last fault.
const timeout = 15 * time.Minute

// The documented exit statuses, and what stands for that of a killed process.
const (
	exitFailed      = 2
	exitLocked      = 3
	exitUnreachable = 4
	exitSignal      = 99
	killed          = -1
)

// run is one process of shiftctl.
type run struct {
	number   int
	cmd      *exec.Cmd
	progress progress
	ended    chan struct{}
	struck   []fault
	// lockedOut is true if the last second operator was refused for the lock.
	lockedOut bool
	exit      int
	summary   summary
}

func (r *run) String() string {
	return fmt.Sprintf("run %d ended with status %d after %d changes\n%s\n%s", r.number, r.exit, r.summary.Changes, r.summary.failures(),
		r.progress.tail())
}

func (r *run) signal(signal os.Signal) error {
	if err := r.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	return nil
}

// outlasts waits, and tells whether the run is still alive.
func (r *run) outlasts(d time.Duration) bool {
	select {
	case <-r.ended:
		return false
	case <-time.After(d):
		return true
	}
}

func (r *run) met(k *kind) bool {
	return slices.ContainsFunc(r.struck, func(f fault) bool { return f.kind == k })
}

func (s *site) prepare(args ...string) *exec.Cmd {
	cmd := s.Command(s.t.Context(), slices.Concat([]string{s.shiftctl}, args, []string{"-o", "json"})...)
	cmd.Env = append(cmd.Environ(), "HOME="+s.home, "XDG_STATE_HOME=", "SSH_AUTH_SOCK=")
	return cmd
}

// succeed runs a command without faults.
func (s *site) succeed(args ...string) *run {
	s.t.Helper()
	r := s.run(nil, args)
	if r.exit != 0 {
		s.t.Fatalf("%s: %s", args[0], r)
	}
	return r
}

// run strikes with whichever faults fall due, one at a time, and returns with none in effect.
func (s *site) run(pending *schedule, command []string) *run {
	if s.runs++; pending != nil {
		s.round.Runs++
	}
	r := &run{number: s.runs, ended: make(chan struct{}), cmd: s.prepare(slices.Concat(command, []string{"-v", "-i", s.inventory()})...)}
	var stdout bytes.Buffer
	r.cmd.Stdout = &stdout
	began := time.Now()
	due := s.start(r, pending)
	for alive := true; alive; {
		select {
		case f := <-due:
			if r.met(kill) || r.met(interrupt) || !s.strike(r, f) {
				pending.putBack(f)
			} else if !r.met(kill) && r.outlasts(0) {
				s.noteClaims(s.status(), fmt.Sprintf("status during run %d", r.number))
			}
		case <-time.After(timeout):
			s.must(r.signal(os.Interrupt))
			r.outlasts(time.Minute)
			s.t.Fatalf("run %d was still going %s after its last fault:\n%s", r.number, timeout, r.progress.tail())
		case <-r.ended:
			alive = false
		}
	}

	r.exit = r.cmd.ProcessState.ExitCode()
	s.countFaults(r)
	if r.exit == killed {
		r.summary = s.status()
	} else if err := json.Unmarshal(stdout.Bytes(), &r.summary); err != nil {
		s.t.Fatalf("no summary (%v): %s", err, r)
	}
	s.t.Logf("run %d: %s ended with status %d after %s %s", r.number, command[0], r.exit, time.Since(began).Round(time.Second),
		r.summary.failures())
	s.must(os.WriteFile(filepath.Join(s.t.ArtifactDir(), fmt.Sprintf("run-%02d.json", r.number)), stdout.Bytes(), 0o600))
	return r
}

// start copies the run's progress to the test's artifacts, and to the schedule.
func (s *site) start(r *run, pending *schedule) <-chan fault {
	record, err := os.Create(filepath.Join(s.t.ArtifactDir(), fmt.Sprintf("run-%02d.log", r.number)))
	s.must(err)
	stderr, err := r.cmd.StderrPipe()
	s.must(err)
	s.must(r.cmd.Start())
	due := make(chan fault)
	go func() {
		defer close(r.ended)
		defer record.Close()
		lines := bufio.NewScanner(stderr)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			fmt.Fprintln(record, time.Now().Format("15:04:05.000"), lines.Text())
			if l, ofStep := r.progress.add(lines.Text()); ofStep && pending != nil {
				pending.offer(l, due)
			}
		}
		_ = r.cmd.Wait() // The exit status is checked later.
	}()
	return due
}

func (s *site) status() summary {
	var told summary
	cmd := s.prepare("status")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	s.keepOutput(append(stderr.Bytes(), out...))
	if err = errors.Join(err, json.Unmarshal(out, &told)); err != nil {
		s.t.Fatalf("status: %v\n%s%s", err, out, &stderr)
	}
	return told
}

// keepOutput has what the other commands print searched for secrets too.
func (s *site) keepOutput(out []byte) {
	file, err := os.CreateTemp(s.t.ArtifactDir(), "output-")
	s.must(err)
	_, err = file.Write(out)
	s.must(errors.Join(err, file.Close()))
}
