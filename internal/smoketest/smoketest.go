// Package smoketest tries on one node what applications need of a cluster, layer
// by layer in a scratch project, and names the first layer that fails.
package smoketest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Node is the proof of one.
type Node struct {
	API          *api.Client
	ControlPlane *diagnose.ControlPlane
	Name         string
	Host         *resource.Host
	// Image has bash, curl and socat.
	Image   string
	Routers []cluster.Router
	// Pusher is a host with docker, or nil to leave the registry untried.
	Pusher      *resource.Host
	HasRegistry bool
	// Timeout is how long a layer may fail in one way before that is final.
	Timeout time.Duration
	// Hide is told of each token.
	Hide func(...string)

	scratch render.Scratch
	// alone is true if no other node takes pods.
	alone bool
	// passed counts the layers that hold.
	passed  int
	made    map[kube.Ref]bool
	failing diagnose.Streak
	pods    map[string]*diagnose.Pods
	// pushed is the name of the Image, which outlasts its project.
	pushed string
}

// errUntried ends a proof that cannot be made, and that has said why.
var errUntried = errors.New("untried")

// Check gets as far as it can. Each call goes on from there.
func (n *Node) Check(ctx context.Context) error {
	layers := []func(context.Context) error{n.projectExists, n.podsTalk, n.routeAnswers, n.imageIsPushed, n.imageIsPulled}
	for ; n.passed < len(layers); n.passed++ {
		err := layers[n.passed](ctx)
		var fault *engine.Problem
		switch {
		case err == nil:
		case errors.Is(err, errUntried):
			return nil
		case !engine.IsPermanent(err) && !errors.As(err, new(startingUp)) && errors.As(err, &fault):
			return n.failing.Evaluate(fault, n.Timeout)
		default:
			return err
		}
	}
	return nil
}

// startingUp is the state of a pod, whose own diagnosis decides when to give up.
type startingUp struct{ error }

func (s startingUp) Unwrap() error { return s.error }

func (n *Node) projectExists(ctx context.Context) error {
	if n.scratch.Name == "" {
		var node kube.Node
		if err := n.API.Get(ctx, kube.Ref{Kind: "Node", Name: n.Name}, &node); err != nil {
			return err
		}
		if node.Spec.Unschedulable {
			n.Host.Events.Notify("the node is cordoned, so the smoke test was skipped for its node group")
			return errUntried
		}
		var nodes kube.List[kube.Node]
		if err := n.API.List(ctx, kube.Ref{Kind: "Node"}, "", &nodes); err != nil {
			return err
		}
		n.alone = !slices.ContainsFunc(nodes.Items, func(other kube.Node) bool {
			return other.Metadata.Name != n.Name && !other.Spec.Unschedulable && other.Ready() == nil
		})
		if n.alone && len(nodes.Items) > 1 {
			n.Host.Events.Notify("no other node is schedulable, so traffic between nodes was not tested")
		}
		n.scratch = render.Scratch{NodeUID: node.Metadata.UID, HostnameLabel: node.Metadata.Labels[cluster.HostnameLabel], Image: n.Image}
		// A killed run leaves its project behind.
		if err := n.Cleanup(ctx); err != nil {
			return err
		}
		n.scratch.Name = "shiftctl-verify-" + strings.ToLower(rand.Text()[:8])
		n.made = map[kube.Ref]bool{}
		n.pods = map[string]*diagnose.Pods{}
	}
	if err := n.create(ctx, n.scratch.Project()); err != nil {
		return err
	}
	// A pod is given its account's login for the registry only when it is made.
	var account struct{ ImagePullSecrets []any }
	if err := n.API.Get(ctx, n.ref("ServiceAccount", "default"), &account); err != nil && !kube.IsNotFound(err) {
		return err
	}
	if account.ImagePullSecrets == nil && n.Pusher != nil {
		return &engine.Problem{
			Cause: "the controllers did not create a registry pull secret for the test project",
			Fix:   "See `master-logs controllers controllers` on the masters.",
		}
	}
	return nil
}

func (n *Node) ref(kind, name string) kube.Ref {
	return kube.Ref{Kind: kind, Namespace: n.scratch.Name, Name: name}
}

// create makes each object once.
func (n *Node) create(ctx context.Context, objects ...render.Object) error {
	for _, object := range objects {
		ref := kube.RefOf(object)
		if n.made[ref] {
			continue
		}
		if err := n.API.Create(ctx, object); kube.IsRefusal(err) && !kube.IsConflict(err) {
			return &engine.Problem{Cause: "the API rejected the " + ref.Kind + " " + ref.Name, Details: shell.LastLines(err.Error())}
		} else if err != nil && !kube.IsConflict(err) {
			return err
		}
		n.made[ref] = true
	}
	return nil
}

// running returns a pod once it does.
func (n *Node) running(ctx context.Context, name string) (kube.Pod, error) {
	if n.pods[name] == nil {
		n.pods[name] = &diagnose.Pods{
			API: n.API, ControlPlane: n.ControlPlane, Selector: kube.PodSelector{Namespace: n.scratch.Name, Labels: "probe=" + name},
		}
	}
	pods, err := n.pods[name].Running(ctx)
	if err == nil && pods[0].Status.PodIP == "" {
		err = fmt.Errorf("pod %s has no IP address", name)
	}
	if err != nil {
		return kube.Pod{}, startingUp{err}
	}
	return pods[0], nil
}

// Cleanup removes the node's scratch projects, and the image.
func (n *Node) Cleanup(ctx context.Context) error {
	if n.scratch.NodeUID == "" {
		return nil
	}
	var projects kube.List[struct{ Metadata kube.Metadata }]
	err := n.API.List(ctx, kube.Ref{Kind: "Namespace"}, render.ScratchLabel+"="+n.scratch.NodeUID, &projects)
	for _, project := range projects.Items {
		if project.Metadata.DeletionTimestamp == "" {
			err = errors.Join(err, n.API.Delete(ctx, kube.Ref{Kind: "Namespace", Name: project.Metadata.Name}))
		}
	}
	if n.pushed != "" {
		err = errors.Join(err, n.API.Delete(ctx, kube.Ref{Kind: "Image", Name: n.pushed}))
	}
	return err
}
