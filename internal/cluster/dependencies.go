package cluster

// The checks here find a setting that lacks another which it depends on.

// storageUsers are the prefixes of the storage settings, with the part that each is for.
var storageUsers = []struct {
	prefix, part string
	// nfsUnsupported is upstream's judgement.
	nfsUnsupported bool
}{
	{registryStorage, "hosted", false},
	{brokerStoragePrefix, "service-catalog", false},
	{metricsStoragePrefix, "metrics", true},
	{loggingStoragePrefix, "logging", true},
	{loggingOpsStoragePrefix, "logging", true},
}

func checkStorage(r *reader, _ *Cluster, asked askedFor) {
	waived := r.boolean(UnsupportedWaiver)
	for _, user := range storageUsers {
		name := user.prefix + "kind"
		switch kind := r.text(name); {
		case kind == "nfs" && user.nfsUnsupported && !waived:
			r.refuse(name, "is nfs, which is not supported for that data", "use other storage, or set "+UnsupportedWaiver+"=true")
		case kind == "nfs" && asked[user.part] && !asked["nfs"] && !r.isSet(user.prefix+"host"):
			r.refuse(name, "is nfs, and there is no NFS server", "add a host to [nfs], or set "+user.prefix+"host")
		case kind == "dynamic" && !waived && r.boolean("dynamic_volumes_check") && !r.isSet(cloudKind) &&
			(!r.isSet(provisioningVariable) || !r.boolean(provisioningVariable)):
			r.refuse(name, "is dynamic, and nothing provisions volumes", "set "+cloudKind+", or "+provisioningVariable+"=true")
		}
	}
	const registryKind, addresses = "openshift_hosted_registry_storage_kind", "openshift_hosted_registry_storage_glusterfs_ips"
	if r.text(registryKind) != "glusterfs" || waived {
		return
	}
	switch outside := len(r.words(addresses)) > 0; {
	case outside && len(r.Hosts("glusterfs_registry")) > 0:
		r.refuse(addresses, "names an existing GlusterFS, and [glusterfs_registry] a new one", "keep one of them")
	case !outside && !asked["glusterfs"]:
		r.refuse(registryKind, "is glusterfs, and there is no GlusterFS", "add hosts to [glusterfs_registry], or set "+addresses)
	}
}

const provisioningVariable = "openshift_master_dynamic_provisioning_enabled"

func checkBrokers(r *reader, _ *Cluster, _ askedFor) {
	for _, broker := range []string{"ansible_service_broker", "template_service_broker"} {
		if r.boolean(broker+"_remove") && r.boolean(broker+"_install") {
			r.refuse(broker+"_remove", "is true, and so is "+broker+"_install", "set one of them to false")
		}
	}
	for _, name := range []string{"openshift_hosted_prometheus_deploy", "openshift_hosted_grafana_deploy"} {
		if r.boolean(name) && !r.boolean(UnsupportedWaiver) {
			r.refuse(name, "is no longer valid in 3.11", "use openshift_cluster_monitoring_operator_install")
		}
	}
}
