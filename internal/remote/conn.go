package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	defaultCommandTimeout = 2 * time.Minute
	// closeTimeout is how long Close waits for a host to remove its files and free its lock.
	closeTimeout = 3 * time.Second

	// What timeout(1) exits with when its TERM, or the KILL that follows, ended the command.
	exitTerminated = 124
	exitKilled     = 128 + 9
)

var (
	errClosed     = errors.New("the connection is closed")
	errHostClosed = errors.New("closed by the remote host")
)

// Conn is a connection to one host, with a root shell on it. It is safe for concurrent use.
type Conn struct {
	dialer   *Dialer
	host     string
	client   *ssh.Client // nil for a local connection
	sshPort  int
	timeout  time.Duration
	launcher *launcher
	shell    *shell

	sftpMu sync.Mutex
	sftp   *sftp.Client // started on first use

	closeOnce sync.Once
}

// LoginUser names the user who logged in, before any sudo.
func (c *Conn) LoginUser() string { return c.launcher.user }

// Run runs a command as root. A command that fails or times out is a Result, not an error.
// If ctx ends, Run returns at once and the command goes on until it ends or times out.
func (c *Conn) Run(ctx context.Context, cmd Command) (Result, error) {
	r := request{verb: "run", words: append([]string{cmd.Script}, cmd.Args...), stdin: cmd.Stdin}
	if !cmd.NoTimeout {
		r.timeout = max(cmp.Or(cmd.Timeout, defaultCommandTimeout), time.Millisecond).Truncate(time.Millisecond)
	}
	began := time.Now()
	result, err := c.call(ctx, r)
	// The clock tells these statuses from the same ones given by the script itself.
	if r.timeout > 0 && (result.Exit == exitTerminated || result.Exit == exitKilled) {
		// A hundredth is allowed for the two machines' clocks running at different rates.
		result.TimedOut = time.Since(began) >= r.timeout-r.timeout/100
	}
	return result, err
}

func (c *Conn) call(ctx context.Context, r request) (Result, error) {
	if slices.ContainsFunc(r.words, func(word string) bool { return strings.Contains(word, "\x00") }) {
		return Result{}, errors.New("a command argument cannot contain a NUL byte")
	}
	result, err := c.shell.call(ctx, r)
	if err != nil && ctx.Err() == nil {
		err = c.lost(err)
	}
	return result, err
}

// isLost asks, since a stream through the connection may notice its end before the shell has.
func (c *Conn) isLost(ctx context.Context) bool {
	_, err := c.Run(ctx, Command{Script: ":"})
	return errors.As(err, new(*UnreachableError))
}

func (c *Conn) lost(cause error) error {
	if errors.Is(cause, errClosed) {
		return &UnreachableError{Host: c.host, Err: cause}
	}
	return &UnreachableError{
		Host: c.host,
		Err:  fmt.Errorf("the connection was lost: %w", cause),
		Fix:  "Check the host and the network, then run the command again.",
	}
}

// blame returns the reason behind an operation's failure: the caller gave up, the connection is
// gone, or else err itself.
func (c *Conn) blame(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.shell.life.Err() != nil:
		return c.lost(context.Cause(c.shell.life))
	}
	return err
}

// Close ends the root shell, waiting briefly for it to remove its files and free the lock.
// Commands that are still running are not killed.
func (c *Conn) Close() error {
	c.closeOnce.Do(func() {
		c.shell.stop(closeTimeout)
		if c.client != nil {
			c.client.Close()
		}
		c.dialer.forget(c)
	})
	return nil
}
