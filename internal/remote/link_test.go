package remote

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

func (f *fixture) openLink() (*sshtest.Server, Target, *Link) {
	f.Helper()
	server, target := f.serve(sshtest.Config{})
	link, err := f.dialer().Open(f.Context(), target, "first")
	f.check(err)
	return server, target, link
}

func TestALostLinkIsMadeAndLockedAgain(t *testing.T) {
	f := newFixture(t)
	server, target, link := f.openLink()
	began := time.Now()
	if link.LostSince(t.Context(), began) {
		t.Fatal("a sound link is called lost")
	}
	server.Drop()
	if !link.LostSince(t.Context(), began) {
		t.Fatal("the loss went unnoticed")
	}
	for range 2 {
		f.check(link.Reconnect(t.Context(), func(string) {}))
	}
	if server.Logins() != 2 {
		t.Errorf("%d logins, want the second Mend to find the link sound", server.Logins())
	}
	if !link.LostSince(t.Context(), began) || link.LostSince(t.Context(), time.Now()) {
		t.Error("want the loss to count against earlier operations only")
	}
	_, err := f.dialer().Open(t.Context(), target, "second")
	if locked, ok := errors.AsType[*LockedError](err); !ok || locked.Holder != "first" {
		t.Errorf("got %v, want the lock held by the first", err)
	}
}

func TestALinkIsNotMadeAgainToAnotherHost(t *testing.T) {
	f := newFixture(t)
	server, _, link := f.openLink()
	server.ReplaceHostKey(t)
	server.Drop()
	err := link.Reconnect(t.Context(), func(string) {})
	if err == nil {
		t.Fatal("a host with another key was accepted")
	}
	f.wantPhrases(err.Error(), "after a lost connection", "has changed")
}

func TestALinkGivesWayToARunThatTookTheLockMeanwhile(t *testing.T) {
	f := newFixture(t)
	server, target, link := f.openLink()
	server.Drop()
	f.eventually("the lock is free", func() bool {
		_, err := f.dialer().Open(t.Context(), target, "second")
		return err == nil
	})
	err := link.Reconnect(t.Context(), func(string) {})
	if locked, ok := errors.AsType[*LockedError](err); !ok || locked.Holder != "second" {
		t.Errorf("got %v, want the lock held by the second", err)
	}
}

func TestASilenceThatTheLinkOutlivesCountsAgainstEarlierOperations(t *testing.T) {
	f := newFixture(t)
	f.system.heartbeat, f.system.silentHeartbeats = 50*time.Millisecond, 2000
	server, _, link := f.openLink()
	began := time.Now()
	server.Stall(2 * time.Second)
	if !link.LostSince(t.Context(), began) {
		t.Error("an operation that timed out in the silence would fail for good")
	}
	f.check(link.Reconnect(t.Context(), func(string) {}))
	if server.Logins() != 1 {
		t.Errorf("%d logins, want the connection kept", server.Logins())
	}
	f.eventually("the silence is in the past", func() bool { return !link.LostSince(t.Context(), time.Now()) })
}

// The server writes about 20 times from its greeting to the answer of the first command.
func TestACutAtAnyMomentOfConnectingIsRiddenOut(t *testing.T) {
	f := newFixture(t)
	for write := 1; write <= 24; write++ {
		own := f.dialer()
		own.system.lockFile = f.path(fmt.Sprint("lock", write))
		server, target := f.serve(sshtest.Config{})
		t.Run(fmt.Sprint("write ", write), func(t *testing.T) {
			t.Parallel()
			server.CutNext(write)
			link, err := own.Open(t.Context(), target, "first")
			if err != nil {
				t.Fatalf("the first connection: %v", err)
			}
			server.Drop()
			server.CutNext(write)
			if err := link.Reconnect(t.Context(), func(string) {}); err != nil {
				t.Fatalf("a later connection: %v", err)
			}
		})
	}
}

func TestAHostThatAlwaysHangsUpFailsEarly(t *testing.T) {
	f := newFixture(t)
	server, target := f.serve(sshtest.Config{})
	server.CutNext(1, 1, 1)
	_, err := f.dialer().Open(t.Context(), target, "first")
	if err == nil {
		t.Fatal("it was tried a fourth time")
	}
	f.wantPhrases(err.Error(), "SSH handshake with")
}

func TestALinkAcceptsOnlyABootThatItExpects(t *testing.T) {
	for _, expected := range []bool{true, false} {
		f := newFixture(t)
		server, _, link := f.openLink()
		link.ExpectReboot(expected)
		server.Drop()
		f.check(link.Reconnect(t.Context(), func(string) {}))
		if link.Rebooting() != expected {
			t.Error("a connection to the same boot was taken for the reboot")
		}
		link.boot = "an earlier one"
		server.Drop()
		if err := link.Reconnect(t.Context(), func(string) {}); (err == nil) != expected || link.Rebooting() {
			t.Errorf("with a reboot expected %t: %v, still rebooting %t", expected, err, link.Rebooting())
		}
	}
}
