package cluster

import (
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Feature is an optional piece of deploy_cluster.yml, as an inventory sees it.
type Feature struct {
	// Name is the name of the phase that installs it, and Title heads its variables in the manual.
	Name, Title string
	// IsMissing is true of a feature that shiftctl does not install. An inventory may ask for it and be valid; an install then refuses it.
	// It has only a name, prefixes and switches, which are off by default.
	IsMissing bool
	// An inventory asks for the feature with hosts in any of Groups, or with any true switch.
	Groups, Switches []string
	// Implied, if set, reports whether other settings ask for it.
	Implied func(*Reader) bool
	// Prefixes begin the names of the variables that only tune it.
	Prefixes  []string
	Variables []vars.Variable
	// Dependencies say which of them need another setting, beside the feature's switch.
	Dependencies []vars.Dependency
	Images       []ImageRule
	Placements   []Placement
	// Read, if set, returns the feature's settings for SettingsOf. It is called for a feature that is off too.
	Read func(*Reader) any

	// isCore is true of a feature that cannot be uninstalled by itself, and isNetwork of one that every node needs.
	isCore, isNetwork bool
}

var coreFeatures = []Feature{
	{Name: "nfs", isCore: true, Groups: []string{"nfs"}},
	{
		Name: "master-additional", isCore: true,
		Switches: []string{
			"openshift_use_openshift_sdn", "openshift_install_examples", "openshift_use_manageiq",
			"openshift_project_request_template_manage", "openshift_master_bootstrap_auto_approve",
		},
		Implied: func(r *Reader) bool {
			return r.Boolean("osm_use_cockpit") && r.Cluster.Product.Enterprise || len(r.Words(administratorsVariable)) > 0
		},
		Prefixes: []string{"openshift_examples_", "osm_cockpit_", "openshift_project_request_template_", "openshift_sdn_", "openshift_manageiq_"},
	},
	{
		Name: "hosted", isCore: true,
		Switches: []string{"openshift_hosted_manage_router", "openshift_hosted_manage_registry", registryConsoleSwitch},
		Implied: func(r *Reader) bool {
			return len(r.Mapping("openshift_additional_projects")) > 0 || r.Text(cloudKind) != ""
		},
		Prefixes: []string{
			"openshift_hosted_", "openshift_router_selector", "openshift_registry_selector", "openshift_cockpit_", "openshift_storageclass_",
		},
		Images:     []ImageRule{registryConsoleImage},
		Placements: []Placement{routerPlacement, registryPlacement},
	},
}

var networkPlugins = []Feature{
	networkPlugin("Calico"), networkPlugin("Contiv"), networkPlugin("flannel"), networkPlugin("Kuryr"), networkPlugin("NSX"),
	networkPlugin("Nuage"),
}

func networkPlugin(name string) Feature {
	plugin := Missing(name, strings.ToLower(name)+"_", "openshift_use_"+strings.ToLower(name))
	plugin.isNetwork = true
	return plugin
}

// Missing describes a feature that shiftctl does not install.
func Missing(name, prefix string, switches ...string) Feature {
	return Feature{Name: name, IsMissing: true, Prefixes: []string{prefix}, Switches: switches}
}

func (f *Feature) describe() string {
	if f.IsMissing {
		return f.Name
	}
	return "the phase " + f.Name
}

// turnOn says how to ask for the feature, where there is one way.
func (f *Feature) turnOn() string {
	switch {
	case len(f.Groups) > 0:
		return "add hosts to [" + f.Groups[0] + "]"
	case len(f.Switches) == 1 && !f.IsMissing:
		return "set " + f.Switches[0] + "=true"
	default:
		return ""
	}
}

// OptionalPhase is a phase that an inventory may do without.
type OptionalPhase struct {
	AskedFor bool
	// IsAddOn is true of a phase that can be uninstalled by itself.
	IsAddOn bool
	// Reason is why it is not asked for.
	Reason string
}

// AsksFor reports whether the inventory asks for a feature.
func (r *Reader) AsksFor(feature string) bool { return r.asked[feature] }

// HasSettings is a Spec, a Cluster, or their Settings.
type HasSettings interface{ addOnSettings() []any }

func (c *Settings) addOnSettings() []any { return c.addOns }

// SettingsOf returns what an add-on's Read has returned, by its type. That is the zero value if no add-on has.
func SettingsOf[T any](s HasSettings) (own T) {
	for _, settings := range s.addOnSettings() {
		if own, is := settings.(T); is {
			return own
		}
	}
	return own
}

// WithSettings returns a copy of a cluster in which an add-on's settings are replaced.
func WithSettings[T any](c *Cluster, own T) *Cluster {
	copied := *c
	copied.addOns = append([]any{own}, c.addOns...)
	return &copied
}

func readOptionalPhases(r *Reader) map[string]OptionalPhase {
	phases := map[string]OptionalPhase{}
	for _, f := range r.schema.features {
		if !f.IsMissing {
			phases[f.Name] = readOptionalPhase(r, f)
			r.asked[f.Name] = phases[f.Name].AskedFor
			continue
		}
		for _, name := range f.Switches {
			if r.Boolean(name) {
				r.asked[f.Name] = true
				r.NotSupported(name, "requests "+f.Name+", which shiftctl does not support", "set it to false")
			}
		}
	}
	return phases
}

func readOptionalPhase(r *Reader, f Feature) OptionalPhase {
	phase := OptionalPhase{Reason: "not requested", IsAddOn: !f.isCore, AskedFor: f.Implied != nil && f.Implied(r)}
	if len(f.Groups) > 0 {
		phase.AskedFor = len(hostsOf(r.Inventory, f.Groups...)) > 0
		phase.Reason = "no hosts in [" + f.Groups[0] + "]"
	}
	for _, name := range f.Switches {
		if r.Boolean(name) {
			phase.AskedFor = true
		} else if r.IsSet(name) {
			phase.Reason = "disabled in the inventory"
		}
	}
	return phase
}
