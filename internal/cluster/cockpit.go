package cluster

import "regexp"

// RegistryConsole is cockpit as a pod that shows the integrated registry.
type RegistryConsole struct {
	Deployment
	RouteHost string
}

// readRegistryConsole returns nil if there is none. It needs the registry's route.
func readRegistryConsole(r *reader, c *Cluster) *RegistryConsole {
	const name = "openshift_hosted_manage_registry_console"
	if !r.boolean(name) {
		return nil
	}
	if registry := c.Hosted.Registry; registry == nil || registry.Insecure {
		if r.isSet(name) {
			r.warn(name, "has no effect without a registry that has a route", "")
		}
		return nil
	}
	console := &RegistryConsole{readDeployment(r, c, "openshift_cockpit_deployer_image", ""), "registry-console-default." + c.Master.Subdomain}
	console.Selector, _ = asSelector(onMasters)
	return console
}

var packageName = regexp.MustCompile(`^\w[-\w.+]*$`)

// readCockpit gives the packages of the first master, or nil.
func readCockpit(r *reader, c *Cluster) []string {
	const name, plugins = "osm_use_cockpit", "osm_cockpit_plugins"
	switch {
	case !r.boolean(name):
	case c.Product.Enterprise:
		return unique(append([]string{"cockpit-ws", "cockpit-system", "cockpit-bridge", "cockpit-docker"}, r.wordsMatching(plugins, packageName.MatchString, "a package's name")...))
	case r.isSet(name), r.isSet(plugins):
		r.warn(r.firstSet(name, plugins), "has no effect: only openshift-enterprise gets cockpit", "")
	}
	return nil
}

// RunsCockpit is true of the first master at most.
func (h *Host) RunsCockpit() bool { return len(h.cockpitPackages) > 0 && !h.Facts.Atomic }
