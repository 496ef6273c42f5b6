package restore

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	hostRebuilt      = step.ID{Phase: "prepare", Name: "files"}
	servicesStarted  = step.ID{Phase: "prepare", Name: "services"}
	resolverSwitched = step.ID{Phase: "prepare", Name: "resolver"}
	snapshotUploaded = step.ID{Phase: "prepare", Name: "snapshot"}
)

// Prepare does all that can be done while the cluster still runs.
func (r *Restore) Prepare() engine.Phase {
	ifRebuilding := func(work func(*host) engine.Work) func(*host) engine.Work {
		return func(h *host) engine.Work {
			if !h.rebuilt || r.replaced(h) {
				return engine.Work{}
			}
			return work(h)
		}
	}
	return engine.Phase{Name: hostRebuilt.Phase, Title: "Prepare Hosts", Steps: slices.Concat(
		r.onEach(hostRebuilt, backup.Covers, first, ifRebuilding(rebuild)),
		r.onEach(servicesStarted, backup.Covers, afterOwn(hostRebuilt), ifRebuilding(startServices)),
		r.onEach(resolverSwitched, backup.Covers, afterOwn(servicesStarted), ifRebuilding(switchResolver)),
		r.onEach(snapshotUploaded, backup.Covers, afterOwn(resolverSwitched), r.uploadSnapshot),
	)}
}

// siteTrust is for yum. It leaves the marker of SystemTrust to the cluster's own CA, which comes later.
var siteTrust = resource.Setting{
	Summary: "add the custom CAs to the system trust store", Args: []string{"/etc/pki/ca-trust"}, Set: install.SystemTrust.Script,
	Test: `[ -z "$(find "$1/source/anchors" -type f -newer "$1/extracted/pem/tls-ca-bundle.pem")" ]`,
}

func rebuild(h *host) engine.Work {
	var stock []string
	for _, entry := range h.source.Entries {
		if strings.HasPrefix(entry.Path, "/etc/yum.repos.d/CentOS-") {
			stock = append(stock, entry.Path)
		}
	}
	forYum := slices.Concat([]resource.Item{siteTrust}, install.Vault(h.Host, stock...), install.Subscription(h.Host))
	return step.Apply(recovery.Rebuild(h.Exec, h.source, forYum...)...)
}

func (h *host) usesDnsmasq() bool { return h.IsNode && slices.Contains(h.source.Units, "dnsmasq") }

func startServices(h *host) engine.Work {
	units := recovery.Units(h.source)
	running := within("the system's services", 10*time.Minute, health.Units(h.Host, "", units...))
	work := step.Do(h.Want(append(systemSettings(h), install.Services(units...)...)...).WaitFor(running))
	if h.Facts.SELinux && h.source.Master {
		work.Parts = append(work.Parts, h.Want(resource.RuntimeLabels(slices.Contains(units, "docker"))))
	}
	if h.usesDnsmasq() {
		work.Parts = append(work.Parts, step.Wait(within("dnsmasq to answer", 10*time.Minute, health.Dnsmasq(h.Host))))
	}
	return work
}

// systemSettings are what a host had beside its files.
func systemSettings(h *host) []resource.Item {
	items := []resource.Item{install.SystemTrust}
	if h.IsNode && !h.Found.NetworkManager {
		items = append(items, install.WithNetworkManager(h.Host, resource.Packages{{Name: "NetworkManager"}})...)
	}
	if h.source.Packages["cri-o"] != "" {
		items = append(items, install.NoPackagedNetworks()...)
	}
	if h.source.Master {
		items = append(items,
			resource.Sysctl("net.ipv4.ip_forward", "1"),
			resource.Edit{Path: "/etc/fstab", Mode: 0o644, Transform: render.FstabWithoutSwap},
			resource.NoSwap(),
			resource.Directory{Path: layout.DataDir, Mode: 0o755, CreateOnly: true}, // The kubelet's unit starts in it.
			resource.Directory{Path: layout.KubeletPlugins + "/volume/exec", Mode: 0o755},
			resource.Directory{Path: "/root/.kube", Mode: 0o700, CreateOnly: true},
			resource.File{Path: "/root/.kube/config", Mode: 0o600, Content: h.source.File(layout.AdminKubeconfig), CreateOnly: true, Secret: true},
		)
	}
	// The runtime would make this directory for the API's mount, and for all to read.
	if bytes.Contains(h.source.File(layout.APIPodPath), []byte(cluster.AuditLogDir)) {
		items = append(items, resource.Directory{Path: cluster.AuditLogDir, Mode: 0o700, CreateOnly: true})
	}
	for _, name := range recovery.ProductPackages() {
		if h.source.Packages[name] != "" && strings.HasSuffix(name, "-excluder") {
			items = append(items, resource.Excluder(name))
		}
	}
	if h.Facts.SELinux && h.source.Master {
		items = append(items, install.ContainerBooleans(h.Host))
	}
	if h.Facts.SELinux && h.source.Balancer {
		items = append(items, resource.SELinuxBooleans("haproxy", "haproxy_connect_any"))
	}
	if slices.Contains(h.source.Units, string(cluster.IPTables)) {
		items = append(items, resource.Masked("firewalld"))
	}
	return items
}

func switchResolver(h *host) engine.Work {
	if !h.usesDnsmasq() {
		return engine.Work{}
	}
	const reload = `! systemctl -q is-active NetworkManager || systemctl reload NetworkManager`
	return h.Apply(resource.Refresh{Name: recovery.NetworkManager, Summary: "reload NetworkManager", Script: reload}, install.Resolver(h.Host))
}

// uploadSnapshot also builds the new data where it can, so that a snapshot which etcdctl refuses is found out before anything has stopped.
func (r *Restore) uploadSnapshot(h *host) engine.Work {
	switch {
	case !h.IsEtcd || r.replaced(h):
		return engine.Work{}
	case !h.buildsEarly:
		return step.Apply(r.data(h).Upload())
	}
	built := r.dataIsBuilt(h)
	// The kubelet would run the builder again whenever it restarts.
	built.Cleanup = func(ctx context.Context) error {
		return step.Ensure(ctx, h.Exec.Place(resource.Absent(recovery.BuilderPodPath))...)
	}
	return step.Do(step.Want(r.data(h).Upload(), r.data(h).Build()).WaitFor(built))
}

func (r *Restore) dataIsBuilt(h *host) *engine.Condition {
	data := r.data(h)
	built := &engine.Condition{What: "etcdctl to restore the snapshot", Timeout: time.Hour, Check: data.Built}
	if h.member.Pod == nil {
		return built
	}
	pod := health.WatchStaticPod(h.Host, recovery.Builder, recovery.BuilderPodPath, "", data.Built)
	var ended diagnose.Streak
	built.Diagnose = func(ctx context.Context, _ error) error {
		// The pod's diagnosis is made for servers, and fits only for as long as no container has started.
		switch containers, err := h.Exec.Containers(ctx, recovery.Builder); {
		case err != nil || len(containers) > 0 && !containers[0].Exited:
			return err
		case len(containers) == 0:
			return pod.Why(ctx)
		default:
			// For a while the container may be an interrupted run's.
			return ended.Evaluate(&engine.Problem{
				Cause: "the container " + recovery.Builder + " exited without a result",
				Fix:   "See `" + h.Exec.Runtime().Client + " logs " + containers[0].ID + "`.",
			}, 3*time.Minute)
		}
	}
	return built
}
