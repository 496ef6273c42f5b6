package cluster

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// coreDependencies are in the order in which an operator would have to supply the companions. A test finds any that is missing.
func coreDependencies() []vars.Dependency {
	given, equal := vars.Given, vars.Equal
	provider := registryStorage + "provider"
	all := []vars.Dependency{
		given("openshift_hosted_manage_router").NeededBy("openshift_hosted_router*", "openshift_router_selector"),
		given("openshift_hosted_manage_registry").NeededBy(registryPrefix+"*", "openshift_registry_selector"),
		given(registryConsoleSwitch).NeededBy("openshift_cockpit_deployer_image"),
		given("osm_use_cockpit").NeededBy("osm_cockpit_plugins"),
		given("openshift_install_examples").NeededBy("openshift_examples_*", examplesDir),
		given(projectTemplate + "manage").NeededBy(projectTemplate + "*"),
		given("openshift_use_openshift_sdn").NeededBy("openshift_use_external_openvswitch"),

		given("openshift_use_crio").NeededBy("openshift_crio_pause_image"),
		equal(dockerStorageType, "overlay2").NeededBy(DockerDeviceSetting, "docker_storage_path", "docker_storage_size"),
		given(DockerDeviceSetting).NeededBy("docker_storage_size"),
		given("os_firewall_enabled").NeededBy(FirewalldSetting, "openshift_*_open_ports", "r_openshift_loadbalancer_os_firewall_allow"),
		given("openshift_enable_origin_repo").NeededBy(testingRepositoryVariable),
		given("oreg_auth_user").NeededBy("oreg_auth_password"),
		given("openshift_http_proxy", "openshift_https_proxy").NeededBy("openshift_no_proxy", "openshift_generate_no_proxy_hosts"),
		given(namedVariable).NeededBy("openshift_named_certificate_omit_cafile"),
		vars.HostIn("lb").NeededBy("*openshift_loadbalancer_*"),

		equal(cloudKind, "gce").NeededBy("openshift_gcp_*"),
		given(cloudKind).NeededBy("openshift_storageclass_*"),
		given(cloudPrefix + "openstack_lb_subnet_id").NeededBy(cloudPrefix + "openstack_use_octavia"),

		equal(registryStorage+"kind", "object").NeededBy(provider, registryStorage+"s3_*", registryStorage+"azure_blob_*",
			registryStorage+"swift_*", registryStorage+"gcs_*"),
	}
	for _, name := range []string{"s3", "azure_blob", "swift", "gcs"} {
		all = append(all, equal(provider, name).NeededBy(registryStorage+name+"_*"))
	}
	all = append(all, given(cloudFront+"baseurl").NeededBy(cloudFront+"*"))
	for _, cloud := range []string{"aws", "azure", "openstack", "vsphere"} {
		all = slices.Insert(all, 0, equal(cloudKind, cloud).NeededBy(cloudPrefix+cloud+"_*"))
	}
	for _, user := range storageUsers {
		all = append(all, storageDependencies(user.prefix)...)
	}
	return slices.Concat(all, glusterDependencies(glusterPrefix), glusterDependencies(glusterRegistryPrefix))
}

func storageDependencies(prefix string) []vars.Dependency {
	kind := prefix + "kind"
	all := []vars.Dependency{
		vars.Equal(kind, "nfs").NeededBy(prefix+"host", prefix+"nfs_*"),
		vars.HostIn("nfs").NeededBy(prefix + "nfs_options"),
		vars.Equal(kind, "glusterfs").NeededBy(prefix + "glusterfs_*"),
		vars.Equal(kind, "openstack").NeededBy(prefix + "openstack_*"),
		vars.Given(kind).NeededBy(prefix+"create_pv", prefix+"create_pvc"),
	}
	// The registry's default is a host path too.
	if prefix != registryStorage {
		all = append(all, vars.Equal(kind, "hostpath").NeededBy(prefix+"hostpath_path"))
	}
	return all
}

func glusterDependencies(prefix string) []vars.Dependency {
	given := func(name string) vars.Companion { return vars.Given(prefix+name, glusterPrefix+name) }
	return []vars.Dependency{
		given("s3_account").NeededBy(prefix+"s3_deploy", prefix+"s3_image", prefix+"s3_*pvc*"),
	}
}

// isExported reports whether a storage setting shapes an export, which the host in [nfs] has whatever the kind is.
func isExported(r *Reader, name string) bool {
	for _, user := range storageUsers {
		if rest, found := strings.CutPrefix(name, user.prefix); found && r.AsksFor("nfs") {
			return strings.HasPrefix(rest, "nfs_") || rest == "volume_name" || r.Text(user.prefix+"kind") == "nfs"
		}
	}
	return false
}

// anyHostHas asks all hosts, since a variable that a group sets may be meant for only some of them.
func (r *Reader) anyHostHas(c vars.Companion) bool {
	key := r.Table.Spell(c)
	if _, known := r.companions[key]; !known {
		r.companions[key] = slices.ContainsFunc(r.Cluster.Hosts, func(h *Host) bool { return r.For(h.Name).Has(c) })
	}
	return r.companions[key]
}
