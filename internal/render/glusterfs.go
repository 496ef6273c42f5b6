package render

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// GlusterModules are the kernel's, for thin volumes, their snapshots and block volumes.
const GlusterModules = "dm_thin_pool dm_snapshot dm_mirror dm_multipath target_core_user"

// GlusterServers names the DaemonSet and its account.
func GlusterServers(g *cluster.Gluster) string { return "glusterfs-" + g.Name }

// GlusterDaemon replaces no pod by itself: a server may go only once the others have healed.
func GlusterDaemon(g *cluster.Gluster) Object {
	const blockLogs = "/var/log/glusterfs/gluster-block"
	p, name := inProject(g.Namespace), GlusterServers(g)
	volumes, mounts := hostVolumes(
		hostMount{name: "glusterfs-heketi", path: "/var/lib/heketi"},
		hostMount{name: "glusterfs-config", path: "/var/lib/glusterd"},
		hostMount{name: "glusterfs-misc", path: "/var/lib/misc/glusterfsd"},
		hostMount{name: "glusterfs-etc", path: "/etc/glusterfs"},
		hostMount{name: "glusterfs-target", path: "/etc/target"},
		hostMount{name: "glusterfs-logs", path: "/var/log/glusterfs"},
		hostMount{name: "glusterfs-lvm", path: "/run/lvm"},
		hostMount{name: "glusterfs-dev", path: "/dev", at: g.DeviceFolder},
		hostMount{name: "host-rootfs", path: "/", at: "/rootfs"},
		hostMount{name: "glusterfs-block-sys-class", path: "/sys/class"},
		hostMount{name: "glusterfs-block-sys-module", path: "/sys/module"},
		hostMount{name: "glusterfs-cgroup", path: "/sys/fs/cgroup", readOnly: true},
		hostMount{name: "glusterfs-ssl", path: "/etc/ssl", readOnly: true},
		hostMount{name: "kernel-modules", path: "/usr/lib/modules", readOnly: true},
	)
	// It must be mounted before /run/lvm.
	volumes, mounts = append(volumes, tree{"name": "glusterfs-run", "emptyDir": tree{"medium": "Memory"}}), append([]any{mount("glusterfs-run", "/run")}, mounts...)
	probe := func(kind string) tree {
		// Older images have no such script.
		const script = `probe=/usr/local/bin/status-probe.sh; [ -x $probe ] && exec $probe %s; systemctl status glusterd.service`
		return tree{
			"exec":                tree{"command": []string{"/bin/bash", "-c", fmt.Sprintf(script, kind)}},
			"initialDelaySeconds": 40, "periodSeconds": 25, "timeoutSeconds": 3, "failureThreshold": 50,
		}
	}
	selector := tree{"glusterfs": g.Name + "-pod"}
	return p.object("apps/v1", "DaemonSet", name, tree{"glusterfs": g.Name + "-daemonset"}, tree{"spec": tree{
		"selector": tree{"matchLabels": selector}, "updateStrategy": tree{"type": "OnDelete"},
		// heketi finds a node's server by the second label.
		"template": templateOf(joined(selector, tree{"glusterfs-node": "pod"}), g.Labels, tree{
			"serviceAccountName": name, "hostNetwork": true, "volumes": volumes,
			"containers": []tree{containerOf("glusterfs", cluster.PodSet{Image: g.Image, Allowance: cluster.Allowance{CPURequest: "100m", MemoryRequest: "100Mi"}}, tree{
				"securityContext": tree{"privileged": true}, "volumeMounts": mounts, "readinessProbe": probe("readiness"), "livenessProbe": probe("liveness"),
				// The default lies in /dev, which may be the host's.
				"terminationMessagePath": "/var/log/termination.log",
				"env": environment(tree{
					"HOST_DEV_DIR": g.DeviceFolder, "GLUSTER_BLOCKD_STATUS_PROBE_ENABLE": "1", "GB_GLFS_LRU_COUNT": strconv.Itoa(g.OpenBlockHosts),
					"GB_LOGDIR": blockLogs, "TCMU_LOGDIR": blockLogs,
				}),
			})},
		}),
	}})
}

// GlusterEndpoints tell a kubelet where to ask for a volume. Their port is not
// used, and without a service they would be collected.
func GlusterEndpoints(namespace, name string, addresses []string) []Object {
	var servers []tree
	// The API sorts them, which would look like a hand edit.
	for _, address := range slices.Sorted(slices.Values(addresses)) {
		servers = append(servers, tree{"ip": address})
	}
	ports := []tree{{"port": 1}}
	return []Object{
		object("v1", "Service", namespace, name, tree{"spec": tree{"ports": ports}}),
		object("v1", "Endpoints", namespace, name, tree{"subsets": []tree{{"addresses": servers, "ports": ports}}}),
	}
}

const blockProvisionerRole = "glusterblock-provisioner-runner"

// BlockProvisionerRole is shared by the provisioners of both groups.
func BlockProvisionerRole() Object {
	const read = "get list watch"
	return labelled(clusterRole(blockProvisionerRole,
		may("", "persistentvolumes", read+" create delete"), may("", "persistentvolumeclaims", read+" update"), may("storage.k8s.io", "storageclasses", read),
		may("", "endpoints", read+" create update patch"), may("", "events", "list watch create update patch"),
		may("", "secrets", "get create delete"), may("", "services", "get"), may("", "routes", "get list"),
	), tree{"glusterfs": "block-provisioner-runner-clusterrole", "glusterblock": "provisioner-runner-clusterrole"})
}

func blockProvisionerName(g *cluster.Gluster) string {
	return "gluster.org/glusterblock-" + g.Namespace
}

// BlockProvisioner makes the volumes of the block class.
func BlockProvisioner(g *cluster.Gluster) []Object {
	p, stem := inProject(g.Namespace), g.Name+"-provisioner"
	name := "glusterblock-" + stem
	labels := func(kind string) tree { return tree{"glusterfs": "block-" + stem + kind, "glusterblock": stem + kind} }
	selector := tree{"glusterfs": "block-" + stem + "-pod"}
	return []Object{
		labelled(p.account(name), labels("-sa")), p.clusterWide(name, blockProvisionerRole, name),
		labelled(recreated(p.deploymentConfig(name+"-dc", selector, 1, templateOf(selector, nil, tree{
			"serviceAccountName": name,
			"containers": []tree{containerOf("glusterblock-provisioner", cluster.PodSet{Image: g.BlockImage}, tree{
				"env": environment(tree{"PROVISIONER_NAME": blockProvisionerName(g)}),
			})},
		}))), labels("-dc")),
	}
}

// recreated never has two pods at once.
func recreated(config Object) Object {
	return withSpec(config, tree{"strategy": tree{"type": "Recreate"}, "triggers": []tree{{"type": "ConfigChange"}}})
}

// HeketiBlockSecret has the administrator's key again, under the type that the block provisioner asks for.
func HeketiBlockSecret(g *cluster.Gluster) string { return HeketiAdminSecret(g) + "-block" }

// GlusterClasses are those that any claim may use.
func GlusterClasses(g *cluster.Gluster) (objects []Object) {
	if c := g.FileClass; c != nil {
		objects = append(objects, fileClass(g, c))
	}
	if c := g.BlockClass; c != nil {
		login := tree{"restsecretnamespace": g.Namespace, "restsecretname": HeketiBlockSecret(g)}
		objects = append(objects, heketiClass(g, c, blockProvisionerName(g), tree{"chapauthenabled": "true", "hacount": "3"}, login))
	}
	return objects
}

func fileClass(g *cluster.Gluster, c *cluster.GlusterClass) Object {
	tuned := withoutUnset(tree{"volumetype": c.VolumeType, "volumeoptions": c.VolumeOptions, "volumenameprefix": c.VolumePrefix}, "volumetype", "volumeoptions", "volumenameprefix")
	return heketiClass(g, c, "kubernetes.io/glusterfs", tuned, tree{"secretNamespace": g.Namespace, "secretName": HeketiAdminSecret(g)})
}

// heketiClass names no secret for a heketi that has no key.
func heketiClass(g *cluster.Gluster, c *cluster.GlusterClass, provisioner string, parameters, login tree) Object {
	parameters["resturl"], parameters["restuser"] = fmt.Sprintf("http://%s:%d", g.Heketi.Host, g.Heketi.Port), "admin"
	if g.Heketi.InPod || g.Heketi.AdminKey != "" {
		parameters = joined(parameters, login)
	}
	made := object("storage.k8s.io/v1", "StorageClass", "", c.Name, withoutUnset(tree{
		"provisioner": provisioner, "parameters": parameters, "allowVolumeExpansion": c.Expands,
	}, "allowVolumeExpansion"))
	if c.Default {
		return annotatedWith(made, tree{"storageclass.kubernetes.io/is-default-class": "true"})
	}
	return made
}
