package metrics

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const prefix = "openshift_metrics_"

var feature = cluster.Feature{
	Name: phase, Title: "Metrics", Switches: []string{prefix + "install_metrics"}, Prefixes: []string{prefix}, Variables: variables,
	Read: read,
	Dependencies: []vars.Dependency{
		vars.Equal(prefix+"heapster_standalone", "false").NeededBy(prefix+"hawkular_*", prefix+"cassandra_*", prefix+"schema_*"),
	},
	Images: []cluster.ImageRule{
		image("cassandra", "cassandra", "cassandra"),
		image("hawkular_metrics", "hawkular-metrics", "hawkular"),
		image("heapster", "heapster", "heapster"),
		image("schema_installer", "schema-installer", "schema_job"),
		{
			Variable: prefix + "hawkular_agent_image", Switch: prefix + "install_hawkular_agent",
			Origin:     cluster.ComponentImage("metrics-hawkular-openshift-agent"),
			Enterprise: cluster.UnprefixedImage("metrics-hawkular-openshift-agent", ""),
		},
	},
	Placements: []cluster.Placement{
		cluster.Anywhere("Cassandra", prefix+"cassandra_nodeselector"),
		cluster.Anywhere("Hawkular", prefix+"hawkular_nodeselector"),
		cluster.Anywhere("the job that makes Cassandra's tables", prefix+"schema_job_nodeselector"),
		cluster.Anywhere("Heapster", prefix+"heapster_nodeselector"),
	},
}

// image has no "ose-" in its name, whatever openshift-ansible's last defaults say.
func image(variable, component, placement string) cluster.ImageRule {
	return cluster.ImageRule{
		Variable: prefix + variable + "_image", PlacedBy: prefix + placement + "_nodeselector",
		Origin: cluster.ComponentImage("metrics-" + component), Enterprise: cluster.UnprefixedImage("metrics-"+component, ""),
	}
}

var variables = slices.Concat(
	[]vars.Variable{
		vars.Boolean(prefix+"install_metrics", "false", "install metrics: Heapster, Hawkular and Cassandra"),
		vars.Text(prefix+"project", "openshift-infra", "the project for the metrics pods"),
		vars.Boolean(prefix+"start_cluster", "true", "if false, the objects are created but no pod is started"),
		vars.Number(prefix+"startup_timeout", "500", "the startup timeout of Hawkular and Heapster, in seconds"),
		vars.Number(prefix+"duration", "7", "the number of days that metrics are kept"),
		vars.Text(prefix+"resolution", "30s", "how often metrics are collected"),
		vars.Boolean(prefix+"heapster_standalone", "false", "install only Heapster, which stores nothing"),
		vars.List(prefix+"heapster_allowed_users", "system:master-proxy", "the users who may query Heapster"),
		vars.Text(prefix+"heapster_image", "", "Heapster's image"),
		vars.Text(prefix+"hawkular_metrics_image", "", "Hawkular's image"),
		vars.Number(prefix+"hawkular_replicas", "1", "the number of Hawkular pods"),
		vars.Text(prefix+"hawkular_hostname", "", "Hawkular's hostname; by default hawkular-metrics under the default subdomain"),
		vars.Text(prefix+"hawkular_cert", "", "the certificate file of Hawkular's route, on the bastion"),
		vars.Text(prefix+"hawkular_key", "", "the key file of Hawkular's route, on the bastion"),
		vars.Text(prefix+"hawkular_ca", "", "the CA file of Hawkular's route, on the bastion"),
		vars.Mapping(prefix+"hawkular_route_annotations", "", "the annotations of Hawkular's route"),
		vars.Boolean(prefix+"hawkular_user_write_access", "false", "allow users to write their own metrics"),
		vars.Text(prefix+"schema_installer_image", "", "the image of the Cassandra schema job"),
		vars.Text(prefix+"schema_job_nodeselector", "", "the node selector of the Cassandra schema job"),
		vars.Text(prefix+"cassandra_image", "", "Cassandra's image"),
		vars.Number(prefix+"cassandra_replicas", "1", "the number of Cassandra members"),
		vars.Text(prefix+"cassandra_storage_type", "",
			"emptydir, pv, nfs or dynamic; by default it follows "+prefix+"storage_kind, and one of the two is required"),
		vars.Number(prefix+"cassandra_storage_group", "65534", "the group ID that owns Cassandra's volumes"),
		vars.Text(prefix+"cassandra_pvc_prefix", "metrics-cassandra", "the name prefix of Cassandra's PVCs"),
		vars.Text(prefix+"cassandra_pvc_size", "", "the size of Cassandra's PVCs; by default the volume size"),
		vars.Text(prefix+"cassandra_pvc_storage_class_name", "", "the storage class of Cassandra's PVCs"),
		vars.Boolean(prefix+"install_hawkular_agent", "false", "install the Hawkular agent").OnlyChecked(),
		vars.Text(prefix+"hawkular_agent_image", "", "the Hawkular agent's image").OnlyChecked(),
	},
	podVariables("cassandra", "Cassandra", "1G", "2G"),
	podVariables("hawkular", "Hawkular", "1.5G", "2.5G"),
	podVariables("heapster", "Heapster", "0.9375G", "3.75G"),
)

func podVariables(part, of, memoryRequest, memoryLimit string) []vars.Variable {
	prefix := prefix + part
	return []vars.Variable{
		vars.Text(prefix+"_nodeselector", "", "the node selector of "+of),
		vars.Text(prefix+"_requests_cpu", "", "the CPU request of "+of),
		vars.Text(prefix+"_limits_cpu", "", "the CPU limit of "+of),
		vars.Text(prefix+"_requests_memory", memoryRequest, "the memory request of "+of),
		vars.Text(prefix+"_limits_memory", memoryLimit, "the memory limit of "+of),
	}
}
