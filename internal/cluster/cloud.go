package cluster

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// CloudProviderDir holds a provider's files on every node.
const CloudProviderDir = "/etc/origin/cloudprovider"

// OpenStackCAPath is where Cloud.CA goes.
const OpenStackCAPath = CloudProviderDir + "/openstack.crt"

// metadataAddress is where a cloud tells a machine about itself.
const metadataAddress = "169.254.169.254"

// Cloud is the provider of the cluster's machines and volumes.
type Cloud struct {
	// Kind is as the servers' flag spells it.
	Kind string
	// Settings make up the provider's file, unless the operator gives it Whole.
	Settings  []CloudSetting
	Whole, CA []byte
	// Environment is the environment of the servers and the kubelets.
	Environment []Label
	Class       StorageClass
}

// CloudSetting is one line of a provider's file. Azure's has no sections.
type CloudSetting struct{ Section, Key, Value string }

// StorageClass is the one that the provider serves.
type StorageClass struct {
	Name, Provisioner, ReclaimPolicy string
	Default                          bool
	Parameters                       []Label
	MountOptions                     []string
}

// ConfigPath is the provider's file.
func (c *Cloud) ConfigPath() string { return path.Join(CloudProviderDir, c.Kind+".conf") }

const (
	cloudPrefix = "openshift_cloudprovider_"
	cloudKind   = cloudPrefix + "kind"
	classPrefix = "openshift_storageclass_"
)

// cloudOption is a variable that is copied to a provider's file.
type cloudOption struct {
	kind, variable, section, key, fallback string
	required                               bool
}

func cloudOptionsOf(kind, section string, required bool, pairs ...string) (options []cloudOption) {
	for _, pair := range pairs {
		suffix, rest, _ := strings.Cut(pair, ">")
		key, fallback, _ := strings.Cut(rest, "=")
		options = append(options, cloudOption{
			kind, cloudPrefix + kind + "_" + suffix, section, cmp.Or(key, strings.ReplaceAll(suffix, "_", "-")), fallback, required,
		})
	}
	return options
}

// cloudOptions are each written as the variable's end, then any other ">key" and "=default".
var cloudOptions = slices.Concat(
	cloudOptionsOf("openstack", "Global", true, "auth_url", "username", "password"),
	cloudOptionsOf("openstack", "Global", false, "domain_id", "domain_name", "tenant_id", "tenant_name", "region"),
	cloudOptionsOf("openstack", "LoadBalancer", false, "lb_subnet_id>subnet-id", "lb_floating_network_id>floating-network-id"),
	cloudOptionsOf("openstack", "BlockStorage", false, "blockstorage_version>bs-version"),
	cloudOptionsOf("vsphere", "Global", true, "username>user", "password", "host>server", "datacenter", "datastore"),
	cloudOptionsOf("vsphere", "Network", false, "network>public-network=VM Network"),
	cloudOptionsOf("azure", "", true, "client_id>aadClientId", "client_secret>aadClientSecret", "tenant_id>tenantId",
		"subscription_id>subscriptionId", "resource_group>resourceGroup", "location"),
	cloudOptionsOf("azure", "", false, "cloud", "vnet_name>vnetName", "security_group_name>securityGroupName",
		"availability_set_name>primaryAvailabilitySetName"),
)

var cloudVariables = vars.Section{Title: "Clouds", Variables: slices.Concat([]vars.Variable{
	vars.Text(cloudKind, "", "aws, azure, gce, openstack or vsphere"),
	vars.Text(cloudPrefix+"aws_access_key", "", "the AWS access key ID; if unset, the instance role is used").Secret(),
	vars.Text(cloudPrefix+"aws_secret_key", "", "the AWS secret access key").Secret(),
	vars.Text("openshift_gcp_project", "", "the GCP project; required"),
	vars.Text("openshift_gcp_prefix", "", "the prefix of the instance names; required"),
	vars.Text("openshift_gcp_network_name", "", "the instances' network; by default the prefix followed by `network`"),
	vars.Text("openshift_gcp_subnetwork_name", "", "the instances' subnetwork"),
	vars.Text("openshift_gcp_network_project", "", "the project that owns the network, if different"),
	vars.Boolean("openshift_gcp_multizone", "false", "the instances are in several zones"),
	vars.Text(cloudPrefix+"openstack_conf_file", "", "a complete openstack.conf on the bastion, instead of the individual settings"),
	vars.Text(cloudPrefix+"openstack_ca_file", "", "the cloud's CA, as PEM text"),
	vars.Boolean(cloudPrefix+"openstack_use_octavia", "true", "false uses Neutron's load balancers"),
	vars.Boolean(cloudPrefix+"openstack_blockstorage_ignore_volume_az", "false",
		"ignore Cinder availability zones, if they differ from Nova's"),
	vars.Text(cloudPrefix+"vsphere_folder", "", "the vSphere folder of the virtual machines"),
}, cloudOptionVariables(), []vars.Variable{
	vars.Text(classPrefix+"name", "", "the provider's storage class; by default gp2, azure-standard, vsphere-standard or standard"),
	vars.Boolean(classPrefix+"default", "true", "make the provider's storage class the default class"),
	vars.Text(classPrefix+"provisioner", "", "the storage class's provisioner, without the kubernetes.io/ prefix"),
	vars.Mapping(classPrefix+"parameters", "", "the storage class's parameters"),
	vars.List(classPrefix+"mount_options", "", "the storage class's mount options"),
	vars.Text(classPrefix+"reclaim_policy", "Delete", "Delete or Retain"),
})}

func cloudOptionVariables() (variables []vars.Variable) {
	for _, o := range cloudOptions {
		help := "`" + o.key + "` in " + o.kind + ".conf"
		if o.required {
			help += "; required"
		}
		v := vars.Text(o.variable, o.fallback, help)
		v.IsSecret = o.key == "password" || o.key == "aadClientSecret"
		variables = append(variables, v)
	}
	return variables
}

// readCloud returns nil without a provider.
func readCloud(r *Reader) *Cloud {
	c := &Cloud{Kind: r.Text(cloudKind)}
	class, known := usualClasses(r)[c.Kind]
	if !known {
		if c.Kind != "" {
			r.Refuse(cloudKind, "is not a cloud provider that 3.11 supports", "use aws, azure, gce, openstack or vsphere")
		}
		return nil
	}
	c.Class = readStorageClass(r, class)
	var missing []string
	require := func(names ...string) {
		if !slices.ContainsFunc(names, r.IsSet) {
			missing = append(missing, names[0])
		}
	}
	whole := c.Kind == "openstack" && r.IsSet(cloudPrefix+"openstack_conf_file")
	for _, o := range cloudOptions {
		if o.kind == c.Kind && !whole {
			if c.set(o.section, o.key, r.Text(o.variable)); o.required {
				require(o.variable)
			}
		}
	}
	switch c.Kind {
	case "aws":
		require("openshift_clusterid")
		if id, key := r.Text(cloudPrefix+"aws_access_key"), r.Text(cloudPrefix+"aws_secret_key"); id != "" && key != "" {
			c.Environment = []Label{{"AWS_ACCESS_KEY_ID", id}, {"AWS_SECRET_ACCESS_KEY", key}}
		}
	case "gce":
		require("openshift_gcp_project")
		require("openshift_gcp_prefix")
		c.readGCE(r)
	case "openstack":
		if !whole {
			require(cloudPrefix+"openstack_tenant_id", cloudPrefix+"openstack_tenant_name")
		}
		c.readOpenStack(r)
	case "vsphere":
		c.set("Global", "port", "443")
		c.set("Global", "insecure-flag", "1")
		c.set("Global", "working-dir", path.Join("/", r.Text(cloudPrefix+"vsphere_datacenter"), "vm", r.Text(cloudPrefix+"vsphere_folder"))+"/")
		c.set("Disk", "scsicontrollertype", "pvscsi")
	}
	if len(missing) > 0 {
		r.Refuse(cloudKind, "is "+c.Kind+", which needs more settings", "set "+strings.Join(missing, ", "))
	}
	return c
}

func (c *Cloud) set(section, key, value string) {
	if value != "" {
		c.Settings = append(c.Settings, CloudSetting{section, key, value})
	}
}

func (c *Cloud) readGCE(r *Reader) {
	project, prefix := r.Text("openshift_gcp_project"), r.Text("openshift_gcp_prefix")
	for _, setting := range []Label{
		{"project-id", project}, {"network-project-id", cmp.Or(r.Text("openshift_gcp_network_project"), project)},
		{"network-name", cmp.Or(r.Text("openshift_gcp_network_name"), prefix+"network")},
		{"subnetwork-name", r.Text("openshift_gcp_subnetwork_name")},
		{"node-tags", prefix + "ocp"}, {"node-instance-prefix", prefix}, {"multizone", strconv.FormatBool(r.Boolean("openshift_gcp_multizone"))},
	} {
		c.set("Global", setting.Key, setting.Value)
	}
}

func (c *Cloud) readOpenStack(r *Reader) {
	const prefix = cloudPrefix + "openstack_"
	c.Whole = r.File(prefix + "conf_file")
	if text := vars.Read(r.Reader, prefix+"ca_file", vars.AsText, "PEM text"); text != "" {
		c.CA = []byte(text)
		parseCertificates(r.Reader, prefix+"ca_file", c.CA)
		c.set("Global", "ca-file", OpenStackCAPath)
	}
	// Keystone takes an id or a name, and not both.
	for _, noun := range []string{"domain", "tenant"} {
		if r.Text(prefix+noun+"_id") != "" {
			c.Settings = slices.DeleteFunc(c.Settings, func(s CloudSetting) bool { return s.Key == noun+"-name" })
		}
	}
	if slices.ContainsFunc(c.Settings, func(s CloudSetting) bool { return s.Section == "LoadBalancer" }) {
		c.set("LoadBalancer", "use-octavia", strconv.FormatBool(r.Boolean(prefix+"use_octavia")))
	}
	c.set("BlockStorage", "ignore-volume-az", strconv.FormatBool(r.Boolean(prefix+"blockstorage_ignore_volume_az")))
}

func usualClasses(r *Reader) map[string]StorageClass {
	return map[string]StorageClass{
		"aws": {Name: "gp2", Provisioner: "aws-ebs", Parameters: []Label{{"type", "gp2"}, {"encrypted", "false"}}},
		"azure": {
			Name: "azure-standard", Provisioner: "azure-disk", Parameters: []Label{{"storageaccounttype", "Standard_LRS"}, {"kind", "Shared"}},
		},
		"gce":       {Name: "standard", Provisioner: "gce-pd", Parameters: []Label{{"type", "pd-standard"}}},
		"openstack": {Name: "standard", Provisioner: "cinder", Parameters: []Label{{"fstype", "xfs"}}},
		"vsphere": {
			Name: "vsphere-standard", Provisioner: "vsphere-volume", Parameters: []Label{{"datastore", r.Text(cloudPrefix + "vsphere_datastore")}},
		},
	}
}

func readStorageClass(r *Reader, class StorageClass) StorageClass {
	class.Name = cmp.Or(r.Matching(classPrefix+"name", vars.ObjectNamePattern, "a name of lower-case letters, digits and dashes"), class.Name)
	if class.Provisioner = cmp.Or(r.Text(classPrefix+"provisioner"), class.Provisioner); !strings.Contains(class.Provisioner, "/") {
		class.Provisioner = "kubernetes.io/" + class.Provisioner
	}
	if r.IsSet(classPrefix + "parameters") {
		class.Parameters = vars.Read(r.Reader, classPrefix+"parameters", asSelector, "a mapping of names to text")
	}
	class.Default = r.Boolean(classPrefix + "default")
	class.MountOptions = r.Words(classPrefix + "mount_options")
	class.ReclaimPolicy = r.OneOf(classPrefix+"reclaim_policy", "Delete", "Retain")
	return class
}
