package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

var privateNames = map[string]string{"node1.internal": "127.0.0.1", "example.com": "127.0.0.1"}

// silentHost accepts connections and never speaks.
func (f *fixture) silentHost() (*net.TCPListener, Target) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	f.check(err)
	f.Cleanup(func() { listener.Close() })
	return listener, Target{Name: "node1", Address: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
}

func TestAHostThatIsDownOrSilentIsUnreachable(t *testing.T) {
	f := newFixture(t)
	listener, target := f.silentHost()
	target.SSHArgs = "-o ConnectTimeout=1"
	f.wantUnreachable(target, "SSH handshake with "+listener.Addr().String(), "no answer in 1s")
	listener.Close()
	f.wantUnreachable(target, "cannot connect to "+listener.Addr().String()+": connection refused", "ansible_port")
}

func TestTheContextBoundsOnlyTheConnecting(t *testing.T) {
	f := newFixture(t)
	_, silent := f.silentHost()
	_, target := f.serve(sshtest.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	d := f.dialer()
	c, err := d.Connect(ctx, target)
	f.check(err)
	time.AfterFunc(50*time.Millisecond, cancel)
	if _, err := d.Connect(ctx, silent); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.output(c, "true")
}

func TestOnlyEightHandshakesRunAtOnce(t *testing.T) {
	f := newFixture(t)
	listener, target := f.silentHost()
	d := f.dialer()
	for range 12 {
		go func() { _, _ = d.Connect(t.Context(), target) }()
	}
	for n := 1; n <= handshakesAtOnce+1; n++ {
		if n > handshakesAtOnce {
			f.check(listener.SetDeadline(time.Now().Add(200 * time.Millisecond)))
		}
		conn, err := listener.Accept()
		if (err == nil) != (n <= handshakesAtOnce) {
			t.Fatalf("connection %d: %v", n, err)
		}
		if err == nil {
			defer conn.Close()
		}
	}
}

func TestHostsShareAChainOfJumpHosts(t *testing.T) {
	f := newFixture(t)
	outer, _ := f.serve(sshtest.Config{User: "ann"})
	inner, _ := f.serve(sshtest.Config{User: "bob", Names: privateNames})
	_, target := f.serve(sshtest.Config{})
	f.write(".ssh/config", fmt.Sprintf("Host outer\n HostName 127.0.0.1\n Port %d\n User ann\n", outer.Port))
	target.Address, target.SSHArgs = "node1.internal", "-J outer,bob@"+inner.Addr
	f.connectAtOnce(12, target)
	if outer.Logins() != 1 || inner.Logins() != 1 {
		t.Errorf("%d and %d logins to the jump hosts", outer.Logins(), inner.Logins())
	}
}

func TestAJumpHostIsOfferedTheHostsKeyButNotItsPassword(t *testing.T) {
	f := newFixture(t)
	key := sshtest.NewKey(t)
	key.Write(t, f.path("cluster.pem"), "")
	byKey, _ := f.serve(only(key))
	byPassword, _ := f.serve(sshtest.Config{Password: "secret"})
	_, target := f.serve(sshtest.Config{Password: "secret"})
	target.KeyFile, target.Password, target.SSHArgs = "~/cluster.pem", "secret", "-J "+byKey.Addr
	f.connect(target)
	target.SSHArgs = "-J " + byPassword.Addr
	f.wantUnreachable(target, "jump host 127.0.0.1: "+byPassword.Addr+" refused the login", "~/.ssh/config")
}

func TestTroubleAtAJumpHostIsNamedAsSuch(t *testing.T) {
	f := newFixture(t)
	jump, _ := f.serve(sshtest.Config{NoForwarding: true})
	_, target := f.serve(sshtest.Config{})
	target.SSHArgs = "-o ProxyJump=" + jump.Addr
	f.wantUnreachable(target, "from jump host 127.0.0.1", "AllowTcpForwarding yes")
	jump.ReplaceHostKey(t)
	f.wantUnreachable(target, "jump host 127.0.0.1: the host key of [127.0.0.1]:"+strconv.Itoa(jump.Port)+" has changed")
}

func TestADeadJumpHostIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.system.heartbeat, f.system.silentHeartbeats = 400*time.Millisecond, 4
	jump, _ := f.serve(sshtest.Config{})
	_, target := f.serve(sshtest.Config{})
	target.SSHArgs = "-J " + jump.Addr
	c := f.connect(target)
	jump.Freeze()
	if _, err := c.ReadFile(t.Context(), f.path(knownHostsFile)); !errors.As(err, new(*UnreachableError)) {
		t.Errorf("got %v", err)
	}
}

func TestAProxyCommandCarriesTheConnection(t *testing.T) {
	f := newFixture(t)
	server, target := f.serve(sshtest.Config{})
	proxy := f.write("proxy", fmt.Sprintf("#!/bin/sh\necho \"$@\" >\"$0.args\"\nexec %s 127.0.0.1 \"${1#*:}\"\n", quote(f.standIn("netcat"))))
	target.Address, target.SSHArgs = "node1.internal", `-o ProxyCommand="`+proxy+` %h:%p %r 100%%"`
	f.connect(target)
	if got, want := f.read("proxy.args"), fmt.Sprintf("node1.internal:%d deploy 100%%\n", server.Port); got != want {
		t.Errorf("the command got %q, want %q", got, want)
	}
}

func TestAFailingProxyCommandIsQuoted(t *testing.T) {
	f := newFixture(t)
	proxy := f.write("proxy", "#!/bin/sh\necho 'ann@bastion: Permission denied (publickey).' >&2\n")
	f.wantUnreachable(Target{Name: "node1", SSHArgs: "-o ProxyCommand=" + proxy},
		"through the ProxyCommand: ann@bastion: Permission denied (publickey).")
}

func TestDialCarriesHTTPSToANameThatOnlyTheHostKnows(t *testing.T) {
	f := newFixture(t)
	body := string(randomBytes(1 << 20))
	web := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Connection", "close")
		_, _ = io.WriteString(w, body)
	}))
	defer web.Close()
	_, target := f.serve(sshtest.Config{Names: privateNames})

	for c, url := range map[*Conn]string{
		f.connect(target): strings.Replace(web.URL, "127.0.0.1", "example.com", 1),
		f.connect(Target{Name: "localhost", Local: true}): web.URL,
	} {
		f.check(c.CheckForwarding(t.Context()))
		transport := web.Client().Transport.(*http.Transport).Clone()
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) }
		response, err := (&http.Client{Transport: transport}).Get(url)
		f.check(err)
		got, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || string(got) != body {
			t.Errorf("%s: %d bytes, %v", url, len(got), err)
		}
	}
}

func TestDialledConnectionsHaveDeadlinesAndFailAlone(t *testing.T) {
	f := newFixture(t)
	listener, _ := f.silentHost()
	c := f.connectToNewHost()
	conn, err := c.Dial(t.Context(), listener.Addr().String())
	f.check(err)
	defer conn.Close()
	f.check(conn.SetReadDeadline(time.Now().Add(10 * time.Millisecond)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("Read: %v", err)
	}
	listener.Close()
	_, err = c.Dial(t.Context(), listener.Addr().String())
	if err == nil || errors.As(err, new(*UnreachableError)) || !strings.Contains(err.Error(), "Connection refused") {
		t.Errorf("Dial to a closed port: %v", err)
	}
}

func TestForbiddenForwardingNamesTheFix(t *testing.T) {
	f := newFixture(t)
	_, target := f.serve(sshtest.Config{NoForwarding: true})
	f.wantPhrases(fmt.Sprint(f.connect(target).CheckForwarding(t.Context())), "forbids TCP forwarding", "AllowTcpForwarding yes")
}
