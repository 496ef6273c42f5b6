package recovery

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/archive/archivetest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// converge does what the engine does, and counts the changes.
func converge(t *testing.T, resources ...engine.Resource) (changes int) {
	t.Helper()
	for _, r := range resources {
		change, err := r.Observe(t.Context())
		if must(t, err); change == nil {
			continue
		}
		if err := change.Apply(t.Context()); err != nil {
			t.Fatalf("%s: %v", change.Summary, engine.Problems(err))
		}
		if left, err := r.Observe(t.Context()); left != nil || err != nil {
			t.Fatalf("%s is not done: %v", change.Summary, err)
		}
		changes++
	}
	return changes
}

func archiveOf(t *testing.T, described archive.Snapshot, snapshot io.Reader) *archive.Archive {
	t.Helper()
	path := filepath.Join(t.TempDir(), "a.tar.gz")
	must(t, archive.Save(path, archive.Manifest{Hosts: []archive.Host{{Name: "m"}}, Snapshot: described}, snapshot, nil))
	opened, err := archive.Open(path, archive.Keys{})
	must(t, err)
	return opened
}

func newMachine(t *testing.T) *resourcetest.Machine {
	m := resourcetest.New(t)
	// There is no account for etcd here, and no reason to flush this machine's disks.
	m.Program("chown", "")
	m.Program("sync", "")
	return m
}

var attempt = Attempt{Archive: "id", Began: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Token: "token", Peers: "m=https://m:2380"}

func TestDataIsReplacedOnlyOnceItIsMadeAndTheOldIsKept(t *testing.T) {
	m := newMachine(t)
	m.Write("data/etcd/member/snap/db", "old", 0o600)
	snapshot, described := archivetest.Snapshot("new")
	data := Data{Member: memberOn(t, "m", m, nil), Archive: archiveOf(t, described, bytes.NewReader(snapshot)), Attempt: attempt}

	m.Write("data/etcd/.shiftctl-restore/snapshot.db", "half an upload", 0o600)
	m.Write("data/etcd/.shiftctl-restore/result", "1 0\n", 0o600)
	if err := data.Built(t.Context()); err == nil || engine.IsPermanent(err) {
		t.Errorf("the result of another run counts: %v", err)
	}
	m.Program("etcdctl", "echo no room >&2; exit 1")
	converge(t, data.Upload(), data.Build())
	if err := data.Built(t.Context()); !engine.IsPermanent(err) || !strings.Contains(fmt.Sprint(engine.Problems(err)), "no room") {
		t.Errorf("a failure of etcdctl gives %v", engine.Problems(err))
	}
	if swap, _ := data.Swap().Observe(t.Context()); swap.Apply(t.Context()) == nil || m.Read("data/etcd/member/snap/db") != "old" {
		t.Error("the data was given up for nothing")
	}

	m.Program("etcdctl", `mkdir -p data/member/snap && cp snapshot.db data/member/snap/db`)
	data.On.RunStarted = time.Now()
	if changes := converge(t, data.Upload(), data.Build()); changes != 1 {
		t.Errorf("the next run made %d changes, and needs no second upload", changes)
	}
	must(t, data.Built(t.Context()))
	m.Program("flock", "exit 1")
	if swap, _ := data.Swap().Observe(t.Context()); swap.Apply(t.Context()) == nil || m.Read("data/etcd/member/snap/db") != "old" {
		t.Error("the data was taken from under a running member")
	}
	must(t, os.Remove(m.Path("bin/flock")))
	must(t, os.Chmod(m.Path("data/etcd"), 0o755))
	converge(t, data.Swap())
	if info, err := os.Stat(m.Path("data/etcd")); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the data directory keeps the mode that its package gave it: %v, %v", info, err)
	}
	if m.Read("data/etcd/member/snap/db") != string(snapshot) || m.Read("data/etcd/replaced-20300102T030405Z/snap/db") != "old" {
		t.Error("the data is not the new, or the old is not kept")
	}
	record, rebuilt, err := ReadRecord(t.Context(), data.On)
	if left, _ := os.ReadDir(m.Path("data/etcd")); err != nil || rebuilt || record != (Record{1, attempt, Replaced}) || len(left) != 2 {
		t.Errorf("%+v, %v, %v, %v", record, rebuilt, err, left)
	}
}

func TestAnAttemptContinuesOnlyIfEveryHostIsInIt(t *testing.T) {
	fresh := Attempt{Archive: attempt.Archive, Peers: attempt.Peers, Token: "new"}
	differing := func(change func(*Attempt)) Record {
		other := attempt
		change(&other)
		return Record{1, other, Replaced}
	}
	begun := Record{1, attempt, Begun}
	if got, ok := fresh.Continued([]Record{begun, {1, attempt, Replaced}}); !ok || got != attempt {
		t.Errorf("got %+v", got)
	}
	for name, records := range map[string][]Record{
		"a rebuilt host":  {begun, {}},
		"no record":       {{}, {}},
		"another attempt": {begun, differing(func(a *Attempt) { a.Token = "other" })},
		"another archive": {differing(func(a *Attempt) { a.Archive = "other" })},
		"other members":   {differing(func(a *Attempt) { a.Peers = "other" })},
		"only the data":   {differing(func(a *Attempt) { a.DataOnly = true })},
	} {
		if _, ok := fresh.Continued(records); ok {
			t.Errorf("continued with %s", name)
		}
	}
}

func TestTheBuilderIsTheMembersPodWithAnotherCommand(t *testing.T) {
	const manifest = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "master-etcd", "labels": {"openshift.io/component": "etcd"}},
		"spec": {
		"hostNetwork": true, "restartPolicy": "Always", "volumes": [{"name": "d", "hostPath": {"path": "/data/etcd"}}],
		"containers": [{"name": "etcd", "image": "r/etcd:3.2", "args": ["exec etcd"], "livenessProbe": {}, "volumeMounts": [{"name": "d",
			"mountPath": "/data/etcd/"}]}]}}`
	member := memberOn(t, "m", newMachine(t), map[string]string{"/etc/origin/node/pods/etcd.yaml": manifest})
	content, err := Data{Member: member, Archive: new(archive.Archive), Attempt: attempt}.builderPod()
	must(t, err)
	var pod corev1.Pod
	must(t, yaml.UnmarshalStrict(content, &pod))
	c := pod.Spec.Containers[0]
	if pod.Name != "master-etcd-restore" || pod.Labels != nil || pod.Spec.RestartPolicy != "Never" || len(pod.Spec.Volumes) != 1 ||
		c.Image != "r/etcd:3.2" || c.Args != nil || c.LivenessProbe != nil || len(c.VolumeMounts) != 1 ||
		c.Command[4] != "/data/etcd/.shiftctl-restore" {
		t.Errorf("%s", content)
	}
	if strings.Contains(buildScript, "$(") || strings.Contains(buildScript, "$$") {
		t.Error("a kubelet would expand part of the script")
	}
}

func TestFilesKeepWhatTheyReplace(t *testing.T) {
	m := newMachine(t)
	const current, pod = "/etc/origin/node/certificates/kubelet-client-current.pem", "/etc/origin/node/pods/apiserver.yaml"
	for _, path := range []string{"/etc/origin/master/ca.key", "/etc/origin/master/newer", current, pod, "/etc/sysconfig/docker"} {
		m.Write(path, "host's", 0o600)
	}
	saved := &archive.Host{Entries: []archive.Entry{
		archivetest.File("/etc/origin/master/ca.key", "saved"), archivetest.File(pod, "saved"),
		archivetest.File("/etc/sysconfig/docker", "saved"),
		{Path: current, Kind: archive.Link, Target: "expired.pem"},
	}}
	h := rootedHost(m)
	converge(t, append(h.Place(Held(pod)), Files(h, saved, archive.Cluster)...)...)
	if m.Read(pod) != "(absent)" {
		t.Error("a pod would start before the data is in place")
	}
	converge(t, h.Place(Released(pod))...)
	for path, want := range map[string]string{
		"/etc/origin/master/ca.key": "saved", h.BackupDir() + "/etc/origin/master/ca.key": "host's", pod: "saved",
		"/etc/origin/master/newer": "host's", current: "host's", "/etc/sysconfig/docker": "host's",
	} {
		if got := m.Read(path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
}

func TestADirectoryThatThePackageMadeGetsItsOwnerBack(t *testing.T) {
	m := newMachine(t)
	m.Write("etc/etcd/etcd.conf", "the package's", 0o644)
	m.Program("chown", `echo "$2 ${3#"$ROOT"}" >> "$ROOT/chowned"`)
	saved := &archive.Host{Entries: []archive.Entry{{Path: "/etc/etcd", Kind: archive.Directory, Mode: 0o700, Owner: "54321:54321"}}}
	for _, file := range Files(rootedHost(m), saved, archive.Cluster) {
		if change, err := file.Observe(t.Context()); change != nil {
			must(t, change.Apply(t.Context()))
		} else {
			must(t, err)
		}
	}
	if got := m.Read("chowned"); got != "54321:54321 /etc/etcd\n" {
		t.Errorf("given away: %q", got)
	}
	own := archive.Entry{Path: "/etc/etcd", Owner: fmt.Sprintf("%d:%d", os.Getuid(), os.Getgid())}
	if changes := converge(t, rootedHost(m).Place(owned(own))...); changes != 0 {
		t.Error("a folder is given to its owner")
	}
}
