package install

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// NodeGroups lays out the end of an install's Master phase: the groups' ConfigMaps and the sync pods that apply them.
// The steps wait until no API is about to restart.
func NodeGroups(s *session.Session) []engine.Step {
	first, healthy := s.FirstMaster(), step.After(step.Controllers.Everywhere())
	// Every node waits for the sync pods, and those need nothing of the groups that have no hosts.
	allowed := step.After(syncAccount.On(first.Name))
	changes, changed := canary.NodeGroupSteps(s, step.NodeGroups.Phase, allowed)
	steps := slices.Concat([]engine.Step{
		s.HostStep(syncAccount, first, healthy, allowSync),
		s.HostStep(step.NodeGroups, first, allowed, func(h *session.Host) engine.Work {
			return step.Apply(append(h.Exec.Place(finishMaster(h)...), canary.EmptyNodeGroups(h.Live)...)...)
		}),
	}, changes, []engine.Step{
		s.HostStep(step.Sync, first, changed, func(h *session.Host) engine.Work {
			return step.Do(RenewalApprover(h.Live), step.Want(SyncPods(h.Live)...))
		}),
	})
	for _, host := range s.Spec.Masters()[1:] {
		steps = append(steps, s.HostStep(step.NodeGroups, host, healthy, func(h *session.Host) engine.Work {
			return h.Apply(finishMaster(h)...)
		}))
	}
	return steps
}

// finishMaster returns what must wait until every API is healthy: a kubeconfig with a token, and the removal of former certificates.
func finishMaster(h *session.Host) (items []resource.Item) {
	if supplied := h.Live.Cluster.Certificates; supplied.ClearsOthers {
		items = append(items, resource.Cleared{
			Dir: cluster.NamedCertificatesDir, Keep: slices.Collect(maps.Keys(supplied.Files)), User: layout.MasterConfigPath,
		})
	}
	return append(items, BootstrapKubeconfig(h.Live, layout.MasterBootstrapKubeconfig))
}

func allowSync(h *session.Host) engine.Work {
	l := h.Live
	access := component.New(l).
		Objects(render.Project(layout.NodeNamespace, "")).
		Objects(render.SyncAccess()...).
		Grant("privileged", layout.NodeNamespace, render.SyncAccount)
	plane := health.WatchControlPlane(l)
	return step.Do(step.Want(access.Resources...).WaitFor(&engine.Condition{
		What: "the token of the sync service account", Timeout: 2 * time.Minute,
		Check: func(ctx context.Context) error {
			_, err := l.API.ServiceAccountToken(ctx, layout.NodeNamespace, render.SyncAccount)
			return err
		},
		Diagnose: func(ctx context.Context, _ error) error { return plane.ControllersRun(ctx) },
	}))
}

// SyncPods returns the sync DaemonSet and its image stream. They need no consent, as nothing feels their restart.
func SyncPods(l *session.Live) (resources []engine.Resource) {
	for _, object := range render.Sync(l.Cluster) {
		resources = append(resources, api.Object{API: l.API, Want: object})
	}
	return resources
}

// BootstrapKubeconfig returns a file with which a kubelet first asks for a certificate.
func BootstrapKubeconfig(l *session.Live, path string) resource.File {
	return resource.File{Path: path, Mode: 0o600, Secret: true, Equivalent: pki.SameAccess, Source: func(ctx context.Context) ([]byte, error) {
		token, err := l.Keys.BootstrapToken(ctx, l.API)
		config := pki.Kubeconfig{
			Servers: []string{l.Cluster.APIURL()}, CA: l.Keys.Shared[pki.CABundle], User: layout.BootstrapAccount, Token: token,
		}
		return config.YAML(), err
	}}
}
