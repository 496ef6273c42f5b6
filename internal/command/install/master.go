package install

import (
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var (
	masterKubeletRuns = step.ID{Phase: step.API.Phase, Name: "kubelet"}
	masterConfigured  = step.ID{Phase: step.API.Phase, Name: "config"}
	syncAccount       = step.ID{Phase: step.API.Phase, Name: "sync-account"}
)

// Master starts the masters' servers, and then does the steps that need them all.
func Master(s *session.Session, source Source, then []engine.Step) engine.Phase {
	phase := engine.Phase{Name: step.API.Phase, Title: "Master Install"}
	// A master that serves gets its files, and both of its restarts, in the API's step.
	unlessServing := func(h *session.Host, items func(*session.Host, Source) []resource.Item) engine.Part {
		if source.ChangesMaster(h) {
			return engine.Part{}
		}
		return h.Want(items(h, source)...)
	}
	if s.Spec.Master.Encryption != nil {
		for _, host := range s.Spec.Masters() {
			needs := step.After(step.Certificates.On(host.Name), step.EtcdMember.Everywhere())
			phase.Steps = append(phase.Steps,
				step.Rolling(s.HostStep(keysLearnt, host, needs, func(h *session.Host) engine.Work { return learnKeys(h, source) })))
		}
	}
	for _, host := range s.Spec.Masters() {
		needs := step.After(masterConfigured.On(host.Name), step.EtcdMember.Everywhere())
		if s.Spec.Master.Encryption != nil {
			needs = append(needs, keysLearnt.Everywhere())
		}
		if !host.IsEtcd {
			phase.Steps = append(phase.Steps, masterKubelet(s, masterKubeletRuns, host))
			needs = append(needs, masterKubeletRuns.On(host.Name))
		}
		phase.Steps = append(phase.Steps,
			s.HostStep(masterConfigured, host, step.After(step.Certificates.On(host.Name)), func(h *session.Host) engine.Work {
				return step.Do(unlessServing(h, masterFiles))
			}),
			step.Rolling(s.HostStep(step.API, host, needs, func(h *session.Host) engine.Work { return ChangeMaster(h, source) })),
			step.Rolling(s.HostStep(step.Controllers, host, step.After(step.API.On(host.Name)), func(h *session.Host) engine.Work {
				return step.Do(unlessServing(h, controllersPod).WaitFor(health.Controllers(h)))
			})),
		)
	}
	phase.Steps = append(phase.Steps, then...)
	return phase
}

// ChangeMaster starts the API of a new master, and makes the canary change of one that serves.
// There, any further parts go between its files and its restart.
func ChangeMaster(h *session.Host, source Source, beforeRestart ...engine.Part) engine.Work {
	change := canary.Change{
		Host: h, Trial: resource.Revertible{Name: "control-plane", Pods: layout.ControlPlane}, Subject: "the control plane",
		Installed: source.ChangesMaster(h), Healthy: h.Before.API, Prepare: beforeRestart,
		Restart: func() []engine.Part {
			return slices.Insert(restartControlPlane(h), 1, h.Want(resource.Revived(layout.Controllers)))
		},
	}
	apiPod := source.ControlPlanePod(h, layout.API, layout.APIPodPath, render.APIPod(h.Live.Cluster))
	if change.Applies() {
		server := append(change.Revertible(apiPod...), reviveUnless(h.Before.API, layout.API)...)
		controllers := append(change.Revertible(controllersPod(h, source)...),
			reviveUnless(h.Before.API && h.Before.Controllers, layout.Controllers)...)
		change.Files = masterFiles(h, source)
		change.Manifests = []engine.Part{
			canary.Costly(h, canary.Fixed(health.CostOfAPI(h)), server...).WaitFor(health.API(h)),
			h.Want(controllers...).WaitFor(health.Controllers(h)),
		}
	}
	return change.Work(health.APIGate(h), h.Want(apiPod...).WaitFor(health.API(h)))
}

func reviveUnless(healthy bool, component string) []resource.Item {
	if healthy {
		return nil
	}
	return []resource.Item{resource.Revived(component)}
}

// restartControlPlane makes a master's pending restarts, and waits for both servers.
func restartControlPlane(h *session.Host) []engine.Part {
	return []engine.Part{
		h.Want(resource.StaticPod{Component: layout.API}).WaitFor(health.API(h)),
		h.Want(resource.StaticPod{Component: layout.Controllers}).WaitFor(health.Controllers(h)),
	}
}

func controllersPod(h *session.Host, source Source) []resource.Item {
	return source.ControlPlanePod(h, layout.Controllers, layout.ControllersPodPath, render.ControllersPod(h.Live.Cluster, h.Host))
}

func masterScripts(h *session.Host) (items []resource.Item) {
	for _, at := range []string{layout.MasterExecPath, "/usr/local/bin/master-logs", "/usr/local/bin/master-restart"} {
		script := render.MasterScript(h.Host, path.Base(at))
		items = append(items, resource.File{Path: at, Mode: 0o500, Content: script, Format: merge.Text, Fixed: true})
	}
	return items
}

func masterFiles(h *session.Host, source Source) []resource.Item {
	items := []resource.Item{
		resource.Directory{Path: layout.CloudProviderDir, Mode: 0o755},
		resource.Directory{Path: "/etc/containers/registries.d", Mode: 0o755},
	}
	if !h.IsEtcd {
		items = append(items, masterScripts(h)...)
	}
	items = append(items, source.MasterFiles(h)...)
	if h.Live.Offline {
		return items
	}
	for _, account := range h.Administrators() {
		config := kubeconfig(path.Join(account.Home, ".kube/config"), adminKubeconfig(h))
		config.CreateOnly = true
		config.Needed = true
		config.Owner = account.User + ":" + account.Group
		items = append(items, resource.Directory{Path: path.Dir(config.Path), Mode: 0o700, Owner: config.Owner, CreateOnly: true}, config)
	}
	return items
}
