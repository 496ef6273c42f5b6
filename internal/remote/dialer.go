package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/singleflight"
)

const defaultTimeout = 30 * time.Second

// system is what this package takes for granted about the machines at both ends.
type system struct {
	sshConfig        string
	globalKnownHosts []string
	sudo             string
	rootUID          int
	lockFile         string
	sftpServers      []string
	heartbeat        time.Duration
	silentHeartbeats int // so many unanswered, and the peer counts as dead
	reconnectTimeout time.Duration
	idleSeconds      int // the shell exits after this long without a heartbeat
}

func defaultSystem() system {
	return system{
		sshConfig:        "/etc/ssh/ssh_config",
		globalKnownHosts: []string{"/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"},
		sudo:             "sudo",
		lockFile:         "/run/shiftctl.lock",
		sftpServers:      []string{"/usr/libexec/openssh/sftp-server", "/usr/lib/openssh/sftp-server"},
		heartbeat:        time.Second,
		silentHeartbeats: 60,
		idleSeconds:      90,
		reconnectTimeout: 2 * time.Minute,
	}
}

// Dialer makes connections, and holds what they share: unlocked keys and jump hosts.
// It is safe for concurrent use.
type Dialer struct {
	options Options
	system  system
	keys    keyring

	life context.Context // ends with Close
	end  context.CancelCauseFunc

	knownHostsMu sync.Mutex // held to record a host key
	knownHosts   knownHostsCache
	newKeys      newHostKeys
	jumpDials    singleflight.Group

	mu    sync.Mutex
	conns map[*Conn]bool
	jumps map[string]*ssh.Client   // by endpoint.route
	gates map[string]chan struct{} // by endpoint.gateway
}

// NewDialer returns a Dialer, which must be closed.
func NewDialer(options Options) *Dialer {
	d := &Dialer{
		options: options,
		system:  defaultSystem(),
		keys:    keyring{ask: options.AskSecret, unlocked: map[string]unlockedKey{}},
		newKeys: newHostKeys{trusted: map[string]bool{}},
		conns:   map[*Conn]bool{},
		jumps:   map[string]*ssh.Client{},
		gates:   map[string]chan struct{}{},
	}
	d.life, d.end = context.WithCancelCause(context.Background())
	return d
}

// Connect returns once the host's root shell is ready. Ctx bounds only the connecting.
// The error is an *UnreachableError, a *PrivilegeError or that of ctx.
func (d *Dialer) Connect(ctx context.Context, t Target) (*Conn, error) {
	t = t.named()
	bounded, cancel := endingWith(ctx, d.life)
	defer cancel()
	c, err := d.connect(bounded, t)
	if err == nil {
		return c, nil
	}
	var privilege *PrivilegeError
	var unreachable *UnreachableError
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	// The resolver passes on only the words.
	case strings.Contains(err.Error(), syscall.EMFILE.Error()):
		return nil, &UnreachableError{
			Host: t.Name, Err: err,
			Fix: "Each host needs one open file on this machine. Raise `ulimit -n` to at least the number of hosts plus 100.",
		}
	case errors.As(err, &privilege):
		return nil, privilege
	case errors.As(err, &unreachable):
		// A copy, because all the hosts behind a jump host share its error.
		return nil, &UnreachableError{Host: t.Name, Err: unreachable.Err, Fix: unreachable.Fix}
	}
	return nil, &UnreachableError{Host: t.Name, Err: err}
}

func (d *Dialer) connect(ctx context.Context, t Target) (*Conn, error) {
	l := &launcher{host: t.Name, password: t.BecomePassword, rootUID: d.system.rootUID}
	if t.Become && strings.ContainsAny(t.BecomePassword, "\r\n") {
		return nil, l.refusal("Check ansible_become_password.", "the sudo password contains a line break")
	}
	c := &Conn{dialer: d, host: t.Name, launcher: l, timeout: cmp.Or(d.options.Timeout, defaultTimeout)}
	if t.Local {
		l.user, l.start = localUser(), startLocally
	} else {
		e, err := d.resolve(ctx, t)
		if err != nil {
			return nil, err
		}
		if c.client, err = d.logIn(ctx, e); err != nil {
			return nil, err
		}
		c.sshPort, c.timeout = e.port, e.timeout
		l.user = e.user
		l.start = func(commandLine string) (*process, error) { return startOverSSH(c.client, commandLine) }
	}
	if t.Become && l.user != "root" {
		l.sudo = d.system.sudo
	}

	var err error
	if c.shell, err = d.openShell(ctx, l, c.timeout); err != nil {
		if c.client == nil {
			return nil, err
		}
		defer c.client.Close()
		// Each stage of starting a shell has its own way to fail, and would blame the login.
		if !errors.As(err, new(timeoutError)) && !errors.As(err, new(*PrivilegeError)) && hasHungUp(ctx, c.client) {
			return nil, unreachable("Check the network, and sshd's log on the host.", "%w",
				hangUpError{errors.New("the connection was closed right after the login")})
		}
		return nil, err
	}
	return c, d.adopt(c)
}

func hasHungUp(ctx context.Context, client *ssh.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	ended, _ := await(ctx, func() (bool, error) { // a host that is merely slow has not
		_, _, err := client.SendRequest("keepalive@openssh.com", true, nil)
		return err != nil, nil
	})
	return ended
}

func (d *Dialer) openShell(ctx context.Context, l *launcher, timeout time.Duration) (*shell, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
	defer cancel()
	args := append([]string{strconv.Itoa(d.system.idleSeconds), d.system.lockFile}, d.system.sftpServers...)
	p, err := l.launch(ctx, shellLoader, args...)
	var s *shell
	if err == nil {
		s, err = startShell(ctx, p, d.system.heartbeat, d.system.silentHeartbeats, func(news string) { d.notice(l.host, news) })
	}
	if errors.As(err, new(timeoutError)) {
		return nil, unreachable("Check that the user's login scripts and sudo do not prompt for input, or raise --timeout.",
			"cannot start a shell as user %q: %w", l.user, err)
	}
	return s, err
}

// adopt ties a connection's life to the Dialer's and to its shell's.
func (d *Dialer) adopt(c *Conn) error {
	d.mu.Lock()
	err := context.Cause(d.life)
	if err == nil {
		d.conns[c] = true
	}
	d.mu.Unlock()
	if err != nil {
		c.Close()
		return err
	}
	// Closing is what wakes everything that waits on a dead peer.
	context.AfterFunc(c.shell.life, func() { c.Close() })
	return nil
}

func (d *Dialer) forget(c *Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.conns, c)
}

// Close closes every connection, waiting briefly for the hosts to remove their temporary files
// and free their locks.
func (d *Dialer) Close() error {
	d.end(errClosed)
	d.mu.Lock()
	conns, jumps := slices.Collect(maps.Keys(d.conns)), slices.Collect(maps.Values(d.jumps))
	d.mu.Unlock()

	var closing sync.WaitGroup
	for _, c := range conns {
		closing.Go(func() { c.Close() })
	}
	closing.Wait()
	for _, jump := range jumps {
		jump.Close()
	}
	return nil
}

func (d *Dialer) notice(host, message string) {
	if d.options.Notice != nil {
		d.options.Notice(host, message)
	}
}

// unreachable makes an UnreachableError whose Host Connect fills in.
func unreachable(fix, format string, args ...any) error {
	return &UnreachableError{Err: fmt.Errorf(format, args...), Fix: fix}
}

func localUser() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	// A static binary cannot look up a user who comes from LDAP.
	return cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME"), strconv.Itoa(os.Getuid()))
}

func homeDir() string {
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if u, err := user.Current(); err == nil {
		return u.HomeDir
	}
	return "/"
}
