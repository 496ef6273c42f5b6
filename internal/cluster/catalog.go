package cluster

import (
	"cmp"
	"regexp"
)

// Catalog is the service catalog. A broker that is off is nil.
type Catalog struct {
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
	PodSet
	Registry                        BundleRegistry
	LocalAllowed, LocalNamespaces   []string
	LogLevel, Refresh               string
	PullPolicy, SandboxRole         string
	LogsRequests, Recovers          bool
	Bootstraps, ForDevelopers       bool
	LaunchesOnBind, Escalates       bool
	KeepsSandbox, KeepsSandboxOnErr bool
}

// BundleRegistry is where the Ansible broker looks for bundles.
type BundleRegistry struct {
	Type, Name, URL, Organization, Tag string
	Allowed, Denied                    []string
	// User and Password are both set, or neither.
	User, Password string
}

const ansibleBroker = "ansible_service_broker_"

func readCatalog(r *reader, c *Cluster, asked askedFor) *Catalog {
	if !asked["service-catalog"] {
		return nil
	}
	catalog := &Catalog{
		Image:             r.imageNamedBy(c, "openshift_service_catalog_image"),
		AsyncBindings:     r.boolean("openshift_service_catalog_async_bindings_enabled"),
		NamespacedBrokers: r.boolean("openshift_service_catalog_namespaced_service_brokers_enabled"),
	}
	if r.boolean("template_service_broker_install") {
		catalog.Templates = &TemplateBroker{
			Image:      r.imageNamedBy(c, "template_service_broker_image"),
			Namespaces: r.wordsMatching("openshift_template_service_broker_namespaces", objectName.MatchString, "a project's name"),
		}
	}
	if r.boolean(ansibleBroker + "install") {
		catalog.Ansible = readAnsibleBroker(r, c)
	}
	return catalog
}

func readAnsibleBroker(r *reader, c *Cluster) *AnsibleBroker {
	on := func(suffix string) bool { return r.boolean(ansibleBroker + suffix) }
	selector := r.placedBy(ansibleBroker + "node_selector")
	return &AnsibleBroker{
		PodSet:   PodSet{Image: r.imageNamedBy(c, ansibleBrokerImage), Selector: selector, Replicas: 1},
		Registry: readBundleRegistry(r, c), LocalAllowed: r.bundlePatterns(ansibleBroker + "local_registry_whitelist"),
		LocalNamespaces: r.wordsMatching(ansibleBroker+"local_registry_namespaces", objectName.MatchString, "a project's name"),
		LogLevel:        r.oneOf(ansibleBroker+"log_level", "debug", "info", "notice", "warn", "warning", "error", "critical", "fatal", "panic"),
		Refresh:         r.matching(ansibleBroker+"refresh_interval", goDuration, "a time such as 600s"),
		PullPolicy:      r.oneOf(ansibleBroker+"image_pull_policy", "Always", "IfNotPresent", "Never"), SandboxRole: r.objectName(ansibleBroker + "sandbox_role"),
		LogsRequests: on("output_request"), Recovers: on("recovery"), Bootstraps: on("bootstrap_on_startup"), ForDevelopers: on("dev_broker"),
		LaunchesOnBind: on("launch_apb_on_bind"), Escalates: on("auto_escalate"), KeepsSandbox: on("keep_namespace"), KeepsSandboxOnErr: on("keep_namespace_on_error"),
	}
}

func (r *reader) bundlePatterns(name string) []string {
	return r.wordsMatching(name, func(pattern string) bool { _, err := regexp.Compile(pattern); return err == nil }, "a regular expression")
}

func readBundleRegistry(r *reader, c *Cluster) BundleRegistry {
	const prefix = ansibleBroker + "registry_"
	b := BundleRegistry{Type: "dockerhub", Name: "dh", Organization: "ansibleplaybookbundle", Tag: "latest"}
	if c.Product.Enterprise {
		b = BundleRegistry{
			Type: "rhcc", Name: "rh", URL: "https://" + redHatRegistry, Tag: c.Images.Tag, Allowed: []string{".*-apb$"},
			User: r.text("oreg_auth_user"), Password: r.text("oreg_auth_password"),
		}
	}
	b.Type, b.Name, b.URL = cmp.Or(r.text(prefix+"type"), b.Type), cmp.Or(r.text(prefix+"name"), b.Name), cmp.Or(r.text(prefix+"url"), b.URL)
	b.Organization, b.Tag = cmp.Or(r.text(prefix+"organization"), b.Organization), cmp.Or(r.text(prefix+"tag"), b.Tag)
	b.User, b.Password = cmp.Or(r.text(prefix+"user"), b.User), cmp.Or(r.text(prefix+"password"), b.Password)
	if b.Denied = r.bundlePatterns(prefix + "blacklist"); r.isSet(prefix + "whitelist") {
		b.Allowed = r.bundlePatterns(prefix + "whitelist")
	}
	if b.User == "" || b.Password == "" {
		if given := r.firstSet(prefix+"user", prefix+"password"); r.text(given) != "" {
			r.refuse(given, "is half of a login", "set both "+prefix+"user and "+prefix+"password")
		}
		b.User, b.Password = "", ""
	}
	switch {
	case b.Type == "dockerhub" && b.Organization == "":
		r.refuse(prefix+"type", "is dockerhub, and no organization is named", "set "+prefix+"organization")
	case b.Type == "rhcc" && b.URL == "":
		r.refuse(prefix+"type", "is rhcc, and no URL is given", "set "+prefix+"url")
	}
	return b
}
