package upgrade

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/maintenance"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/version"
)

// progress is how far one host is.
type progress struct {
	// behind is about the product, and etcdBehind about a member's pod or package.
	behind, etcdBehind bool
	// begun is true from the end of the host's download until it is done, and downloads while that is still to do.
	begun, downloads bool
	// reconciles is true of a master from then until the constraints have been reconciled.
	reconciles  bool
	etcdPackage resource.Updated
	etcdTarget  string
}

// due is false of nil, which stands for a host that the run leaves out.
func (p *progress) due() bool { return p != nil && (p.behind || p.etcdBehind || p.begun) }

func tagOf(image string) string {
	if strings.Contains(image, "@") {
		return ""
	}
	// A registry's port has a colon too.
	_, tag, _ := strings.Cut(path.Base(image), ":")
	return tag
}

func nodePackage(l *session.Live) resource.Package {
	return resource.Package{Name: l.Cluster.Product.Name() + "-node", Version: l.Cluster.Product.PackageVersion}
}

// productOf returns a host's packages that carry the cluster's version.
func (u *Upgrade) productOf(h *session.Host) resource.Updated {
	return resource.Updated(slices.DeleteFunc(h.Subject().Packages(), func(p resource.Package) bool { return p.Version != "-"+u.target }))
}

func (u *Upgrade) packagesOf(h *session.Host) resource.Updated {
	return append(u.productOf(h), u.hosts[h.Name].etcdPackage...)
}

// chooseVersions chooses one build for all hosts, and finds how far each is from it.
func (u *Upgrade) chooseVersions(ctx context.Context, l *session.Live) error {
	if atomic := l.Locked().
		Where(func(h *session.Host) bool { return h.Facts.Atomic && (u.takes(&h.HostSpec) || h.IsMaster) }); len(atomic) > 0 {
		return &engine.Problem{
			Host: atomic[0].Name, Cause: "this is an Atomic Host, and shiftctl can upgrade only RPM-based nodes",
			Fix: "Upgrade the cluster with openshift-ansible.",
		}
	}
	if err := session.InOrder(health.RequireAPI, u.chooseTarget)(ctx, l); err != nil {
		return err
	}
	tag := l.Cluster.Images.Tag
	if err := guard.ImagesKeepUp(u.target, tag); err != nil {
		return err
	}
	// The name follows from the target, so that repeating the command continues the work, from another bastion too.
	u.drainer.ID = "upgrade to " + u.target + ", " + tag
	isNode := func(host *cluster.Host) bool { return host.IsNode }
	l.SetCluster(l.Cluster.WithVersions(cluster.Running{Version: u.target}, isNode, func(*cluster.Host) bool { return false }))
	chosen, err := u.chooseHosts(ctx, l)
	if err != nil {
		return err
	}
	if err := u.readProgress(ctx, l, chosen); err != nil {
		return err
	}
	due := chosen.Where(u.due)
	l.Notify(fmt.Sprintf("upgrading to %s, with images tagged %s; %d of %d hosts still need the upgrade",
		u.target, tag, len(due), len(chosen)))
	if l.Cluster.Upgrade.Reboots {
		return maintenance.CheckReboots(ctx, due.Nodes())
	}
	return nil
}

// chooseTarget takes the masters' build for the nodes, however the repositories have moved on.
func (u *Upgrade) chooseTarget(ctx context.Context, l *session.Live) error {
	master, wanted := l.Primary, nodePackage(l)
	installed, err := master.Exec.Yum().InstalledVersion(ctx, wanted.Name)
	if err != nil {
		return err
	}
	asked, _, _ := strings.Cut(strings.TrimPrefix(wanted.Version, "-"), "*")
	// A pattern such as -3.11.1* stands for later builds too.
	if strings.Contains(wanted.Version, "*") && (wanted.Accepts(installed) || u.ofControlPlane) {
		asked = version.MinorOf(asked)
	}
	switch err := guard.NoDowngrade(master.Name, wanted.Name, installed, asked); {
	case err != nil:
		return err
	case u.ofControlPlane:
		u.target, err = preflight.NewestBuild(ctx, master.Subject(), wanted)
		return err
	case !wanted.Accepts(installed):
		return mastersFirst(master)
	default:
		u.target = installed
		return nil
	}
}

func mastersFirst(master *session.Host) error {
	return &engine.Problem{
		Host: master.Name, Cause: "this master has not been upgraded, and nodes must not be newer than the masters",
		Fix: "Run `shiftctl upgrade control-plane` first.",
	}
}

func (u *Upgrade) chooseHosts(ctx context.Context, l *session.Live) (session.Hosts, error) {
	taken := l.Hosts().Where(func(h *session.Host) bool { return u.takes(&h.HostSpec) })
	selector := l.Cluster.Upgrade.NodeSelector
	isWorker := func(h *session.Host) bool { return !h.InControlPlane() }
	if selector == "" || !taken.Any(isWorker) {
		return taken, nil
	}
	var nodes kube.List[kube.Node]
	if err := l.API.List(ctx, kube.Ref{Kind: "Node"}, selector, &nodes); err != nil {
		return nil, fmt.Errorf("%s: %w", cluster.UpgradeLabelSetting, err)
	}
	chosen := taken.Where(func(h *session.Host) bool {
		return !isWorker(h) || slices.ContainsFunc(nodes.Items, func(node kube.Node) bool { return node.Metadata.Name == h.Facts.NodeName })
	})
	if !chosen.Any(isWorker) {
		return nil, &engine.Problem{
			Cause: cluster.UpgradeLabelSetting + " matches none of the nodes: " + selector, Fix: "Compare it with `oc get nodes --show-labels`.",
		}
	}
	if left := len(taken) - len(chosen); left > 0 {
		l.Notify(fmt.Sprintf("%s excludes %d of the nodes", cluster.UpgradeLabelSetting, left))
	}
	return chosen, nil
}

// readProgress looks at the masters even where only nodes are upgraded, since those must not get ahead.
func (u *Upgrade) readProgress(ctx context.Context, l *session.Live, chosen session.Hosts) error {
	for _, h := range chosen {
		u.hosts[h.Name] = new(progress)
	}
	return l.ForEach(l.Locked().Where(func(h *session.Host) bool { return h.IsMaster || u.hosts[h.Name] != nil }),
		func(h *session.Host) error {
			host := cmp.Or(u.hosts[h.Name], new(progress))
			switch err := u.look(ctx, h, host); {
			case err != nil:
				return err
			case u.hosts[h.Name] != nil:
				last, err := h.Exec.ReadFile(ctx, downloadRecordPath(h))
				host.downloads = host.due() && !bytes.Equal(last, u.downloadRecord(h).Content)
				return err
			case host.behind || host.begun:
				return mastersFirst(h)
			default:
				return nil
			}
		})
}

func (u *Upgrade) look(ctx context.Context, h *session.Host, host *progress) (err error) {
	if host.begun, err = h.Exec.RestartPending(ctx, marker); err == nil && h.IsNode {
		err = u.lookAtProduct(ctx, h, host)
	}
	switch {
	case err != nil || !h.IsEtcd || !u.ofControlPlane:
		return err
	case h.RunsEtcdService():
		return lookAtEtcdService(ctx, h, host)
	default:
		return lookAtEtcdPod(ctx, h, host)
	}
}

func (u *Upgrade) lookAtProduct(ctx context.Context, h *session.Host, host *progress) error {
	c, name := h.Live.Cluster, nodePackage(h.Live).Name
	installed, err := h.Exec.Yum().InstalledVersion(ctx, name)
	if err != nil {
		return err
	}
	applied, err := h.Exec.ReadBaseline(ctx, render.NodeSysconfigPath(c))
	if err != nil {
		return err
	}
	if applied == nil {
		return &engine.Problem{Cause: "this host was not installed by shiftctl, and has not been adopted", Fix: "Run `shiftctl adopt` first."}
	}
	host.behind = installed != u.target || render.ImageVersion(applied) != c.Images.Tag
	if err := guard.NoDowngrade(h.Name, name, installed, u.target); err != nil || !h.IsMaster {
		return err
	}
	if host.reconciles, err = h.Exec.RestartPending(ctx, constraintsMarker); err != nil {
		return err
	}
	manifest, err := h.Exec.ReadFile(ctx, layout.APIPodPath)
	return errors.Join(err, guard.NoDowngrade(h.Name, "the control plane", tagOf(render.ImageOf(manifest)), c.Images.Tag))
}

func lookAtEtcdPod(ctx context.Context, h *session.Host, host *progress) error {
	host.etcdTarget = h.Live.Cluster.Images.Etcd
	applied, err := h.Exec.ReadBaseline(ctx, layout.EtcdPodPath)
	if err != nil || render.ImageOf(applied) == host.etcdTarget {
		return err
	}
	host.etcdBehind = true
	manifest, err := h.Exec.ReadFile(ctx, layout.EtcdPodPath)
	return errors.Join(err, guard.NoDowngrade(h.Name, "etcd", tagOf(render.ImageOf(manifest)), tagOf(host.etcdTarget)))
}

// lookAtEtcdService keeps the service within its minor release, as the pods' images are.
func lookAtEtcdService(ctx context.Context, h *session.Host, host *progress) error {
	installed, err := h.Exec.Yum().InstalledVersion(ctx, layout.Etcd)
	if err != nil {
		return err
	}
	host.etcdTarget, err = preflight.NewestBuild(ctx, h.Subject(),
		resource.Package{Name: layout.Etcd, Version: "-" + version.MinorOf(installed) + ".*"})
	host.etcdBehind = host.etcdTarget != installed
	host.etcdPackage = resource.Updated{{Name: layout.Etcd, Version: "-" + host.etcdTarget}}
	return err
}
