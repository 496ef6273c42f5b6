package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// PodOnHost is a pod with the way to its node.
type PodOnHost struct {
	kube.Pod
	On *resource.Host
}

// ContainerRestarts has some pods of a project read their files again. It stops their containers, which the kubelet starts
// anew, so each pod keeps its node, address and emptyDirs. Its step must observe it again while it waits for Finished.
type ContainerRestarts struct {
	API       *Client
	Namespace string
	// Pods are those that have yet to be looked at.
	Pods []PodOnHost
	// Files gives what a pod is to have read, as it is now.
	Files func(context.Context, kube.Pod) ([]MountedFile, error)
	// Spare says why a pod that serves cannot be spared just now, or returns nil.
	Spare func(context.Context, kube.Pod) error

	stopped []stoppedContainers
	// waiting is why the next pod has not been taken.
	waiting string
	began   time.Time
	nudged  bool
}

type stoppedContainers struct {
	PodOnHost
	ids []string
}

// unreadyTimeout is how long a pod that is broken anyway holds the other replicas back.
const unreadyTimeout = 5 * time.Minute

// refreshAnnotation means nothing. Any change to a pod has its kubelet fetch the secrets at once.
const refreshAnnotation = "shiftctl.io/refreshed"

func (r *ContainerRestarts) ID() string { return "the containers in " + r.Namespace }

func withUID(pods []kube.Pod, of kube.Pod) (kube.Pod, bool) {
	if i := slices.IndexFunc(pods, func(pod kube.Pod) bool { return pod.Metadata.UID == of.Metadata.UID }); i >= 0 {
		return pods[i], true
	}
	return kube.Pod{}, false
}

func sameOwner(a, b kube.Pod) bool {
	return len(a.Metadata.OwnerReferences) > 0 && slices.Equal(a.Metadata.OwnerReferences, b.Metadata.OwnerReferences)
}

// next takes one pod that serves, or a tenth of a DaemonSet's. Those that serve nobody go first, and all at once.
func (r *ContainerRestarts) next(ctx context.Context) (turn []stoppedContainers, _ error) {
	live, err := r.API.Pods(ctx, kube.PodSelector{Namespace: r.Namespace})
	if err != nil {
		return nil, Unobservable(err)
	}
	var unready, ready []PodOnHost
	for _, pod := range r.Pods {
		var exists bool
		if pod.Pod, exists = withUID(live, pod.Pod); exists && pod.Ready() {
			ready = append(ready, pod)
		} else if exists {
			unready = append(unready, pod)
		}
	}
	r.Pods, r.waiting = slices.Concat(unready, ready), ""
	for _, pod := range slices.Clone(r.Pods) {
		if len(turn) > 0 && pod.Ready() && (!turn[0].Ready() || !sameOwner(pod.Pod, turn[0].Pod) || len(turn) >= daemonShare(pod.Pod, live)) {
			break
		}
		outdated, err := r.outdated(ctx, pod)
		switch {
		case err != nil:
			return nil, err
		case outdated.Undelivered:
			r.waiting = fmt.Sprintf("the kubelet on %s has not yet updated the secrets of the pod %s", pod.Spec.NodeName, pod.Metadata.Name)
		case len(outdated.Containers) == 0:
			r.forget(pod)
			continue
		case pod.Ready():
			r.waiting = r.whyNeeded(ctx, pod.Pod, live)
		}
		if r.waiting != "" {
			break
		}
		turn = append(turn, stoppedContainers{pod, outdated.Containers})
	}
	return turn, nil
}

func daemonShare(pod kube.Pod, live []kube.Pod) int {
	if pod.Metadata.OwnerReferences[0].Kind != "DaemonSet" {
		return 1
	}
	return len(slices.DeleteFunc(slices.Clone(live), func(other kube.Pod) bool { return !sameOwner(pod, other) })) / 10
}

func (r *ContainerRestarts) outdated(ctx context.Context, pod PodOnHost) (Outdated, error) {
	files, err := r.Files(ctx, pod.Pod)
	if err != nil {
		return Outdated{}, err
	}
	return FindOutdated(ctx, pod.On, pod.Pod, files)
}

func (r *ContainerRestarts) forget(done PodOnHost) {
	r.Pods = slices.DeleteFunc(r.Pods, func(pod PodOnHost) bool { return pod.Metadata.UID == done.Metadata.UID })
}

// whyNeeded is "" for a pod that can be spared. It also covers a replica that an interrupted run has restarted.
// One without a node is no sign of trouble.
func (r *ContainerRestarts) whyNeeded(ctx context.Context, pod kube.Pod, live []kube.Pod) string {
	for _, other := range live {
		if sameOwner(pod, other) && !other.Ready() && !other.Ended() && other.Spec.NodeName != "" && time.Since(r.began) < unreadyTimeout {
			return notReady(other).Error()
		}
	}
	if err := r.Spare(ctx, pod); err != nil {
		return err.Error()
	}
	return ""
}

func notReady(pod kube.Pod) error {
	if err := pod.Running(); err != nil {
		return err
	}
	return fmt.Errorf("pod %s is running, but is not Ready", pod.Metadata.Name)
}

func (r *ContainerRestarts) Observe(ctx context.Context) (*engine.Change, error) {
	if r.began.IsZero() {
		r.began = time.Now()
	}
	if len(r.stopped) > 0 || len(r.Pods) == 0 {
		return nil, nil
	}
	turn, err := r.next(ctx)
	if len(turn) == 0 {
		return nil, err
	}
	var names []string
	for _, pod := range turn {
		names = append(names, pod.Metadata.Name)
	}
	return &engine.Change{Summary: "restart the containers of " + strings.Join(names, ", ") + " in " + r.Namespace, Disruptive: true,
		Adjusts: true, Apply: func(ctx context.Context) error {
			for _, pod := range turn {
				if err := stopContainers(ctx, pod.On, pod.ids); err != nil {
					return err
				}
				r.forget(pod.PodOnHost)
				r.stopped = append(r.stopped, pod)
			}
			return nil
		}}, nil
}

// stopContainers takes IDs as the API has them, each after its runtime's name.
func stopContainers(ctx context.Context, h *resource.Host, ids []string) error {
	command := remote.Command{Script: h.Runtime().Stop, Timeout: 10 * time.Minute}
	for _, id := range ids {
		command.Args = append(command.Args, id[strings.LastIndex(id, "/")+1:])
	}
	_, err := h.Do(ctx, command)
	return err
}

// Finished says why not, or returns nil.
func (r *ContainerRestarts) Finished(ctx context.Context) error {
	if !r.nudged {
		for _, pod := range r.Pods {
			// Without it the kubelet only takes longer.
			_ = r.API.Patch(ctx, kube.Ref{Kind: "Pod", Namespace: r.Namespace, Name: pod.Metadata.Name},
				tree{"metadata": tree{"annotations": tree{refreshAnnotation: time.Now().UTC().Format(time.RFC3339)}}})
		}
		r.nudged = true
	}
	if err := r.returned(ctx); err != nil || len(r.Pods) == 0 {
		return err
	}
	if r.waiting != "" {
		return errors.New(r.waiting)
	}
	return fmt.Errorf("%d pods in %s have not restarted yet", len(r.Pods), r.Namespace)
}

// returned does not wait for a pod to be Ready that was not before.
func (r *ContainerRestarts) returned(ctx context.Context) error {
	if len(r.stopped) == 0 {
		return nil
	}
	live, err := r.API.Pods(ctx, kube.PodSelector{Namespace: r.Namespace})
	if err != nil {
		return err
	}
	var reasons []error
	for _, was := range r.stopped {
		switch pod, exists := withUID(live, was.Pod); {
		case !exists:
		case slices.ContainsFunc(pod.Status.ContainerStatuses, func(c kube.ContainerStatus) bool {
			return slices.Contains(was.ids, c.ContainerID)
		}):
			reasons = append(reasons, fmt.Errorf("the kubelet on %s has not yet restarted the pod %s", pod.Spec.NodeName, pod.Metadata.Name))
		case was.Ready() && !pod.Ready():
			reasons = append(reasons, notReady(pod))
		}
	}
	if len(reasons) == 0 {
		r.stopped = nil
	}
	return errors.Join(reasons...)
}
