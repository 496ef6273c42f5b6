package phases

import (
	"path"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var loginsPlaced = stage{"registry-auth", "logins"}

func (r *run) registryAuth() engine.Phase {
	return engine.Phase{Name: "registry-auth", Title: "Registry Auth", Steps: r.onNodes(func(s *site) []hostStep {
		return []hostStep{{stage: loginsPlaced, needs: after(packagesInstalled.on(s)), items: registryAccess}}
	})}
}

func registryAccess(s *site) []resource.Item {
	items := []resource.Item{
		resource.Link{Path: "/etc/docker/certs.d/" + render.InternalRegistry + "/node-client-ca.crt", Target: render.NodeCAPath},
	}
	if len(s.Logins) == 0 {
		return items
	}
	for _, config := range []string{render.RootDockerConfig, render.KubeletDockerConfig} {
		items = append(items,
			resource.Directory{Path: path.Dir(config), Mode: 0o700},
			resource.File{Path: config, Mode: 0o600, Content: render.RegistryAuth(s.Host), Format: merge.JSON, Secret: true},
		)
	}
	return items
}
