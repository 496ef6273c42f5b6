package lab

import (
	_ "embed"
	"strings"
	"text/template"

	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

//go:embed inventory.ini.tmpl
var inventoryText string

var inventoryTemplate = template.Must(template.New("inventory").Option("missingkey=error").Parse(inventoryText))

// switches turn off the parts of a default install that need a program.
var switches = []struct {
	variable string
	needs    artifact.Program
}{
	{"openshift_hosted_manage_router", artifact.Router},
	{"openshift_hosted_manage_registry", artifact.Registry},
	{"openshift_hosted_manage_registry_console", artifact.Registry},
	{"openshift_web_console_install", artifact.WebConsole},
	{"openshift_console_install", artifact.Console},
	{"openshift_cluster_monitoring_operator_install", artifact.Monitoring},
	{"openshift_enable_service_catalog", artifact.Catalog},
	{"template_service_broker_install", artifact.TemplateBroker},
	{"ansible_service_broker_install", artifact.AnsibleBroker},
}

// switchedOff lists the variables that the inventory sets to false.
func (s state) switchedOff() (variables []string) {
	for _, part := range switches {
		// The brokers follow the catalog's switch, so that one setting turns all three on.
		isBroker := part.needs == artifact.TemplateBroker || part.needs == artifact.AnsibleBroker
		if !s.installs(part.needs) && (!isBroker || s.installs(artifact.Catalog)) {
			variables = append(variables, part.variable)
		}
	}
	if !s.Defaults || !s.RealPayload {
		variables = append(variables, "openshift_install_examples")
	}
	return variables
}

// Inventory is the text of an INI inventory that installs OKD on the hosts that are up.
func (l *Lab) Inventory() string {
	return l.inventory("origin", "openshift/origin", "coreos/etcd:v3.2.32")
}

// EnterpriseInventory is Inventory with the package and image names of OpenShift Container Platform.
func (l *Lab) EnterpriseInventory() string {
	return l.inventory("openshift-enterprise", "openshift3/ose", "rhel7/etcd:3.2.32")
}

func (l *Lab) inventory(deploymentType, imagePrefix, etcdImage string) string {
	var balancer site.Host
	var masters, nodes []site.Host
	for _, host := range l.state.Hosts {
		switch {
		case host == "lb":
			balancer = host
		case strings.HasPrefix(string(host), "master"):
			masters = append(masters, host)
		default:
			nodes = append(nodes, host)
		}
	}
	var text strings.Builder
	err := inventoryTemplate.Execute(&text, map[string]any{
		"Payload": l.Payload(), "Balancer": balancer, "Masters": masters, "Nodes": nodes,
		"KeyFile": l.KeyFile(), "KnownHostsFile": l.KnownHostsFile(),
		"DeploymentType": deploymentType, "ImagePrefix": imagePrefix, "EtcdImage": etcdImage,
		"RepoURL":  "http://" + site.RepoHost + "/" + payloadRepo + "/",
		"Registry": site.Registry, "RegistryUser": site.RegistryUser, "RegistryPassword": site.RegistryPassword,
		"OwnNetwork": l.state.ownNetwork(), "SwitchedOff": l.state.switchedOff(), "Monitoring": l.state.installs(artifact.Monitoring),
		"AppsDomain": site.AppsDomain, "Developer": site.DeveloperUser, "DeveloperHash": l.state.DeveloperHash,
	})
	if err != nil {
		panic(err) // Only a mistake in the embedded template can cause this.
	}
	return text.String()
}
