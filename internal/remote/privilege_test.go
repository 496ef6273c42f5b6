package remote

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

// fakeSudo converses as sudo 1.8 does. It logs the passwords that it reads beside itself.
const fakeSudo = `#!/usr/bin/env bash
while [[ $1 != -- ]]; do
	case $1 in -n) quiet=yes ;; -p) prompt=${2//"%%"/%} ;; esac
	shift
done
shift
password=$(cat "$0.password" 2>/dev/null)
if [[ $password ]]; then
	[[ ! $quiet ]] || { echo "sudo: a password is required" >&2; exit 1; }
	echo "We trust you have received the usual lecture. 100% of it." >&2
	while :; do
		printf %s "$prompt" >&2
		IFS= read -r given || exit 1
		echo "$given" >>"$0.log"
		[[ $given != "$password" ]] || break
		echo "Sorry, try again." >&2
	done
fi
echo yes >"$0.used"
exec "$@"
`

func (f *fixture) sudoHost(config sshtest.Config, sudo, password string) (*sshtest.Server, Target) {
	if sudo != "" {
		f.write("sudo", sudo)
	}
	f.write("sudo.password", password)
	server, target := f.serve(config)
	target.Become = true
	return server, target
}

func (f *fixture) wantNoPrivilege(target Target, phrases ...string) {
	f.Helper()
	_, err := f.dialer().Connect(f.Context(), target)
	var got *PrivilegeError
	if !errors.As(err, &got) || got.Host != target.Name {
		f.Fatalf("got %#v (%v), want a PrivilegeError", err, err)
	}
	f.wantPhrases(got.Error()+"\n"+got.Fix, phrases...)
}

func TestSudoServesCommandsAndFiles(t *testing.T) {
	const secret = ` it's $a "secret" `
	for name, tc := range map[string]struct{ needed, given string }{
		"without a password":         {"", ""},
		"with a password":            {secret, secret},
		"with a password not needed": {"", "exit 1"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			// Tracing echoes the command line, and with it the text of the prompt.
			server, target := f.sudoHost(sshtest.Config{LoginScript: "printf 'no newline'; set -x"}, fakeSudo, tc.needed)
			target.BecomePassword = tc.given
			c := f.connect(target)
			f.check(c.WriteFile(t.Context(), f.path("file"), []byte("data")))
			if f.read("sudo.used") == "" || f.read("file") != "data" || c.LoginUser() != "deploy" {
				t.Errorf("sudo used: %q, file: %q, user: %q", f.read("sudo.used"), f.read("file"), c.LoginUser())
			}
			if lines := strings.Join(server.Commands(), "\n"); strings.Contains(lines, "secret") {
				t.Errorf("the password is on a command line:\n%s", lines)
			}
		})
	}
}

func TestRootNeedsNoSudo(t *testing.T) {
	f := newFixture(t)
	_, target := f.sudoHost(sshtest.Config{}, fakeSudo, "")
	target.User = "root"
	f.connect(target)
	if f.read("sudo.used") != "" {
		t.Error("sudo was used")
	}
}

func TestAWrongSudoPasswordIsSentOnce(t *testing.T) {
	f := newFixture(t)
	_, target := f.sudoHost(sshtest.Config{}, fakeSudo, "right")
	target.BecomePassword = "wrong"
	f.wantNoPrivilege(target, `sudo rejected the password of user "deploy"`, "ansible_become_password")
	if got := f.read("sudo.log"); got != "wrong\n" {
		t.Errorf("sudo read %q", got)
	}
}

func TestEachSudoRefusalNamesItsFix(t *testing.T) {
	saying := func(text string) string { return "#!/bin/sh\necho " + quote(text) + " >&2; exit 1\n" }
	for name, tc := range map[string]struct{ sudo, cause, fix string }{
		"password needed": {fakeSudo, "sudo needs a password", "--ask-become-pass"},
		"not installed":   {"", "sudo is not installed", "Install sudo"},
		"requiretty":      {saying("sudo: sorry, you must have a tty to run sudo"), "requiretty", "Defaults:deploy !requiretty"},
		"not a sudoer":    {saying("deploy is not in the sudoers file."), "does not let", "deploy ALL=(ALL) ALL"},
		"restricted": {
			saying("Sorry, user deploy is not allowed to execute '/usr/bin/env' as root on n."), "does not let", "deploy ALL=(ALL) ALL",
		},
		"broken": {saying("sudo: no valid sudoers sources found, quitting"), "no valid sudoers sources", "sudo bash"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			_, target := f.sudoHost(sshtest.Config{}, tc.sudo, "secret")
			f.wantNoPrivilege(target, tc.cause, tc.fix)
		})
	}
}

func TestAnOrdinaryUserIsToldToBecomeRoot(t *testing.T) {
	f := newFixture(t)
	f.system.rootUID++
	_, target := f.serve(sshtest.Config{})
	f.wantNoPrivilege(target, `user "deploy" is not root`, "ansible_become=true")
	f.wantNoPrivilege(Target{Name: "localhost", Local: true}, "is not root")
}

func TestALoginWithoutAShellShowsWhatTheHostSaid(t *testing.T) {
	f := newFixture(t)
	_, target := f.serve(sshtest.Config{LoginScript: `echo 'Please login as the user "centos".'; exit`})
	f.wantUnreachable(target, `Please login as the user "centos".`)
}

func TestAShellThatNeverStartsTimesOut(t *testing.T) {
	f := newFixture(t)
	f.options.Timeout = time.Second
	_, target := f.serve(sshtest.Config{LoginScript: "read -r answer; exit"})
	f.wantUnreachable(target, "start a shell", "no answer in 1s")
}
