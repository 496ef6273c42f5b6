package kube

import (
	"slices"
	"strings"
)

// IsSystemProject is true of the projects that users cannot ask for.
func IsSystemProject(project string) bool {
	return project == "default" || strings.HasPrefix(project, "openshift-") || strings.HasPrefix(project, "kube-")
}

// IsClustersOwn tells the pods of the cluster's components from applications, which an administrator may run in "default" too.
func (p Pod) IsClustersOwn() bool {
	m := p.Metadata
	if m.Namespace == "default" {
		return p.isRouter() || p.IsRegistry() || strings.HasPrefix(m.Name, "registry-console-") ||
			strings.HasPrefix(m.Name, "logging-eventrouter-")
	}
	return IsSystemProject(m.Namespace)
}

// IsClustersClient picks the cluster's own pods that read the API's CA and their token once, as they start, and may watch the API.
func (p Pod) IsClustersClient() bool {
	switch m, storage := p.Metadata, p.Metadata.Labels["glusterfs"]; {
	case p.Spec.RestartPolicy != "Always", p.IsStatic(), p.hasVolume("cassandra-data"):
		return false
	case storage != "":
		return strings.HasPrefix(storage, "heketi-") || strings.HasPrefix(storage, "block-")
	case m.Namespace == "openshift-node":
		return false // The sync pods read their kubeconfig for each request.
	case m.Namespace == "openshift-sdn":
		return m.Labels["app"] != "ovs"
	default:
		return p.IsClustersOwn() || m.Namespace == "operator-lifecycle-manager" || p.isRouter()
	}
}

// IsStatic is true of a pod that its kubelet runs from a file.
func (p Pod) IsStatic() bool { return p.Metadata.Annotations["kubernetes.io/config.mirror"] != "" }

// isRouter looks for a variable that both installers and `oc adm router` set, since a router may be in any project and have any name.
func (p Pod) isRouter() bool {
	return slices.ContainsFunc(p.Spec.Containers, func(c Container) bool {
		return slices.Contains(c.Env, Variable{Name: "ROUTER_SERVICE_NAMESPACE"})
	})
}

// IsElasticsearch reports whether it is a member of logging's store.
func (p Pod) IsElasticsearch() bool { return p.IsClustersOwn() && p.hasVolume("elasticsearch-storage") }

func (p Pod) hasVolume(name string) bool {
	return slices.ContainsFunc(p.Spec.Volumes, func(v Volume) bool { return v.Name == name })
}

// IsRegistry reports whether it is a pod of the integrated registry.
func (p Pod) IsRegistry() bool {
	return p.Metadata.Namespace == "default" && p.Metadata.Labels["docker-registry"] != ""
}

// dataVolumes are where the cluster's own pods keep data. Their other emptyDirs are scratch space.
var dataVolumes = []string{
	"registry-storage", "prometheus-k8s-db", "alertmanager-main-db", "elasticsearch-storage", "cassandra-data", "gluster-vol1", "gluster-vol2",
}

// LocalData names the volumes whose data goes when the pod is deleted.
func (p Pod) LocalData() (names []string) {
	// A registry with object storage still has the volume, and its own configuration file.
	if p.IsRegistry() && slices.ContainsFunc(p.Spec.Containers, func(c Container) bool {
		return slices.ContainsFunc(c.Env,
			func(v Variable) bool { return v.Name == "REGISTRY_CONFIGURATION_PATH" || v.Name == "REGISTRY_STORAGE" })
	}) {
		return nil
	}
	for _, volume := range p.Spec.Volumes {
		if volume.EmptyDir != nil && (!p.IsClustersOwn() || slices.Contains(dataVolumes, volume.Name)) {
			names = append(names, volume.Name)
		}
	}
	return names
}
