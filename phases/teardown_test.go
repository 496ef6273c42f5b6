package phases

import (
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// inOwnFolder gives a host of the destroyer a machine whose paths are all moved.
func (d *destroyer) inOwnFolder(t *testing.T, name string) (*site, *resourcetest.Machine) {
	s, m := d.sites[name], resourcetest.New(t)
	s.on = m.Host()
	s.on.Transport = inFolder{Transport: s.on.Transport, root: m.Root, killed: new(atomic.Bool)}
	return s, m
}

func TestUninstallEmptiesADataFolderThatWasMoved(t *testing.T) {
	d := newDestroyer(t, pkitest.Issue(t, nil, "ca", pkitest.Authority()), firstNode)
	s, m := d.inOwnFolder(t, firstNode)
	const volumes = "data/openshift.local.volumes"
	want := map[string]string{volumes + "/pods/1/secret": "(absent)", "data/.docker/config.json": "(absent)", volumes + "/mine": "there", "data/pv/1": "there"}
	for path := range want {
		m.Write(path, "there", 0o600)
	}
	m.Write(render.NodeDir+"/"+render.NodeConfigKey, "volumeDirectory: /"+volumes+"\n", 0o600)
	m.Write("mounts", m.Path("data/pv")+"\n"+m.Path(volumes+"/pods/1")+"\n", 0o600)
	m.Program("findmnt", "cat $ROOT/mounts")
	m.Program("umount", `sed -i "\|${*: -1}|d" $ROOT/mounts`)
	if err := d.readNodes(t.Context()); err != nil {
		t.Fatal(err)
	}
	wantRefusal(t, "a mount beside it", d.refuseDamage(t.Context()), "")
	if losses := strings.Join(d.losses(s), "\n"); !strings.Contains(losses, volumes) {
		t.Errorf("the question lacks it:\n%s", losses)
	}
	// The others have paths of this machine within their scripts.
	for _, wanted := range slices.DeleteFunc(slices.Concat(d.stopped(s), d.files(s)), func(r engine.Resource) bool {
		return !strings.HasPrefix(r.ID(), "unmount") && !strings.Contains(r.ID(), " in /data/")
	}) {
		if err := ensure(t.Context(), wanted); err != nil {
			t.Fatal(engine.Problems(err))
		}
	}
	for path, content := range want {
		if got := m.Read(path); got != content {
			t.Errorf("%s is %q", path, got)
		}
	}
}

func TestUninstallClosesWhatAnInstallOpensAndNoMore(t *testing.T) {
	const own = "-A " + render.FirewallChain + " -p tcp -m state --state NEW -m tcp --dport 10050 -j ACCEPT\n"
	const stock, chain = "*filter\n-A INPUT -j REJECT\n", "*filter\n:" + render.FirewallChain + " - [0:0]\n-A INPUT -j " + render.FirewallChain + "\n-A INPUT -j REJECT\n"
	for before, want := range map[string]string{stock: stock, chain + own: chain + own} {
		d := newDestroyer(t, pkitest.Issue(t, nil, "ca", pkitest.Authority()))
		s, m := d.inOwnFolder(t, firstMaster)
		m.Write("rules", string(render.SavedIPTables([]byte(before+"COMMIT\n"), render.FirewallRules(d.cluster, s.Host))), 0o600)
		m.Program("iptables-save", "cat $ROOT/rules")
		m.Program("iptables-restore", "cat > $ROOT/rules")
		if err := ensure(t.Context(), d.rules(s).From(s.on)[0]); err != nil || m.Read("rules") != want+"COMMIT\n" {
			t.Errorf("%v; left:\n%s", err, m.Read("rules"))
		}
		if named, err := d.rules(s).Others(t.Context(), s.on); err != nil || slices.Contains(named, strings.TrimSpace(own)) != (before != stock) {
			t.Errorf("said to stay: %q, %v", named, err)
		}
	}
}
