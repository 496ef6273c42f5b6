package phases_test

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/phases"

	installcommand "github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/layout"
)

func TestNobodyIsLetInOrLockedOutUnasked(t *testing.T) {
	t.Parallel()
	const named = "openshift_master_identity_providers=[{'name': 'any', 'kind': 'AllowAllPasswordIdentityProvider'}]"
	c := newCluster(t)
	loginHelp := func(lines ...string) string {
		c.succeed(install, onlyInit, lines...)
		return strings.Join(installcommand.LoginHelp(t.Context(), c.live), " ")
	}
	if help := loginHelp(); !strings.Contains(help, "htpasswd -cB") || loginHelp(named) != "" {
		t.Errorf("a cluster without logins ends with %q, or one with logins says so too", help)
	}
	c.succeed(install, steps("master/api@"+secondMaster), named)
	c.wantSaid(c.run(install, onlyInit), "anyone can log in", "allow_all")
	c.wantOutcome(c.run(install, onlyInit, named), "")
}

func TestAnInstallAddsNoMasterThatWouldDifferFromItsPeers(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.bash(c.hosts[secondMaster], "rm -r $ROOT/etc/origin")
	c.wantOutcome(c.run(install, onlyInit), "")
	peer := c.hosts[firstMaster]
	peer.Write(layout.MasterConfigPath, peer.Read(layout.MasterConfigPath)+"byHand: true\n", 0o600)
	c.wantSaid(c.run(install, onlyInit), layout.MasterConfigPath, "[new_masters]")
}

func TestOnlyAnInstallTakesTheRuntimeFromTheInventory(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.hosts[firstNode].facts["node_uses_crio"] = "yes"
	for want, command := range map[*resource.Runtime]planner{
		resource.Docker: install, resource.CRIO: with(phases.Restart, phases.Restarts{}),
	} {
		c.run(command, onlyInit)
		if got := c.live.Host(firstNode).Exec.Runtime(); got != want {
			t.Errorf("got %s, want %s", got.Unit, want.Unit)
		}
	}
}
