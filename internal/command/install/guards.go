package install

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
)

// CheckHost refuses a host that cannot be installed. It is a Policy's CheckHost.
func CheckHost(ctx context.Context, h *session.Host) error {
	var balancer error
	if h.Balancer != nil {
		balancer = guard.KeepsItsBalancer(h.Found, h.Live.Options.Overwrite)
	}
	return errors.Join(CheckNewHost(ctx, h), balancer)
}

// CheckNewHost is CheckHost for a run that only amends a load balancer's configuration.
func CheckNewHost(ctx context.Context, h *session.Host) error {
	return errors.Join(
		guard.Installable(h.Live.Spec.Product, h.IsNode, h.Found),
		guard.KeepsItsFirewall(h.Firewall.Kind, h.Found),
		preflight.NoticeLostRules(ctx, h.Subject()),
		checkMounts(ctx, h),
	)
}

// CheckCompatible returns an init task that keeps a run away from a cluster that shiftctl did not build,
// from another cluster's nodes, and from changes that no cluster survives.
func CheckCompatible(tolerance guard.Tolerance) session.InitTask {
	return func(ctx context.Context, l *session.Live) error {
		onMasters := func(check func(context.Context, preflight.Subject) error) session.InitTask {
			return func(ctx context.Context, l *session.Live) error {
				return l.ForEach(l.Masters(), func(h *session.Host) error { return check(ctx, h.Subject()) })
			}
		}
		checks := []session.InitTask{
			refuseRetiredSessionKeys,
			CheckHostsCompatible,
			onMasters(guard.MasterFit),
		}
		if len(foreignControlPlane(l)) == 0 && l.ControlPlane.Any(func(h *session.Host) bool { return h.Found.HasEtcdData }) {
			checks = append(checks, onMasters(func(ctx context.Context, s preflight.Subject) error {
				return guard.SameImmutableSettings(ctx, s, tolerance)
			}))
			if l.HasAPIPod() {
				checks = append(checks, func(ctx context.Context, l *session.Live) error {
					return guard.KeepsItsPeers(ctx, l.Primary.Subject(), tolerance)
				})
			}
		}
		return session.Together(checks...)(ctx, l)
	}
}

// CheckHostsCompatible is the part of CheckCompatible that holds where the masters' settings do not come from the inventory.
func CheckHostsCompatible(ctx context.Context, l *session.Live) error {
	problems := []error{guard.Distinct(l.Cluster), checkAtomicHosts(ctx, l), refuseUnnamedAllowAll(l)}
	for _, h := range l.EtcdMembers() {
		problems = append(problems, guard.MemberFit(h.Host), guard.KeepsItsKindOfMember(h.Host, h.Found))
	}
	problems = append(problems, l.ForEach(l.Locked().Nodes(), func(h *session.Host) error { return preflight.RuntimeFit(ctx, h.Subject()) }))
	foreign := foreignControlPlane(l)
	for _, h := range foreign {
		problems = append(problems, &engine.Problem{
			Host: h.Name, Cause: "this host has a control plane, or control plane keys, that shiftctl did not install",
			Fix: "Take over the cluster with `shiftctl adopt`, which restarts nothing, or install on unused hosts.",
		})
	}
	if len(foreign) == 0 {
		problems = append(problems, RefuseOtherClustersNodes(l), refuseUnlikeMasters(ctx, l))
	}
	return errors.Join(problems...)
}

func foreignControlPlane(l *session.Live) session.Hosts {
	return l.ControlPlane.Where(func(h *session.Host) bool { return !h.Found.Managed && (h.Established() || len(h.StoredKeys) > 0) })
}

func checkAtomicHosts(ctx context.Context, l *session.Live) error {
	atomic := l.Locked().Where(func(h *session.Host) bool { return h.Facts.Atomic && l.InstallsOn(&h.HostSpec) })
	problems := []error{l.ForEach(atomic, func(h *session.Host) error {
		return preflight.AtomicHostFit(ctx, h.Subject(), slices.Concat(systemUnits(h), storageUnits(h), []string{dnsmasq, tuned}))
	})}
	for _, h := range l.Hosts() {
		if h.NewRoles.Masters && h.Facts.Known && h.Facts.Atomic != l.Primary.Facts.Atomic {
			problems = append(problems, &engine.Problem{
				Host: h.Name,
				Cause: "either this host or " + l.Primary.Name + " is an Atomic Host and the other is not, " +
					"but a new master copies the existing master's pods and paths",
				Fix: "Use the same kind of operating system as on the existing master.",
			})
		}
	}
	return errors.Join(problems...)
}

// refuseRetiredSessionKeys keeps an install from bringing back keys that a rotation has replaced, perhaps because they had leaked.
func refuseRetiredSessionKeys(ctx context.Context, l *session.Live) error {
	keys := l.Cluster.Master.OAuth.SessionKeys
	if len(keys) == 0 {
		return nil
	}
	retired, err := l.ReadSharedFile(ctx, pki.RetiredAccountKeys)
	if bytes.Contains(retired, []byte(pki.RetiredSessionSecrets(render.SessionSecrets(keys...)))) {
		return &engine.Problem{
			Cause: "the inventory still has the old session secrets, which `shiftctl certs rotate-ca` replaced",
			Fix:   "Delete openshift_master_session_auth_secrets and openshift_master_session_encryption_secrets, or give them new values.",
		}
	}
	return err
}

// refuseUnlikeMasters keeps a new master from getting the inventory's settings where its peers have others, as for logins.
func refuseUnlikeMasters(ctx context.Context, l *session.Live) error {
	bare := l.Masters().Where(func(h *session.Host) bool {
		return !h.Found.HasMasterConfig && !h.Found.HasAPIPod && !h.NewRoles.Masters
	})
	if len(bare) == 0 || !l.Primary.Found.HasAPIPod {
		return nil
	}
	formats := map[string]merge.Format{
		layout.MasterConfigPath: merge.YAML, layout.MasterEnvPath: merge.Assignments, layout.HtpasswdPath: merge.Text,
	}
	var edited []string
	for _, file := range slices.Sorted(maps.Keys(formats)) {
		live, err := l.Primary.Exec.ReadFile(ctx, file)
		baseline, unread := l.Primary.Exec.ReadBaseline(ctx, file)
		if err := errors.Join(err, unread); err != nil {
			return err
		}
		if differences, _ := merge.Compare(formats[file], live, baseline); len(differences) > 0 && len(live) > 0 {
			edited = append(edited, file)
		}
	}
	if len(edited) == 0 {
		return nil
	}
	return &engine.Problem{
		Host: bare[0].Name, Cause: "this new master would get the inventory's settings, but " +
			l.Primary.Name + " has different settings in these files", Details: edited,
		Fix: "Move it to [new_masters] and [new_nodes], and run `shiftctl scaleup masters`, which copies a running master's files.",
	}
}

// RefuseOtherClustersNodes refuses the nodes that trust none of the masters' CAs.
func RefuseOtherClustersNodes(l *session.Live) error {
	var authorities [][]byte
	for _, master := range l.Masters() {
		if ca := master.StoredKeys[pki.ClusterCA.Cert()]; ca != nil && pki.Damage(pki.ClusterCA.Cert(), ca) == nil {
			authorities = append(authorities, ca)
		}
	}
	if len(authorities) == 0 && l.Established() {
		return nil // Every node would look foreign, and the lost CA is reported by itself.
	}
	var problems []error
	for _, h := range l.Locked().Nodes() {
		trusted := h.Found.NodeCA
		unknown := len(trusted) == 0 || pki.Damage(layout.NodeCAPath, trusted) != nil
		if unknown || slices.ContainsFunc(authorities, func(ca []byte) bool { return pki.Contains(trusted, ca) }) {
			continue
		}
		problem := &engine.Problem{
			Host: h.Name, Cause: "this host is a node of another cluster", Details: []string{layout.NodeCAPath + ": " + pki.Fingerprint(trusted)},
			Fix: "Remove it from the inventory, or reinstall it when the other cluster no longer needs it.",
		}
		if len(authorities) == 0 {
			problem.Cause = "this host is already a node of a cluster, but the inventory's masters have no cluster installed"
			problem.Fix = "If that cluster's masters were lost, restore them with `shiftctl restore ARCHIVE`, " +
				"which keeps this node and its pods. If the node belongs to another cluster, remove it from the inventory."
		}
		problems = append(problems, problem)
	}
	return errors.Join(problems...)
}

// Policy is the session policy of an install.
func Policy() session.Policy {
	return session.Policy{
		InstallsOn: func(*cluster.HostSpec) bool { return true }, CheckHost: CheckHost, CheckPreview: RefuseRestartsOverDamage,
		ReusesPreview: true,
	}
}
