package phases

import (
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	cockpitListens       = stage{"master-additional", "cockpit"}
	registryConsoleTrust = stage{"hosted", "registry-console-trust"}
	registryConsoleReady = stage{"hosted", "registry-console"}
)

// cockpit has its packages from the prerequisites, and its port among those that every node opens.
func (r *run) cockpit() []engine.Step {
	return r.onNodes(func(s *site) []hostStep {
		if !s.RunsCockpit() {
			return nil
		}
		return []hostStep{{stage: cockpitListens, needs: after(portsOpen.on(s)), items: func(*site) []resource.Item {
			if !s.RunsCockpit() {
				// It has turned out to be an Atomic Host.
				return nil
			}
			return []resource.Item{resource.Socket("cockpit")}
		}}}
	})
}

// registryConsole gives steps on hosts, and the component that needs them.
func (r *run) registryConsole() ([]engine.Step, []component) {
	if r.planned.RegistryConsole == nil {
		return nil, nil
	}
	steps := r.onNodes(func(s *site) []hostStep {
		if !s.IsMaster {
			return nil
		}
		return []hostStep{{stage: registryConsoleTrust, needs: after(packagesInstalled.on(s)), items: func(*site) []resource.Item {
			// CentOS's docker has a link to this file, and pulls nothing from Red Hat's registry while it leads nowhere.
			return []resource.Item{resource.File{Path: "/etc/rhsm/ca/redhat-uep.pem", Mode: 0o644, Seed: true}}
		}}}
	})
	return steps, []component{{stage: registryConsoleReady, needs: after(registryConsoleTrust.everywhere()), want: func() []engine.Resource {
		return append(r.objects(render.RegistryConsole(r.cluster)...), r.clientSecret(render.RegistryConsoleClient, r.passwords(oauthSecretField)))
	}}}
}
