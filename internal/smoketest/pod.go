package smoketest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Pod proves a node with a pod of its own.
type Pod struct {
	// Image keeps running by itself. Without one the pod sleeps in the sync pods' image, which every node has.
	Image string
	Node  *diagnose.Node

	// selector finds the node's probe pods, once the Node has been read.
	selector string
	created  bool

	watch   diagnose.Pods
	refused diagnose.Streak
}

var probePods = kube.Ref{Kind: "Pod", Namespace: layout.NodeNamespace}

// Check makes the pod, and says why it has not yet run.
func (p *Pod) Check(ctx context.Context) error {
	apiClient := p.Node.API
	var node kube.Node
	if err := apiClient.Get(ctx, kube.Ref{Kind: "Node", Name: p.Node.Name}, &node); err != nil {
		return err
	}
	if err := node.Ready(); err != nil {
		return err
	}
	if node.Spec.Unschedulable {
		p.Node.Host.Events.Notify("the node is Ready but cordoned, so no test pod was run on it")
		return nil
	}
	if !p.created {
		p.selector = render.ProbeLabel + "=" + node.Metadata.UID
		// One that a killed run left behind proves nothing about now.
		if err := p.Cleanup(ctx); err != nil {
			return err
		}
		if err := p.create(ctx, node); err != nil {
			return err
		}
		p.created = true
	}
	pods, err := p.pods(ctx)
	if err != nil {
		return err
	}
	if len(pods) == 0 {
		p.created = false
		return errors.New("the test pod has disappeared")
	}
	return p.works(ctx, pods[0])
}

func (p *Pod) create(ctx context.Context, node kube.Node) error {
	apiClient := p.Node.API
	uid := node.Metadata.UID
	hostname := node.Metadata.Labels[cluster.HostnameLabel]
	if p.Image != "" {
		return apiClient.Create(ctx, render.ProbePod(uid, hostname, p.Image))
	}
	// The API admits no DaemonSet without a container.
	var sync kube.Workload
	if err := apiClient.Get(ctx, kube.Ref{Kind: "DaemonSet", Namespace: layout.NodeNamespace, Name: "sync"}, &sync); err != nil {
		return err
	}
	return apiClient.Create(ctx, render.ProbePod(uid, hostname, sync.Spec.Template.Spec.Containers[0].Image, "sleep", "900"))
}

func (p *Pod) works(ctx context.Context, pod kube.Pod) error {
	if err := pod.Running(); pod.Ended() {
		return engine.Permanent(err)
	} else if err != nil {
		return err
	}
	if pod.Status.PodIP == "" {
		return fmt.Errorf("pod %s has no IP address", pod.Metadata.Name)
	}
	// The log comes from the kubelet by way of the API, as it does for `oc logs`.
	ref := probePods
	ref.Name = pod.Metadata.Name
	if _, err := p.Node.API.Fetch(ctx, ref.Path("log")); err != nil {
		return fmt.Errorf("reading the log of pod %s: %w", ref.Name, err)
	}
	p.Node.Host.Events.Log(fmt.Sprintf("pod %s ran at %s", ref.Name, pod.Status.PodIP), "")
	return nil
}

// Diagnose looks beneath the reason that Check gave.
func (p *Pod) Diagnose(ctx context.Context, why error) error {
	node := p.Node
	err := node.Ready(ctx)
	if err == nil && !p.created {
		// Admission may be waiting for the controllers to make the project's accounts.
		err = node.ControlPlane.ControllersRun(ctx)
	}
	if err == nil && !p.created && kube.IsRefusal(why) {
		return p.refused.Evaluate(&engine.Problem{Cause: "the API rejected the test pod", Details: shell.LastLines(why.Error())}, 25*time.Second)
	}
	p.refused.Reset()
	if err != nil || !p.created {
		p.watch.Forget()
		return err
	}
	p.watch.API, p.watch.ControlPlane, p.watch.Selector = node.API, node.ControlPlane, kube.PodSelector{
		Namespace: probePods.Namespace, Labels: p.selector,
	}
	_, err = p.watch.Running(ctx)
	return err
}

func (p *Pod) pods(ctx context.Context) ([]kube.Pod, error) {
	var list kube.List[kube.Pod]
	err := p.Node.API.List(ctx, probePods, p.selector, &list)
	return list.Items, err
}

// Cleanup removes the node's probe pods.
func (p *Pod) Cleanup(ctx context.Context) error {
	if p.selector == "" {
		return nil
	}
	pods, err := p.pods(ctx)
	for _, pod := range pods {
		ref := probePods
		ref.Name = pod.Metadata.Name
		err = errors.Join(err, p.Node.API.Delete(ctx, ref))
	}
	return err
}
