package install

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// UseKeptCertificates is an init task that lets the masters stand in for the bastion, where that no longer has the operator's files.
func UseKeptCertificates(ctx context.Context, l *session.Live) error {
	filled, err := l.Cluster.WithKeptFiles(func(path string) ([]byte, error) { return l.ReadSharedFile(ctx, path) })
	if err != nil {
		return err
	}
	l.SetCluster(filled)
	// Nodes that have joined go on trusting the bundle that they were given.
	bundle := l.Primary.StoredKeys[pki.CABundle]
	if !l.HasAPIPod() {
		stored := bundle
		bundle = filled.Certificates.AlsoTrusted()
		if own := filled.Certificates.OwnCA; own != nil {
			bundle = slices.Concat(bundle, []byte("\n"), own.Cert, []byte("\n"), stored)
		}
	}
	return guard.NamedCertificatesFit(filled, bundle)
}

// PinVersions is an init task that gives the hosts which an install adds the builds that run, if the inventory allows those.
func PinVersions(ctx context.Context, l *session.Live) error {
	bare := func(host *cluster.Host) bool {
		return host.IsNode && host.Facts.Known && !l.Host(host.Name).Found.IsNode()
	}
	newService := NewEtcdService(l)
	if !l.HasAPIPod() || !slices.ContainsFunc(l.Cluster.Hosts, func(host *cluster.Host) bool { return bare(host) || newService(host) }) {
		return nil
	}
	running, err := ReadRunning(ctx, l)
	if err == nil && (resource.Package{Version: l.Cluster.Product.PackageVersion}).Accepts(running.Version) {
		l.SetCluster(l.Cluster.WithVersions(running, bare, newService))
	}
	return err
}

// NewEtcdService returns a test for the hosts whose etcd is a service that has no data yet.
func NewEtcdService(l *session.Live) func(*cluster.Host) bool {
	return func(host *cluster.Host) bool { return host.RunsEtcdService() && !l.Host(host.Name).Found.HasEtcdData }
}

// ReadRunning asks the primary master, and an etcd member of each kind, for the settings and versions that they run with.
func ReadRunning(ctx context.Context, l *session.Live) (running cluster.Running, err error) {
	master := l.Primary
	if master.MasterConfig != nil {
		running = master.MasterConfig.Running()
	}
	running.Master = master.Name
	if running.Version, err = master.Exec.Yum().InstalledVersion(ctx, l.Cluster.Product.Name()+"-node"); err != nil {
		return running, err
	}
	if services := l.EtcdMembers().Where(func(h *session.Host) bool { return h.RunsEtcdService() && h.Found.HasEtcdData }); len(services) > 0 {
		if running.EtcdVersion, err = services[0].Exec.Yum().InstalledVersion(ctx, "etcd"); err != nil {
			return running, err
		}
	}
	manifest, err := master.Exec.ReadFile(ctx, layout.APIPodPath)
	if image := render.ImageOf(manifest); image != "" && !strings.Contains(image, "@") {
		running.ImageTag = image[strings.LastIndex(image, ":")+1:]
	}
	if pods := l.EtcdMembers().Where(func(h *session.Host) bool { return h.Found.HasEtcdPod }); err == nil && len(pods) > 0 {
		manifest, err = pods[0].Exec.ReadFile(ctx, layout.EtcdPodPath)
		running.EtcdImage = render.ImageOf(manifest)
	}
	return running, err
}
