package phases

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
)

// hasUnnamedAllowAll reports whether the cluster accepts every login while its inventory names no identity provider.
func (r *run) hasUnnamedAllowAll() bool {
	return !r.cluster.Master.NamesProviders && slices.ContainsFunc(r.masters(), func(s *site) bool {
		return s.found.HasAPIPod && s.config != nil && s.config.AllowsAll()
	})
}

// refuseUnnamedAllowAll leaves the choice to the operator: the default would lock every user out, and keeping allow-all lets anyone in.
func (r *run) refuseUnnamedAllowAll() error {
	if !r.hasUnnamedAllowAll() {
		return nil
	}
	return &engine.Problem{
		Cause: "anyone can log in to this cluster with any password, and the inventory names no identity provider",
		Details: slices.Concat(
			[]string{"To require passwords, run `htpasswd -cB users.htpasswd NAME` and set:"}, cluster.HtpasswdSettings(),
			[]string{"To go on accepting every login, set:", cluster.AllowAllSetting},
		),
		Fix: "Name a provider under [OSEv3:vars], and run the command again.",
	}
}

// loginHelp says how to add a user, unless the inventory or a hand edit has given the cluster a way to log in.
func (r *run) loginHelp() []string {
	editedByHand := slices.ContainsFunc(r.masters(), func(s *site) bool { return s.found.HasAPIPod && s.config != nil && !s.config.DeniesAll() })
	if r.cluster.Master.NamesProviders || editedByHand {
		return nil
	}
	help := []string{
		"Nobody can log in yet: the inventory names no identity provider. On a master, root's `oc` is cluster-admin.",
		"To add a user, run `htpasswd -cB users.htpasswd NAME`, put this under [OSEv3:vars], and run `shiftctl install` again:",
	}
	for _, setting := range cluster.HtpasswdSettings() {
		help = append(help, "    "+setting)
	}
	return help
}
