package cluster

import (
	"regexp"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// DockerStorage is overlay2 storage that docker-storage-setup makes when docker first starts.
type DockerStorage struct {
	// Device is a spare disk for it, or empty for the file system that holds Path.
	Device, Path, VolumeGroup string
	// ContainerSize limits each container, on a Device.
	ContainerSize string
}

// DockerDeviceSetting names the disk's variable, for messages.
const DockerDeviceSetting = "container_runtime_docker_storage_setup_device"

var runtimeVariables = vars.Section{Title: "CRI-O, and docker's storage", Variables: []vars.Variable{
	vars.Boolean("openshift_use_crio", "false", "run the pods with CRI-O; the host needs a node group with the CRI-O edits").PerHost(),
	vars.Boolean("openshift_use_crio_only", "false", "leave docker out, which builds need").PerHost(),
	vars.Text("openshift_crio_pause_image", "", "the image that holds a pod's namespaces; by default the pod image").PerHost(),
	vars.Text("container_runtime_docker_storage_type", "", "overlay2 has the install set up docker's storage").PerHost(),
	vars.Text(DockerDeviceSetting, "", "an empty disk for it").PerHost(),
	vars.Text("docker_storage_path", "/var/lib/docker", "its folder").PerHost(),
	vars.Text("docker_storage_size", "40G", "how much of that disk one container may fill").PerHost(),
}}

var dockerSize = regexp.MustCompile(`^\d+[kKmMgGtT]?[bB]?$`)

func readDockerStorage(r *Reader) *DockerStorage {
	const kind = "container_runtime_docker_storage_type"
	if r.Text(kind) != "overlay2" {
		// Upstream passes over both in silence.
		if name := r.FirstSet(kind, DockerDeviceSetting); r.Text(name) != "" {
			r.Warn(name, "has no effect unless "+kind+" is overlay2", "")
		}
		return nil
	}
	return &DockerStorage{
		Device: r.Matching(DockerDeviceSetting, vars.AbsolutePath, "a disk such as /dev/vdb"), VolumeGroup: "docker_vg",
		Path:          r.Matching("docker_storage_path", vars.AbsolutePath, "an absolute path"),
		ContainerSize: r.Matching("docker_storage_size", dockerSize, "a size such as 40G"),
	}
}
