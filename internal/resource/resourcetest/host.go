// Package resourcetest gives tests a host that is a temporary directory on this
// machine: scripts run in real bash, and system programs can be replaced.
package resourcetest

import (
	"bytes"
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Machine outlives the runs that a test makes against it. Scripts see its directory as $ROOT.
type Machine struct {
	t    *testing.T
	Root string
	// Files stand in for the machine's own when they are read.
	Files map[string][]byte
	// FailUpload, if set, is asked before each upload.
	FailUpload func(path string) error
}

// New skips the test where the GNU tools are missing.
func New(t *testing.T) *Machine {
	t.Helper()
	sshtest.RequireGNU(t)
	return &Machine{t: t, Root: t.TempDir(), Files: map[string][]byte{}}
}

// Host begins a run.
func (m *Machine) Host() *resource.Host {
	return resource.NewHost(shell.Runner{Transport: transport{m}},
		resource.State{StateDir: m.Path("state"), RunStarted: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)})
}

// Path is the absolute path of a file in the machine's directory.
func (m *Machine) Path(name string) string { return filepath.Join(m.Root, name) }

// Write makes a file with its directories.
func (m *Machine) Write(name, content string, mode os.FileMode) {
	m.t.Helper()
	path := m.Path(name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode),
		os.Chmod(path, mode)); err != nil {
		m.t.Fatal(err)
	}
}

// Read returns "(absent)" for a file that is not there.
func (m *Machine) Read(name string) string {
	content, err := os.ReadFile(m.Path(name))
	if err != nil {
		return "(absent)"
	}
	return string(content)
}

// Program puts a bash script ahead of the system's program of that name.
func (m *Machine) Program(name, script string) {
	m.t.Helper()
	m.Write("bin/"+name, "#!/usr/bin/env bash\n"+script+"\n", 0o755)
}

type transport struct{ *Machine }

func (t transport) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-c", command.Script, "bash"}, command.Args...)...)
	cmd.Env = []string{"PATH=" + t.Path("bin") + ":" + os.Getenv("PATH"), "ROOT=" + t.Root, "LC_ALL=C"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(command.Stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return remote.Result{}, err
	}
	return remote.Result{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), Exit: cmd.ProcessState.ExitCode()}, nil
}

func (t transport) ReadFile(_ context.Context, path string) ([]byte, error) {
	if content, replaced := t.Files[path]; replaced {
		return content, nil
	}
	if inside, _ := filepath.Rel(t.Root, path); !filepath.IsLocal(inside) {
		return nil, os.ErrNotExist
	}
	return os.ReadFile(path)
}

func (t transport) WriteFile(_ context.Context, path string, data []byte) error {
	if t.FailUpload != nil {
		if err := t.FailUpload(path); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o600)
}

// Dial reaches only this machine, whatever the name.
func (transport) Dial(ctx context.Context, address string) (net.Conn, error) {
	_, port, _ := net.SplitHostPort(address)
	return new(net.Dialer).DialContext(ctx, "tcp", "127.0.0.1:"+port)
}

// Rooted returns a transport on which the machine's directory stands for "/", in the paths that scripts are given and in files.
func (m *Machine) Rooted() shell.Transport { return rooted{transport{m}} }

type rooted struct{ transport }

func (r rooted) moved(path string) string {
	// Scripts put a file's baseline at its moved path, below this directory.
	const baselines = resource.StateDir + "/baseline"
	if file, found := strings.CutPrefix(path, baselines+"/"); found {
		return r.Root + baselines + r.moved("/"+file)
	}
	if strings.HasPrefix(path, "/") && !strings.HasPrefix(path, r.Root) {
		return r.Root + path
	}
	return path
}

func (r rooted) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	command.Args = slices.Clone(command.Args)
	for i, arg := range command.Args {
		command.Args[i] = r.moved(arg)
	}
	result, err := r.transport.Run(ctx, command)
	result.Stdout = bytes.ReplaceAll(result.Stdout, []byte(r.Root+"/"), []byte("/"))
	return result, err
}

func (r rooted) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return r.transport.ReadFile(ctx, r.moved(path))
}

func (r rooted) WriteFile(ctx context.Context, path string, data []byte) error {
	return r.transport.WriteFile(ctx, r.moved(path), data)
}
