package cluster

import (
	"regexp"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// RegistryConsole is cockpit as a pod that shows the integrated registry.
type RegistryConsole struct {
	PodSet
	RouteHost string
}

const registryConsoleSwitch = "openshift_hosted_manage_registry_console"

var cockpitVariables = vars.Section{Title: "Cockpit", Variables: []vars.Variable{
	vars.Boolean(registryConsoleSwitch, "true", "install the registry console"),
	vars.Text("openshift_cockpit_deployer_image", "", "the registry console image"),
	vars.Boolean("osm_use_cockpit", "true", "install cockpit on the first master (openshift-enterprise only)"),
	vars.List("osm_cockpit_plugins", "cockpit-kubernetes", "additional cockpit packages"),
}}

var registryConsoleImage = ImageRule{
	Variable: "openshift_cockpit_deployer_image", Switch: registryConsoleSwitch,
	Origin: MovableImage("registry.access.redhat.com/openshift3/registry-console:v3.11"), Enterprise: UnprefixedImage("registry-console", ""),
}

// readRegistryConsole returns nil if there is none. It needs the registry's route.
func readRegistryConsole(r *Reader, c *Cluster) *RegistryConsole {
	const name = registryConsoleSwitch
	if !r.Boolean(name) {
		return nil
	}
	if registry := c.Hosted.Registry; registry == nil || registry.Insecure {
		if r.IsSet(name) {
			r.Warn(name, "has no effect without a registry that has a route", "")
		}
		return nil
	}
	console := &RegistryConsole{PodSet{Image: registryConsoleImage.name(r), Replicas: 1}, "registry-console-default." + c.Master.Subdomain}
	console.Selector, _ = asSelector(onMasters)
	return console
}

var packageName = regexp.MustCompile(`^\w[-\w.+]*$`)

// readCockpit gives the packages of the first master, or nil.
func readCockpit(r *Reader, c *Cluster) []string {
	const name, plugins = "osm_use_cockpit", "osm_cockpit_plugins"
	switch {
	case !r.Boolean(name):
	case c.Product.Enterprise:
		return lists.Unique(append([]string{"cockpit-ws", "cockpit-system", "cockpit-bridge", "cockpit-docker"},
			r.WordsMatching(plugins, packageName.MatchString, "a package's name")...))
	case r.IsSet(name), r.IsSet(plugins):
		r.Warn(r.FirstSet(name, plugins), "has no effect: cockpit is installed only with openshift-enterprise", "")
	}
	return nil
}

// RunsCockpit is true of the first master at most.
func (h *Host) RunsCockpit() bool { return h.WantsCockpit() && !h.Facts.Atomic }

// WantsCockpit is RunsCockpit as far as the inventory can tell.
func (h *HostSpec) WantsCockpit() bool { return len(h.cockpitPackages) > 0 }
