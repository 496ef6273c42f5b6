package remote

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
)

const rootPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// launcher starts bash as root on one host, through sudo if need be.
type launcher struct {
	start    func(commandLine string) (*process, error)
	host     string
	user     string
	sudo     string // the program; empty to do without
	password string
	rootUID  int
}

// rootProcess is a process that has proved to be root.
type rootProcess struct {
	*process
	output     *bufio.Reader // stdout, after the ready line
	said       tail          // stderr
	stderrDone chan struct{}
}

// whyEnded explains the end of the process's output.
func (p *rootProcess) whyEnded() error {
	p.awaitStderr()
	if said := lastLines(p.said.String()); said != "" {
		return fmt.Errorf("the root shell exited: %s", said)
	}
	return errHostClosed
}

// awaitStderr lets last log lines arrive. A daemon started by a login script may keep the stream open.
func (p *rootProcess) awaitStderr() {
	select {
	case <-p.stderrDone:
	case <-time.After(time.Second):
	}
}

// launch runs a one-line script and returns once it is running as root. Whatever login scripts and
// sudo print before that is discarded.
func (l *launcher) launch(ctx context.Context, script string, args ...string) (*rootProcess, error) {
	ready, prompt := rand.Text(), rand.Text()
	started, err := await(ctx, func() (*process, error) { return l.start(l.commandLine(ready, prompt, script, args)) })
	if err != nil {
		return nil, err
	}
	p := &rootProcess{process: started, output: bufio.NewReader(started.stdout), stderrDone: make(chan struct{})}

	ctx, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	// sudo prints %% as %. The prompt thus differs from the command line, which a login script may
	// echo: a password sent then would go unread, and reach bash.
	go l.answerSudo(p, prompt+"%:", refuse)

	var noise tail
	uid, err := await(ctx, func() (int, error) { return awaitReady(p.output, ready, &noise) })
	switch {
	case err == nil && uid == l.rootUID:
		return p, nil
	case err == nil:
		err = l.notRoot(uid)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	default:
		p.awaitStderr()
		err = l.explain(strings.ReplaceAll(noise.String()+p.said.String(), prompt+"%:", "\n"))
	}
	p.abort()
	return nil, err
}

// commandLine is read by the login shell, so it keeps to what sh and csh share.
func (l *launcher) commandLine(ready, prompt, script string, args []string) string {
	var words []string
	switch {
	case l.sudo != "" && l.password != "":
		words = []string{"env", "LC_ALL=C", l.sudo, "-S", "-p", prompt + "%%:", "-u", "root", "--"}
	case l.sudo != "":
		words = []string{"env", "LC_ALL=C", l.sudo, "-n", "-u", "root", "--"}
	}
	words = append(words, "/usr/bin/env", "-i", "HOME=/root", "PATH="+rootPath, "LC_ALL=C",
		"bash", "--noprofile", "--norc", "-c", "echo; echo "+ready+" $EUID; "+script, "shiftctl")
	words = append(words, args...)
	for i, word := range words {
		words[i] = quote(word)
	}
	return strings.Join(words, " ")
}

func awaitReady(output *bufio.Reader, ready string, noise io.Writer) (uid int, err error) {
	for {
		line, err := output.ReadString('\n')
		if rest, ok := strings.CutPrefix(line, ready+" "); ok {
			return strconv.Atoi(strings.TrimSpace(rest))
		}
		_, _ = io.WriteString(noise, line) // a tail takes everything
		if err != nil {
			return 0, err
		}
	}
}

// answerSudo reads stderr to its end. It answers the first prompt only: a second means that the
// password is wrong, and repeating it would count towards locking the account.
func (l *launcher) answerSudo(p *rootProcess, prompt string, refuse context.CancelCauseFunc) {
	defer close(p.stderrDone)
	stderr := bufio.NewReader(io.TeeReader(p.stderr, &p.said))
	answered := false
	for {
		text, err := stderr.ReadString(prompt[len(prompt)-1])
		switch {
		case err != nil:
			return
		case !strings.HasSuffix(text, prompt):
		case answered:
			refuse(l.wrongPassword())
		default:
			answered = true
			_, _ = io.WriteString(p.stdin, l.password+"\n") // if sudo is gone, its output says why
		}
	}
}

func (l *launcher) refusal(fix, format string, args ...any) error {
	return &PrivilegeError{Host: l.host, Err: fmt.Errorf(format, args...), Fix: fix}
}

func (l *launcher) wrongPassword() error {
	return l.refusal("Check ansible_become_password, or give the password with --ask-become-pass.",
		"sudo rejected the password of user %q", l.user)
}

func (l *launcher) notRoot(uid int) error {
	if l.sudo != "" {
		return l.refusal("Check the host's sudoers.", "sudo gave user %q the uid %d instead of root", l.user, uid)
	}
	return l.refusal("Set ansible_become=true (or give --become) to use sudo, or log in as root.",
		"user %q is not root", l.user)
}

// explain turns what was printed by a launch that ended early into a cause and a fix.
func (l *launcher) explain(output string) error {
	says := func(phrases ...string) bool {
		for _, phrase := range phrases {
			if l.sudo != "" && strings.Contains(output, phrase) {
				return true
			}
		}
		return false
	}
	allowAll := fmt.Sprintf("%q", l.user+" ALL=(ALL) ALL")
	switch {
	case says("must have a tty"):
		return l.refusal(fmt.Sprintf("Add %q to the host's sudoers.", "Defaults:"+l.user+" !requiretty"),
			"sudo requires a terminal for user %q (requiretty)", l.user)
	case says("a password is required"):
		return l.refusal("Set ansible_become_password or pass --ask-become-pass. For passwordless sudo, NOPASSWD must cover ALL commands.",
			"sudo needs a password for user %q", l.user)
	case says("incorrect password attempt"):
		return l.wrongPassword()
	case says("not in the sudoers", "is not allowed to", "may not run sudo"):
		return l.refusal("Add "+allowAll+" to the host's sudoers: a list of commands is not enough.",
			"sudoers does not let user %q run a shell as root", l.user)
	case says(l.sudo+": No such file", l.sudo+"': No such file"):
		return l.refusal("Install sudo on the host, or log in as root.", "sudo is not installed")
	case says("sudo:"):
		return l.refusal(fmt.Sprintf("Make \"sudo bash\" work for user %q on the host.", l.user),
			"sudo failed: %s", lastLines(output))
	}
	reason := lastLines(output)
	if reason == "" {
		reason = "the session closed without any output"
	}
	return &UnreachableError{
		Host: l.host,
		Err:  fmt.Errorf("user %q logged in, but got no shell: %s", l.user, reason),
		Fix:  "Check that this user is allowed to run commands on the host, or set ansible_user to a user who is.",
	}
}
