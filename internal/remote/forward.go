package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"

	"golang.org/x/crypto/ssh"
)

// Dial opens a TCP connection from the host, where the name in address is resolved too.
func (c *Conn) Dial(ctx context.Context, address string) (net.Conn, error) {
	bounded, cancel := endingWith(ctx, c.shell.life)
	defer cancel()
	if c.client == nil {
		conn, err := new(net.Dialer).DialContext(bounded, "tcp", address)
		if err != nil {
			return nil, c.blame(ctx, err)
		}
		return conn, nil
	}
	conn, err := dialThrough(bounded, c.client, address)
	if err == nil {
		return conn, nil
	}
	if errors.Is(err, io.EOF) {
		return nil, c.blame(ctx, c.lost(errHostClosed))
	}
	return nil, c.blame(ctx, fmt.Errorf("cannot connect to %s from the host: %w", address, err))
}

// CheckForwarding returns an error that names the fix if the host's sshd forbids what Dial needs.
func (c *Conn) CheckForwarding(ctx context.Context) error {
	if c.client == nil {
		return nil
	}
	conn, err := c.Dial(ctx, net.JoinHostPort("127.0.0.1", strconv.Itoa(c.sshPort)))
	var refusal *forwardError
	switch {
	case err == nil:
		return conn.Close()
	case !errors.As(err, &refusal):
		return err
	case refusal.Reason == ssh.Prohibited:
		return errors.New("sshd forbids TCP forwarding, which shiftctl needs to reach the API: " + forwardingFix)
	}
	return nil // sshd tried, which is all that was asked
}

const forwardingFix = `set "AllowTcpForwarding yes" and "PermitOpen any" in /etc/ssh/sshd_config and reload sshd, ` +
	`and remove no-port-forwarding from the key in authorized_keys`

// forwardError is sshd's answer when it will not or cannot open a connection.
type forwardError ssh.OpenChannelError

func (e *forwardError) Error() string {
	if e.Reason == ssh.Prohibited {
		// OpenSSH 7.4 gives the same reason for both.
		return "sshd forbids TCP forwarding, or cannot resolve the name"
	}
	return lastLines(e.Message)
}

func dialThrough(ctx context.Context, client *ssh.Client, address string) (net.Conn, error) {
	channel, err := client.DialContext(ctx, "tcp", address)
	var refusal *ssh.OpenChannelError
	if errors.As(err, &refusal) {
		return nil, (*forwardError)(refusal)
	}
	if err != nil {
		return nil, err
	}
	return bridge(channel, channel, func() { channel.Close() }, address), nil
}

// bridge makes a full net.Conn of two streams. An SSH channel has no deadlines, and closing it
// does not interrupt a Read until the peer agrees; net/http, TLS and our timeouts need both.
func bridge(from io.Reader, to io.Writer, release func(), address string) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, from) // the user of near sees any failure as the end of the stream
		far.Close()
	}()
	go func() {
		if _, err := io.Copy(to, far); err != nil {
			// The peer has stopped reading, but what it sent must still be delivered.
			_, _ = io.Copy(io.Discard, far)
		}
		release()
	}()
	return bridgedConn{near, tcpName(address)}
}

type bridgedConn struct {
	net.Conn
	remote net.Addr
}

func (c bridgedConn) RemoteAddr() net.Addr { return c.remote }

// tcpName is an address whose name only the far side can resolve.
type tcpName string

func (tcpName) Network() string  { return "tcp" }
func (n tcpName) String() string { return string(n) }
