package cluster

import (
	"github.com/shiftctl/shiftctl/internal/vars"
)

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

func checkStorage(r *Reader, c *Cluster) {
	waived := r.Boolean(UnsupportedWaiver)
	for _, user := range storageUsers {
		name := user.prefix + "kind"
		kind := r.Text(name)
		if !r.AsksFor(user.part) {
			continue
		}
		if kind == "nfs" && user.nfsUnsupported && !waived {
			r.Refuse(name, "is nfs, which is not supported for this component", "use other storage, or set "+UnsupportedWaiver+"=true")
		}
		switch {
		case kind == "nfs" && !r.AsksFor("nfs") && !r.IsSet(user.prefix+"host"):
			r.Refuse(name, "is nfs, but there is no NFS server", "add a host to [nfs], or set "+user.prefix+"host")
		case kind == "dynamic" && !waived && r.Boolean("dynamic_volumes_check") && !r.IsSet(cloudKind) &&
			(!r.IsSet(provisioningVariable) || !r.Boolean(provisioningVariable)):
			r.Refuse(name, "is dynamic, but nothing provisions volumes", "set "+cloudKind+", or "+provisioningVariable+"=true")
		}
	}
	const registryKind, addresses = "openshift_hosted_registry_storage_kind", "openshift_hosted_registry_storage_glusterfs_ips"
	if r.Text(registryKind) != "glusterfs" || waived {
		return
	}
	switch outside := len(r.Words(addresses)) > 0; {
	case outside && len(r.Hosts("glusterfs_registry")) > 0:
		r.Refuse(addresses, "names an existing GlusterFS, but [glusterfs_registry] installs a new one", "keep one of them")
	case !outside && len(c.Glusters) == 0:
		r.Refuse(registryKind, "is glusterfs, but no GlusterFS is configured", "add hosts to [glusterfs_registry], or set "+addresses)
	}
}

const provisioningVariable = "openshift_master_dynamic_provisioning_enabled"

var retiredSwitches = []vars.Variable{
	vars.Boolean("openshift_hosted_prometheus_deploy", "false", "install the standalone Prometheus of 3.10"),
	vars.Boolean("openshift_hosted_grafana_deploy", "false", "install the standalone Grafana of 3.10"),
}

func checkRetiredSwitches(r *Reader, _ *Cluster) {
	for _, v := range retiredSwitches {
		if r.Boolean(v.Name) && !r.Boolean(UnsupportedWaiver) {
			r.Refuse(v.Name, "is no longer valid in 3.11", "use openshift_cluster_monitoring_operator_install")
		}
	}
}
