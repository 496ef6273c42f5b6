package phases

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// readRunning asks the master in control, and a member of each kind.
func (r *run) readRunning(ctx context.Context) (running cluster.Running, err error) {
	if r.control.config != nil {
		running = r.control.config.Running()
	}
	running.Master = r.control.Name
	if running.Version, err = r.control.on.InstalledVersion(ctx, r.cluster.Product.Name()+"-node"); err != nil {
		return running, err
	}
	if services := r.holdersWhere(func(s *site) bool { return s.RunsEtcdService() && s.found.HasEtcdData }); len(services) > 0 {
		if running.EtcdVersion, err = services[0].on.InstalledVersion(ctx, "etcd"); err != nil {
			return running, err
		}
	}
	err = r.readImages(ctx, &running)
	return running, err
}

func (r *run) lacksEtcdData(h *cluster.Host) bool {
	return h.RunsEtcdService() && !r.sites[h.Name].found.HasEtcdData
}

// pinVersions gives the hosts that an install adds to a cluster the builds that run, if the inventory allows those.
func (r *run) pinVersions(ctx context.Context) error {
	bare := func(h *cluster.Host) bool { return h.IsNode && h.Facts.Known && !r.sites[h.Name].found.IsNode() }
	if !r.hasRun() || !slices.ContainsFunc(r.cluster.Hosts, func(h *cluster.Host) bool { return bare(h) || r.lacksEtcdData(h) }) {
		return nil
	}
	running, err := r.readRunning(ctx)
	if err == nil && (resource.Package{Version: r.cluster.Product.PackageVersion}).Accepts(running.Version) {
		r.setCluster(r.cluster.WithVersions(running, bare, r.lacksEtcdData))
	}
	return err
}

// followCluster makes the new hosts of a scaleup like those that run, whatever the inventory has come to say.
func (r *run) followCluster(ctx context.Context) error {
	if r.control.config == nil {
		return &engine.Problem{Host: r.control.Name, Cause: render.MasterConfigPath + " cannot be read", Fix: "Mend the file."}
	}
	running, err := r.readRunning(ctx)
	if err != nil {
		return err
	}
	if r.plansChange.masters && running.APIHost != r.cluster.APIHost() {
		return &engine.Problem{
			Cause: "the nodes reach the API at " + running.APIHost + ", and a scaleup cannot move them to " + r.cluster.APIHost(),
			Fix:   cluster.APINameFix(running.APIHost),
		}
	}
	followed, differences := r.cluster.Following(running)
	followed = followed.WithVersions(running, func(h *cluster.Host) bool { return h.Joins.Nodes }, r.lacksEtcdData)
	// An Atomic Host has no package to tell the version.
	if running.Version != "" && !(resource.Package{Version: followed.Product.PackageVersion}).Accepts(running.Version) {
		differences = append(differences, "the version is "+running.Version+" in the cluster and "+strings.TrimPrefix(followed.Product.PackageVersion, "-")+" in the inventory")
	}
	for _, difference := range differences {
		engine.Notify(ctx, difference+"; the new hosts follow the cluster")
	}
	r.setCluster(followed)
	return r.readDigests(ctx)
}

func (r *run) readImages(ctx context.Context, running *cluster.Running) error {
	manifest, err := r.control.on.ReadFile(ctx, render.APIPodPath)
	if image := render.ImageOf(manifest); image != "" && !strings.Contains(image, "@") {
		running.ImageTag = image[strings.LastIndex(image, ":")+1:]
	}
	if pods := r.holdersWhere(func(s *site) bool { return s.IsEtcd && s.found.HasEtcdPod }); err == nil && len(pods) > 0 {
		manifest, err = pods[0].on.ReadFile(ctx, render.EtcdPodPath)
		running.EtcdImage = render.ImageOf(manifest)
	}
	return err
}

// readDigests asks the masters that are there already which builds their tags stood for.
func (r *run) readDigests(ctx context.Context) error {
	digests := map[string]string{}
	for _, master := range r.holdersWhere(func(s *site) bool { return s.found.HasAPIPod && !s.Joins.Masters }) {
		for _, image := range r.cluster.RequiredImages(master.Host) {
			if digests[image] != "" {
				continue
			}
			digest, err := master.on.ImageDigest(ctx, image)
			if err != nil {
				return err
			}
			digests[image] = digest
		}
	}
	r.setCluster(r.cluster.WithDigests(digests))
	return nil
}
