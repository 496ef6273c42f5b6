package render

import (
	"fmt"
	"maps"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// The control plane's components. Each is also its container's name.

// The volumes keep upstream's names, by which its playbooks edit these pods.
var (
	masterConfigMount  = hostMount{name: "master-config", path: pki.MasterDir + "/"}
	cloudProviderMount = hostMount{name: "master-cloud-provider", path: layout.CloudProviderDir}
	trustMount         = hostMount{name: "master-pki", path: "/etc/pki"}
	localTimeMount     = hostMount{name: "host-localtime", path: "/etc/localtime"}
)

func staticPod(component, image string, settings Tree, hostMounts ...hostMount) []byte {
	volumes, mounts := hostVolumes(hostMounts...)
	container := Tree{"name": component, "image": image, "securityContext": Tree{"privileged": true}, "volumeMounts": mounts}
	maps.Copy(container, settings)
	return YAML(Tree{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": Tree{
			"name": "master-" + component, "namespace": "kube-system",
			"labels":      Tree{"openshift.io/control-plane": "true", "openshift.io/component": component},
			"annotations": Tree{criticalPodAnnotation: ""},
		},
		"spec": Tree{
			"restartPolicy": "Always", "hostNetwork": true, "priorityClassName": "system-node-critical",
			"containers": []Tree{container}, "volumes": volumes,
		},
	})
}

func startMaster(arguments string) []string {
	return []string{string(lines(
		"set -eo allexport",
		fmt.Sprintf("[ ! -f %[1]s ] || . %[1]s", layout.MasterEnvPath),
		fmt.Sprintf(`exec openshift start master %s --config=%s --loglevel="${DEBUG_LOGLEVEL:-2}"`, arguments, layout.MasterConfigPath),
	))}
}

// APIPod is apiserver.yaml.
func APIPod(c *cluster.Cluster) []byte {
	mounts := []hostMount{masterConfigMount, cloudProviderMount, {name: "master-data", path: layout.DataDir}, trustMount, localTimeMount}
	if c.Master.Audit.NeedsLogDir {
		mounts = append(mounts, hostMount{name: "audit-logs", path: cluster.AuditLogDir})
	}
	return staticPod(layout.API, c.Images.Component("control-plane"), Tree{
		"command": []string{"/bin/bash", "-c"}, "args": startMaster(layout.API),
		"livenessProbe":  joined(probeAt("HTTPS", c.Master.APIPort, "healthz"), Tree{"initialDelaySeconds": 45, "timeoutSeconds": 10}),
		"readinessProbe": joined(probeAt("HTTPS", c.Master.APIPort, "healthz/ready"), Tree{"initialDelaySeconds": 10, "timeoutSeconds": 10}),
	}, mounts...)
}

// ControllersPod is controller.yaml.
func ControllersPod(c *cluster.Cluster, master *cluster.Host) []byte {
	return staticPod(layout.Controllers, c.Images.Component("control-plane"), Tree{
		"command":       []string{"/bin/bash", "-c"},
		"args":          startMaster(layout.Controllers + " --listen=https://" + everyAddress(cluster.ControllersPort)),
		"livenessProbe": probeAt("HTTPS", cluster.ControllersPort, "healthz"),
	},
		masterConfigMount, cloudProviderMount, hostMount{name: "signature-import", path: "/etc/containers/registries.d"},
		hostMount{name: "kubelet-plugins", path: kubeletPluginsOf(master), propagation: "HostToContainer"}, trustMount, localTimeMount)
}

// EtcdPod is etcd.yaml.
func EtcdPod(c *cluster.Cluster, member *cluster.Host) []byte {
	health := []string{
		"etcdctl", "--cert-file", pki.EtcdPeer.Cert(), "--key-file", pki.EtcdPeer.Key(), "--ca-file", pki.MemberEtcdCA,
		"--endpoints", EtcdURL(member, cluster.EtcdClientPort), "cluster-health",
	}
	return staticPod(layout.Etcd, c.Images.Etcd, Tree{
		"workingDir": layout.EtcdDataDir,
		"command":    []string{"/bin/sh", "-c"}, "args": []string{string(lines("set -a", ". "+layout.EtcdConfigPath, "exec etcd"))},
		"livenessProbe": Tree{"exec": Tree{"command": health}, "initialDelaySeconds": 45},
	}, hostMount{name: "master-config", path: pki.EtcdDir + "/", readOnly: true}, hostMount{name: "master-data", path: layout.EtcdDataDir},
		localTimeMount)
}
