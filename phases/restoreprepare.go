package phases

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// prepare does all that can be done while the cluster still runs.
func (x *restorer) prepare() engine.Phase {
	return x.phase(hostRebuilt, "Prepare Hosts", func(s *site) bool { return backedUp(x.run, s.Host) }, func(h *restoredHost) []restoreStep {
		rebuilding := func() bool { return h.rebuilt && !x.replaced(h) }
		resolving := func() bool { return rebuilding() && h.IsNode && slices.Contains(h.source.Units, dnsmasq) }
		return []restoreStep{
			{stage: hostRebuilt, needed: rebuilding, want: func() []engine.Resource { return backup.Rebuild(h.on, h.source) }},
			{
				stage: rebuiltRunning, needs: after(hostRebuilt.on(h.site)), needed: rebuilding, want: func() []engine.Resource { return h.on.Place(h.system()...) },
				what: "the system's services", timeout: 10 * time.Minute, until: func() *engine.Condition { return x.systemRuns(h, resolving()) },
			},
			{stage: rebuiltResolving, needs: after(rebuiltRunning.on(h.site)), needed: resolving, want: func() []engine.Resource {
				return h.on.Place(resource.Refresh{
					Name: backup.NetworkManager, Summary: "reload NetworkManager", Script: `! systemctl -q is-active NetworkManager || systemctl reload NetworkManager`,
				}, resource.Resolver{
					Edit:  resource.Edit{Path: resolvConfPath, Mode: 0o644, Transform: func(live []byte) []byte { return render.ResolvConf(live, h.Facts.IP) }},
					Names: x.namesInUse(h.site),
				})
			}},
			{
				stage: snapshotUploaded, needs: after(rebuiltResolving.on(h.site)), needed: func() bool { return h.IsEtcd && !x.replaced(h) },
				// A snapshot that etcdctl cannot restore is found out before anything has stopped.
				want: func() []engine.Resource {
					if !h.buildsEarly {
						return []engine.Resource{x.data(h).Upload()}
					}
					return []engine.Resource{x.data(h).Upload(), x.data(h).Build()}
				},
				what: "etcdctl to restore the snapshot", timeout: time.Hour, until: func() *engine.Condition {
					switch {
					case !h.buildsEarly:
						return nil
					case h.member.Pod != nil:
						return x.built(h)
					default:
						return &engine.Condition{Holds: x.data(h).Built}
					}
				},
				// The kubelet would run the builder again whenever it restarts.
				cleanup: func(ctx context.Context) error {
					return ensure(ctx, h.on.Place(resource.Absent(backup.BuilderPodPath))[0])
				},
			},
		}
	})
}

const resolvConfPath = "/etc/resolv.conf"

// system is what a host had beside its files.
func (h *restoredHost) system() (items []resource.Item) {
	items = append(items, resource.Refresh{Name: backup.SystemTrust, Summary: "update the system's trusted CAs", Script: `update-ca-trust extract`})
	if h.source.Master {
		items = append(items,
			resource.Sysctl("net.ipv4.ip_forward", "1"), resource.Edit{Path: "/etc/fstab", Mode: 0o644, Transform: render.FstabWithoutSwap}, resource.NoSwap(),
			resource.Directory{Path: render.DataDir, Mode: 0o755, Seed: true}, // The kubelet's unit starts in it.
			resource.Directory{Path: render.KubeletPlugins + "/volume/exec", Mode: 0o755},
			resource.Directory{Path: "/root/.kube", Mode: 0o700, Seed: true},
			resource.File{Path: "/root/.kube/config", Mode: 0o600, Content: h.source.File(adminKubeconfigPath), Seed: true, Secret: true},
		)
	}
	// The runtime would make it for the API's mount, and for all to read.
	if bytes.Contains(h.source.File(render.APIPodPath), []byte(cluster.AuditLogDir)) {
		items = append(items, resource.Directory{Path: cluster.AuditLogDir, Mode: 0o700, Seed: true})
	}
	for _, name := range backup.ProductPackages() {
		if h.source.Packages[name] != "" && strings.HasSuffix(name, "-excluder") {
			items = append(items, resource.Excluder(name))
		}
	}
	if h.Facts.SELinux && h.source.Master {
		items = append(items, containerBooleans())
	}
	if h.Facts.SELinux && h.source.Balancer {
		items = append(items, resource.SELinuxBooleans("haproxy", "haproxy_connect_any"))
	}
	if slices.Contains(h.source.Units, string(cluster.IPTables)) {
		items = append(items, resource.Masked("firewalld"))
	}
	return append(items, services(backup.Units(h.source))...)
}

func (x *restorer) systemRuns(h *restoredHost, resolving bool) *engine.Condition {
	units, resolver := unitsRunning(h.site, "", func() []string { return backup.Units(h.source) }), x.dnsmasqAnswers(h.site)
	return &engine.Condition{Holds: func(ctx context.Context) error {
		if err := units.Holds(ctx); err != nil || !resolving {
			return err
		}
		return resolver.Holds(ctx)
	}}
}
