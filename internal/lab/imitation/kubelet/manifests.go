package kubelet

import (
	"cmp"
	"crypto/md5"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"
)

// readManifests passes over hidden files, and gives the sound pods even if others are not.
func (k *kubelet) readManifests() ([]*corev1.Pod, error) {
	if k.last("pod-manifest-path") == "" {
		return nil, nil
	}
	paths, failures := filepath.Glob(filepath.Join(k.last("pod-manifest-path"), "[^.]*"))
	var pods []*corev1.Pod
	seen := map[string]bool{}
	for _, path := range paths {
		pod, err := k.readManifest(path)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("can't process manifest file %q: %w", path, err))
		} else if !seen[fullName(pod)] {
			seen[fullName(pod)] = true
			pods = append(pods, pod)
		}
	}
	return pods, failures
}

// readManifest derives the UID from the pod, so that a change of anything but layout makes another pod.
func (k *kubelet) readManifest(path string) (*corev1.Pod, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pod := new(corev1.Pod)
	// The API's decoder does not take a number for a string, as yaml.Unmarshal would.
	if content, err = yaml.YAMLToJSON(content); err == nil {
		err = json.Unmarshal(content, pod)
	}
	if err != nil {
		return nil, fmt.Errorf("couldn't parse as pod: %w", err)
	}
	if pod.APIVersion != "v1" || pod.Kind != "Pod" || pod.Name == "" || len(pod.Spec.Containers) == 0 {
		return nil, errors.New("invalid pod: it needs apiVersion v1, kind Pod, a name and a container")
	}
	if !pod.Spec.HostNetwork || len(pod.Spec.InitContainers) > 0 {
		return nil, errors.New("the lab's imitation of the kubelet runs only pods on the host's network, without init containers")
	}
	pod.Name, pod.Namespace = pod.Name+"-"+k.name, cmp.Or(pod.Namespace, "default")
	canonical, err := json.Marshal(pod)
	pod.UID = types.UID(fmt.Sprintf("%x", md5.Sum(append(canonical, path...))))
	return pod, err
}

func fullName(pod *corev1.Pod) string { return pod.Name + "_" + pod.Namespace }

// prepareVolumes makes missing directories, as docker does. With no mounts, a path must be the host's own.
func prepareVolumes(pod *corev1.Pod, container corev1.Container) error {
	hostPaths := map[string]string{}
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil {
			hostPaths[volume.Name] = strings.TrimSuffix(volume.HostPath.Path, "/")
		}
	}
	for _, mount := range container.VolumeMounts {
		path := hostPaths[mount.Name]
		if path != strings.TrimSuffix(mount.MountPath, "/") {
			return fmt.Errorf("volume %s: the lab's imitation of the kubelet takes only a host's path in its own place", mount.Name)
		}
		if _, missing := os.Lstat(path); missing != nil {
			if err := os.MkdirAll(path, 0o755); err != nil {
				return err
			}
		}
	}
	return nil
}
