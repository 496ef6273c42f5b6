package teardown

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// apply fails the test if there was nothing to do, or still is.
func apply(t *testing.T, h *resource.Host, item resource.Item) error {
	t.Helper()
	placed := h.Place(item)[0]
	change, err := placed.Observe(t.Context())
	if change == nil {
		t.Fatalf("no need to %s: %v", item.ID(), err)
	}
	if err := change.Apply(t.Context()); err != nil {
		return err
	}
	if left, err := placed.Observe(t.Context()); left != nil || err != nil {
		t.Fatalf("still necessary to %s: %v", item.ID(), err)
	}
	return nil
}

func wantFiles(t *testing.T, m *resourcetest.Machine, want map[string]string) {
	t.Helper()
	for path, content := range want {
		if got := m.Read(path); got != content {
			t.Errorf("%s is %q, want %q", path, got, content)
		}
	}
}

func TestNothingIsDeletedThroughAMount(t *testing.T) {
	m := resourcetest.New(t)
	const volumes = "disk/openshift.local.volumes"
	for _, path := range []string{"disk/.docker/config.json", volumes + "/pods/1/a b/data", volumes + "/lost+found/x", "disk/own/data", "disk2/data"} {
		m.Write(path, "there", 0o600)
	}
	if err := os.Symlink("disk", m.Path("origin")); err != nil {
		t.Fatal(err)
	}
	m.Write("mounts", strings.Join([]string{"/", m.Path(volumes), m.Path(volumes + `/pods/1/a\x20b`), m.Path("disk/own"), m.Path("disk2")}, "\n")+"\n", 0o600)
	m.Program("findmnt", `cat "$ROOT/mounts"`)
	// As with a server that has gone, only a lazy one succeeds.
	m.Program("umount", `[ "$2" = --lazy ] && grep -vxF -- "${4// /\\x20}" "$ROOT/mounts" > "$ROOT/left" && mv "$ROOT/left" "$ROOT/mounts"`)
	h, folders := m.Host(), []string{m.Path("origin/openshift.local.volumes"), m.Path("origin"), m.Path("absent")}

	if others, err := OtherMounts(t.Context(), h, folders); err != nil || !cmp.Equal(others, []string{m.Path("disk/own")}) {
		t.Errorf("other mounts: %q, %v", others, err)
	}
	if err := apply(t, h, Unmounted(folders...)); err != nil {
		t.Fatal(err)
	}
	if err := apply(t, h, Emptied("it", folders...)); !strings.Contains(fmt.Sprint(engine.Problems(err)), "mounted: "+m.Path("disk/own")) {
		t.Errorf("with a mount left: %v", engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{"disk/own/data": "there", "disk/.docker/config.json": "there"})

	m.Write("mounts", "/\n"+m.Path(volumes)+"\n", 0o600)
	if err := apply(t, h, Emptied("it", folders...)); err != nil {
		t.Fatal(engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{
		"disk/.docker/config.json": "(absent)", volumes + "/pods/1/a b/data": "(absent)", volumes + "/lost+found/x": "there", "disk2/data": "there",
	})

	m.Write("disk/again", "there", 0o600)
	m.Program("findmnt", "exit 1")
	if apply(t, h, Emptied("it", folders...)) == nil || m.Read("disk/again") != "there" {
		t.Error("it went on without knowing what is mounted")
	}
}

func TestOnlyWhatIsTheClustersGoes(t *testing.T) {
	m := resourcetest.New(t)
	const key, resolver = "state/backup/20200101T000000Z/etc/origin/master/ca.key", "state/backup/20300102T030405Z/etc/resolv.conf"
	for _, path := range []string{"data/member/snap/db", "data/replaced-1/snap/db", "data/photos", "state/baseline/etc/x", key, resolver} {
		m.Write(path, "there", 0o600)
	}
	h := m.Host()
	for _, item := range []resource.Item{OwnDataFolder(m.Path("data")), Records(h)[1]} {
		if err := apply(t, h, item); err != nil {
			t.Fatal(engine.Problems(err))
		}
	}
	wantFiles(t, m, map[string]string{
		"data/member/snap/db": "(absent)", "data/replaced-1/snap/db": "(absent)", "data/photos": "there", "state/baseline/etc/x": "(absent)", key: "(absent)", resolver: "there",
	})
}

func TestResolvConfGoesBack(t *testing.T) {
	const site = "options timeout:2\nsearch example.com\nnameserver 192.0.2.1\nnameserver 192.0.2.2\n"
	for name, live := range map[string]string{
		"shiftctl's": string(render.ResolvConf([]byte(site), "192.0.2.11")),
		"upstream's": "# nameserver updated by /etc/NetworkManager/dispatcher.d/99-origin-dns.sh\noptions timeout:2\nsearch cluster.local example.com\nnameserver 192.0.2.11",
		"untouched":  site,
	} {
		if got := string(siteResolvConf([]byte(live), []string{"192.0.2.1", "192.0.2.2"})); got != site {
			t.Errorf("%s became:\n%s", name, got)
		}
	}
}

func TestRulesGoAndSSHStaysOpen(t *testing.T) {
	const (
		head   = "*filter\n:INPUT ACCEPT [0:0]\n:DOCKER - [0:0]\n-A INPUT -p tcp -m tcp --dport 22 -j ACCEPT\n"
		tail   = "-A INPUT -j REJECT\n-A FORWARD -s 10.9.0.0/16 -j ACCEPT\n-A FORWARD -j DOCKER\n-A FORWARD -j REJECT\nCOMMIT\n"
		sshd   = " -p tcp -m state --state NEW -m tcp --dport 2222 -j ACCEPT"
		proxys = "*nat\n:KUBE-SERVICES - [0:0]\n:OPENSHIFT-MASQUERADE - [0:0]\n-A OUTPUT -m comment --comment \"a b\" -j KUBE-SERVICES\n-A KUBE-SERVICES -j RETURN\nCOMMIT\n"
	)
	installed := append(render.SavedIPTables([]byte(head+tail), []string{
		"INPUT -j OS_FIREWALL_ALLOW", "OS_FIREWALL_ALLOW -p tcp -m tcp --dport 9000:10000 -j ACCEPT", "OS_FIREWALL_ALLOW" + sshd,
		"OS_FIREWALL_ALLOW -s 10.128.0.0/14 -p udp -m udp --dport 53 -j ACCEPT", "FORWARD -s 10.128.0.0/14 -j ACCEPT", "FORWARD -d 10.128.0.0/14 -j ACCEPT",
	}), proxys...)
	for _, c := range []struct {
		rules Rules
		want  string
	}{
		{Rules{SSHPorts: []int{22}, OfNode: true}, head + tail + "*nat\nCOMMIT\n"},
		{Rules{SSHPorts: []int{22, 2222}}, head + "-A INPUT" + sshd + "\n" + tail + proxys},
		{Rules{SSHPorts: []int{9022}}, head + "-A INPUT -p tcp -m tcp --dport 9000:10000 -j ACCEPT\n" + tail + proxys},
	} {
		if diff := cmp.Diff(c.want, string(c.rules.without(installed))); diff != "" {
			t.Errorf("%+v:\n%s", c.rules, diff)
		}
	}
	if left := (Rules{}).without(nil); left != nil {
		t.Errorf("an absent file became %q", left)
	}
}

func TestFirewalldLosesOnlyTheNamedPorts(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("now", "10250/tcp\n25/tcp\n", 0o600)
	m.Write("saved", "10250/tcp\n25/tcp\n8443/tcp\n", 0o600)
	m.Program("firewall-cmd", `file=$ROOT/now; [ "$1" != --permanent ] || { file=$ROOT/saved; shift; }
		if [ "$1" = --list-ports ]; then xargs < "$file"; else grep -qx "${1#*=}" "$file" && sed -i "\|^${1#*=}$|d" "$file"; fi`)
	if err := apply(t, m.Host(), ClosedInFirewalld([]string{"10250/tcp", "8443/tcp", "80/tcp"})); err != nil {
		t.Fatal(engine.Problems(err))
	}
	wantFiles(t, m, map[string]string{"now": "25/tcp\n", "saved": "25/tcp\n"})
}
