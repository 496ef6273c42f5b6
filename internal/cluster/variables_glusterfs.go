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
	vars.Text("image", "", "the servers' image"),
	vars.Boolean("use_default_selector", "false", "a new project keeps the default node selector"),
	vars.Boolean("wipe", "false", "erase, after asking, a device that holds data and that heketi does not have"),
	vars.Text("heketi_image", "", "heketi's image"),
	vars.Text("heketi_url", "", "the host of a heketi that is no pod, or else the name of the pod's route"),
	vars.Number("heketi_port", "8080", "the port of a heketi that is no pod"),
	vars.Boolean("heketi_topology_load", "true", "give heketi the hosts and devices that it lacks"),
	vars.Text("heketi_executor", "kubernetes", "how heketi reaches the servers: kubernetes or ssh"),
	vars.Number("heketi_ssh_port", "22", "their SSH port"),
	vars.Text("heketi_ssh_user", "root", "the user that it logs in as"),
	vars.Boolean("heketi_ssh_sudo", "false", "that user needs sudo"),
	vars.Text("heketi_ssh_keyfile", "", "that user's key, on the bastion"),
	vars.Boolean("block_deploy", "true", "the provisioner of block volumes"),
	vars.Text("block_image", "", "its image"),
	vars.Boolean("block_host_vol_create", "true", "heketi makes the volumes that hold block volumes"),
	vars.Number("block_host_vol_size", "100", "their size in GiB"),
	vars.Number("block_host_vol_max", "15", "how many of them a server keeps open"),
	vars.Boolean("s3_deploy", "true", "the S3 gateway, if it has an account, a user and a password"),
	vars.Text("s3_image", "", "its image"),
	vars.Text("s3_account", "", "the account that it serves"),
	vars.Text("s3_user", "", "that account's user"),
	vars.Text("s3_password", "", "that user's password").Secret(),
	vars.Text("s3_pvc_size", "2Gi", "the size of the claim for its objects"),
	vars.Text("s3_meta_pvc_size", "1Gi", "the size of the claim for their metadata"),
}

// glusterOwn are those that each group has for itself.
func glusterOwn(name, class string) []vars.Variable {
	return []vars.Variable{
		vars.Text("name", name, "what its objects are named after"),
		vars.Text("namespace", "", "their project; by default glusterfs, and default for the registry's or where nothing runs as a pod"),
		vars.Text("nodeselector", "", "the labels that its nodes are given; by default glusterfs=NAME-host"),
		vars.Boolean("heketi_is_native", "", "heketi runs as a pod; by default if GlusterFS does"),
		vars.Text("heketi_admin_key", "", "the key of heketi's administrator; for a pod, by default a random one").Secret(),
		vars.Text("heketi_user_key", "", "the key of its user; by default a random one").Secret(),
		vars.Text("heketi_fstab", "", "where it lists the bricks; by default /var/lib/heketi/fstab, and /etc/fstab with ssh"),
		vars.Text("heketi_lvm_wrapper", "/usr/sbin/exec-on-host", "what runs LVM's commands in the servers' pods"),
		vars.Boolean("storageclass", class, "make the storage class glusterfs-NAME"),
		vars.Boolean("storageclass_default", "false", "it is the default class"),
		vars.Boolean("block_storageclass", "false", "make the storage class glusterfs-NAME-block"),
		vars.Boolean("block_storageclass_default", "false", "it is the default class"),
		vars.Text("s3_pvc", "", "the claim for the S3 gateway's objects; by default gluster-s3-NAME-ACCOUNT-claim"),
		vars.Text("s3_meta_pvc", "", "the claim for their metadata; by default gluster-s3-NAME-ACCOUNT-meta-claim"),
		vars.Boolean("restart", "false", "a restart of GlusterFS's pods").OnlyChecked(),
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
		vars.List("glusterfs_devices", "", "the host's disks, which heketi takes whole").PerHost(),
		vars.Text("glusterfs_hostname", "", "the name under which heketi manages it; by default the node's").PerHost(),
		vars.Text("glusterfs_ip", "", "its address for storage; by default that of the default route").PerHost(),
		vars.Number("glusterfs_zone", "1", "its failure domain, across which heketi spreads copies").PerHost(),
		vars.Text("glusterfs_cluster", "1", "its pool, where a group has several").PerHost(),
		vars.Mapping("glusterfs_nodetags", "", "its tags in heketi").PerHost(),
	},
	underPrefix(glusterPrefix, slices.Concat(glusterOwn("storage", "true"), glusterShared, []vars.Variable{
		vars.Text("storageclass_volume_type", "", "the classes' kind of volume, such as replicate:3"),
		vars.Text("storageclass_volume_options", "", "their volumes' options, with commas"),
		vars.Text("storageclass_volume_name_prefix", "", "what their volumes' names begin with"),
		vars.Boolean("storageclass_allow_volume_expansion", "false", "their claims may grow"),
	})...),
)}

var glusterRegistryVariables = vars.Section{Title: "GlusterFS of [glusterfs_registry]", Variables: append(
	underPrefix(glusterRegistryPrefix, glusterOwn("registry", "false")...), glusterSharedOfRegistry()...,
)}

// glusterWithoutEffect gives the reasons for both groups.
func glusterWithoutEffect() (all []ignoredVariable) {
	for _, prefix := range []string{glusterPrefix, glusterRegistryPrefix} {
		all = append(all, []ignoredVariable{
			{prefix + "timeout", "a wait ends once it cannot succeed, and after 20 minutes"},
			{prefix + "health_timeout", "it concerns only upgrades"},
			{prefix + "check_brick_size_health", "it concerns only upgrades"},
			{prefix + "heketi_cli", "shiftctl talks to heketi itself"},
			{prefix + "heketi_is_missing", "heketi is looked for"},
			{prefix + "heketi_deploy_is_missing", "heketi is looked for"},
			{prefix + "heketi_wipe", "an install never removes heketi"},
		}...)
	}
	return all
}
