package install

import (
	"path"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

var registryLogins = step.ID{Phase: "registry-auth", Name: "logins"}

// registryTrustDir is read by docker and by CRI-O.
const registryTrustDir = "/etc/docker/certs.d/" + layout.InternalRegistry

// RegistryAuth gives each node its logins to the registries, and trust in the integrated one.
func RegistryAuth(s *session.Session) engine.Phase {
	phase := engine.Phase{Name: registryLogins.Phase, Title: "Registry Auth"}
	for _, host := range s.Spec.Nodes() {
		phase.Steps = append(phase.Steps, s.HostStep(registryLogins, host, step.After(step.Packages.On(host.Name)), placeLogins))
	}
	return phase
}

func placeLogins(h *session.Host) engine.Work {
	c := h.Live.Cluster
	items := []resource.Item{resource.Link{Path: registryTrustDir + "/node-client-ca.crt", Target: layout.NodeCAPath}}
	if registry := c.Hosted.Registry; registry != nil && registry.Certificate != nil && !registry.Reencrypts {
		chain := c.Certificates.Chain(registry.Certificate)
		items = append(items, resource.File{Path: registryTrustDir + "/route-ca.crt", Mode: 0o644, Content: chain, Format: merge.Text})
	}
	if len(h.Logins) == 0 {
		return h.Apply(items...)
	}
	for _, config := range []string{layout.RootDockerConfig, layout.KubeletDockerConfig} {
		items = append(items,
			resource.Directory{Path: path.Dir(config), Mode: 0o700},
			resource.File{Path: config, Mode: 0o600, Content: render.DockerConfig(h.Logins...), Format: merge.JSON, Secret: true},
		)
	}
	return h.Apply(items...)
}
