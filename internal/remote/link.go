package remote

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

// Link is a host's connection over a whole run, which Reconnect makes again once it
// has been lost. It never repeats an operation. It is safe for concurrent use.
type Link struct {
	dialer *Dialer
	target Target
	// holder is empty for a link that takes no lock.
	holder string
	// boot is empty until the first claim has succeeded.
	boot  string
	state atomic.Pointer[linkState]
	// mending is held by the one caller who reconnects for all.
	mending chan struct{}
	// rebooting is true from ExpectReboot until the host is reached in its next boot.
	rebooting atomic.Bool
}

type linkState struct {
	conn *Conn
	// repaired is zero for the first connection.
	repaired time.Time
	// failure is why the link was given up.
	failure error
}

const (
	reconnectPause = time.Second
	// mostHangUps is few because a host that turns the bastion away hangs up too, and must fail early.
	mostHangUps = 3
	// rebootTimeout allows for a server's firmware.
	rebootTimeout = 20 * time.Minute
)

// Open connects and, given a holder's name, takes the host's lock.
func (d *Dialer) Open(ctx context.Context, t Target, holder string) (*Link, error) {
	l := &Link{dialer: d, target: t, holder: holder, mending: make(chan struct{}, 1)}
	conn, err := l.connectFirst(ctx)
	if err != nil {
		return nil, err
	}
	if l.boot, err = l.claim(ctx, conn); err != nil {
		lost := conn.isLost(ctx)
		conn.Close()
		if !lost {
			return nil, err
		}
		if conn, err = l.reconnect(ctx); err != nil {
			return nil, err
		}
	}
	l.state.Store(&linkState{conn: conn})
	return l, nil
}

func (l *Link) connectFirst(ctx context.Context) (*Conn, error) {
	for attempt := 1; ; attempt++ {
		conn, err := l.dialer.Connect(ctx, l.target)
		if attempt == mostHangUps || !errors.As(err, new(hangUpError)) {
			return conn, err
		}
		if err := pause(ctx, reconnectPause/2); err != nil {
			return nil, err
		}
	}
}

// bootScript prints what tells one boot from the next: the kernel's id for it
// and, for a host that is a container, the time at which its first process began.
const bootScript = `cat /proc/sys/kernel/random/boot_id; sed 's/.*) //' /proc/1/stat | cut -d ' ' -f 20`

func (l *Link) claim(ctx context.Context, conn *Conn) (boot string, err error) {
	if l.boot == "" {
		if err := conn.CheckForwarding(ctx); err != nil {
			return "", err
		}
	}
	if l.holder != "" {
		if err := conn.Lock(ctx, l.holder); err != nil {
			return "", err
		}
	}
	result, err := conn.Run(ctx, Command{Script: bootScript})
	return string(result.Stdout), err
}

// LostSince reports whether an operation that began after that time may have
// failed for want of the connection. One that fell silent for a while counts,
// even if it has lived: the operation's own deadline may have been shorter.
func (l *Link) LostSince(ctx context.Context, since time.Time) bool {
	state := l.state.Load()
	return state.repaired.After(since) || state.conn.isLost(ctx) || state.conn.shell.stalledSince(since)
}

// Reconnect connects and locks again, unless another caller has. Once it has given
// up, it returns the same error at once.
func (l *Link) Reconnect(ctx context.Context, notify func(string)) error {
	select {
	case l.mending <- struct{}{}:
		defer func() { <-l.mending }()
	case <-ctx.Done():
		return ctx.Err()
	}
	old := l.state.Load()
	if old.failure != nil || !old.conn.isLost(ctx) {
		return old.failure
	}
	notify("the connection was lost; reconnecting")
	old.conn.Close()
	conn, err := l.reconnect(ctx)
	switch {
	case err == nil:
		l.state.Store(&linkState{conn: conn, repaired: time.Now()})
		notify("reconnected")
	case ctx.Err() == nil:
		l.state.Store(&linkState{conn: old.conn, failure: err})
	}
	return err
}

// ExpectReboot, while true, has Reconnect wait for the host's next boot and accept it.
func (l *Link) ExpectReboot(expected bool) { l.rebooting.Store(expected) }

// Rebooting reports that the expected boot has not been seen yet.
func (l *Link) Rebooting() bool { return l.rebooting.Load() }

func (l *Link) reconnect(ctx context.Context) (*Conn, error) {
	// That is longer than a shell which never heard of the loss keeps the lock.
	deadline := time.Now().Add(l.dialer.system.reconnectTimeout)
	if l.Rebooting() {
		deadline = time.Now().Add(rebootTimeout)
	}
	for {
		conn, err := l.dialer.Connect(ctx, l.target)
		passing := errors.As(err, new(networkError)) || errors.As(err, new(timeoutError))
		if err == nil {
			if passing, err = l.reclaim(ctx, conn); err == nil {
				return conn, nil
			}
			conn.Close()
		}
		// A host that is going down or coming up turns logins away.
		if !passing && !l.Rebooting() || time.Now().After(deadline) {
			return nil, fmt.Errorf("after a lost connection: %w", err)
		}
		if err := pause(ctx, reconnectPause); err != nil {
			return nil, err
		}
	}
}

func (l *Link) reclaim(ctx context.Context, conn *Conn) (passing bool, err error) {
	boot, err := l.claim(ctx, conn)
	if locked, ok := errors.AsType[*LockedError](err); ok {
		// The file is empty for the moment in which a shell lets go.
		return locked.Holder == l.holder || locked.Holder == "", err
	}
	switch {
	case err != nil:
		return conn.isLost(ctx), err
	case l.boot == "", l.boot != boot && l.rebooting.Swap(false):
		l.boot = boot
	case l.boot != boot:
		// The steps that have ended were seen on a host whose services were up.
		return false, &UnreachableError{
			Host: l.target.Name, Err: errors.New("the host rebooted during the run"),
			Fix: "Continue the run with `shiftctl resume`, or repeat the command. The host is inspected again.",
		}
	}
	return false, nil
}

func (l *Link) conn() *Conn { return l.state.Load().conn }

// The operations are those of the present Conn.

func (l *Link) LoginUser() string { return l.conn().LoginUser() }

func (l *Link) Run(ctx context.Context, cmd Command) (Result, error) { return l.conn().Run(ctx, cmd) }

func (l *Link) ReadFile(ctx context.Context, path string) ([]byte, error) {
	return l.conn().ReadFile(ctx, path)
}

func (l *Link) WriteFile(ctx context.Context, path string, data []byte) error {
	return l.conn().WriteFile(ctx, path, data)
}

func (l *Link) Dial(ctx context.Context, address string) (net.Conn, error) {
	return l.conn().Dial(ctx, address)
}
