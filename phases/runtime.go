package phases

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	dockerRunning   = stage{"runtime", "docker"}
	imagesPulled    = stage{"runtime", "images"}
	nodeImagePulled = stage{"runtime", "node-image"}
)

const docker = "docker"

func (r *run) runtime() engine.Phase {
	workerFirst := r.afterAWorker()
	return engine.Phase{Name: "runtime", Title: "Container Runtime", Steps: r.onNodes(func(s *site) (steps []hostStep) {
		needs := after(portsOpen.on(s))
		// A restart starts a master's servers anew, with whatever keys are there.
		if s.IsMaster {
			needs = append(needs, keysStored.on(s))
		}
		trial, safe := r.runtimeTrial(s), gate("the cluster to be able to spare the host", s, workerFirst, r.seesBudgets, r.keepsQuorum, r.keepsAnAPI, r.keepsGlusterVolumes)
		for i, runtime := range s.runtimes() {
			step := hostStep{stage: stage{dockerRunning.phase, runtime.Unit}, needs: needs, until: runtimeAnswers(s, runtime), roll: true, gate: safe, items: func(s *site) []resource.Item {
				return append(r.runtimeFiles(s, runtime), resource.Service{Unit: runtime.Unit, Disruptive: true})
			}}
			if i == 0 {
				step = r.tried(s, step, trial)
			} else {
				step.needless = func() bool { return r.tries(s, trial) }
			}
			steps, needs = append(steps, step), after(step.stage.on(s))
		}
		return append(steps,
			hostStep{stage: imagesPulled, needs: append(needs, loginsPlaced.on(s)), items: r.startupImages},
			// The kubelet need not wait for the largest image: only the sync pod runs from it.
			hostStep{stage: nodeImagePulled, needs: after(imagesPulled.on(s)), items: func(s *site) []resource.Item {
				return r.images(s, r.cluster.Images.Component("node"))
			}},
		)
	})}
}

func environmentFile(path string, content []byte, restarts ...string) resource.File {
	return resource.File{Path: path, Mode: render.EnvironmentMode(content), Content: content, Format: merge.Assignments, Restarts: restarts}
}

// registriesFile is read by each runtime only when it starts.
func registriesFile(s *site) resource.File {
	file := resource.File{Path: "/etc/containers/registries.conf", Mode: 0o644, Content: render.RegistriesConf(s.Host), Format: merge.Text}
	if !s.WithoutDocker {
		file.Restarts = []string{docker}
	}
	if s.CRIO {
		file.Restarts = append(file.Restarts, resource.CRIO.Unit)
	}
	return file
}

func (r *run) runtimeFiles(s *site, runtime *resource.Runtime) []resource.Item {
	if runtime == resource.CRIO {
		return r.crioFiles(s)
	}
	return r.dockerFiles(s)
}

func (r *run) dockerFiles(s *site) []resource.Item {
	restarts := []string{docker}
	items := []resource.Item{
		environmentFile("/etc/sysconfig/docker", render.DockerSysconfig(r.cluster, s.Host), restarts...),
		resource.File{Path: "/etc/sysconfig/docker-network", Mode: 0o644, Content: render.DockerNetwork(r.cluster, s.Host), Format: merge.Assignments, Restarts: restarts},
		registriesFile(s),
	}
	if storage := s.Docker.Storage; storage != nil {
		// docker's unit runs the set-up before each start.
		items = append(items, resource.File{Path: "/etc/sysconfig/docker-storage-setup", Mode: 0o644, Content: render.DockerStorageSetup(storage), Format: merge.Assignments, Restarts: restarts})
	}
	if s.Firewall.Kind == cluster.IPTables {
		items = append(items, fixedFile("/etc/systemd/system/docker.service.d/custom.conf", "docker-iptables.conf", docker))
	}
	return items
}

func (r *run) crioFiles(s *site) []resource.Item {
	const networks = "/etc/cni/net.d/"
	items := []resource.Item{
		resource.File{Path: "/etc/modules-load.d/overlay.conf", Mode: 0o644, Content: []byte("overlay\n"), Seed: true},
		resource.KernelModule("overlay"),
		resource.File{Path: "/etc/crio/crio.conf", Mode: 0o644, Content: render.CRIOConfig(r.cluster, s.Host), Format: merge.Text, Restarts: []string{resource.CRIO.Unit}},
		resource.File{Path: "/etc/crictl.yaml", Mode: 0o644, Content: render.Fixed("crictl.yaml"), Format: merge.YAML},
		// The package's own bridge would be taken for the pod network.
		resource.Absent(networks + "100-crio-bridge.conf"), resource.Absent(networks + "200-loopback.conf"),
	}
	if proxy := render.CRIONetwork(r.cluster, s.Host); len(proxy) > 0 {
		items = append(items, environmentFile("/etc/sysconfig/crio-network", proxy, resource.CRIO.Unit))
	}
	if s.WithoutDocker {
		items = append(items, registriesFile(s))
	}
	if r.cluster.Network.SDN {
		items = append(items, resource.File{Path: networks + "openshift-sdn.conf", Mode: 0o644, Content: render.SDNNetwork(), Seed: true})
	}
	return items
}

func runtimeAnswers(s *site, runtime *resource.Runtime) *engine.Condition {
	var watch resource.UnitWatch
	var failing diagnose.Streak
	return &engine.Condition{What: runtime.Unit + " to answer", Timeout: 10 * time.Minute, Holds: func(ctx context.Context) error {
		var result remote.Result
		err := watch.Running(ctx, s.on, runtime.Unit)
		if err == nil {
			result, err = s.on.Try(ctx, remote.Command{Script: runtime.Version})
		}
		if err != nil || result.Exit == 0 {
			failing.Reset()
			return err
		}
		// It tells systemd that it has started only once it serves. A client that hangs is only slow, and the gap ends the streak.
		problem := resource.CommandFailure(result)
		problem.Cause, problem.Fix = runtime.Unit+" runs, and its client gets no answer", "See `journalctl -u "+runtime.Unit+"` on the host."
		return failing.Judge(problem, 20*time.Second)
	}}
}

func (r *run) images(s *site, names ...string) []resource.Item {
	items := make([]resource.Item, len(names))
	for i, name := range names {
		items[i] = s.on.Runtime().Image(name, r.cluster.Images.Source(name))
	}
	return items
}
