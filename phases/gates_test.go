package phases

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// serveGluster makes a host a server in a pod, whose folder of volumes lists so.
func serveGluster(t *testing.T, s *site, volumes string) {
	machine := resourcetest.New(t)
	machine.Program("ls", "echo "+volumes)
	machine.Program("systemctl", "exit 3")
	machine.Program("findmnt", "echo /")
	s.Gluster, s.on = cluster.GlusterInPod, machine.Host()
}

func TestARunStopsOneGlusterServerAtMost(t *testing.T) {
	r := newDestroyer(t, pkitest.Issue(t, nil, "ca", pkitest.Authority())).run
	first, second, empty := r.sites[firstMaster], r.sites[secondMaster], r.sites[firstNode]
	serveGluster(t, first, "data")
	serveGluster(t, second, "data")
	serveGluster(t, empty, "")
	wantRefusal(t, "one without volumes", r.keepsGlusterVolumes(t.Context(), empty), "")
	wantRefusal(t, "the first", r.keepsGlusterVolumes(t.Context(), first), "")
	wantRefusal(t, "its other runtime", r.keepsGlusterVolumes(t.Context(), first), "")
	wantRefusal(t, "the second", r.keepsGlusterVolumes(t.Context(), second), "the one on "+firstMaster+" may not have healed")
}

func TestUninstallLeavesALivingClusterItsGlusterServers(t *testing.T) {
	ca := pkitest.Issue(t, nil, "ca", pkitest.Authority())
	for want, d := range map[string]*destroyer{"": newDestroyer(t, ca), "Move its bricks": newDestroyer(t, ca, firstNode)} {
		serveGluster(t, d.sites[firstNode], "data")
		wantRefusal(t, "uninstall", d.refuseDamage(t.Context()), want)
	}
}

func TestOnlyAnInstallTakesTheRuntimeFromTheInventory(t *testing.T) {
	for want, conduct := range map[*resource.Runtime]conduct{resource.Docker: installing, resource.CRIO: {}} {
		s := &site{on: new(resource.Host), found: facts.Report{KubeletConfigured: true, KubeletUsesCRIO: true}}
		if (&run{conduct: conduct}).followRuntime(s); s.on.Runtime() != want {
			t.Errorf("got %s, want %s", s.on.Runtime().Unit, want.Unit)
		}
	}
}
