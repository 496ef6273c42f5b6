// Package docker imitates the part of docker that shiftctl uses. An image is a name and a digest,
// and a container is a process group of the daemon's unit, which runs the host's own programs.
package docker

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	socketPath = "/var/run/docker.sock"
	rootDir    = "/var/lib/docker"

	// shutdownGrace is how long containers have to end when docker stops.
	shutdownGrace = 10 * time.Second
)

// Daemon's exported methods are the calls that its clients make.
type Daemon struct {
	dir string

	mu       sync.Mutex
	state    State
	stopping bool
}

// State is what outlives the daemon.
type State struct {
	// Images maps each reference, by tag or by digest, to an image's ID.
	Images map[string]string
	// Containers has the newest first.
	Containers []*Container
}

// None is the argument or the result of a call that has none.
type None bool

// Serve runs the daemon until the context ends, and then stops every container.
func Serve(ctx context.Context, ready func() error) error {
	d, err := load(filepath.Join(rootDir, "imitation"))
	if err != nil {
		return err
	}
	server := rpc.NewServer()
	if err := server.Register(d); err != nil {
		return err
	}
	_ = os.Remove(socketPath) // A daemon that was killed leaves it.
	listener, err := net.Listen("unix", socketPath)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := os.Chmod(socketPath, 0o600); err != nil {
		return err
	}
	go server.Accept(listener)
	log.Print("this is the lab's imitation of docker: containers are plain processes")
	if err := ready(); err != nil {
		return err
	}
	<-ctx.Done()
	d.shutDown()
	return nil
}

func load(dir string) (*Daemon, error) {
	d := &Daemon{dir: dir, state: State{Images: map[string]string{}}}
	content, err := os.ReadFile(d.statePath())
	if errors.Is(err, os.ErrNotExist) {
		return d, os.MkdirAll(dir, 0o700)
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(content, &d.state)
	// systemd has killed what an earlier daemon left.
	for _, c := range d.state.Containers {
		if c.Running() {
			c.Finished, c.ExitCode = time.Now(), 137
		}
	}
	return d, err
}

func (d *Daemon) statePath() string { return filepath.Join(d.dir, "state.json") }

// save needs the lock.
func (d *Daemon) save() error {
	content, err := json.Marshal(d.state)
	if err != nil {
		return err
	}
	if err := os.WriteFile(d.statePath()+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(d.statePath()+".new", d.statePath())
}

func (d *Daemon) shutDown() {
	d.mu.Lock()
	d.stopping = true
	var all sync.WaitGroup
	for _, c := range d.state.Containers {
		all.Go(func() { c.stop(shutdownGrace) })
	}
	d.mu.Unlock()
	all.Wait()
}
