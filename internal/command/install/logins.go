package install

import (
	"context"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
)

// refuseUnnamedAllowAll leaves the choice to the operator: the default would lock every user out, and allow-all lets anyone in.
func refuseUnnamedAllowAll(l *session.Live) error {
	if !l.HasUnnamedAllowAll() {
		return nil
	}
	return &engine.Problem{
		Cause: "anyone can log in to this cluster with any password, and the inventory names no identity provider",
		Details: slices.Concat(
			[]string{"To require passwords, run `htpasswd -cB users.htpasswd NAME` and set:"}, cluster.HtpasswdSettings(),
			[]string{"To keep accepting every login, set:", cluster.AllowAllSetting},
		),
		Fix: "Set an identity provider under [OSEv3:vars], and run the command again.",
	}
}

// LoginHelp says how to add a user, unless the inventory or a hand edit has given the cluster a way to log in.
func LoginHelp(_ context.Context, l *session.Live) []string {
	editedByHand := l.Masters().Any(func(h *session.Host) bool {
		return h.Found.HasAPIPod && h.MasterConfig != nil && !h.MasterConfig.DeniesAll()
	})
	if l.Cluster.Master.NamesProviders || editedByHand {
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
