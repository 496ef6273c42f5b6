package tcpprobe

import (
	"net"
	"slices"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAListenerAcceptsAndAClosedPortRefuses(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address, port, _ := net.SplitHostPort(listener.Addr().String())
	from := resourcetest.New(t).Host()
	for _, want := range []Answer{Accepted, "Connection refused"} {
		if got, err := Try(t.Context(), from, 30, port, address); err != nil || !slices.Equal(got, []Answer{want}) {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
		listener.Close()
	}
}

func TestEachTargetHasItsAnswer(t *testing.T) {
	machine := resourcetest.New(t)
	machine.Program("timeout", `case ${*: -2:1} in
		silent) exit 124 ;;
		far) echo 'bash: connect: No route to host'; exit 1 ;;
		unknown) printf 'bash: unknown: Name or service not known\nbash: /dev/tcp/unknown/1: Invalid argument\n'; exit 1 ;;
	esac`)
	got, err := Try(t.Context(), machine.Host(), 1, "1", "silent", "far", "unknown", "open")
	slices.Sort(got)
	if want := []Answer{Accepted, "Name or service not known", NoRoute, Silence}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
