package recovery

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/archive/archivetest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestCollect(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("rpm", `echo package origin-node 3.11.0-1.el7; echo package etcd is not installed; exit 1`)
	m.Program("systemctl", `[ "$2" = docker ] && echo enabled`)
	m.Write("etc/origin/master/ca.key", "key", 0o600)
	m.Write("etc/origin/master/with blank", "", 0o640)
	m.Write("etc/origin/master/audit.log", "", 0o600)
	m.Write("etc/origin/master/.ca.key.shiftctl", "staged", 0o600)
	m.Write("etc/origin/master/line\nbreak", "", 0o600)
	m.Write("etc/bought/live/key.pem", "bought", 0o400)
	m.Write("etc/origin/node/pods/.held-etcd.yaml.shiftctl", "held", 0o600)
	m.Write("etc/origin/node/pods/.held-apiserver.yaml.shiftctl", "held", 0o600)
	m.Write("etc/origin/node/pods/apiserver.yaml", "live", 0o600)
	m.Write("etc/unrelated", "other", 0o600)
	must(t, errors.Join(
		os.Truncate(m.Path("etc/origin/master/audit.log"), archive.LargestFile+1),
		os.Symlink("ca.key", m.Path("etc/origin/master/inside")),
		os.Symlink("../../bought/live/key.pem", m.Path("etc/origin/master/outside")),
		os.Symlink("../../bought/live", m.Path("etc/origin/master/named")),
		os.Symlink("../../gone", m.Path("etc/origin/master/dangling")),
	))
	saved, err := Collect(t.Context(), rootedHost(m))
	must(t, err)

	var got []string
	for _, e := range saved.Entries {
		if e.Kind != archive.Directory {
			got = append(got, fmt.Sprintf("%s %s %o %s%s", strings.TrimPrefix(e.Path, "/etc/origin/master/"), e.Kind, e.Mode, e.Content, e.Target))
		}
	}
	want := []string{
		"ca.key file 600 key", "inside link 777 ca.key", "named/key.pem file 400 bought", "outside file 400 bought", "with blank file 640 ",
		"/etc/origin/node/pods/apiserver.yaml file 600 live", "/etc/origin/node/pods/etcd.yaml file 600 held",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, phrase := range []string{`audit.log" is larger than 16 MiB`, `dangling" is a link`, `line\nbreak" is not a plain path`} {
		if len(saved.LeftOut) != 3 || !strings.Contains(strings.Join(saved.LeftOut, "\n"), phrase) {
			t.Errorf("no %s among three in %q", phrase, saved.LeftOut)
		}
	}
	if got := fmt.Sprint(saved.Packages, saved.Units); got != "map[origin-node:3.11.0-1.el7] [docker]" {
		t.Error(got)
	}
	saved.Name = "m"
	snapshot, described := archivetest.Snapshot("")
	must(t, archive.Write(io.Discard, archive.Manifest{Hosts: []archive.Host{saved}, Snapshot: described}, bytes.NewReader(snapshot), nil))
}

func TestAFileThatTheMasterNamesElsewhereIsSaved(t *testing.T) {
	m := resourcetest.New(t)
	m.Program("rpm", ":")
	m.Program("systemctl", ":")
	m.Write("etc/origin/master/master-config.yaml", `etcdClientInfo: {urls: [a]}
auditConfig: {auditFilePath: /var/lib/origin/audit.log}
kubernetesMasterConfig: {apiServerArguments: {experimental-encryption-provider-config: [/etc/pki/encryption.yaml]}}`, 0o600)
	for _, file := range []string{"etc/pki/encryption.yaml", "etc/pki/unnamed", "var/lib/origin/audit.log"} {
		m.Write(file, "content", 0o600)
	}
	saved, err := Collect(t.Context(), rootedHost(m))
	must(t, err)
	if saved.File("/etc/pki/encryption.yaml") == nil || saved.File("/etc/pki/unnamed") != nil ||
		saved.File("/var/lib/origin/audit.log") != nil {
		t.Errorf("saved: %+v", saved.Entries)
	}
}

func memberOn(t *testing.T, name string, m *resourcetest.Machine, more map[string]string) Member {
	t.Helper()
	files := map[string]string{
		"/etc/etcd/etcd.conf": "#ETCD_WAL_DIR=/x\nETCD_NAME=" + name +
			"\nETCD_DATA_DIR=\"/data/etcd/\"\nETCD_INITIAL_ADVERTISE_PEER_URLS=https://" + name + ":2380\n",
	}
	member, err := MemberOf(name, rootedHost(m), func(path string) []byte {
		if content := files[path] + more[path]; content != "" {
			return []byte(content)
		}
		return nil
	})
	must(t, err)
	return member
}

func TestWithoutAQuorumTheNewestDatabaseIsCopied(t *testing.T) {
	stale, fresh, empty := resourcetest.New(t), resourcetest.New(t), resourcetest.New(t)
	members := []Member{memberOn(t, "empty", empty, nil), memberOn(t, "stale", stale, nil), memberOn(t, "fresh", fresh, nil)}
	if _, err := TakeSnapshot(t.Context(), members); !errors.Is(err, ErrNoData) {
		t.Errorf("without data: %v", err)
	}
	const db = "data/etcd/member/snap/db"
	// It takes more than one piece.
	data := string(archivetest.Database("fresh")) + strings.Repeat("x", pieceSize)
	fresh.Write(db, data, 0o600)
	stale.Write(db, "stale", 0o600)
	must(t, os.Chtimes(stale.Path(db), time.Time{}, time.Now().Add(-time.Hour)))

	snapshot, err := TakeSnapshot(t.Context(), members)
	must(t, err)
	got, err := io.ReadAll(snapshot.Reader(t.Context()))
	must(t, err)
	want := archive.Snapshot{Host: "fresh", Size: int64(len(data)), SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(data))), Copied: true}
	if snapshot.Snapshot != want || string(got) != data {
		t.Errorf("%+v with %d bytes, want %+v", snapshot.Snapshot, len(got), want)
	}
	snapshot.Discard(t.Context())
	wantOnlyMember := func() {
		t.Helper()
		if left, _ := os.ReadDir(fresh.Path("data/etcd")); len(left) != 1 {
			t.Errorf("left on the host: %v", left)
		}
	}
	wantOnlyMember()

	for program, c := range map[string][2]string{"cmp": {"exit 1", "keeps changing"}, "df": {"echo 1024", "1 MiB free"}} {
		fresh.Program(program, c[0])
		if _, err := TakeSnapshot(t.Context(), members); !strings.Contains(fmt.Sprint(engine.Problems(err)), c[1]) {
			t.Errorf("got %v, want %q", engine.Problems(err), c[1])
		}
		wantOnlyMember()
		must(t, os.Remove(fresh.Path("bin/"+program)))
	}
}

// databaseAt has a former root on its third page, and the present one on its fourth.
func databaseAt(former, applied uint64) string {
	const size = 4096
	pages := make([]byte, 4*size)
	for i, index := range []uint64{former, applied} {
		binary.LittleEndian.PutUint32(pages[i*size+pageSizeAt:], size)
		pages[i*size+rootAt], pages[i*size+transactionAt] = byte(2+i), byte(7+i)
		copy(pages[(2+i)*size+100:], binary.BigEndian.AppendUint64([]byte(appliedKey), index))
	}
	return string(pages)
}

func TestAMemberThatOnlyRestartsIsNotTheNewest(t *testing.T) {
	const db = "data/etcd/member/snap/db"
	crashing, survivor := resourcetest.New(t), resourcetest.New(t)
	crashing.Write(db, databaseAt(200, 255), 0o600)
	survivor.Write(db, databaseAt(100, 256), 0o600)
	must(t, os.Chtimes(survivor.Path(db), time.Time{}, time.Now().Add(-time.Hour)))
	snapshot, err := TakeSnapshot(t.Context(), []Member{memberOn(t, "crashing", crashing, nil), memberOn(t, "survivor", survivor, nil)})
	if must(t, err); snapshot.Host != "survivor" {
		t.Errorf("the database of %s is copied", snapshot.Host)
	}
}
