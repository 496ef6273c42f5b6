package api

import (
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// MountedFile is a file that a pod's containers read as they start.
type MountedFile struct {
	// Path is on the node: absolute, or within the kubelet's directory of pods.
	Path string
	// Want, unless nil, is what the kubelet is to put there.
	Want []byte
}

// SecretFiles are those in which a pod has the secrets that dataOf knows.
func SecretFiles(pod kube.Pod, dataOf func(kube.Ref) Data) (files []MountedFile) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		dir := path.Join(pod.Metadata.UID, "volumes/kubernetes.io~secret", volume.Name)
		for key, value := range dataOf(kube.Ref{Kind: "Secret", Namespace: pod.Metadata.Namespace, Name: volume.Secret.SecretName}) {
			if len(volume.Secret.Items) == 0 {
				files = append(files, MountedFile{path.Join(dir, key), value})
			}
			for _, item := range volume.Secret.Items {
				if item.Key == key {
					files = append(files, MountedFile{path.Join(dir, item.Path), value})
				}
			}
		}
	}
	return files
}

// The kubelet's directory may have been moved, and each secret is a file system of its own within it.
const mountedFilesScript = `# look at the files that pods mount
pods=$(awk '$2 ~ /\/volumes\/kubernetes.io~secret\// {
  sub(/\/[^\/]*\/volumes\/kubernetes.io~secret\/.*/, "", $2); print $2; exit }' /proc/mounts)
for file; do
  [[ $file == /* ]] || file=$pods/$file
  echo "$(stat -L -c %Y -- "$file" || echo 0) $(sha256sum < "$file" || echo none)"
done 2> /dev/null`

// Outdated says how far a pod has followed its files.
type Outdated struct {
	// Undelivered is true until the kubelet has written them, which takes it up to two minutes.
	Undelivered bool
	// Containers are those that run, and started before one of the files was written.
	Containers []string
}

// FindOutdated uses the node's own clock, which has dated both the files and the containers.
func FindOutdated(ctx context.Context, h *resource.Host, pod kube.Pod, files []MountedFile) (o Outdated, _ error) {
	var running []kube.ContainerStatus
	for _, container := range pod.Status.ContainerStatuses {
		if container.State.Running != nil && container.ContainerID != "" {
			running = append(running, container)
		}
	}
	if len(running) == 0 || len(files) == 0 {
		return o, nil
	}
	command := remote.Command{Script: mountedFilesScript}
	for _, file := range files {
		command.Args = append(command.Args, file.Path)
	}
	// The checksums stay out of the log, as a secret may be a weak password.
	result, err := h.Transport.Run(ctx, command)
	lines := strings.Split(strings.TrimSpace(string(result.Stdout)), "\n")
	if err != nil {
		return o, shell.Classify(err)
	} else if len(lines) != len(files) {
		return o, shell.CommandFailure(remote.Result{Exit: result.Exit, TimedOut: result.TimedOut, Stderr: result.Stderr})
	}
	var newest int64
	for i, file := range files {
		var written int64
		var sum string
		if _, err := fmt.Sscan(lines[i], &written, &sum); err != nil {
			return o, fmt.Errorf("inspecting %s: %w", file.Path, err)
		}
		newest = max(newest, written)
		o.Undelivered = o.Undelivered || file.Want != nil && sum != resource.Checksum(file.Want)
	}
	for _, container := range running {
		if container.State.Running.StartedAt.Before(time.Unix(newest, 0)) {
			o.Containers = append(o.Containers, container.ContainerID)
		}
	}
	return o, nil
}
