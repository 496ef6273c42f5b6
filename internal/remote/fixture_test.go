package remote

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/sftp"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

// TestMain lets the test binary stand in for programs that a machine may lack, by the name of a link.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "sftp-server":
		server, err := sftp.NewServer(struct {
			io.Reader
			io.WriteCloser
		}{os.Stdin, os.Stdout})
		if err == nil {
			_ = server.Serve()
		}
	case "netcat":
		conn, err := net.Dial("tcp", net.JoinHostPort(os.Args[1], os.Args[2]))
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return
		}
		go func() {
			_, _ = io.Copy(conn, os.Stdin)
			conn.Close()
		}()
		_, _ = io.Copy(os.Stdout, conn)
	default:
		os.Exit(m.Run())
	}
}

// fixture is an operator's machine, with a default key in ~/.ssh.
type fixture struct {
	testing.TB
	home    string
	key     sshtest.Key
	system  system
	options Options

	mu      sync.Mutex
	notices []string
}

func newFixture(t testing.TB) *fixture {
	t.Helper()
	f := &fixture{TB: t, home: sshtest.Home(t), key: sshtest.NewKey(t), system: defaultSystem()}
	f.key.Write(t, f.path(".ssh/id_ed25519"), "")
	f.system.sshConfig = f.path("etc/ssh_config")
	f.write("etc/ssh_config", "StrictHostKeyChecking accept-new")
	f.system.globalKnownHosts = []string{f.path("etc/ssh_known_hosts")}
	f.system.rootUID = os.Geteuid()
	f.system.lockFile = f.path("shiftctl.lock")
	f.system.sudo = f.path("sudo")
	f.system.sftpServers = []string{f.path("absent"), f.standIn("sftp-server")}
	f.options.Notice = func(host, message string) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.notices = append(f.notices, host+": "+message)
	}
	return f
}

func (f *fixture) path(name string) string { return filepath.Join(f.home, name) }

func (f *fixture) standIn(program string) string {
	self, err := os.Executable()
	f.check(err)
	f.check(os.Symlink(self, f.path(program)))
	return f.path(program)
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) write(name, text string) string {
	f.Helper()
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o700))
	f.check(os.WriteFile(f.path(name), []byte(text), 0o700))
	return f.path(name)
}

func (f *fixture) read(name string) string {
	data, _ := os.ReadFile(f.path(name))
	return string(data)
}

func (f *fixture) noticed() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.notices)
}

// serve starts a host, which takes the default key unless config names other credentials.
func (f *fixture) serve(config sshtest.Config) (*sshtest.Server, Target) {
	f.Helper()
	sshtest.RequireGNU(f)
	if config.Keys == nil && config.Password == "" {
		config.Keys = append(config.Keys, f.key.PublicKey())
	}
	server := sshtest.Start(f, config)
	return server, Target{Name: "node1", Address: server.Host, Port: server.Port, User: "deploy"}
}

func (f *fixture) dialer() *Dialer {
	d := NewDialer(f.options)
	d.system = f.system
	f.Cleanup(func() { d.Close() })
	return d
}

// connect also proves that the connection works.
func (f *fixture) connect(target Target) *Conn {
	f.Helper()
	c, err := f.dialer().Connect(f.Context(), target)
	f.check(err)
	if got := f.output(c, "echo hello"); got != "hello\n" {
		f.Fatalf("a first command printed %q", got)
	}
	return c
}

func (f *fixture) connectToNewHost() *Conn {
	f.Helper()
	_, target := f.serve(sshtest.Config{})
	return f.connect(target)
}

// connectAtOnce connects n times in parallel through one Dialer.
func (f *fixture) connectAtOnce(n int, target Target) {
	d := f.dialer()
	var all sync.WaitGroup
	for range n {
		all.Go(func() {
			if _, err := d.Connect(f.Context(), target); err != nil {
				f.Error(err)
			}
		})
	}
	all.Wait()
}

func (f *fixture) output(c *Conn, script string, args ...string) string {
	f.Helper()
	result, err := c.Run(f.Context(), Command{Script: script, Args: args})
	if err != nil || result.Exit != 0 {
		f.Fatalf("%s: exit %d, stderr %q, error %v", script, result.Exit, result.Stderr, err)
	}
	return string(result.Stdout)
}

// wantUnreachable checks that connecting fails, with all the phrases in the message or the fix.
func (f *fixture) wantUnreachable(target Target, phrases ...string) {
	f.Helper()
	_, err := f.dialer().Connect(f.Context(), target)
	var got *UnreachableError
	if !errors.As(err, &got) || got.Host != target.Name || got.Fix == "" || strings.Contains(got.Error(), "\n") {
		f.Fatalf("got %#v (%v), want an UnreachableError of one line, with host and fix", err, err)
	}
	f.wantPhrases(got.Error()+"\n"+got.Fix, phrases...)
}

func (f *fixture) wantPhrases(text string, phrases ...string) {
	f.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			f.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

func (f *fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

// blocker is a command that runs until it is released, and then leaves a mark.
type blocker struct {
	f    *fixture
	done chan error
}

func (f *fixture) block(c *Conn, noTimeout bool) blocker {
	f.Helper()
	b := blocker{f, make(chan error, 1)}
	go func() {
		_, err := c.Run(f.Context(), Command{
			Script:    `echo yes >"$1"; while [[ -e $1 ]]; do echo working; sleep 0.02; done; echo yes >"$2"`,
			Args:      []string{f.path("running"), f.path("finished")},
			NoTimeout: noTimeout,
		})
		b.done <- err
	}()
	f.eventually("the command runs", func() bool { return f.read("running") != "" })
	return b
}

func (b blocker) release() {
	b.f.Helper()
	b.f.check(os.Remove(b.f.path("running")))
	b.f.eventually("the command finishes", func() bool { return b.f.read("finished") != "" })
}
