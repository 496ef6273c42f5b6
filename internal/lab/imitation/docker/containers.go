package docker

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// etcdPrograms are on the PATH of etcd's images alone, as a master has no etcd package.
const etcdPrograms = "/usr/libexec/lab/imitation/etcd"

// Spec describes a container to run.
type Spec struct {
	Name, Image, WorkingDir string
	Command, Env            []string
	Labels                  map[string]string
}

// Container is one run of a Spec.
type Container struct {
	Spec
	ID, LogPath       string
	Started, Finished time.Time
	ExitCode          int

	// The process leads a group of its own. ended is nil for the container of an earlier daemon.
	pid   int
	ended chan struct{}
}

func (c *Container) Running() bool { return c.Finished.IsZero() }

// command gives a process the image's environment, and nothing of the daemon's.
func (s Spec) command(argv []string) (*exec.Cmd, error) {
	if len(argv) == 0 {
		return nil, errors.New("no command specified: the lab's imitation of docker knows no entrypoints")
	}
	dirs := []string{"/usr/sbin", "/usr/bin", site.ImagePrograms}
	if ref, err := parseReference(s.Image); err == nil && filepath.Base(ref.path) == "etcd" {
		dirs = slices.Insert(dirs, 0, etcdPrograms)
	}
	cmd := &exec.Cmd{
		Path: argv[0], Args: argv, Dir: cmp.Or(s.WorkingDir, "/"),
		Env: append([]string{"PATH=" + strings.Join(dirs, ":"), "HOME=/root"}, s.Env...),
		// A child that keeps the output open must not keep the container running.
		WaitDelay: 200 * time.Millisecond,
	}
	if strings.Contains(cmd.Path, "/") {
		return cmd, nil
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, argv[0])); err == nil {
			cmd.Path = path
			return cmd, nil
		}
	}
	return nil, fmt.Errorf("oci runtime error: exec: %q: executable file not found in $PATH", argv[0])
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}

func (d *Daemon) Start(spec Spec, _ *None) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stopping {
		return errors.New("the daemon is shutting down")
	}
	if _, err := d.imageID(spec.Image); err != nil {
		return err
	}
	if _, err := d.find(spec.Name); err == nil {
		return fmt.Errorf("the container name %q is already in use", spec.Name)
	}
	cmd, err := spec.command(spec.Command)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(cmd.Dir, 0o755); err != nil {
		return err
	}
	id := make([]byte, 32)
	_, _ = rand.Read(id) // It never fails.
	c := &Container{Spec: spec, ID: fmt.Sprintf("%x", id), Started: time.Now(), ended: make(chan struct{})}
	c.LogPath = filepath.Join(d.dir, c.ID+".log")
	output, err := createLog(c.LogPath)
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &output.stdout, &output.stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, output.Close(), os.Remove(c.LogPath))
	}
	c.pid = cmd.Process.Pid
	d.state.Containers = slices.Insert(d.state.Containers, 0, c)
	go d.reap(c, cmd, output)
	return d.save()
}

func (d *Daemon) reap(c *Container, cmd *exec.Cmd, output *containerLog) {
	defer close(c.ended)
	_ = cmd.Wait() // The exit code says all.
	// As in a PID namespace, the other processes end with the first.
	_ = syscall.Kill(-c.pid, syscall.SIGKILL)
	d.mu.Lock()
	defer d.mu.Unlock()
	c.Finished, c.ExitCode = time.Now(), exitCode(cmd.ProcessState)
	if err := errors.Join(output.Close(), d.save()); err != nil {
		log.Printf("level=error recording the end of %s: %v", c.Name, err)
	}
}

func (c *Container) stop(grace time.Duration) {
	if c.ended == nil {
		return
	}
	select {
	case <-c.ended:
		return
	default:
	}
	_ = syscall.Kill(c.pid, syscall.SIGTERM) // It may have gone meanwhile.
	select {
	case <-c.ended:
	case <-time.After(grace):
		_ = syscall.Kill(-c.pid, syscall.SIGKILL)
		<-c.ended
	}
}

// find takes a name or the start of an ID, and needs the lock.
func (d *Daemon) find(name string) (*Container, error) {
	for _, c := range d.state.Containers {
		if c.Name == name || name != "" && strings.HasPrefix(c.ID, name) {
			return c, nil
		}
	}
	return nil, fmt.Errorf("%s: %s", "No such container", name)
}

// Get copies a container.
func (d *Daemon) Get(name string, found *Container) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.find(name)
	if err == nil {
		*found = *c
	}
	return err
}

func (d *Daemon) List(_ None, all *[]Container) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.state.Containers {
		*all = append(*all, *c)
	}
	return nil
}

type StopRequest struct {
	ID    string
	Grace time.Duration
}

func (d *Daemon) Stop(request StopRequest, _ *None) error {
	var c Container
	if err := d.Get(request.ID, &c); err != nil {
		return err
	}
	c.stop(request.Grace)
	return nil
}

func (d *Daemon) Remove(name string, _ *None) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	c, err := d.find(name)
	if err != nil {
		return err
	}
	if c.Running() {
		return fmt.Errorf("you cannot remove a running container %s: stop the container before attempting removal", c.ID)
	}
	d.state.Containers = slices.DeleteFunc(d.state.Containers, func(other *Container) bool { return other == c })
	return errors.Join(os.Remove(c.LogPath), d.save())
}

type ExecRequest struct {
	ID      string
	Command []string
}

type ExecResult struct {
	Stdout, Stderr []byte
	ExitCode       int
}

// Exec runs a command in a container's process group, so that it ends with the container.
func (d *Daemon) Exec(request ExecRequest, result *ExecResult) error {
	var c Container
	if err := d.Get(request.ID, &c); err != nil {
		return err
	}
	if !c.Running() {
		return fmt.Errorf("%s %s is not running", "Container", c.ID)
	}
	var stdout, stderr bytes.Buffer
	cmd, err := c.command(request.Command)
	if err == nil {
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, &syscall.SysProcAttr{Setpgid: true, Pgid: c.pid}
		err = cmd.Start()
	}
	if err != nil {
		// Docker 1.13 says this on standard output.
		*result = ExecResult{Stdout: fmt.Appendln(nil, "rpc error:", err), ExitCode: 126}
		return nil
	}
	_ = cmd.Wait() // The exit code says all.
	*result = ExecResult{stdout.Bytes(), stderr.Bytes(), exitCode(cmd.ProcessState)}
	return nil
}
