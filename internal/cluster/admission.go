package cluster

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// Data is a part of master-config.yaml that the operator writes, in the server's own format.
type Data = map[string]any

// AdmissionSettings configure what the API lets in.
type AdmissionSettings struct {
	// Plugins is nil for the default image policy, which it otherwise replaces.
	Plugins Data
	// BuildDefaults and BuildOverrides are those plugins' keys, beyond kind and version.
	BuildDefaults, BuildOverrides Data
	// ImagePolicy is imagePolicyConfig.
	ImagePolicy Data
}

const allowedRegistriesVariable = "openshift_master_image_policy_allowed_registries_for_import"

func readAdmission(r *reader) AdmissionSettings {
	a := AdmissionSettings{BuildDefaults: readBuildDefaults(r), BuildOverrides: Data{}, ImagePolicy: Data{}}
	if name := "openshift_master_admission_plugin_config"; r.isSet(name) {
		a.Plugins = Data{}
		maps.Copy(a.Plugins, readPlugins(r, name))
	}
	copySet(r, a.BuildOverrides, "openshift_buildoverrides_")
	if name := "openshift_buildoverrides_force_pull"; r.text(name) != "" {
		a.BuildOverrides["forcePull"] = r.boolean(name)
	}
	if tolerations := read(r, "openshift_buildoverrides_tolerations", asList, "a list"); len(tolerations) > 0 {
		a.BuildOverrides["tolerations"] = tolerations
	}
	// Each of these gives the plugin's whole configuration, in place of the single settings.
	for plugin, target := range map[string]*Data{"BuildDefaults": &a.BuildDefaults, "BuildOverrides": &a.BuildOverrides} {
		name := "openshift_" + strings.ToLower(plugin) + "_json"
		whole, _ := asMapping(readPlugins(r, name)[plugin])
		if configuration, ok := asMapping(whole["configuration"]); ok {
			*target = configuration
		} else if r.value(name) != nil {
			r.refuse(name, "has no "+plugin+".configuration", "add it")
		}
	}

	maps.Copy(a.ImagePolicy, r.mapping("openshift_master_image_policy_config"))
	if registries := r.words(allowedRegistriesVariable); len(registries) > 0 {
		var allowed []any
		for _, registry := range registries {
			allowed = append(allowed, Data{"domainName": registry})
		}
		a.ImagePolicy["allowedRegistriesForImport"] = allowed
	}
	return a
}

func readPlugins(r *reader, name string) Data {
	plugins := r.mapping(name)
	for _, plugin := range slices.Sorted(maps.Keys(plugins)) {
		settings, _ := asMapping(plugins[plugin])
		configuration, embedded := asMapping(settings["configuration"])
		switch {
		case embedded == (settings["location"] != nil && settings["location"] != ""):
			r.refuse(name, "gives "+plugin+" neither or both of configuration and location", "give it one")
		case embedded && (configuration["kind"] == nil || configuration["apiVersion"] == nil):
			r.warn(name, "gives "+plugin+" a configuration without kind and apiVersion", "add them: most plugins refuse it otherwise")
		}
	}
	return plugins
}

// copySet adds the settings that build defaults and overrides have in common.
func copySet(r *reader, into Data, prefix string) {
	if labels := read(r, prefix+"image_labels", asList, "a list"); len(labels) > 0 {
		into["imageLabels"] = labels
	}
	for key, suffix := range map[string]string{"nodeSelector": "nodeselectors", "annotations": "annotations"} {
		if mapping := read(r, prefix+suffix, asTextMapping, "a mapping of names to text"); len(mapping) > 0 {
			into[key] = mapping
		}
	}
}

func readBuildDefaults(r *reader) Data {
	const prefix = "openshift_builddefaults_"
	defaults, resources, environment := Data{}, Data{}, []any{}
	copySet(r, defaults, prefix)
	for _, bound := range []string{"requests", "limits"} {
		amounts := Data{}
		for _, resource := range []string{"cpu", "memory"} {
			if amount := r.matching(prefix+"resources_"+bound+"_"+resource, quantity, "a quantity such as 500m or 1Gi"); amount != "" {
				amounts[resource] = amount
			}
		}
		resources[bound] = amounts
	}
	site := readProxy(r)
	for _, proxy := range []struct{ name, gitKey, fallback string }{
		{"http_proxy", "gitHTTPProxy", site.HTTP}, {"https_proxy", "gitHTTPSProxy", site.HTTPS}, {"no_proxy", "gitNoProxy", site.NoProxy()},
	} {
		get := r.proxy
		if proxy.name == "no_proxy" {
			get = func(name string) string { return strings.Join(r.words(name), ",") }
		}
		value := get(prefix + proxy.name)
		if !r.isSet(prefix + proxy.name) {
			value = proxy.fallback
		}
		if value != "" {
			environment = append(environment, Data{"name": strings.ToUpper(proxy.name), "value": value}, Data{"name": proxy.name, "value": value})
		}
		if forGit := cmp.Or(get(prefix+"git_"+proxy.name), value); forGit != "" {
			defaults[proxy.gitKey] = forGit
		}
	}
	defaults["env"], defaults["resources"] = environment, resources
	return defaults
}

// allowedForImport is nil when imports are not restricted.
func (m MasterSettings) allowedForImport() []string {
	var patterns []string
	list, _ := asList(m.Admission.ImagePolicy["allowedRegistriesForImport"])
	for _, item := range list {
		registry, _ := asMapping(item)
		pattern, _ := registry["domainName"].(string)
		patterns = append(patterns, pattern)
	}
	return patterns
}

// registryMatches takes a pattern without a port for any port.
func registryMatches(pattern, registry string) bool {
	registry, _, _ = strings.Cut(registry, "/")
	if !strings.Contains(pattern, ":") {
		registry, _, _ = strings.Cut(registry, ":")
	}
	matched, _ := path.Match(pattern, registry)
	return matched
}
