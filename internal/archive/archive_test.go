package archive_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/archive/archivetest"
)

// sample is what the files in testdata hold. They are never written again.
func sample() (archive.Manifest, []byte) {
	snapshot, described := archivetest.Snapshot("made-up data")
	return archive.Manifest{
		Format: 1, Created: time.Date(2026, 12, 25, 15, 0, 0, 0, time.UTC), Writer: "test", Cluster: "api.example.com", Snapshot: described,
		Absent: []string{"master2.example.com"},
		Hosts: []archive.Host{{
			Name: "master1.example.com", Hostname: "master1.example.com", IP: "192.0.2.11", Master: true, Etcd: true,
			Packages: map[string]string{"origin-node": "3.11.0-1.el7"}, Units: []string{"docker"},
			LeftOut: []string{"/etc/origin/master/audit.log is larger than 16 MiB"},
			Entries: []archive.Entry{
				archivetest.File("/etc/etcd/etcd.conf", "ETCD_NAME=master1.example.com\n"),
				{Path: "/etc/origin/master", Kind: archive.Directory, Mode: 0o700, Owner: "root:root"},
				archivetest.File("/etc/origin/master/ca.key", "made-up key\n"),
				{Path: "/etc/origin/master/current.key", Kind: archive.Link, Mode: 0o777, Owner: "root:root", Target: "ca.key"},
				archivetest.File("/etc/origin/master/htpasswd", ""),
			},
		}},
	}, snapshot
}

func packed(t *testing.T, lock archive.Lock) []byte {
	t.Helper()
	manifest, snapshot := sample()
	var out bytes.Buffer
	if err := archive.Write(&out, manifest, bytes.NewReader(snapshot), lock); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func store(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantSample(t *testing.T, a *archive.Archive) {
	t.Helper()
	manifest, snapshot := sample()
	if diff := cmp.Diff(manifest, a.Manifest); diff != "" {
		t.Error(diff)
	}
	var copied bytes.Buffer
	if err := a.CopySnapshot(&copied); err != nil || !bytes.Equal(copied.Bytes(), snapshot) {
		t.Errorf("the snapshot came back with %d bytes: %v", copied.Len(), err)
	}
}

func wantRefusal(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want an error with %q", err, phrase)
	}
}

var madeUpKeys = archive.Keys{IdentityFiles: []string{"testdata/made-up-identity.txt"}}

func madeUpLock(t *testing.T) archive.Lock {
	t.Helper()
	lock, err := archive.NewLock([]string{"testdata/made-up-recipient.txt"}, "")
	if err != nil {
		t.Fatal(err)
	}
	return lock
}

// Every later release must pass this with the files as they are.
func TestFormat1StillOpens(t *testing.T) {
	for _, name := range []string{"format-1.tar.gz", "format-1.tar.gz.age"} {
		a, err := archive.Open(filepath.Join("testdata", name), madeUpKeys)
		if err != nil {
			t.Fatal(err)
		}
		wantSample(t, a)
		if got := string(a.Hosts[0].File("/etc/origin/master/current.key")); got != "made-up key\n" ||
			a.Encrypted != strings.HasSuffix(name, ".age") {
			t.Errorf("%s: the link leads to %q, and encrypted is %v", name, got, a.Encrypted)
		}
	}
}

func TestSaveIsPrivateWholeOrAbsent(t *testing.T) {
	manifest, snapshot := sample()
	dir := t.TempDir()
	path := filepath.Join(dir, "a.tar.gz")
	wantRefusal(t, archive.Save(path, manifest, bytes.NewReader(snapshot[:500]), nil), "unexpected EOF")
	wantRefusal(t, archive.Save(path, manifest, bytes.NewReader(make([]byte, len(snapshot))), nil), "does not match its checksum")
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("a failure left %v", left)
	}
	if err := archive.Save(path, manifest, bytes.NewReader(snapshot), nil); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("%v, %v", info, err)
	}
	manifest.Cluster = "other"
	if err := archive.Save(path, manifest, bytes.NewReader(snapshot), nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second save: %v", err)
	}
	a, err := archive.Open(path, archive.Keys{})
	if err != nil {
		t.Fatal(err)
	}
	wantSample(t, a)

	if err := errors.Join(os.Remove(path), archive.Save(path, manifest, bytes.NewReader(snapshot), nil)); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, a.CopySnapshot(io.Discard), "has been replaced")
}

func TestASnapshotMustBeEtcds(t *testing.T) {
	manifest, snapshot := sample()
	write := func(content []byte, copied bool) error {
		manifest.Snapshot = archive.Snapshot{Size: int64(len(content)), SHA256: fmt.Sprintf("%x", sha256.Sum256(content)), Copied: copied}
		return archive.Write(io.Discard, manifest, bytes.NewReader(content), nil)
	}
	wantRefusal(t, write(snapshot[:1024], false), "a valid etcd checksum")
	wantRefusal(t, write(make([]byte, 1024), true), "not an etcd database")
	wantRefusal(t, write([]byte("x"), true), "too short")
	if err := write(snapshot[:1024], true); err != nil {
		t.Error(err)
	}
}

func TestCutsAndFlippedBytesAreNoticed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	for _, lock := range []archive.Lock{nil, madeUpLock(t)} {
		whole := packed(t, lock)
		for i := len(whole) - 1; i >= 0; i -= 7 {
			if _, err := archive.Open(store(t, path, whole[:i]), madeUpKeys); err == nil {
				t.Fatalf("the first %d of %d bytes were accepted", i, len(whole))
			}
			flipped := slices.Clone(whole)
			flipped[i] ^= 0x10
			// Some bytes of gzip's mean nothing.
			if a, err := archive.Open(store(t, path, flipped), madeUpKeys); err == nil && lock != nil {
				t.Fatalf("byte %d of an encrypted archive can be changed", i)
			} else if err == nil {
				wantSample(t, a)
			}
		}
		_, err := archive.Open(store(t, path, slices.Concat(whole, []byte("and some more bytes"))), madeUpKeys)
		wantRefusal(t, err, "damaged")
	}
}

func TestKeys(t *testing.T) {
	dir := t.TempDir()
	toKey := store(t, filepath.Join(dir, "key.age"), packed(t, madeUpLock(t)))
	other, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	for phrase, files := range map[string][]string{
		"--identity":                 {},
		"none of the keys":           {store(t, filepath.Join(dir, "other"), []byte(other.String()))},
		"not an age secret key file": {"testdata/made-up-recipient.txt"},
	} {
		_, err := archive.Open(toKey, archive.Keys{IdentityFiles: files})
		wantRefusal(t, err, phrase)
	}

	lock, err := archive.NewLock(nil, "right")
	if err != nil {
		t.Fatal(err)
	}
	lock[0].(*age.ScryptRecipient).SetWorkFactor(2)
	withPassphrase := store(t, filepath.Join(dir, "passphrase.age"), packed(t, lock))
	saying := func(text string) archive.Keys {
		return archive.Keys{Passphrase: func() (string, error) { return text, nil }}
	}
	_, err = archive.Open(withPassphrase, madeUpKeys)
	wantRefusal(t, err, "--passphrase-file")
	_, err = archive.Open(withPassphrase, saying("wrong"))
	wantRefusal(t, err, "the passphrase is wrong")
	a, err := archive.Open(withPassphrase, saying("right"))
	if err != nil {
		t.Fatal(err)
	}
	wantSample(t, a)

	for recipient, phrase := range map[string]string{
		other.String(): "was given a secret key", "testdata/made-up-identity.txt": "contains a secret key", "age1typo": "the recipient age1typo",
		"": "starts with age1",
	} {
		_, err := archive.NewLock([]string{recipient}, "")
		if wantRefusal(t, err, phrase); strings.Contains(fmt.Sprint(err), other.String()) {
			t.Error("the message has the secret key")
		}
	}
	_, err = archive.NewLock([]string{other.Recipient().String()}, "too")
	wantRefusal(t, err, "only one")
}

type tarMember struct {
	tar.Header
	content string
}

func unpack(t *testing.T, whole []byte) (members []tarMember) {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(whole))
	if err != nil {
		t.Fatal(err)
	}
	for in := tar.NewReader(unzipped); ; {
		header, err := in.Next()
		if err != nil {
			return members
		}
		content, _ := io.ReadAll(in)
		members = append(members, tarMember{*header, string(content)})
	}
}

func repack(t *testing.T, members []tarMember) []byte {
	t.Helper()
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	w := tar.NewWriter(zipped)
	for _, m := range members {
		m.Size = int64(len(m.content))
		if err := w.WriteHeader(&m.Header); err != nil {
			t.Fatal(err)
		}
		_, _ = io.WriteString(w, m.content)
	}
	if err := errors.Join(w.Close(), zipped.Close()); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// reworded replaces text in the manifest and in the names, and makes the checksums agree.
func reworded(old, replacement string) func([]tarMember) []tarMember {
	return func(members []tarMember) []tarMember {
		members[0].content = strings.ReplaceAll(members[0].content, old, replacement)
		sums := &members[len(members)-1]
		sums.content = ""
		for i := range members[:len(members)-1] {
			members[i].Name = strings.ReplaceAll(members[i].Name, old, replacement)
			sums.content += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(members[i].content)), members[i].Name)
		}
		return members
	}
}

func TestAlteredArchivesAreRefused(t *testing.T) {
	edit := func(i int, change func(*tarMember)) func([]tarMember) []tarMember {
		return func(members []tarMember) []tarMember {
			change(&members[i])
			return members
		}
	}
	const key, last = 2, "/etc/origin/master/htpasswd"
	for name, c := range map[string]struct {
		alter  func([]tarMember) []tarMember
		phrase string
	}{
		"nothing":       {reworded("absent text", ""), ""},
		"a later field": {reworded(`"writer"`, `"later": 1, "writer"`), ""},
		"a file":        {edit(key, func(m *tarMember) { m.content = "other" }), "master/ca.key does not match its checksum"},
		"the snapshot":  {edit(4, func(m *tarMember) { m.content = strings.Replace(m.content, "made", "MADE", 1) }), "snapshot does not match"},
		"a mode": {
			edit(0, func(m *tarMember) { m.content = strings.Replace(m.content, "0600", "0666", 1) }), "manifest.json does not match",
		},
		"a file is gone": {func(m []tarMember) []tarMember {
			return slices.Delete(m, key, key+1)
		}, "where hosts/master1.example.com/etc/origin/master/ca.key was expected"},
		"no checksums":    {func(m []tarMember) []tarMember { return m[:len(m)-1] }, "SHA256SUMS is missing"},
		"a file is added": {func(m []tarMember) []tarMember { return append(m, tarMember{Header: tar.Header{Name: "../x"}}) }, "does not list"},
		"another tar":     {func(m []tarMember) []tarMember { return m[1:] }, "not a shiftctl backup"},
		"a link in the tar": {
			edit(key, func(m *tarMember) { m.Typeflag, m.Linkname, m.content = tar.TypeSymlink, "/etc/hosts", "" }), "not a regular file",
		},
		"a later format":     {reworded(`"format": 1`, `"format": 2`), "use a newer shiftctl"},
		"a path that climbs": {reworded(last, "/etc/origin/master/x/../../../hosts"), "not a plain path"},
		"a relative path":    {reworded(last, "etc/origin/x"), "outside the directories"},
		"a path elsewhere":   {reworded(last, "/root/notes"), "outside the directories"},
		"a similar folder":   {reworded(last, "/etc/original"), "outside the directories"},
		"a path twice":       {reworded(last, "/etc/origin/master/current.key"), "twice"},
		"a host that climbs": {reworded("master1.example.com", ".."), "not a valid hostname"},
		"a host with a path": {reworded("master1.example.com", "a/b"), "not a valid hostname"},
		"beneath a link":     {reworded(last, "/etc/origin/master/current.key/x"), "inside the link"},
		"an absolute link":   {reworded(`"ca.key"`, `"/etc/hosts"`), "which is outside the directories"},
		"a link that climbs": {reworded(`"ca.key"`, `"../../hosts"`), "which is outside the directories"},
		"through a link":     {reworded(`"ca.key"`, `"other/../ca.key"`), "which is outside the directories"},
		"a device":           {reworded(`"link"`, `"device"`), "unknown kind"},
		"set-user-ID":        {reworded(`"0700"`, `"4700"`), "out of range"},
		"an option as owner": {reworded("root:root", "--help:x"), "has the owner"},
		"an option as RPM":   {reworded("origin-node", "--help"), "not a valid unit, package or version"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := archive.Open(store(t, filepath.Join(t.TempDir(), "a"), repack(t, c.alter(unpack(t, packed(t, nil))))), archive.Keys{})
			if c.phrase != "" {
				wantRefusal(t, err, c.phrase)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABaselineGoesWithItsFile(t *testing.T) {
	for path, want := range map[string]archive.Use{
		"/etc/etcd/etcd.conf": archive.Cluster, "/etc/sysconfig/docker": archive.System, "/etc/sysconfig/docker-storage-setup": archive.Reference,
	} {
		for _, entry := range []archive.Entry{{Path: path}, {Path: archive.BaselineDir + path}} {
			if entry.Use() != want {
				t.Errorf("%s has the use %d, want %d", entry.Path, entry.Use(), want)
			}
		}
	}
}
