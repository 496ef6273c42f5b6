package phases_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/teardown"
	"github.com/shiftctl/shiftctl/inventory"
	"github.com/shiftctl/shiftctl/phases"
)

func TestUninstallEmptiesADataDirectoryThatWasMoved(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	m := c.hosts[firstNode]
	const volumes = "data/openshift.local.volumes"
	want := map[string]string{
		volumes + "/pods/1/secret": "(absent)", "data/.docker/config.json": "(absent)", volumes + "/mine": "there", "data/pv/1": "there",
	}
	for path := range want {
		m.Write(path, "there", 0o600)
	}
	m.Write(layout.NodeDir+"/"+layout.NodeConfigKey, "volumeDirectory: /"+volumes+"\n", 0o600)
	m.Write("mounts", m.Path("data/pv")+"\n"+m.Path(volumes+"/pods/1")+"\n", 0o600)
	m.Program("timeout", `exec "${@:4}"`)
	m.Program("findmnt", "cat $ROOT/mounts")
	m.Program("umount", `sed -i "\|${*: -1}|d" $ROOT/mounts`)
	c.options.Prompts.Confirm = func(losses []string) bool {
		c.wantSaid(strings.Join(losses, "\n"), volumes)
		return true
	}
	c.succeed(uninstallFrom(firstNode), onlyInit)
	// The others have paths of this machine within their scripts.
	c.must(step.Ensure(t.Context(), slices.Concat(c.wanted("stop/host", "unmount"), c.wanted("files/host", " in /data/"))...))
	for path, content := range want {
		if got := m.Read(path); got != content {
			t.Errorf("%s is %q", path, got)
		}
	}
}

func TestUninstallClosesWhatAnInstallOpensAndNoMore(t *testing.T) {
	t.Parallel()
	const own = "-A " + layout.FirewallChain + " -p tcp -m state --state NEW -m tcp --dport 10050 -j ACCEPT\n"
	const stock, chain = "*filter\n-A INPUT -j REJECT\n",
		"*filter\n:" + layout.FirewallChain + " - [0:0]\n-A INPUT -j " + layout.FirewallChain + "\n-A INPUT -j REJECT\n"
	for before, want := range map[string]string{stock: stock, chain + own: chain + own} {
		c := newCluster(t)
		c.succeed(uninstallFrom(), onlyInit)
		m, h := c.hosts[firstMaster], c.live.Host(firstMaster)
		m.Write("rules", string(render.SavedIPTables([]byte(before+"COMMIT\n"), render.FirewallRules(c.live.Cluster, h.Host))), 0o600)
		m.Program("iptables-save", "cat $ROOT/rules")
		m.Program("iptables-restore", "cat > $ROOT/rules")
		if err := step.Ensure(t.Context(), c.wanted("network/host@"+firstMaster, "the running firewall")[0]); err != nil ||
			m.Read("rules") != want+"COMMIT\n" {
			t.Errorf("%v; left:\n%s", err, m.Read("rules"))
		}
		rules := teardown.Rules{Ports: c.live.Cluster.OpenPorts(h.Host), SSHPorts: []int{22}}
		if named, err := rules.Others(t.Context(), h.Exec); err != nil || slices.Contains(named, strings.TrimSpace(own)) != (before != stock) {
			t.Errorf("said to stay: %q, %v", named, err)
		}
	}
}

func TestAnAddOnIsNotUninstalledBeforeItsAdoption(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	for _, master := range masters {
		c.must(os.RemoveAll(c.hosts[master].Path(resource.StateDir + "/baseline")))
	}
	c.wantSaid(c.run(with(phases.Uninstall, "logging"), whole), "cannot tell which objects", "shiftctl adopt")
}

func TestUninstallRefusesMoreThanWasAsked(t *testing.T) {
	t.Parallel()
	other := string(pkitest.Issue(t, nil, "other", pkitest.Authority()).Cert)
	asItIs := func(*fakeCluster) {}
	foreignWorker := func(c *fakeCluster) { c.hosts[firstNode].Write(layout.NodeCAPath, other, 0o644) }
	for name, test := range map[string]struct {
		limit  []string
		change func(*fakeCluster)
		want   string
	}{
		"the cluster":                     {nil, asItIs, ""},
		"a worker":                        {[]string{firstNode}, asItIs, ""},
		"one master":                      {[]string{secondMaster}, asItIs, "shiftctl remove " + secondMaster},
		"another's worker":                {nil, foreignWorker, "a different cluster"},
		"another's worker, by name":       {[]string{firstNode}, foreignWorker, ""},
		"another's worker, among all but": {[]string{firstMaster, secondMaster, firstNode, secondNode}, foreignWorker, "a different cluster"},
		"an etcd without a CA": {nil, func(c *fakeCluster) {
			c.bash(c.hosts[secondNode],
				"rm -r $ROOT/etc/etcd")
		}, "a different cluster"},
		"a member that [etcd] lacks": {nil, func(c *fakeCluster) { c.lines = []string{moreHosts} }, "is missing from [masters] or [etcd]"},
		"one member, its data elsewhere": {[]string{secondNode}, func(c *fakeCluster) {
			c.hosts[secondNode].facts = map[string]string{"etcd_data": "", "etcd_running": "yes"}
		}, "shiftctl remove"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, threeMembers)
			test.change(c)
			c.wantOutcome(c.run(uninstallFrom(test.limit...), onlyInit), test.want)
		})
	}
}

func TestUninstallAsksEtcdForMembersThatItCannotSee(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	c.hosts[secondMaster].down = true
	rest := uninstallFrom(firstMaster, firstNode, secondNode)
	c.wantOutcome(c.run(rest, onlyInit), secondMaster+" is running")
	c.switchOff(secondMaster)
	c.wantOutcome(c.run(rest, onlyInit), "")
}

func TestUninstallDoesNotDeleteItsOwnBackup(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	data, link, master := t.TempDir(), filepath.Join(t.TempDir(), "link"), c.hosts[firstMaster]
	c.must(os.Symlink(data, link))
	master.Write(layout.EtcdConfigPath, master.Read(layout.EtcdConfigPath)+"ETCD_WAL_DIR="+data+"\n", 0o644)
	for out, want := range map[string]string{
		"": "", data + "-backups": "", data + "/last.tar.gz": " on the cluster's hosts", link + "/a.tar.gz": data + " on the cluster's hosts",
	} {
		c.wantOutcome(c.run(func(inv *inventory.Inventory) (*phases.Plan, error) {
			return phases.UninstallCluster(inv, nil, phases.BackupOptions{Out: out}, phases.Options{})
		}, onlyInit), want)
	}
	for _, c.options.StateDir = range []string{resource.StateDir, layout.OriginDir} {
		c.wantOutcome(c.run(uninstallFrom(), onlyInit), "--backup-to")
	}
}
