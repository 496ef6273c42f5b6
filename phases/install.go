package phases

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/adopt"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/command/verify"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/hosted"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Install plans the installation of the cluster that the inventory describes.
// It connects to nothing. The error joins each Problem that is an error.
func Install(inv *inventory.Inventory, options Options) (*Plan, error) {
	plan, err := newPlan("install", inv, options.request(cluster.Upgrades), install.Policy(), func(s *session.Session) contents {
		return contents{phases: installPhases(s), footer: installFooter}
	})
	if err != nil {
		return nil, err
	}
	plan.renders = true
	plan.problems = append(plan.problems, exported(inv, plan.spec.LeftToScaleup())...)
	plan.withDrift = func(s *session.Session) contents {
		phases := installPhases(s)
		comparison := adopt.Compare(s, phases)
		return contents{phases: append(slices.Clip(phases), comparison.Drift()), footer: []footerLine{differences(comparison)}}
	}
	return plan, nil
}

func installPhases(s *session.Session) []engine.Phase {
	source := install.FromInventory{}
	return slices.Concat(
		[]engine.Phase{
			installInit(s),
			install.HealthCheck(s),
			install.Prerequisites(s),
			install.RegistryAuth(s),
			install.CertificateAuthority(s, source),
			install.NodeConfig(s, source),
			install.Runtime(s, glusterfs.RuntimeGuard()),
			install.Etcd(s),
			install.NFS(s),
			install.LoadBalancer(s),
			install.Master(s, source, append(install.NodeGroups(s), install.Reencryption(s)...)),
			install.MasterAdditional(s),
			install.NodeJoin(s, nil, install.AfterDaemonSets(s)),
		},
		addons.Phases(s, addons.Storage),
		[]engine.Phase{hosted.Phase(s)},
		addons.Phases(s, addons.AfterHosted),
		[]engine.Phase{verify.Phase(s, verify.Options{AfterNodes: true, AfterHosted: true})},
	)
}

func installInit(s *session.Session) engine.Phase {
	return s.Init(
		install.UseKeptCertificates, install.PinVersions, install.CheckCompatible(guard.Strict), session.CompleteKeys,
		install.CheckEncryption(guard.Strict), install.ClassifyEtcd,
		addons.BeforeInstall, addons.Discover, session.Together(addons.WarnOfLeftRunning, health.Record), session.AllowFirstInstall,
	)
}

var installFooter = []footerLine{untried, nextExpiry, nextSteps(install.LoginHelp)}

// HealthCheck plans the first two phases of Install, which change nothing. It
// takes no lock, and runs for an inventory that has unsupported problems too.
func HealthCheck(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan("check", inv, options.request(cluster.Upgrades), install.Policy(), func(s *session.Session) contents {
		return contents{phases: []engine.Phase{installInit(s), install.HealthCheck(s)}}
	})
}

// InstallPhaseNames lists the phases of Install, which are the same for every inventory.
func InstallPhaseNames() (names []string) {
	// An inventory of one line is enough to lay them out.
	inv, _ := inventory.ParseINI("", "[masters]\nmaster")
	spec, _ := load(inv, Options{}.forRoles(cluster.ScaleupRoles{}))
	spec.OptionalPhases = nil // Their settings have not been read. A phase that is off still has its name.
	for _, phase := range installPhases(session.New(spec, install.Policy(), session.Selection{}, session.Options{})) {
		names = append(names, phase.Name)
	}
	return names
}
