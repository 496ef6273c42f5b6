package smoketest

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
)

// pushScript goes through docker, as a build does. It leaves no copy, so the pull is a real one.
const pushScript = `# push an image of one small file
dir=$(mktemp -d) || exit
trap 'rm -rf "$dir"; docker rmi "$1" > /dev/null 2>&1' EXIT
cat > "$dir/config.json" && echo "$1" > "$dir/probe" && tar -C "$dir" -c probe | docker import - "$1" && docker --config "$dir" push "$1"`

func (n *Node) imageIsPushed(ctx context.Context) error {
	if n.Pusher == nil {
		if n.HasRegistry {
			n.Host.Events.Notify("the registry was not tested: no host in this run has docker, which is needed to push an image")
		}
		return errUntried
	}
	token, err := n.API.ServiceAccountToken(ctx, n.scratch.Name, "builder")
	if err != nil {
		return err
	}
	n.Hide(token, "builder:"+token)
	result, err := n.Pusher.Try(ctx, remote.Command{
		Script: pushScript, Args: []string{layout.InternalRegistry + "/" + n.scratch.Name + "/probe:latest"}, Timeout: time.Minute,
		Stdin: render.DockerConfig(cluster.RegistryLogin{Registry: layout.InternalRegistry, User: "builder", Password: token}),
	})
	if err != nil || result.Exit == 0 && !result.TimedOut {
		return err
	}
	_, problem := RegistryFault("push to", string(result.Stdout)+string(result.Stderr))
	return problem
}

// reportedName is the one that a deployment of the image would be given.
func (n *Node) reportedName(ctx context.Context) (string, error) {
	var stream struct {
		Status struct {
			DockerImageRepository string
			Tags                  []struct {
				Items []struct{ DockerImageReference, Image string }
			}
		}
	}
	if err := n.API.Get(ctx, n.ref("ImageStream", "probe"), &stream); err != nil && !kube.IsNotFound(err) {
		return "", err
	}
	if len(stream.Status.Tags) == 0 || len(stream.Status.Tags[0].Items) == 0 {
		return "", &engine.Problem{
			Cause: "the registry: the test image was pushed, but does not appear in its image stream", Fix: "See `oc logs -n default dc/" +
				layout.RegistryName + "`.",
		}
	}
	image := stream.Status.Tags[0].Items[0]
	n.pushed = image.Image
	for _, named := range [][2]string{
		{stream.Status.DockerImageRepository, "imagePolicyConfig.internalRegistryHostname in master-config.yaml"},
		{image.DockerImageReference, "REGISTRY_OPENSHIFT_SERVER_ADDR and OPENSHIFT_DEFAULT_REGISTRY in dc/" + layout.RegistryName},
	} {
		if !strings.HasPrefix(named[0], layout.InternalRegistry+"/") {
			return "", engine.Permanent(&engine.Problem{
				Cause: "the registry hostname: pods would pull " + named[0] + ", but the nodes trust only " + layout.InternalRegistry,
				Fix:   "Set " + named[1] + " to " + layout.InternalRegistry + ".",
			})
		}
	}
	return image.DockerImageReference, nil
}

func (n *Node) imageIsPulled(ctx context.Context) error {
	image, err := n.reportedName(ctx)
	if err != nil {
		return err
	}
	if err := n.create(ctx, n.scratch.PullingPod(image)); err != nil {
		return err
	}
	// The image cannot run, so the pod's state does not tell.
	events, err := n.API.Events(ctx, n.ref("Pod", "pull"))
	if err != nil {
		return err
	}
	err = errors.New("the node has not yet pulled " + image)
	for _, event := range events {
		if event.Reason == "Pulled" {
			return nil
		} else if strings.HasPrefix(event.Message, "Failed to pull image") {
			_, err = RegistryFault("pull from", event.Message)
		}
	}
	return err
}
