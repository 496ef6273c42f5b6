package diagnose

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// SyncPod follows a node that has joined, until it is Ready and has its group's configuration.
type SyncPod struct {
	node  *Node
	pods  Pods
	group string
	// restartMark is a file that the host has while the pod tries a new configuration.
	restartMark string
	// behind times a pod that runs and gets nothing done.
	behind Streak
}

// NewSyncPod takes the DaemonSet, whose name is also its container's and its pods' label.
func NewSyncPod(node *Node, daemonSet kube.Ref, group, restartMark string) *SyncPod {
	return &SyncPod{node: node, group: group, restartMark: restartMark, pods: Pods{
		API: node.API, ControlPlane: node.ControlPlane, Owner: daemonSet,
		Selector: kube.PodSelector{Namespace: daemonSet.Namespace, Labels: "app=" + daemonSet.Name, NodeName: node.Name},
	}}
}

// Why blames the pod itself if all beneath it is healthy.
func (s *SyncPod) Why(ctx context.Context) error {
	if err := s.beneath(ctx); err != nil {
		s.pods.Forget()
		s.behind.Reset()
		return err
	}
	pods, err := s.pods.Running(ctx)
	if err != nil {
		s.behind.Reset()
		return err
	}
	pod := s.pods.ref(pods[0])
	problem := &engine.Problem{
		Cause: "the sync pod has not yet applied " + s.group,
		Fix:   "See `oc logs -n " + pod.Namespace + " " + pod.Name + "` on the master.",
	}
	// Unless it is nudged, it looks at its group every three minutes.
	if !s.behind.lasted(problem.Cause, 4*time.Minute) {
		return problem
	}
	log, err := s.node.API.Log(ctx, pod, s.pods.Owner.Name)
	if cutOff(ctx, err) {
		return err
	}
	problem.Details = excerpt.Last(log, 3)
	return engine.Permanent(problem)
}

func (s *SyncPod) beneath(ctx context.Context) error {
	// The pod takes the change back by itself if the kubelet keeps exiting.
	if trying, err := s.node.Host.Run(ctx, `[ ! -e "$1" ] || find "$1" -mmin -2`, s.restartMark); err != nil || trying != "" {
		s.node.seen = nodeEvidence{}
		return cmp.Or(err, errors.New("the sync pod is restarting the kubelet"))
	}
	return s.node.Ready(ctx)
}
