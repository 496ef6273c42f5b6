package cluster

import "regexp"

// DockerStorage is overlay2 storage that docker-storage-setup makes when docker first starts.
type DockerStorage struct {
	// Device is a spare disk for it, or empty for the file system that holds Path.
	Device, Path, VolumeGroup string
	// ContainerSize limits each container, on a Device.
	ContainerSize string
}

// DockerDeviceSetting names the disk's variable, for messages.
const DockerDeviceSetting = "container_runtime_docker_storage_setup_device"

var runtimeVariables = variableSection{"CRI-O, and docker's storage", []variable{
	{"openshift_use_crio", kindSwitch, perHost, "false", public, "run the pods with CRI-O; the host needs a node group with the CRI-O edits"},
	{"openshift_use_crio_only", kindSwitch, perHost, "false", public, "leave docker out, which builds need"},
	{"openshift_crio_pause_image", kindText, perHost, "", public, "the image that holds a pod's namespaces; by default the pod image"},
	{"container_runtime_docker_storage_type", kindText, perHost, "", public, "overlay2 has the install set up docker's storage"},
	{DockerDeviceSetting, kindText, perHost, "", public, "an empty disk for it"},
	{"docker_storage_path", kindText, perHost, "/var/lib/docker", public, "its folder"},
	{"docker_storage_size", kindText, perHost, "40G", public, "how much of that disk one container may fill"},
}}

var dockerSize = regexp.MustCompile(`^\d+[kKmMgGtT]?[bB]?$`)

func readDockerStorage(r *reader) *DockerStorage {
	const kind = "container_runtime_docker_storage_type"
	if r.text(kind) != "overlay2" {
		// Upstream passes over both in silence.
		if name := r.firstSet(kind, DockerDeviceSetting); r.text(name) != "" {
			r.warn(name, "has no effect unless "+kind+" is overlay2", "")
		}
		return nil
	}
	return &DockerStorage{
		Device: r.matching(DockerDeviceSetting, absolutePath, "a disk such as /dev/vdb"), VolumeGroup: "docker_vg",
		Path: r.matching("docker_storage_path", absolutePath, "an absolute path"), ContainerSize: r.matching("docker_storage_size", dockerSize, "a size such as 40G"),
	}
}
