package cluster

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/vars"
)

const (
	glusterPrefix         = "openshift_storage_glusterfs_"
	glusterRegistryPrefix = glusterPrefix + "registry_"
)

// glusterShared are the settings that [glusterfs_registry] takes from [glusterfs] unless it has its own.
var glusterShared = []vars.Variable{
	vars.Boolean("is_native", "true", "GlusterFS runs as pods; false for servers that have it installed"),
	vars.Text("image", "", "the GlusterFS server image"),
	vars.Boolean("use_default_selector", "false", "a new project keeps the default node selector"),
	vars.Boolean("wipe", "false", "after confirmation, erase devices that contain data and are not known to heketi"),
	vars.Text("heketi_image", "", "heketi's image"),
	vars.Text("heketi_url", "", "the host of an external heketi, or the hostname of the heketi pod's route"),
	vars.Number("heketi_port", "8080", "the port of an external heketi"),
	vars.Boolean("heketi_topology_load", "true", "add missing hosts and devices to heketi's topology"),
	vars.Text("heketi_executor", "kubernetes", "how heketi reaches the servers: kubernetes or ssh"),
	vars.Number("heketi_ssh_port", "22", "the SSH port that heketi uses for the servers"),
	vars.Text("heketi_ssh_user", "root", "the SSH user that heketi logs in as"),
	vars.Boolean("heketi_ssh_sudo", "false", "heketi's SSH user needs sudo"),
	vars.Text("heketi_ssh_keyfile", "", "heketi's SSH private key file, on the bastion"),
	vars.Boolean("block_deploy", "true", "install the gluster-block provisioner"),
	vars.Text("block_image", "", "the gluster-block provisioner image"),
	vars.Boolean("block_host_vol_create", "true", "heketi creates block-hosting volumes automatically"),
	vars.Number("block_host_vol_size", "100", "the size of a block-hosting volume, in GiB"),
	vars.Number("block_host_vol_max", "15", "the maximum number of block-hosting volumes that a server keeps open"),
	vars.Boolean("s3_deploy", "true", "install the S3 gateway, if an account, a user and a password are set"),
	vars.Text("s3_image", "", "the S3 gateway image"),
	vars.Text("s3_account", "", "the S3 gateway's account"),
	vars.Text("s3_user", "", "the S3 gateway's user"),
	vars.Text("s3_password", "", "the S3 gateway's password").Secret(),
	vars.Text("s3_pvc_size", "2Gi", "the size of the PVC for S3 objects"),
	vars.Text("s3_meta_pvc_size", "1Gi", "the size of the PVC for S3 metadata"),
}

// glusterOwn are those that each group has for itself.
func glusterOwn(name, class string) []vars.Variable {
	return []vars.Variable{
		vars.Text("name", name, "the name used in this GlusterFS cluster's object names"),
		vars.Text("namespace", "",
			"the project for GlusterFS; by default glusterfs, but default for the registry's GlusterFS or if nothing runs as a pod"),
		vars.Text("nodeselector", "", "the labels given to the GlusterFS nodes; by default glusterfs=NAME-host"),
		vars.Boolean("heketi_is_native", "", "heketi runs as a pod; by default if GlusterFS does"),
		vars.Text("heketi_admin_key", "", "heketi's admin key; by default random if heketi runs as a pod").Secret(),
		vars.Text("heketi_user_key", "", "heketi's user key; by default random").Secret(),
		vars.Text("heketi_fstab", "",
			"the fstab file in which heketi lists the bricks; by default /var/lib/heketi/fstab, or /etc/fstab with ssh"),
		vars.Text("heketi_lvm_wrapper", "/usr/sbin/exec-on-host", "the wrapper that runs LVM commands in the GlusterFS pods"),
		vars.Boolean("storageclass", class, "create the storage class glusterfs-NAME"),
		vars.Boolean("storageclass_default", "false", "make glusterfs-NAME the default storage class"),
		vars.Boolean("block_storageclass", "false", "create the storage class glusterfs-NAME-block"),
		vars.Boolean("block_storageclass_default", "false", "make glusterfs-NAME-block the default storage class"),
		vars.Text("s3_pvc", "", "the PVC for S3 objects; by default gluster-s3-NAME-ACCOUNT-claim"),
		vars.Text("s3_meta_pvc", "", "the PVC for S3 metadata; by default gluster-s3-NAME-ACCOUNT-meta-claim"),
		vars.Boolean("restart", "false", "restart the GlusterFS pods").OnlyChecked(),
	}
}

func underPrefix(prefix string, variables ...vars.Variable) []vars.Variable {
	named := slices.Clone(variables)
	for i := range named {
		named[i].Name = prefix + named[i].Name
	}
	return named
}

func glusterSharedOfRegistry() []vars.Variable {
	inherited := underPrefix(glusterRegistryPrefix, glusterShared...)
	for i := range inherited {
		inherited[i].Default, inherited[i].Help = "", "by default "+glusterPrefix+glusterShared[i].Name
	}
	return inherited
}

var glusterVariables = vars.Section{Title: "GlusterFS", Variables: slices.Concat(
	[]vars.Variable{
		vars.List("glusterfs_devices", "", "the host's disks for GlusterFS; heketi uses each whole disk").PerHost(),
		vars.Text("glusterfs_hostname", "", "the hostname that heketi uses to manage the host; by default the node name").PerHost(),
		vars.Text("glusterfs_ip", "", "the host's storage IP address; by default the address of the default route").PerHost(),
		vars.Number("glusterfs_zone", "1", "the host's failure domain; heketi spreads replicas across zones").PerHost(),
		vars.Text("glusterfs_cluster", "1", "the host's storage pool, if a group has several").PerHost(),
		vars.Mapping("glusterfs_nodetags", "", "the host's tags in heketi").PerHost(),
	},
	underPrefix(glusterPrefix, slices.Concat(glusterOwn("storage", "true"), glusterShared, []vars.Variable{
		vars.Text("storageclass_volume_type", "", "the volume type of the storage classes, such as replicate:3"),
		vars.Text("storageclass_volume_options", "", "the volume options of the storage classes, separated by commas"),
		vars.Text("storageclass_volume_name_prefix", "", "the name prefix of the storage classes' volumes"),
		vars.Boolean("storageclass_allow_volume_expansion", "false", "allow PVCs of the storage classes to be expanded"),
	})...),
)}

var glusterRegistryVariables = vars.Section{Title: "GlusterFS of [glusterfs_registry]", Variables: append(
	underPrefix(glusterRegistryPrefix, glusterOwn("registry", "false")...), glusterSharedOfRegistry()...,
)}

// glusterWithoutEffect gives the reasons for both groups.
func glusterWithoutEffect() (all []ignoredVariable) {
	for _, prefix := range []string{glusterPrefix, glusterRegistryPrefix} {
		all = append(all, []ignoredVariable{
			{prefix + "timeout", "shiftctl stops waiting when success is impossible, or after 20 minutes"},
			{prefix + "health_timeout", "it applies only to openshift-ansible's upgrades"},
			{prefix + "check_brick_size_health", "it applies only to openshift-ansible's upgrades"},
			{prefix + "heketi_cli", "shiftctl calls the heketi API directly"},
			{prefix + "heketi_is_missing", "shiftctl detects whether heketi exists"},
			{prefix + "heketi_deploy_is_missing", "shiftctl detects whether heketi exists"},
			{prefix + "heketi_wipe", "an install never removes heketi"},
		}...)
	}
	return all
}
