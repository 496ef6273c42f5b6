package main

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/crypto/ssh"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"shiftctl": mainWithoutDNS}) }

// mainWithoutDNS fails a script that would look up the name of an example host.
func mainWithoutDNS() {
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		panic("a script may reach only loopback: give its hosts $TO_SERVER")
	}}
	main()
}

// TestScripts runs testdata/*.txtar. One that brings no inventory called hosts is given
// one, whose hosts are never reached but through $TO_SERVER: a server on this
// machine that refuses every login.
func TestScripts(t *testing.T) {
	server, other := sshtest.Start(t, sshtest.Config{}), sshtest.NewKey(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("ARCHIVES", absolutePath("../../internal/archive/testdata"))
			env.Setenv("TO_SERVER", "ansible_host="+server.Host+" ansible_port="+strconv.Itoa(server.Port)+
				// Hosts that are reached in the very same way are refused as one machine.
				" ansible_ssh_extra_args='-o StrictHostKeyChecking=accept-new -o ConnectTimeout={{ 30 + group_names | length }}'")
			other.Write(t, filepath.Join(env.WorkDir, "key"), "")
			if err := os.WriteFile(filepath.Join(env.WorkDir, "stale_known_hosts"), []byte(staleLine(t, server)), 0o600); err != nil {
				return err
			}
			hosts := filepath.Join(env.WorkDir, "hosts")
			if _, err := os.Stat(hosts); !errors.Is(err, os.ErrNotExist) {
				return err
			}
			return os.WriteFile(hosts, []byte(clustertest.Minimal), 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	})
}

func staleLine(t *testing.T, server *sshtest.Server) string {
	return "[" + server.Host + "]:" + strconv.Itoa(server.Port) + " " + string(ssh.MarshalAuthorizedKey(sshtest.NewKey(t).PublicKey()))
}

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err, exit := ts.Exec(args[1], args[2:]...), new(exec.ExitError); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
