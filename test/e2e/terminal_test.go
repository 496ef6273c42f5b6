package e2e

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const passphrase = "four words at least"

// terminal types commands on the bastion, and answers their questions as an operator would.
type terminal struct {
	*bastion
	// spelling turns the manual's names into the lab's, as pairs for a strings.Replacer.
	spelling []string
	// password is the administrator's, and said what the last command printed.
	password, said string
}

func newTerminal(t *testing.T, b *bastion) *terminal {
	t.Helper()
	if err := os.Mkdir(filepath.Join(b.dir, ".ssh"), 0o700); err != nil {
		t.Fatal(err)
	}
	config := b.write(t, ".ssh/config", "IdentityFile "+b.KeyFile()+"\nUserKnownHostsFile "+b.KnownHostsFile()+"\n")
	b.write(t, "pass.txt", passphrase+"\n")
	return &terminal{bastion: b, spelling: []string{
		"m.example.com:5000", "node2.lab.example:5443", "m1.example.com", "master1.lab.example", "n1.example.com", "node1.lab.example",
		"n2.example.com", "node2.lab.example", "example.com", "lab.example", "/srv/backups", "backups", "/mnt/disk", "disk",
		"ARCHIVE", "backups/*.age", "scp ", "scp -F " + config + " ",
	}}
}

var (
	question = regexp.MustCompile(`(\[y/N\]|cluster name, (\S+):|(?i:passphrase)[^\n]*:|Password:) $`)
	escapes  = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\r`)
)

// answer is empty unless the screen ends with a question.
func (m *terminal) answer(screen string) string {
	switch match := question.FindStringSubmatch(escapes.ReplaceAllString(screen[max(0, len(screen)-200):], "")); {
	case match == nil:
		return ""
	case match[1] == "[y/N]":
		return "y\n"
	case match[1] == "Password:":
		return m.password + "\n"
	case match[2] != "":
		return match[2] + "\n"
	default:
		return passphrase + "\n"
	}
}

// types fails the test unless the line ends with the given status.
func (m *terminal) types(t *testing.T, status int, line string) {
	t.Helper()
	line = strings.NewReplacer(m.spelling...).Replace(line)
	cmd := m.Command(t.Context(), "script", "--quiet", "--return", "--command", `cd && stty cols 120 rows 50 && `+line, "/dev/null")
	path := strings.Join([]string{filepath.Dir(m.shiftctl), os.Getenv("OPENSHIFT_BIN"), os.Getenv("PATH")}, ":")
	cmd.Env = append(cmd.Environ(), "HOME="+m.dir, "XDG_STATE_HOME=", "SSH_AUTH_SOCK=", "SHELL=/bin/bash", "TERM=xterm", "PATH="+path,
		"SSL_CERT_FILE="+filepath.Join(m.dir, "ca.crt"))
	keyboard, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	screen := &screen{answer: m.answer, keyboard: keyboard}
	cmd.Stdout, cmd.Stderr = screen, screen
	began := time.Now()
	err = cmd.Run()
	m.said = escapes.ReplaceAllString(screen.text.String(), "")
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want exit status %d\n%s", line, err, status, m.said[max(0, len(m.said)-5000):])
	}
	t.Logf("%s: %.1f s", line, time.Since(began).Seconds())
}

type screen struct {
	text     strings.Builder
	answer   func(screen string) string
	keyboard io.Writer
}

func (s *screen) Write(p []byte) (int, error) {
	s.text.Write(p)
	_, err := io.WriteString(s.keyboard, s.answer(s.text.String()))
	return len(p), err
}
