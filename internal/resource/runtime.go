package resource

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/remote"
)

// Runtime is how one container runtime is worked. Each script asks systemd
// first where that matters, since a request to a socket may start its service.
type Runtime struct {
	// Unit is its service, and Client the program that takes `stop`, `rm` and `logs`.
	Unit, Client string
	// Version succeeds if it answers, and HasImage if it has the image $1.
	Version, HasImage string
	// Running prints the full IDs of the containers that run.
	Running string

	// list prints the containers of the component $1, newest first, as ID and status.
	list string
	// Stop allows for the kubelet having replaced one of the containers $1... already, for a changed manifest.
	Stop string
	// pull gets the image $1 from $2 with root's credentials, and digests lists those of the image $1.
	pull, digests string
}

// Docker is a Host's runtime unless it names another. No script may use `docker ps --filter name=`:
// RHEL's docker 1.13 panics on that while any container is being made or removed.
var Docker = &Runtime{
	Unit: "docker", Client: "docker",
	Version:  `docker version --format '{{.Server.Version}}'`,
	HasImage: `systemctl -q is-active docker && docker inspect --type=image --format '{{.Id}}' "$1"`,
	Running:  `docker ps --quiet --no-trunc`,
	list: `# list a component's containers
systemctl -q is-active docker || exit 0
docker ps --all --no-trunc --filter label=io.kubernetes.pod.namespace=kube-system --filter "label=io.kubernetes.container.name=$1" \
  --format '{{.ID}} {{.Status}}'`,
	Stop: `# stop a pod's container
for id; do docker stop --time 30 "$id" || ! docker ps --quiet --no-trunc | grep -x "$id" || exit; done`,
	pull:    `docker pull "$2" && { [ "$1" = "$2" ] || docker tag "$2" "$1"; }`,
	digests: `systemctl -q is-active docker && docker inspect --type=image --format '{{range .RepoDigests}}{{println .}}{{end}}' "$1"`,
}

// CRIO is worked through crictl 1.11.
var CRIO = &Runtime{
	Unit: "crio", Client: "crictl",
	Version:  `crictl version`,
	HasImage: `systemctl -q is-active crio && crictl inspecti --quiet "$1"`,
	Running:  `crictl ps --quiet --no-trunc`,
	list: `# list a component's containers
systemctl -q is-active crio || exit 0
table=$(crictl ps --all --no-trunc --label "io.kubernetes.container.name=$1" --label io.kubernetes.pod.namespace=kube-system) || exit
awk 'NR > 1 { state = "Created" } / (Running|CONTAINER_RUNNING) / { state = "Up" }
  / (Exited|CONTAINER_EXITED) / { state = "Exited" } NR > 1 { print $1, state }' <<< "$table"`,
	Stop: `# stop a pod's container
for id; do crictl stop --timeout 30 "$id" || ! crictl ps --quiet | grep -x "$id" || exit; done`,
	// crictl cannot give an image another name.
	pull: `if [ "$1" = "$2" ]; then crictl pull "$1"; else set -a; . /etc/sysconfig/crio-network; ` +
		`skopeo copy "docker://$2" "containers-storage:$1"; fi`,
	digests: `systemctl -q is-active crio && crictl inspecti --quiet "$1" | grep -o '[^" ]*@sha256:[0-9a-f]*'`,
}

// Runtime is the one that runs the host's pods.
func (h *Host) Runtime() *Runtime {
	if h.UsesCRIO {
		return CRIO
	}
	return Docker
}

// Image is a container image in the runtime's store. It is pulled from source, which is its name or else a digest.
func (r *Runtime) Image(name, source string) Setting {
	return Setting{Summary: "pull " + source, Args: []string{name, source}, Timeout: 30 * time.Minute, Test: r.HasImage, Set: r.pull}
}

// Pull fetches an image even if the host has one of that name, since a tag such as v3.11 moves on.
func (h *Host) Pull(ctx context.Context, name string) error {
	image := h.Runtime().Image(name, name)
	_, err := h.Do(ctx, remote.Command{Script: image.Set, Args: image.Args, Timeout: image.Timeout})
	return err
}

// PullError is the last line that the runtime prints when asked for an image that does not exist.
func (h *Host) PullError(ctx context.Context, image string, timeout time.Duration) (string, error) {
	result, err := h.Try(ctx, remote.Command{Script: h.Runtime().pull, Args: []string{image, image}, Timeout: timeout})
	if result.TimedOut {
		return "i/o timeout", err
	}
	said := strings.TrimSpace(string(result.Stdout) + string(result.Stderr))
	return said[strings.LastIndex(said, "\n")+1:], err
}

// ImageDigest is the one under which an image was pulled from its own repository, or empty.
func (h *Host) ImageDigest(ctx context.Context, image string) (string, error) {
	result, err := h.Try(ctx, remote.Command{Script: h.Runtime().digests, Args: []string{image}})
	for _, pulled := range strings.Fields(string(result.Stdout)) {
		if repository, digest, _ := strings.Cut(pulled, "@"); strings.HasPrefix(image, repository+":") {
			return digest, err
		}
	}
	return "", err
}
