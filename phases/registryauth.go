package phases

import (
	"path"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var loginsPlaced = stage{"registry-auth", "logins"}

// registryTrustDir is read by docker and by CRI-O.
const registryTrustDir = "/etc/docker/certs.d/" + render.InternalRegistry

func (r *run) registryAuth() engine.Phase {
	return engine.Phase{Name: "registry-auth", Title: "Registry Auth", Steps: r.onNodes(func(s *site) []hostStep {
		return []hostStep{{stage: loginsPlaced, needs: after(packagesInstalled.on(s)), items: r.registryAccess}}
	})}
}

func (r *run) registryAccess(s *site) []resource.Item {
	items := []resource.Item{
		resource.Link{Path: registryTrustDir + "/node-client-ca.crt", Target: render.NodeCAPath},
	}
	if registry := r.cluster.Hosted.Registry; registry != nil && registry.Certificate != nil && !registry.Reencrypts {
		items = append(items, resource.File{Path: registryTrustDir + "/route-ca.crt", Mode: 0o644, Content: r.suppliedChain(registry.Certificate), Format: merge.Text})
	}
	if len(s.Logins) == 0 {
		return items
	}
	for _, config := range []string{render.RootDockerConfig, render.KubeletDockerConfig} {
		items = append(items,
			resource.Directory{Path: path.Dir(config), Mode: 0o700},
			resource.File{Path: config, Mode: 0o600, Content: render.DockerConfig(s.Logins...), Format: merge.JSON, Secret: true},
		)
	}
	return items
}
