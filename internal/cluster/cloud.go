package cluster

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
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
	// Environment is that of the servers and the kubelets.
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
		options = append(options, cloudOption{kind, cloudPrefix + kind + "_" + suffix, section, cmp.Or(key, strings.ReplaceAll(suffix, "_", "-")), fallback, required})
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
	cloudOptionsOf("azure", "", true, "client_id>aadClientId", "client_secret>aadClientSecret", "tenant_id>tenantId", "subscription_id>subscriptionId", "resource_group>resourceGroup", "location"),
	cloudOptionsOf("azure", "", false, "cloud", "vnet_name>vnetName", "security_group_name>securityGroupName", "availability_set_name>primaryAvailabilitySetName"),
)

var cloudVariables = variableSection{"Clouds", slices.Concat([]variable{
	{cloudKind, kindText, clusterWide, "", public, "aws, azure, gce, openstack or vsphere"},
	{cloudPrefix + "aws_access_key", kindText, clusterWide, "", secret, "without it, the machines' role is used"},
	{cloudPrefix + "aws_secret_key", kindText, clusterWide, "", secret, "its secret"},
	{"openshift_gcp_project", kindText, clusterWide, "", public, "the project; required"},
	{"openshift_gcp_prefix", kindText, clusterWide, "", public, "what the machines' names begin with; required"},
	{"openshift_gcp_network_name", kindText, clusterWide, "", public, "their network; by default the prefix and `network`"},
	{"openshift_gcp_subnetwork_name", kindText, clusterWide, "", public, "their subnetwork"},
	{"openshift_gcp_network_project", kindText, clusterWide, "", public, "the network's project, if that is another"},
	{"openshift_gcp_multizone", kindSwitch, clusterWide, "false", public, "the machines are in several zones"},
	{cloudPrefix + "openstack_conf_file", kindText, clusterWide, "", public, "a whole openstack.conf on the bastion, in place of the single settings"},
	{cloudPrefix + "openstack_ca_file", kindText, clusterWide, "", public, "the cloud's CA, as PEM text"},
	{cloudPrefix + "openstack_use_octavia", kindSwitch, clusterWide, "true", public, "false uses Neutron's load balancers"},
	{cloudPrefix + "openstack_blockstorage_ignore_volume_az", kindSwitch, clusterWide, "false", public, "Cinder's zones are not Nova's"},
	{cloudPrefix + "vsphere_folder", kindText, clusterWide, "", public, "the folder of the machines"},
}, cloudOptionVariables(), []variable{
	{classPrefix + "name", kindText, clusterWide, "", public, "the provider's storage class; by default gp2, azure-standard, vsphere-standard or standard"},
	{classPrefix + "default", kindSwitch, clusterWide, "true", public, "it is the default one"},
	{classPrefix + "provisioner", kindText, clusterWide, "", public, "its provisioner, after kubernetes.io/"},
	{classPrefix + "parameters", kindMapping, clusterWide, "", public, "its parameters"},
	{classPrefix + "mount_options", kindList, clusterWide, "", public, "its mount options"},
	{classPrefix + "reclaim_policy", kindText, clusterWide, "Delete", public, "Delete or Retain"},
})}

func cloudOptionVariables() (variables []variable) {
	for _, o := range cloudOptions {
		help := "`" + o.key + "` in " + o.kind + ".conf"
		if o.required {
			help += "; required"
		}
		variables = append(variables, variable{o.variable, kindText, clusterWide, o.fallback, o.key == "password" || o.key == "aadClientSecret", help})
	}
	return variables
}

// readCloud returns nil without a provider.
func readCloud(r *reader) *Cloud {
	c := &Cloud{Kind: r.text(cloudKind)}
	class, known := usualClasses(r)[c.Kind]
	if !known {
		if c.Kind != "" {
			r.refuse(cloudKind, "is not a cloud that 3.11 knows", "use aws, azure, gce, openstack or vsphere")
		}
		return nil
	}
	c.Class = readStorageClass(r, class)
	var missing []string
	require := func(names ...string) {
		if !slices.ContainsFunc(names, r.isSet) {
			missing = append(missing, names[0])
		}
	}
	whole := c.Kind == "openstack" && r.isSet(cloudPrefix+"openstack_conf_file")
	for _, o := range cloudOptions {
		if o.kind == c.Kind && !whole {
			if c.set(o.section, o.key, r.text(o.variable)); o.required {
				require(o.variable)
			}
		}
	}
	switch c.Kind {
	case "aws":
		require("openshift_clusterid")
		if id, key := r.text(cloudPrefix+"aws_access_key"), r.text(cloudPrefix+"aws_secret_key"); id != "" && key != "" {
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
		c.set("Global", "working-dir", path.Join("/", r.text(cloudPrefix+"vsphere_datacenter"), "vm", r.text(cloudPrefix+"vsphere_folder"))+"/")
		c.set("Disk", "scsicontrollertype", "pvscsi")
	}
	if len(missing) > 0 {
		r.refuse(cloudKind, "is "+c.Kind+", which needs more settings", "set "+strings.Join(missing, ", "))
	}
	return c
}

func (c *Cloud) set(section, key, value string) {
	if value != "" {
		c.Settings = append(c.Settings, CloudSetting{section, key, value})
	}
}

func (c *Cloud) readGCE(r *reader) {
	project, prefix := r.text("openshift_gcp_project"), r.text("openshift_gcp_prefix")
	for _, setting := range []Label{
		{"project-id", project}, {"network-project-id", cmp.Or(r.text("openshift_gcp_network_project"), project)},
		{"network-name", cmp.Or(r.text("openshift_gcp_network_name"), prefix+"network")}, {"subnetwork-name", r.text("openshift_gcp_subnetwork_name")},
		{"node-tags", prefix + "ocp"}, {"node-instance-prefix", prefix}, {"multizone", strconv.FormatBool(r.boolean("openshift_gcp_multizone"))},
	} {
		c.set("Global", setting.Key, setting.Value)
	}
}

func (c *Cloud) readOpenStack(r *reader) {
	const prefix = cloudPrefix + "openstack_"
	c.Whole = r.file(prefix + "conf_file")
	if text := read(r, prefix+"ca_file", asText, "PEM text"); text != "" {
		c.CA = []byte(text)
		r.certificates(prefix+"ca_file", c.CA)
		c.set("Global", "ca-file", OpenStackCAPath)
	}
	// Keystone takes an id or a name, and not both.
	for _, noun := range []string{"domain", "tenant"} {
		if r.text(prefix+noun+"_id") != "" {
			c.Settings = slices.DeleteFunc(c.Settings, func(s CloudSetting) bool { return s.Key == noun+"-name" })
		}
	}
	if slices.ContainsFunc(c.Settings, func(s CloudSetting) bool { return s.Section == "LoadBalancer" }) {
		c.set("LoadBalancer", "use-octavia", strconv.FormatBool(r.boolean(prefix+"use_octavia")))
	}
	c.set("BlockStorage", "ignore-volume-az", strconv.FormatBool(r.boolean(prefix+"blockstorage_ignore_volume_az")))
}

func usualClasses(r *reader) map[string]StorageClass {
	return map[string]StorageClass{
		"aws":       {Name: "gp2", Provisioner: "aws-ebs", Parameters: []Label{{"type", "gp2"}, {"encrypted", "false"}}},
		"azure":     {Name: "azure-standard", Provisioner: "azure-disk", Parameters: []Label{{"storageaccounttype", "Standard_LRS"}, {"kind", "Shared"}}},
		"gce":       {Name: "standard", Provisioner: "gce-pd", Parameters: []Label{{"type", "pd-standard"}}},
		"openstack": {Name: "standard", Provisioner: "cinder", Parameters: []Label{{"fstype", "xfs"}}},
		"vsphere":   {Name: "vsphere-standard", Provisioner: "vsphere-volume", Parameters: []Label{{"datastore", r.text(cloudPrefix + "vsphere_datastore")}}},
	}
}

func readStorageClass(r *reader, class StorageClass) StorageClass {
	class.Name = cmp.Or(r.matching(classPrefix+"name", objectName, "a name of lower-case letters, digits and dashes"), class.Name)
	if class.Provisioner = cmp.Or(r.text(classPrefix+"provisioner"), class.Provisioner); !strings.Contains(class.Provisioner, "/") {
		class.Provisioner = "kubernetes.io/" + class.Provisioner
	}
	if r.isSet(classPrefix + "parameters") {
		class.Parameters = read(r, classPrefix+"parameters", asSelector, "a mapping of names to text")
	}
	class.Default, class.MountOptions = r.boolean(classPrefix+"default"), r.words(classPrefix+"mount_options")
	class.ReclaimPolicy = r.oneOf(classPrefix+"reclaim_policy", "Delete", "Retain")
	return class
}
