package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/crypto/ssh"
)

// handshakesAtOnce stays under sshd's MaxStartups, which drops connections beyond ten.
const handshakesAtOnce = 8

const addressFix = "Check that the host is up and runs sshd, and check ansible_host and ansible_port."

// logIn connects to an endpoint by its route, checks its key and authenticates.
func (d *Dialer) logIn(ctx context.Context, e *endpoint) (*ssh.Client, error) {
	var jump *ssh.Client
	if e.jump != nil {
		var err error
		if jump, err = d.sharedJump(ctx, e.jump); err != nil {
			return nil, err
		}
	}
	// Only now: a turn held while the jump host waits for one of its own could deadlock.
	leave, err := d.awaitTurn(ctx, e.gateway())
	if err != nil {
		return nil, err
	}
	defer leave()

	ctx, clock, cancel := withWatchdog(ctx, e.timeout)
	defer cancel()
	conn, err := openStream(ctx, e, jump)
	if err != nil {
		return nil, err
	}
	client, err := d.handshake(ctx, e, conn, clock)
	if err != nil {
		conn.Close()
	}
	return client, err
}

// awaitTurn limits handshakes for each gateway apart, so that dead hosts do not hold up the rest.
func (d *Dialer) awaitTurn(ctx context.Context, gateway string) (leave func(), err error) {
	d.mu.Lock()
	gate := d.gates[gateway]
	if gate == nil {
		gate = make(chan struct{}, handshakesAtOnce)
		d.gates[gateway] = gate
	}
	d.mu.Unlock()
	select {
	case gate <- struct{}{}:
		return func() { <-gate }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// sharedJump returns the one connection to a jump host. It is made under the Dialer's context,
// so that the caller who happens to be first cannot cancel it for the others.
func (d *Dialer) sharedJump(ctx context.Context, e *endpoint) (*ssh.Client, error) {
	client, err := await(ctx, func() (any, error) {
		client, err, _ := d.jumpDials.Do(e.route(), func() (any, error) { return d.connectJump(e) })
		return client, err
	})
	var cause *UnreachableError
	if errors.As(err, &cause) {
		return nil, unreachable(cause.Fix, "jump host %s: %w", e.alias, cause.Err)
	}
	if err != nil {
		return nil, err
	}
	return client.(*ssh.Client), nil
}

func (d *Dialer) connectJump(e *endpoint) (*ssh.Client, error) {
	d.mu.Lock()
	client := d.jumps[e.route()]
	d.mu.Unlock()
	if client != nil {
		return client, nil
	}
	client, err := d.logIn(d.life, e)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := context.Cause(d.life); err != nil {
		client.Close()
		return nil, err
	}
	d.jumps[e.route()] = client
	go func() {
		_ = client.Wait() // the connections through it report the loss
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.jumps, e.route())
	}()
	return client, nil
}

// closeIfSilent makes way for a new connection to a jump host whose old one has died unnoticed.
func closeIfSilent(jump *ssh.Client, timeLimit time.Duration) {
	defer time.AfterFunc(timeLimit, func() { jump.Close() }).Stop()
	_, _, _ = jump.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
}

func openStream(ctx context.Context, e *endpoint, jump *ssh.Client) (net.Conn, error) {
	if e.proxyCommand != "" {
		return startProxy(e)
	}
	var conn net.Conn
	var err error
	through := ""
	if jump != nil {
		through = " from jump host " + e.jump.alias
		if conn, err = dialThrough(ctx, jump, e.address()); errors.As(context.Cause(ctx), new(timeoutError)) {
			go closeIfSilent(jump, e.timeout)
		}
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, e.network, e.address())
	}
	if err == nil {
		return conn, nil
	}
	fix := e.fix(addressFix)
	var errno syscall.Errno
	var lookup *net.DNSError
	var refusal *forwardError
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case errors.As(err, &lookup):
		err = fmt.Errorf("the name does not resolve (%s)", lookup.Err)
	case errors.As(err, &errno):
		err = errno
	case errors.As(err, &refusal) && refusal.Reason == ssh.Prohibited:
		fix = "Check the name. On the jump host, " + forwardingFix + "."
	}
	return nil, unreachable(fix, "cannot connect to %s%s: %w", e.address(), through, networkError{err})
}

// proxyConn is the standard input and output of a ProxyCommand.
type proxyConn struct {
	net.Conn
	said       tail
	stderrDone chan struct{}
}

func startProxy(e *endpoint) (net.Conn, error) {
	// It keeps the terminal, where it may need to prompt, but must outlive a first Ctrl-C, after
	// which running changes finish.
	p, err := startPiped(exec.Command("/bin/sh", "-c", "trap '' INT; exec "+e.proxyCommand))
	if err != nil {
		return nil, fmt.Errorf("cannot start the ProxyCommand: %w", err)
	}
	conn := &proxyConn{stderrDone: make(chan struct{})}
	go func() {
		defer close(conn.stderrDone)
		_, _ = io.Copy(&conn.said, p.stderr) // ends when the command does
	}()
	conn.Conn = bridge(p.stdout, p.stdin, func() {
		p.stdin.Close()
		conn.lastLogLines()
		p.abort()
	}, e.address())
	return conn, nil
}

// lastLogLines gives the command a moment to end, and returns what it printed.
func (c *proxyConn) lastLogLines() string {
	select {
	case <-c.stderrDone:
	case <-time.After(250 * time.Millisecond):
	}
	return lastLines(c.said.String())
}

func (d *Dialer) handshake(ctx context.Context, e *endpoint, conn net.Conn, clock *watchdog) (*ssh.Client, error) {
	hostKey, err := d.newHostKeyCheck(e)
	if err != nil {
		return nil, err
	}
	client, err := await(ctx, func() (*ssh.Client, error) {
		login := newLogin(ctx, e, &d.keys, clock, hostKey)
		defer login.close()
		c, channels, requests, err := ssh.NewClientConn(conn, e.address(), &ssh.ClientConfig{
			User:              e.user,
			AuthCallback:      login.next,
			HostKeyCallback:   hostKey.verify,
			HostKeyAlgorithms: hostKey.algorithms(),
		})
		if err != nil {
			return nil, login.explain(err)
		}
		return ssh.NewClient(c, channels, requests), nil
	})
	if err == nil || errors.As(err, new(*UnreachableError)) {
		return client, err
	}
	if proxy, ok := conn.(*proxyConn); ok {
		if said := proxy.lastLogLines(); said != "" {
			err = errors.New(said)
		}
		return nil, unreachable("Check that the ProxyCommand works when ssh runs it.",
			"cannot connect to %s through the ProxyCommand: %w", e.address(), networkError{err})
	}
	if endsStream(err) {
		err = hangUpError{err}
	}
	return nil, unreachable(e.fix(addressFix), "SSH handshake with %s failed: %w", e.address(), networkError{err})
}
