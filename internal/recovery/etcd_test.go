package recovery

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// realMember is an etcd on the loopback interface, with its data in a directory.
type realMember struct {
	Member
	machine *resourcetest.Machine
	kill    func()
}

func freeURL(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return "http://" + listener.Addr().String()
}

func peersOf(members []*realMember) string {
	var peers []string
	for _, m := range members {
		peers = append(peers, m.Name+"="+m.PeerURL)
	}
	return strings.Join(peers, ",")
}

// start takes the settings that the member was installed with, as it does from a restored etcd.conf.
func (m *realMember) start(t *testing.T, peers string) {
	cmd := exec.Command("etcd", "--name", m.Name, "--data-dir", m.machine.Path(m.DataDir), "--initial-cluster", peers,
		"--initial-cluster-token", "installed",
		"--listen-peer-urls", m.PeerURL, "--initial-advertise-peer-urls", m.PeerURL, "--listen-client-urls", m.ClientURL,
		"--advertise-client-urls", m.ClientURL)
	must(t, cmd.Start())
	m.kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(m.kill)
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); try() != nil; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			must(t, try())
		}
	}
}

func (m *realMember) etcdctl(t *testing.T, args ...string) string {
	t.Helper()
	var out []byte
	eventually(t, func() (err error) {
		if out, err = exec.Command("env", append([]string{"ETCDCTL_API=3", "etcdctl", "--endpoints", m.ClientURL}, args...)...).
			CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, out)
		}
		return nil
	})
	return strings.TrimSpace(string(out))
}

func (m *realMember) wantValues(t *testing.T, want string) {
	t.Helper()
	if got := m.etcdctl(t, "get", "--prefix", "key", "--print-value-only"); got != want {
		t.Errorf("%s has %q, want %q", m.Name, got, want)
	}
}

func restoreOnto(t *testing.T, opened *archive.Archive, token string, members []*realMember) {
	t.Helper()
	for _, m := range members {
		m.On.RunStarted = time.Now()
		data := Data{Member: m.Member, Archive: opened, Attempt: Attempt{Token: token, Peers: peersOf(members)}}
		converge(t, data.Upload(), data.Build())
		must(t, data.Built(t.Context()))
		if swap, _ := data.Swap().Observe(t.Context()); !strings.Contains(fmt.Sprint(engine.Problems(swap.Apply(t.Context()))), "still running") {
			t.Fatal("the data was taken from under " + m.Name)
		}
		m.kill()
		converge(t, data.Swap())
	}
}

func TestARealEtcdIsRestoredWholeAndAfterALostQuorum(t *testing.T) {
	directory := os.Getenv("ETCD_BIN")
	if directory != "" {
		t.Setenv("PATH", directory+":"+os.Getenv("PATH"))
	} else if _, err := exec.LookPath("etcd"); err != nil || testing.Short() {
		t.Skip("skipped: this needs etcd and etcdctl on PATH, or in the folder ETCD_BIN")
	}
	var members []*realMember
	for _, name := range []string{"first", "second", "third"} {
		m := &realMember{machine: newMachine(t)}
		m.Member = memberOn(t, name, m.machine, nil)
		m.PeerURL, m.ClientURL = freeURL(t), freeURL(t)
		members = append(members, m)
	}
	first, second, third, installed := members[0], members[1], members[2], peersOf(members)
	startAll := func() {
		for _, m := range members {
			m.start(t, installed)
		}
	}
	startAll()
	first.etcdctl(t, "put", "key1", "saved")
	first.etcdctl(t, "snapshot", "save", first.machine.Path("saved"))
	first.etcdctl(t, "put", "key2", "undone")
	third.wantValues(t, "saved\nundone")
	saved := []byte(first.machine.Read("saved"))
	restoreOnto(t, archiveOf(t, archive.Snapshot{Size: int64(len(saved)), SHA256: fmt.Sprintf("%x", sha256.Sum256(saved))},
		bytes.NewReader(saved)), "whole", members)
	startAll()
	first.etcdctl(t, "put", "key3", "later")
	for _, m := range members {
		m.wantValues(t, "saved\nlater")
	}

	// The third falls behind, the second is lost, and the third's file is the one written last.
	third.kill()
	first.etcdctl(t, "put", "key4", "last")
	eventually(t, func() error {
		if !strings.Contains(first.machine.Read(first.database()), "key4") {
			return os.ErrNotExist
		}
		return nil
	})
	second.kill()
	must(t, os.Chtimes(third.machine.Path(third.database()), time.Time{}, time.Now().Add(time.Hour)))
	copied, err := TakeSnapshot(t.Context(), []Member{third.Member, first.Member})
	must(t, err)
	restoreOnto(t, archiveOf(t, copied.Snapshot, copied.Reader(t.Context())), "alone", members[:1])
	// The two that come back against advice have a quorum of their own, and must not reach the restored one.
	startAll()
	second.etcdctl(t, "put", "key5", "astray")
	first.etcdctl(t, "put", "key6", "alone")
	first.wantValues(t, "saved\nlater\nlast\nalone")
}
