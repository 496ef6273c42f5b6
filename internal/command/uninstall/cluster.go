// Package uninstall takes OpenShift off hosts, or one add-on out of a cluster.
package uninstall

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

// Policy is the session policy of the uninstall from the named hosts, or if those are nil from all.
func Policy(hosts []string) session.Policy {
	takes := Takes(hosts)
	return session.Policy{
		Targets:  func(host *cluster.HostSpec) bool { return takes(host) || host.InControlPlane() },
		Optional: func(host *cluster.HostSpec) bool { return !takes(host) },
		OnUnreachable: func(h *session.Host, problem *engine.Problem) error {
			problem.Fix += " If the host is lost, exclude it with --limit 'all:!" + h.Name + "'."
			return problem
		},
		// A node can be cleared without any master.
		WithoutMasters: func() error { return nil },
		SkipOthers:     true, AllowUnfinishedRestore: true, ConfirmPrompt: "uninstall OpenShift from the hosts and destroy its data",
		OwnConfirmation: true,
	}
}

// Takes returns the test for the named hosts. Nil names all.
func Takes(hosts []string) func(*cluster.HostSpec) bool {
	return func(host *cluster.HostSpec) bool { return hosts == nil || slices.Contains(hosts, host.Name) }
}

// Cluster is one run that takes OpenShift off hosts. Its init tasks fill it in, and its phases go in the order of the calls.
type Cluster struct {
	session *session.Session
	takes   func(*cluster.HostSpec) bool
	limited bool
	backup  *backup.Backup
	// last is what the next phase needs, and cleared what the phases so far have wanted of a host.
	last    []engine.Need
	cleared []func(*session.Host) []engine.Resource

	// members are the hosts that have an etcd.conf, by name.
	members map[string]recovery.Member
	// moved are the directories that a node has in place of the usual ones, by its name.
	moved map[string][]teardown.Directory
	// hasData is true if any member has a database, and savesBackup if there is a whole cluster to save.
	hasData, savesBackup bool
	// leaving are the Nodes that a cluster which stays is to forget.
	leaving []string
}

// NewCluster begins a run on the named hosts, or if those are nil on all.
func NewCluster(s *session.Session, hosts []string, first *backup.Backup) *Cluster {
	u := &Cluster{session: s, takes: Takes(hosts), limited: hosts != nil, backup: first, members: map[string]recovery.Member{}}
	first.Only = u.takes
	first.Needless = func(*session.Live) bool { return !u.savesBackup }
	return u
}

func (u *Cluster) hosts(l *session.Live) session.Hosts {
	return l.Hosts().Where(func(h *session.Host) bool { return u.takes(&h.HostSpec) })
}

func (u *Cluster) takesPrimary(l *session.Live) bool { return u.takes(&l.Primary.HostSpec) }

func (u *Cluster) takesControlPlane() bool {
	return slices.ContainsFunc(u.session.Spec.HostsWhere(u.takes), (*cluster.HostSpec).InControlPlane)
}

// Init lays out the first phase.
func (u *Cluster) Init() engine.Phase {
	return u.session.Init(u.readMembers, u.readNodes, u.refuseDamage, u.refuseHalfAControlPlane, u.chooseBackup, u.findLeavingNodes, u.confirm)
}

// Backup saves the control plane.
func (u *Cluster) Backup() engine.Phase {
	phase := u.backup.First()
	if !u.takesControlPlane() {
		phase.Skipped = "--limit includes no master or etcd member"
		phase.Steps = nil
	}
	return phase
}

// Stop stops the services, and has a cluster that stays forget the nodes.
func (u *Cluster) Stop() engine.Phase {
	phase := u.clear("stop", "Stop Services", u.stopped)
	if u.limited {
		nodes := step.ID{Phase: phase.Name, Name: "nodes"}
		phase.Steps = append(phase.Steps, u.session.Step(nodes, "", u.last, u.deleteNodes))
		u.last = step.After(nodes.Everywhere())
	}
	return phase
}

// Data deletes etcd's data.
func (u *Cluster) Data() engine.Phase { return u.clear("data", "Delete Data", u.data) }

// Network takes the cluster out of each host's DNS and firewall.
func (u *Cluster) Network() engine.Phase {
	return u.clear("network", "Restore DNS and Firewall", u.network)
}

// Files removes the packages, the keys and the configuration.
func (u *Cluster) Files() engine.Phase { return u.clear("files", "Remove Packages and Files", u.files) }

// Verify looks at all of that once more, and says what stays.
func (u *Cluster) Verify() engine.Phase {
	return u.phase("verify", "Verification", func(h *session.Host) engine.Work {
		return step.Do(step.Wait(&engine.Condition{What: "the host to be clean", Timeout: 2 * time.Minute,
			Check: func(ctx context.Context) error {
				var wanted []engine.Resource
				for _, want := range u.cleared {
					wanted = append(wanted, want(h)...)
				}
				if err := verifyClear(ctx, h, wanted); err != nil {
					return err
				}
				return u.reportWhatStays(ctx, h)
			}}))
	})
}

func (u *Cluster) clear(name, title string, want func(*session.Host) []engine.Resource) engine.Phase {
	u.cleared = append(u.cleared, want)
	return u.phase(name, title, func(h *session.Host) engine.Work { return step.Apply(want(h)...) })
}

func (u *Cluster) phase(name, title string, work func(*session.Host) engine.Work) engine.Phase {
	hosts := u.session.Spec.HostsWhere(u.takes)
	id := step.ID{Phase: name, Name: "host"}
	phase := engine.Phase{Name: name, Title: title, LeftOut: len(u.session.Spec.Hosts) - len(hosts)}
	for _, host := range hosts {
		phase.Steps = append(phase.Steps, u.session.Step(id, host.Name, u.last, func(l *session.Live) engine.Work {
			return work(l.Host(host.Name))
		}))
	}
	u.last = step.After(id.Everywhere())
	return phase
}
