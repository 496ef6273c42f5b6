package cluster

import "slices"

const (
	glusterPrefix         = "openshift_storage_glusterfs_"
	glusterRegistryPrefix = glusterPrefix + "registry_"
)

// glusterShared are the settings that [glusterfs_registry] takes from [glusterfs] unless it has its own.
var glusterShared = []variable{
	tuning("is_native", kindSwitch, "true", "GlusterFS runs as pods; false for servers that have it installed"),
	tuning("image", kindText, "", "the servers' image"),
	tuning("use_default_selector", kindSwitch, "false", "a new project keeps the default node selector"),
	tuning("wipe", kindSwitch, "false", "erase, after asking, a device that holds data and that heketi does not have"),
	tuning("heketi_image", kindText, "", "heketi's image"),
	tuning("heketi_url", kindText, "", "the host of a heketi that is no pod, or else the name of the pod's route"),
	tuning("heketi_port", kindNumber, "8080", "the port of a heketi that is no pod"),
	tuning("heketi_topology_load", kindSwitch, "true", "give heketi the hosts and devices that it lacks"),
	tuning("heketi_executor", kindText, "kubernetes", "how heketi reaches the servers: kubernetes or ssh"),
	tuning("heketi_ssh_port", kindNumber, "22", "their SSH port"),
	tuning("heketi_ssh_user", kindText, "root", "the user that it logs in as"),
	tuning("heketi_ssh_sudo", kindSwitch, "false", "that user needs sudo"),
	tuning("heketi_ssh_keyfile", kindText, "", "that user's key, on the bastion"),
	tuning("block_deploy", kindSwitch, "true", "the provisioner of block volumes"),
	tuning("block_image", kindText, "", "its image"),
	tuning("block_host_vol_create", kindSwitch, "true", "heketi makes the volumes that hold block volumes"),
	tuning("block_host_vol_size", kindNumber, "100", "their size in GiB"),
	tuning("block_host_vol_max", kindNumber, "15", "how many of them a server keeps open"),
	tuning("s3_deploy", kindSwitch, "true", "the S3 gateway, if it has an account, a user and a password"),
	tuning("s3_image", kindText, "", "its image"),
	tuning("s3_account", kindText, "", "the account that it serves"),
	tuning("s3_user", kindText, "", "that account's user"),
	{"s3_password", kindText, clusterWide, "", secret, "that user's password"},
	tuning("s3_pvc_size", kindText, "2Gi", "the size of the claim for its objects"),
	tuning("s3_meta_pvc_size", kindText, "1Gi", "the size of the claim for their metadata"),
}

// glusterOwn are those that each group has for itself.
func glusterOwn(name, class string) []variable {
	return []variable{
		tuning("name", kindText, name, "what its objects are named after"),
		tuning("namespace", kindText, "", "their project; by default glusterfs, and default for the registry's or where nothing runs as a pod"),
		tuning("nodeselector", kindText, "", "the labels that its nodes are given; by default glusterfs=NAME-host"),
		tuning("heketi_is_native", kindSwitch, "", "heketi runs as a pod; by default if GlusterFS does"),
		{"heketi_admin_key", kindText, clusterWide, "", secret, "the key of heketi's administrator; for a pod, by default a random one"},
		{"heketi_user_key", kindText, clusterWide, "", secret, "the key of its user; by default a random one"},
		tuning("heketi_fstab", kindText, "", "where it lists the bricks; by default /var/lib/heketi/fstab, and /etc/fstab with ssh"),
		tuning("heketi_lvm_wrapper", kindText, "/usr/sbin/exec-on-host", "what runs LVM's commands in the servers' pods"),
		tuning("storageclass", kindSwitch, class, "make the storage class glusterfs-NAME"),
		tuning("storageclass_default", kindSwitch, "false", "it is the default class"),
		tuning("block_storageclass", kindSwitch, "false", "make the storage class glusterfs-NAME-block"),
		tuning("block_storageclass_default", kindSwitch, "false", "it is the default class"),
		tuning("s3_pvc", kindText, "", "the claim for the S3 gateway's objects; by default gluster-s3-NAME-ACCOUNT-claim"),
		tuning("s3_meta_pvc", kindText, "", "the claim for their metadata; by default gluster-s3-NAME-ACCOUNT-meta-claim"),
	}
}

func underPrefix(prefix string, variables ...variable) []variable {
	named := slices.Clone(variables)
	for i := range named {
		named[i].name = prefix + named[i].name
	}
	return named
}

func glusterSharedOfRegistry() []variable {
	inherited := underPrefix(glusterRegistryPrefix, glusterShared...)
	for i := range inherited {
		inherited[i].fallback, inherited[i].help = "", "by default "+glusterPrefix+glusterShared[i].name
	}
	return inherited
}

var glusterVariables = variableSection{"GlusterFS", slices.Concat(
	[]variable{
		{"glusterfs_devices", kindList, perHost, "", public, "the host's disks, which heketi takes whole"},
		{"glusterfs_hostname", kindText, perHost, "", public, "the name under which heketi manages it; by default the node's"},
		{"glusterfs_ip", kindText, perHost, "", public, "its address for storage; by default that of the default route"},
		{"glusterfs_zone", kindNumber, perHost, "1", public, "its failure domain, across which heketi spreads copies"},
		{"glusterfs_cluster", kindText, perHost, "1", public, "its pool, where a group has several"},
		{"glusterfs_nodetags", kindMapping, perHost, "", public, "its tags in heketi"},
	},
	underPrefix(glusterPrefix, slices.Concat(glusterOwn("storage", "true"), glusterShared, []variable{
		tuning("storageclass_volume_type", kindText, "", "the classes' kind of volume, such as replicate:3"),
		tuning("storageclass_volume_options", kindText, "", "their volumes' options, with commas"),
		tuning("storageclass_volume_name_prefix", kindText, "", "what their volumes' names begin with"),
		tuning("storageclass_allow_volume_expansion", kindSwitch, "false", "their claims may grow"),
	})...),
)}

var glusterRegistryVariables = variableSection{"GlusterFS of [glusterfs_registry]", append(
	underPrefix(glusterRegistryPrefix, glusterOwn("registry", "false")...), glusterSharedOfRegistry()...,
)}

// glusterWithoutEffect gives the reasons for both groups.
func glusterWithoutEffect() (all []idleVariable) {
	for _, prefix := range []string{glusterPrefix, glusterRegistryPrefix} {
		all = append(all, []idleVariable{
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
