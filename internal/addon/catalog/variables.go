package catalog

import (
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const brokerPrefix = "ansible_service_broker_"

var feature = cluster.Feature{
	Name: phase, Title: "Service catalog", Switches: []string{"openshift_enable_service_catalog"}, Variables: variables, Read: read,
	Dependencies: []vars.Dependency{
		vars.Given(brokerPrefix + "install").NeededBy(brokerPrefix + "*"),
		vars.Given("template_service_broker_install").NeededBy("*template_service_broker_*"),
	},
	Prefixes: []string{
		"openshift_service_catalog_", brokerPrefix, "template_service_broker_", "openshift_template_service_broker_", "openshift_hosted_etcd_",
	},
	Images: []cluster.ImageRule{
		{Variable: "openshift_service_catalog_image", Origin: cluster.ComponentImage("service-catalog")},
		{
			Variable: "template_service_broker_image", Switch: "template_service_broker_install",
			Origin: cluster.ComponentImage("template-service-broker"),
		},
		{
			Variable: brokerPrefix + "image", Switch: brokerPrefix + "install", PlacedBy: brokerPrefix + "node_selector",
			Origin: okdBrokerImage, Enterprise: cluster.ComponentImage("ansible-service-broker"),
		},
	},
	Placements: []cluster.Placement{cluster.OnInfra("the Ansible broker", brokerPrefix+"node_selector").If(brokerPrefix + "install")},
}

var okdBrokerImage = cluster.PublishedAs("docker.io/ansibleplaybookbundle/origin-ansible-service-broker:${version}",
	cluster.ComponentImage("ansible-service-broker"))

var variables = []vars.Variable{
	vars.Boolean("openshift_enable_service_catalog", "true", "install the service catalog and its brokers"),
	vars.Text("openshift_service_catalog_image", "", "the service catalog image"),
	vars.Boolean("openshift_service_catalog_async_bindings_enabled", "true", "allow brokers to create bindings asynchronously"),
	vars.Boolean("openshift_service_catalog_namespaced_service_brokers_enabled", "true", "allow namespaced service brokers"),

	vars.Boolean("template_service_broker_install", "true", "install the template service broker"),
	vars.Text("template_service_broker_image", "", "the template service broker image"),
	vars.List("openshift_template_service_broker_namespaces", "openshift", "the projects whose templates the template service broker offers"),

	vars.Boolean(brokerPrefix+"install", "true", "install the Ansible service broker"),
	vars.Text(brokerPrefix+"image", "", "the Ansible broker image"),
	vars.Text(brokerPrefix+"node_selector", "", "the Ansible broker's node selector; by default the infra nodes"),
	vars.Text(brokerPrefix+"log_level", "info", "the Ansible broker's log level"),
	vars.Boolean(brokerPrefix+"output_request", "false", "log each request to the Ansible broker"),
	vars.Boolean(brokerPrefix+"recovery", "true", "resume unfinished jobs when the Ansible broker starts"),
	vars.Boolean(brokerPrefix+"bootstrap_on_startup", "true", "load bundles from the registries when the Ansible broker starts"),
	vars.Text(brokerPrefix+"refresh_interval", "600s", "how often the Ansible broker reloads the registries"),
	vars.Boolean(brokerPrefix+"dev_broker", "false", "enable the Ansible broker's developer endpoints"),
	vars.Boolean(brokerPrefix+"launch_apb_on_bind", "false", "run a bundle for each binding"),
	vars.Boolean(brokerPrefix+"keep_namespace", "false", "keep the project in which a bundle ran"),
	vars.Boolean(brokerPrefix+"keep_namespace_on_error", "false", "keep the project in which a bundle ran, if the bundle failed"),
	vars.Text(brokerPrefix+"image_pull_policy", "Always", "the image pull policy for bundles"),
	vars.Text(brokerPrefix+"sandbox_role", "edit", "the role that a bundle runs with"),
	vars.Boolean(brokerPrefix+"auto_escalate", "false", "run bundles for users who lack the sandbox role"),
	vars.List(brokerPrefix+"local_registry_whitelist", "", "patterns of the bundles to load from the integrated registry"),
	vars.List(brokerPrefix+"local_registry_namespaces", "openshift", "the projects that hold bundles in the integrated registry"),
	vars.Text(brokerPrefix+"registry_type", "",
		"the type of the external bundle registry; by default dockerhub, or rhcc on openshift-enterprise"),
	vars.Text(brokerPrefix+"registry_name", "", "the bundle registry's name in the catalog"),
	vars.Text(brokerPrefix+"registry_url", "", "the bundle registry's URL"),
	vars.Text(brokerPrefix+"registry_organization", "", "the organization that has the bundles"),
	vars.Text(brokerPrefix+"registry_tag", "", "the image tag of the bundles"),
	vars.List(brokerPrefix+"registry_whitelist", "", "patterns of the bundles to load from the bundle registry"),
	vars.List(brokerPrefix+"registry_blacklist", ".*automation-broker-apb$", "patterns of the bundles to exclude"),
	vars.Text(brokerPrefix+"registry_user", "", "the user for the bundle registry; on openshift-enterprise by default oreg_auth_user"),
	vars.Text(brokerPrefix+"registry_password", "", "the password for the bundle registry").Secret(),

	vars.Boolean(brokerPrefix+"remove", "false", "remove the Ansible service broker").OnlyChecked(),
	vars.Boolean("template_service_broker_remove", "false", "remove the template service broker").OnlyChecked(),
}
