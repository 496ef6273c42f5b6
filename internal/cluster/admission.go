package cluster

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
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

func readAdmission(r *Reader) AdmissionSettings {
	a := AdmissionSettings{BuildDefaults: readBuildDefaults(r), BuildOverrides: Data{}, ImagePolicy: Data{}}
	if name := "openshift_master_admission_plugin_config"; r.IsSet(name) {
		a.Plugins = Data{}
		maps.Copy(a.Plugins, readPlugins(r, name))
	}
	copySet(r, a.BuildOverrides, "openshift_buildoverrides_")
	if name := "openshift_buildoverrides_force_pull"; r.Text(name) != "" {
		a.BuildOverrides["forcePull"] = r.Boolean(name)
	}
	if tolerations := vars.Read(r.Reader, "openshift_buildoverrides_tolerations", vars.AsList, "a list"); len(tolerations) > 0 {
		a.BuildOverrides["tolerations"] = tolerations
	}
	// Each of these gives the plugin's whole configuration, in place of the single settings.
	for plugin, target := range map[string]*Data{"BuildDefaults": &a.BuildDefaults, "BuildOverrides": &a.BuildOverrides} {
		name := "openshift_" + strings.ToLower(plugin) + "_json"
		whole, _ := vars.AsMapping(readPlugins(r, name)[plugin])
		if configuration, ok := vars.AsMapping(whole["configuration"]); ok {
			*target = configuration
		} else if r.Value(name) != nil {
			r.Refuse(name, "has no "+plugin+".configuration", "add it")
		}
	}

	maps.Copy(a.ImagePolicy, r.Mapping("openshift_master_image_policy_config"))
	if registries := r.Words(allowedRegistriesVariable); len(registries) > 0 {
		var allowed []any
		for _, registry := range registries {
			allowed = append(allowed, Data{"domainName": registry})
		}
		a.ImagePolicy["allowedRegistriesForImport"] = allowed
	}
	return a
}

func readPlugins(r *Reader, name string) Data {
	plugins := r.Mapping(name)
	r.KeepSecretsIn(plugins)
	for _, plugin := range slices.Sorted(maps.Keys(plugins)) {
		settings, _ := vars.AsMapping(plugins[plugin])
		configuration, embedded := vars.AsMapping(settings["configuration"])
		switch {
		case embedded == (settings["location"] != nil && settings["location"] != ""):
			r.Refuse(name, "gives "+plugin+" neither or both of configuration and location", "set exactly one of them")
		case embedded && (configuration["kind"] == nil || configuration["apiVersion"] == nil):
			r.Warn(name, "gives "+plugin+" a configuration without kind and apiVersion", "add them: most plugins reject the configuration otherwise")
		}
	}
	return plugins
}

// copySet adds the settings that build defaults and overrides have in common.
func copySet(r *Reader, into Data, prefix string) {
	if labels := vars.Read(r.Reader, prefix+"image_labels", vars.AsList, "a list"); len(labels) > 0 {
		into["imageLabels"] = labels
	}
	for key, suffix := range map[string]string{"nodeSelector": "nodeselectors", "annotations": "annotations"} {
		if mapping := vars.Read(r.Reader, prefix+suffix, vars.AsTextMapping, "a mapping of names to text"); len(mapping) > 0 {
			into[key] = mapping
		}
	}
}

func readBuildDefaults(r *Reader) Data {
	const prefix = "openshift_builddefaults_"
	defaults, resources, environment := Data{}, Data{}, []any{}
	copySet(r, defaults, prefix)
	for _, bound := range []string{"requests", "limits"} {
		amounts := Data{}
		for _, resource := range []string{"cpu", "memory"} {
			if amount := r.Matching(prefix+"resources_"+bound+"_"+resource, quantity, "a quantity such as 500m or 1Gi"); amount != "" {
				amounts[resource] = amount
			}
		}
		resources[bound] = amounts
	}
	site := r.Proxy()
	for _, proxy := range []struct{ name, gitKey, fallback string }{
		{"http_proxy", "gitHTTPProxy", site.HTTP}, {"https_proxy", "gitHTTPSProxy", site.HTTPS}, {"no_proxy", "gitNoProxy", site.NoProxy()},
	} {
		get := r.proxy
		if proxy.name == "no_proxy" {
			get = func(name string) string { return strings.Join(r.Words(name), ",") }
		}
		value := get(prefix + proxy.name)
		if !r.IsSet(prefix + proxy.name) {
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
	list, _ := vars.AsList(m.Admission.ImagePolicy["allowedRegistriesForImport"])
	for _, item := range list {
		registry, _ := vars.AsMapping(item)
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
