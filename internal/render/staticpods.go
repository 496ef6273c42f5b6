package render

import (
	"fmt"
	"maps"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// The control plane's components. Each is also its container's name.
const (
	API         = "api"
	Controllers = "controllers"
	Etcd        = "etcd"
)

// The volumes keep upstream's names, by which its playbooks edit these pods.
var (
	masterConfigMount  = hostMount{name: "master-config", path: pki.MasterDir + "/"}
	cloudProviderMount = hostMount{name: "master-cloud-provider", path: CloudProviderDir}
	trustMount         = hostMount{name: "master-pki", path: "/etc/pki"}
	localTimeMount     = hostMount{name: "host-localtime", path: "/etc/localtime"}
)

func staticPod(component, image string, settings tree, hostMounts ...hostMount) []byte {
	volumes, mounts := hostVolumes(hostMounts...)
	container := tree{"name": component, "image": image, "securityContext": tree{"privileged": true}, "volumeMounts": mounts}
	maps.Copy(container, settings)
	return YAML(tree{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": tree{
			"name": "master-" + component, "namespace": "kube-system",
			"labels":      tree{"openshift.io/control-plane": "true", "openshift.io/component": component},
			"annotations": tree{criticalPodAnnotation: ""},
		},
		"spec": tree{
			"restartPolicy": "Always", "hostNetwork": true, "priorityClassName": "system-node-critical",
			"containers": []tree{container}, "volumes": volumes,
		},
	})
}

func startMaster(arguments string) []string {
	return []string{string(lines(
		"set -eo allexport",
		fmt.Sprintf("[ ! -f %[1]s ] || . %[1]s", MasterEnvPath),
		fmt.Sprintf(`exec openshift start master %s --config=%s --loglevel="${DEBUG_LOGLEVEL:-2}"`, arguments, MasterConfigPath),
	))}
}

// APIPod is apiserver.yaml.
func APIPod(c *cluster.Cluster) []byte {
	mounts := []hostMount{masterConfigMount, cloudProviderMount, {name: "master-data", path: DataDir}, trustMount, localTimeMount}
	if c.Master.Audit.NeedsLogDir {
		mounts = append(mounts, hostMount{name: "audit-logs", path: cluster.AuditLogDir})
	}
	return staticPod(API, c.Images.Component("control-plane"), tree{
		"command": []string{"/bin/bash", "-c"}, "args": startMaster(API),
		"livenessProbe":  joined(probeAt("HTTPS", c.Master.APIPort, "healthz"), tree{"initialDelaySeconds": 45, "timeoutSeconds": 10}),
		"readinessProbe": joined(probeAt("HTTPS", c.Master.APIPort, "healthz/ready"), tree{"initialDelaySeconds": 10, "timeoutSeconds": 10}),
	}, mounts...)
}

// ControllersPod is controller.yaml.
func ControllersPod(c *cluster.Cluster, master *cluster.Host) []byte {
	return staticPod(Controllers, c.Images.Component("control-plane"), tree{
		"command":       []string{"/bin/bash", "-c"},
		"args":          startMaster(Controllers + " --listen=https://" + everyAddress(cluster.ControllersPort)),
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
	return staticPod(Etcd, c.Images.Etcd, tree{
		"workingDir": EtcdDataDir,
		"command":    []string{"/bin/sh", "-c"}, "args": []string{string(lines("set -a", ". "+EtcdConfigPath, "exec etcd"))},
		"livenessProbe": tree{"exec": tree{"command": health}, "initialDelaySeconds": 45},
	}, hostMount{name: "master-config", path: pki.EtcdDir + "/", readOnly: true}, hostMount{name: "master-data", path: EtcdDataDir}, localTimeMount)
}
