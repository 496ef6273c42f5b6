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

const dockerStorageType = "container_runtime_docker_storage_type"

var runtimeVariables = vars.Section{Title: "CRI-O, and docker's storage", Variables: []vars.Variable{
	vars.Boolean("openshift_use_crio", "false", "run pods with CRI-O; the node group must have the CRI-O edits").PerHost(),
	vars.Boolean("openshift_use_crio_only", "false", "do not install docker; builds need docker").PerHost(),
	vars.Text("openshift_crio_pause_image", "", "the pause image for CRI-O; by default the pod image").PerHost(),
	vars.Text(dockerStorageType, "", "set to overlay2 to have the install set up docker storage").PerHost(),
	vars.Text(DockerDeviceSetting, "", "an empty disk for docker storage").PerHost(),
	vars.Text("docker_storage_path", "/var/lib/docker", "the directory for docker storage").PerHost(),
	vars.Text("docker_storage_size", "40G", "the maximum size of one container on the docker storage disk").PerHost(),
	vars.List(MountsSetting, "", "disks to format and mount: device, path, filesystem, options, mkfs_opts, force").PerHost(),
}}

var dockerSize = regexp.MustCompile(`^\d+[kKmMgGtT]?[bB]?$`)

func readDockerStorage(r *Reader) *DockerStorage {
	if kind := r.Text(dockerStorageType); kind != "overlay2" {
		if kind != "" {
			r.Warn(dockerStorageType, vars.NoEffect+" unless it is overlay2", "")
		}
		return nil
	}
	return &DockerStorage{
		Device: r.Matching(DockerDeviceSetting, vars.AbsolutePath, "a disk such as /dev/vdb"), VolumeGroup: "docker_vg",
		Path:          r.Matching("docker_storage_path", vars.AbsolutePath, "an absolute path"),
		ContainerSize: r.Matching("docker_storage_size", dockerSize, "a size such as 40G"),
	}
}
