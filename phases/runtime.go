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
	return engine.Phase{Name: "runtime", Title: "Container Runtime", Steps: r.onNodes(func(s *site) []hostStep {
		return []hostStep{
			{
				stage: dockerRunning, needs: after(portsOpen.on(s)), items: r.dockerFiles, until: dockerAnswers(s), roll: true,
				gate: gate("the cluster to be able to spare the host", s, r.keepsQuorum, r.keepsAnAPI),
			},
			{stage: imagesPulled, needs: after(dockerRunning.on(s), loginsPlaced.on(s)), items: func(s *site) []resource.Item {
				return r.images(r.cluster.StartupImages(s.Host)...)
			}},
			// The kubelet need not wait for the largest image: only the sync pod runs from it.
			{stage: nodeImagePulled, needs: after(imagesPulled.on(s)), items: func(*site) []resource.Item {
				return r.images(r.cluster.Images.Component("node"))
			}},
		}
	})}
}

func (r *run) dockerFiles(s *site) []resource.Item {
	restarts := []string{docker}
	items := []resource.Item{
		resource.File{Path: "/etc/sysconfig/docker", Mode: 0o644, Content: render.DockerSysconfig(s.Host), Format: merge.Assignments, Restarts: restarts},
		resource.File{Path: "/etc/sysconfig/docker-network", Mode: 0o644, Content: render.DockerNetwork(r.cluster, s.Host), Format: merge.Assignments, Restarts: restarts},
		// docker reads this only when it starts.
		resource.File{Path: "/etc/containers/registries.conf", Mode: 0o644, Content: render.RegistriesConf(s.Host), Format: merge.Text, Restarts: restarts},
	}
	if s.Firewall.Kind == cluster.IPTables {
		items = append(items, fixedFile("/etc/systemd/system/docker.service.d/custom.conf", "docker-iptables.conf", docker))
	}
	return append(items, resource.Service{Unit: docker, Disruptive: true})
}

func dockerAnswers(s *site) *engine.Condition {
	var watch resource.UnitWatch
	var failing diagnose.Streak
	return &engine.Condition{What: "docker to answer", Timeout: 10 * time.Minute, Holds: func(ctx context.Context) error {
		var result remote.Result
		err := watch.Running(ctx, s.on, docker)
		if err == nil {
			result, err = s.on.Try(ctx, remote.Command{Script: `docker version --format '{{.Server.Version}}'`})
		}
		if err != nil || result.Exit == 0 {
			failing.Reset()
			return err
		}
		// docker tells systemd that it has started only once it serves. A client that hangs is only slow, and the gap ends the streak.
		problem := resource.CommandFailure(result)
		problem.Cause, problem.Fix = "docker runs, and its client gets no answer", "See `journalctl -u docker` on the host."
		return failing.Judge(problem, 20*time.Second)
	}}
}

func (r *run) images(names ...string) []resource.Item {
	items := make([]resource.Item, len(names))
	for i, name := range names {
		items[i] = resource.Image(name, r.cluster.Images.Source(name))
	}
	return items
}
