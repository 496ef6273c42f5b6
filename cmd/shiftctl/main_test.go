package main

import (
	"errors"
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

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"shiftctl": main}) }

// TestScripts runs testdata/*.txtar. Each starts with an inventory called hosts,
// whose hosts are never reached but through $TO_SERVER: a server on this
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
				" ansible_ssh_extra_args='-o ConnectTimeout={{ 30 + group_names | length }}'")
			other.Write(t, filepath.Join(env.WorkDir, "key"), "")
			return errors.Join(
				os.WriteFile(filepath.Join(env.WorkDir, "hosts"), []byte(clustertest.Minimal), 0o600),
				os.WriteFile(filepath.Join(env.WorkDir, "stale_known_hosts"), []byte(staleLine(t, server)), 0o600),
			)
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
