package catalog

import (
	"cmp"
	"regexp"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Settings describe the service catalog. A broker that is off is nil.
type Settings struct {
	Image                            string
	AsyncBindings, NamespacedBrokers bool
	Templates                        *TemplateBroker
	Ansible                          *AnsibleBroker
}

// TemplateBroker offers the templates of some projects.
type TemplateBroker struct {
	Image      string
	Namespaces []string
}

// AnsibleBroker offers the playbook bundles of an outside registry and of the integrated one.
type AnsibleBroker struct {
	cluster.PodSet
	Registry                            BundleRegistry
	LocalAllowed, LocalNamespaces       []string
	LogLevel, RefreshInterval           string
	PullPolicy, SandboxRole             string
	OutputRequest, Recovery             bool
	BootstrapOnStartup, DevBroker       bool
	LaunchOnBind, AutoEscalate          bool
	KeepNamespace, KeepNamespaceOnError bool
}

// BundleRegistry is where the Ansible broker looks for bundles.
type BundleRegistry struct {
	Type, Name, URL, Organization, Tag string
	Allowed, Denied                    []string
	// User and Password are both set, or neither.
	User, Password string
}

// SettingsOf returns nil if the inventory does not ask for the catalog.
func SettingsOf(s cluster.HasSettings) *Settings { return cluster.SettingsOf[*Settings](s) }

func read(r *cluster.Reader) any {
	for _, broker := range []string{brokerPrefix, "template_service_broker_"} {
		if r.Boolean(broker+"remove") && r.Boolean(broker+"install") {
			r.Refuse(broker+"remove", "is true, and so is "+broker+"install", "set one of them to false")
		}
	}
	if !r.AsksFor(phase) {
		return nil
	}
	catalog := &Settings{
		Image:             r.Image("openshift_service_catalog_image"),
		AsyncBindings:     r.Boolean("openshift_service_catalog_async_bindings_enabled"),
		NamespacedBrokers: r.Boolean("openshift_service_catalog_namespaced_service_brokers_enabled"),
	}
	if r.Boolean("template_service_broker_install") {
		catalog.Templates = &TemplateBroker{
			Image:      r.Image("template_service_broker_image"),
			Namespaces: r.WordsMatching("openshift_template_service_broker_namespaces", vars.ObjectNamePattern.MatchString, "a project's name"),
		}
	}
	if r.Boolean(brokerPrefix + "install") {
		catalog.Ansible = readAnsibleBroker(r)
	}
	return catalog
}

func readAnsibleBroker(r *cluster.Reader) *AnsibleBroker {
	on := func(suffix string) bool { return r.Boolean(brokerPrefix + suffix) }
	selector := r.Placement(brokerPrefix + "node_selector")
	return &AnsibleBroker{
		PodSet:   cluster.PodSet{Image: r.Image(brokerPrefix + "image"), Selector: selector, Replicas: 1},
		Registry: readBundleRegistry(r), LocalAllowed: bundlePatterns(r, brokerPrefix+"local_registry_whitelist"),
		LocalNamespaces: r.WordsMatching(brokerPrefix+"local_registry_namespaces", vars.ObjectNamePattern.MatchString, "a project's name"),
		LogLevel:        r.OneOf(brokerPrefix+"log_level", "debug", "info", "notice", "warn", "warning", "error", "critical", "fatal", "panic"),
		RefreshInterval: r.Matching(brokerPrefix+"refresh_interval", vars.SimpleDuration, "a time such as 600s"),
		PullPolicy:      r.OneOf(brokerPrefix+"image_pull_policy", "Always", "IfNotPresent", "Never"),
		SandboxRole:     r.ObjectName(brokerPrefix + "sandbox_role"),
		OutputRequest:   on("output_request"), Recovery: on("recovery"), BootstrapOnStartup: on("bootstrap_on_startup"),
		DevBroker:    on("dev_broker"),
		LaunchOnBind: on("launch_apb_on_bind"), AutoEscalate: on("auto_escalate"), KeepNamespace: on("keep_namespace"),
		KeepNamespaceOnError: on("keep_namespace_on_error"),
	}
}

func bundlePatterns(r *cluster.Reader, name string) []string {
	return r.WordsMatching(name, func(pattern string) bool {
		_, err := regexp.Compile(pattern)
		return err == nil
	}, "a regular expression")
}

func readBundleRegistry(r *cluster.Reader) BundleRegistry {
	const prefix = brokerPrefix + "registry_"
	b := BundleRegistry{Type: "dockerhub", Name: "dh", Organization: "ansibleplaybookbundle", Tag: "latest"}
	if r.Cluster.Product.Enterprise {
		b = BundleRegistry{
			Type: "rhcc", Name: "rh", URL: "https://" + cluster.RedHatRegistry, Tag: r.Cluster.Images.Tag, Allowed: []string{".*-apb$"},
			User: r.Text("oreg_auth_user"), Password: r.Text("oreg_auth_password"),
		}
	}
	b.Type, b.Name, b.URL = cmp.Or(r.Text(prefix+"type"), b.Type), cmp.Or(r.Text(prefix+"name"), b.Name), cmp.Or(r.Text(prefix+"url"), b.URL)
	b.Organization, b.Tag = cmp.Or(r.Text(prefix+"organization"), b.Organization), cmp.Or(r.Text(prefix+"tag"), b.Tag)
	b.User, b.Password = cmp.Or(r.Text(prefix+"user"), b.User), cmp.Or(r.Text(prefix+"password"), b.Password)
	if b.Denied = bundlePatterns(r, prefix+"blacklist"); r.IsSet(prefix + "whitelist") {
		b.Allowed = bundlePatterns(r, prefix+"whitelist")
	}
	if b.User == "" || b.Password == "" {
		if given := r.FirstSet(prefix+"user", prefix+"password"); r.Text(given) != "" {
			r.Refuse(given, "is set, but the login is incomplete", "set both "+prefix+"user and "+prefix+"password")
		}
		b.User, b.Password = "", ""
	}
	switch {
	case b.Type == "dockerhub" && b.Organization == "":
		r.Refuse(prefix+"type", "is dockerhub, but no organization is set", "set "+prefix+"organization")
	case b.Type == "rhcc" && b.URL == "":
		r.Refuse(prefix+"type", "is rhcc, but no URL is set", "set "+prefix+"url")
	}
	return b
}
