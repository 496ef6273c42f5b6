package phases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// upgradee is how far one host is. A host that the run leaves out has none.
type upgradee struct {
	// behind is about the product, and etcdBehind about a member's pod or package.
	behind, etcdBehind bool
	// begun is true from the end of its download until it is done, and downloads while that is still to do.
	begun, downloads bool
	etcdPackage      resource.Updated
	etcdTarget       string
}

func (h *upgradee) due() bool { return h != nil && (h.behind || h.etcdBehind || h.begun) }

func tagOf(image string) string {
	if strings.Contains(image, "@") {
		return ""
	}
	// A registry's port has a colon too.
	_, tag, _ := strings.Cut(path.Base(image), ":")
	return tag
}

func (u *upgrade) nodePackage() resource.Package {
	return resource.Package{Name: u.cluster.Product.Name() + "-node", Version: u.cluster.Product.PackageVersion}
}

// productOf is the packages that carry the cluster's version.
func (u *upgrade) productOf(s *site) resource.Updated {
	return resource.Updated(slices.DeleteFunc(u.subject(s).Packages(), func(p resource.Package) bool { return p.Version != "-"+u.target }))
}

func (u *upgrade) packagesOf(s *site) resource.Updated {
	return append(u.productOf(s), u.hosts[s.Name].etcdPackage...)
}

// settleVersions chooses one build for all hosts, and finds how far each is from it.
func (u *upgrade) settleVersions(ctx context.Context) error {
	if atomic := u.visited(func(s *site) bool { return s.Facts.Atomic && (u.takes(s) || s.IsMaster) }); len(atomic) > 0 {
		return &engine.Problem{Host: atomic[0].Name, Cause: "it is an Atomic Host, and shiftctl upgrades only nodes that run from packages", Fix: "Use openshift-ansible's upgrade."}
	}
	if err := u.awaitAPI(ctx); err != nil {
		return err
	}
	if err := u.chooseTarget(ctx); err != nil {
		return err
	}
	if err := checks.ImagesKeepUp(u.target, u.cluster.Images.Tag); err != nil {
		return err
	}
	isNode := func(h *cluster.Host) bool { return h.IsNode }
	u.setCluster(u.cluster.WithVersions(cluster.Running{Version: u.target}, isNode, func(*cluster.Host) bool { return false }))
	chosen, err := u.chosenHosts(ctx)
	if err != nil {
		return err
	}
	// The masters are looked at even where only nodes are upgraded, since those must not get ahead.
	sites := u.visited(func(s *site) bool { return s.IsMaster || slices.Contains(chosen, s) })
	states := make([]*upgradee, len(sites))
	problems := parallel.Each(u.breadth(), sites, func(i int, s *site) (err error) {
		states[i], err = u.lookAt(ctx, s)
		return err
	})
	due := 0
	for i, s := range sites {
		switch {
		case problems[i] != nil:
		case slices.Contains(chosen, s):
			u.hosts[s.Name] = states[i]
			if states[i].due() {
				due++
			}
		case states[i].behind || states[i].begun:
			problems[i] = mastersFirst(s)
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if err := u.lookAtAll(chosen, func(s *site) error { return u.settleDownloads(ctx, s) }); err != nil {
		return err
	}
	engine.Notify(ctx, fmt.Sprintf("the target is %s, with images tagged %s; %d of %d hosts have yet to reach it", u.target, u.cluster.Images.Tag, due, len(chosen)))
	if u.planned.Upgrade.Reboots {
		return refuseReboots(ctx, slices.DeleteFunc(chosen, func(s *site) bool { return !s.IsNode || !u.hosts[s.Name].due() }))
	}
	return nil
}

func (u *upgrade) settleDownloads(ctx context.Context, s *site) error {
	record, host := u.downloaded(s), u.hosts[s.Name]
	last, err := s.on.ReadFile(ctx, record.Path)
	host.downloads = host.due() && !bytes.Equal(last, record.Content)
	return err
}

func mastersFirst(s *site) error {
	return &engine.Problem{Host: s.Name, Cause: "this master has not been upgraded, and no node may be ahead of it", Fix: "Run `shiftctl upgrade control-plane` first."}
}

// chooseTarget takes the masters' build for the nodes, however the repositories have moved on.
func (u *upgrade) chooseTarget(ctx context.Context) error {
	wanted := u.nodePackage()
	installed, err := u.control.on.InstalledVersion(ctx, wanted.Name)
	if err != nil {
		return err
	}
	asked, _, _ := strings.Cut(strings.TrimPrefix(wanted.Version, "-"), "*")
	// A pattern such as -3.11.1* stands for later builds too.
	if strings.Contains(wanted.Version, "*") && (wanted.Accepts(installed) || u.ofControlPlane) {
		asked = checks.MinorOf(asked)
	}
	switch err := checks.Onward(u.control.Name, wanted.Name, installed, asked); {
	case err != nil:
		return err
	case u.ofControlPlane:
		u.target, err = checks.NewestBuild(ctx, u.subject(u.control), wanted)
		return err
	case !wanted.Accepts(installed):
		return mastersFirst(u.control)
	default:
		u.target = installed
		return nil
	}
}

func (u *upgrade) chosenHosts(ctx context.Context) ([]*site, error) {
	taken, selector := u.visited(u.takes), u.cluster.Upgrade.NodeSelector
	isWorker := func(s *site) bool { return !s.HoldsKeys() }
	if selector == "" || !slices.ContainsFunc(taken, isWorker) {
		return taken, nil
	}
	var nodes kube.List[kube.Node]
	if err := u.api.List(ctx, kube.Ref{Kind: "Node"}, selector, &nodes); err != nil {
		return nil, fmt.Errorf("%s: %w", cluster.UpgradeLabelSetting, err)
	}
	chosen := slices.DeleteFunc(slices.Clone(taken), func(s *site) bool {
		return isWorker(s) && !slices.ContainsFunc(nodes.Items, func(node kube.Node) bool { return node.Metadata.Name == s.Facts.NodeName })
	})
	if !slices.ContainsFunc(chosen, isWorker) {
		return nil, &engine.Problem{Cause: cluster.UpgradeLabelSetting + " matches none of the nodes: " + selector, Fix: "Compare it with `oc get nodes --show-labels`."}
	}
	if left := len(taken) - len(chosen); left > 0 {
		engine.Notify(ctx, fmt.Sprintf("%s leaves out %d of the nodes", cluster.UpgradeLabelSetting, left))
	}
	return chosen, nil
}

func (u *upgrade) lookAt(ctx context.Context, s *site) (*upgradee, error) {
	host := new(upgradee)
	var err error
	if host.begun, err = s.on.RestartOwed(ctx, upgradeMarker); err == nil && s.IsNode {
		err = u.lookAtProduct(ctx, s, host)
	}
	if err == nil && s.IsEtcd && u.ofControlPlane {
		err = u.lookAtMember(ctx, s, host)
	}
	return host, err
}

func (u *upgrade) lookAtProduct(ctx context.Context, s *site, host *upgradee) error {
	name := u.nodePackage().Name
	installed, err := s.on.InstalledVersion(ctx, name)
	if err != nil {
		return err
	}
	applied, err := s.on.ReadBaseline(ctx, render.NodeSysconfigPath(u.cluster))
	if err != nil {
		return err
	}
	if applied == nil {
		return &engine.Problem{Host: s.Name, Cause: "it was not set up by shiftctl, and has not been adopted", Fix: "Run `shiftctl adopt` first."}
	}
	host.behind = installed != u.target || render.ImageVersion(applied) != u.cluster.Images.Tag
	if err := checks.Onward(s.Name, name, installed, u.target); err != nil || !s.IsMaster {
		return err
	}
	manifest, err := s.on.ReadFile(ctx, render.APIPodPath)
	return errors.Join(err, checks.Onward(s.Name, "the control plane", tagOf(render.ImageOf(manifest)), u.cluster.Images.Tag))
}

// lookAtMember keeps a service within its minor release, as the pods' images are.
func (u *upgrade) lookAtMember(ctx context.Context, s *site, host *upgradee) error {
	if !s.RunsEtcdService() {
		applied, err := s.on.ReadBaseline(ctx, render.EtcdPodPath)
		if err != nil {
			return err
		}
		manifest, err := s.on.ReadFile(ctx, render.EtcdPodPath)
		if host.etcdTarget = u.cluster.Images.Etcd; render.ImageOf(applied) == host.etcdTarget {
			return err
		}
		host.etcdBehind = true
		return errors.Join(err, checks.Onward(s.Name, "etcd", tagOf(render.ImageOf(manifest)), tagOf(host.etcdTarget)))
	}
	installed, err := s.on.InstalledVersion(ctx, render.Etcd)
	if err != nil {
		return err
	}
	host.etcdTarget, err = checks.NewestBuild(ctx, u.subject(s), resource.Package{Name: render.Etcd, Version: "-" + checks.MinorOf(installed) + ".*"})
	host.etcdBehind, host.etcdPackage = host.etcdTarget != installed, resource.Updated{{Name: render.Etcd, Version: "-" + host.etcdTarget}}
	return err
}
