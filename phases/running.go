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

// readVersions asks the master in control, and a member that is a service.
func (r *run) readVersions(ctx context.Context) (running cluster.Running, err error) {
	if running.Version, err = r.control.on.InstalledVersion(ctx, r.cluster.Product.Name()+"-node"); err != nil {
		return running, err
	}
	if services := r.holdersWhere(func(s *site) bool { return s.RunsEtcdService() && s.found.HasEtcdData }); len(services) > 0 {
		running.EtcdVersion, err = services[0].on.InstalledVersion(ctx, "etcd")
	}
	return running, err
}

// pinVersions gives the hosts that an install adds to a cluster the builds that run, if the inventory allows those.
func (r *run) pinVersions(ctx context.Context) error {
	bare := func(h *cluster.Host) bool {
		found := r.sites[h.Name].found
		return found.Known && (h.IsNode && !found.IsNode() || !h.IsNode && h.IsEtcd && !found.HasEtcdData)
	}
	if !r.hasRun() || !slices.ContainsFunc(r.cluster.Hosts, bare) {
		return nil
	}
	running, err := r.readVersions(ctx)
	if err == nil && (resource.Package{Version: r.cluster.Product.PackageVersion}).Accepts(running.Version) {
		r.setCluster(r.cluster.WithVersions(running, bare))
	}
	return err
}

// followCluster makes the new hosts of a scaleup like those that run, whatever the inventory has come to say.
func (r *run) followCluster(ctx context.Context) error {
	if r.control.config == nil {
		return &engine.Problem{Host: r.control.Name, Cause: render.MasterConfigPath + " cannot be read", Fix: "Mend the file."}
	}
	versions, err := r.readVersions(ctx)
	if err != nil {
		return err
	}
	running := r.control.config.Running()
	running.Master, running.Version, running.EtcdVersion = r.control.Name, versions.Version, versions.EtcdVersion
	if r.plansChange.masters && running.APIHost != r.cluster.APIHost() {
		return &engine.Problem{
			Cause: "the nodes reach the API at " + running.APIHost + ", and a scaleup cannot move them to " + r.cluster.APIHost(),
			Fix:   cluster.APINameFix(running.APIHost),
		}
	}
	if err := r.readImages(ctx, &running); err != nil {
		return err
	}
	followed, differences := r.cluster.Following(running)
	followed = followed.WithVersions(running, func(h *cluster.Host) bool { return h.Joins.Nodes || h.Joins.Etcd && !h.IsNode })
	if !(resource.Package{Version: followed.Product.PackageVersion}).Accepts(running.Version) {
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
