package scaleup

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// followCluster makes the new hosts like those that run, whatever the inventory has come to say.
func (u *Scaleup) followCluster(ctx context.Context, l *session.Live) error {
	if l.Primary.MasterConfig == nil {
		return &engine.Problem{Host: l.Primary.Name, Cause: layout.MasterConfigPath + " cannot be read",
			Fix: "Fix the file, and run the command again."}
	}
	running, err := install.ReadRunning(ctx, l)
	if err != nil {
		return err
	}
	if u.adds.Masters && running.APIHost != l.Cluster.APIHost() {
		return &engine.Problem{
			Cause: "the nodes reach the API at " + running.APIHost + ", and scaleup cannot change that address to " + l.Cluster.APIHost(),
			Fix:   cluster.APINameFix(running.APIHost),
		}
	}
	followed, differences := l.Cluster.Following(running)
	followed = followed.WithVersions(running, func(host *cluster.Host) bool { return host.NewRoles.Nodes }, install.NewEtcdService(l))
	// An Atomic Host has no package to tell the version.
	if asked := followed.Product.PackageVersion; running.Version != "" && !(resource.Package{Version: asked}).Accepts(running.Version) {
		differences = append(differences, "the version is "+running.Version+" in the cluster and "+strings.TrimPrefix(asked, "-")+
			" in the inventory")
	}
	for _, difference := range differences {
		l.Notify(difference + "; the new hosts use the cluster's value")
	}
	l.SetCluster(followed)
	return pinDigests(ctx, l)
}

// pinDigests asks the masters that are there already which builds their tags stood for.
func pinDigests(ctx context.Context, l *session.Live) (err error) {
	digests := map[string]string{}
	for _, master := range l.ControlPlane.Where(func(h *session.Host) bool { return h.Found.HasAPIPod && !h.NewRoles.Masters }) {
		for _, image := range l.Cluster.RequiredImages(master.Host) {
			if digests[image] != "" {
				continue
			}
			if digests[image], err = master.Exec.ImageDigest(ctx, image); err != nil {
				return err
			}
		}
	}
	l.SetCluster(l.Cluster.WithDigests(digests))
	return nil
}
