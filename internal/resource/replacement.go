package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Replacement has some pods of a project deleted, for their owners to make again. Those that
// serve go one at a time across owners, since each node of a store may have an owner of its
// own. Its step must observe it again while it waits for Finished.
type Replacement struct {
	api       *API
	namespace string
	old       map[string]bool
	// ready is the most Ready pods that each owner has been seen with.
	ready map[kube.Owner]int
	since time.Time
	// taken is true from a deletion until the wait has looked again: one change is one turn.
	taken bool
}

// unreadyPatience is how long a pod that was broken before holds the others back.
const unreadyPatience = 5 * time.Minute

// Replace is nil if stale picks no pod. One that nothing would make again is left alone.
func (a *API) Replace(ctx context.Context, namespace string, stale func(kube.Pod) bool) (*Replacement, error) {
	pods, err := a.ownedPods(ctx, namespace)
	r := &Replacement{api: a, namespace: namespace, old: map[string]bool{}, ready: map[kube.Owner]int{}, since: time.Now()}
	for _, pod := range pods {
		if stale(pod) {
			r.old[pod.Metadata.UID], r.ready[ownerOf(pod)] = true, 0
		}
	}
	if len(r.old) == 0 {
		return nil, err
	}
	for owner := range r.ready {
		if r.ready[owner] = readyOf(pods, owner); r.ready[owner] == 0 {
			engine.Notify(ctx, fmt.Sprintf("no pod of %s in %s is Ready, so the run does not depend on their successors", owner.Name, namespace))
		}
	}
	return r, nil
}

func (a *API) ownedPods(ctx context.Context, namespace string) ([]kube.Pod, error) {
	pods, err := a.Pods(ctx, kube.PodSelector{Namespace: namespace})
	return slices.DeleteFunc(pods, func(pod kube.Pod) bool {
		return len(pod.Metadata.OwnerReferences) == 0 || ownerOf(pod).Kind == "Job" || pod.Ended()
	}), Unobservable(err)
}

func ownerOf(pod kube.Pod) kube.Owner { return pod.Metadata.OwnerReferences[0] }

func readyOf(pods []kube.Pod, owner kube.Owner) (ready int) {
	for _, pod := range pods {
		if ownerOf(pod) == owner && pod.Ready() {
			ready++
		}
	}
	return ready
}

func (r *Replacement) ID() string { return "the pods of " + r.namespace }

// look gives the old pods that are left, and says why it is too soon to take one that serves, or to end.
func (r *Replacement) look(ctx context.Context) (left []kube.Pod, tooSoon, err error) {
	pods, err := r.api.ownedPods(ctx, r.namespace)
	if err != nil {
		return nil, nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { _, concerned := r.ready[ownerOf(pod)]; return !concerned })
	left = slices.DeleteFunc(slices.Clone(pods), func(pod kube.Pod) bool { return !r.old[pod.Metadata.UID] })
	for owner, had := range r.ready {
		ready := readyOf(pods, owner)
		if r.ready[owner] = max(had, ready); ready < had {
			tooSoon = fmt.Errorf("%s has no successor for a pod in %s", owner.Name, r.namespace)
		}
	}
	for _, pod := range pods {
		owner := ownerOf(pod)
		ready := readyOf(pods, owner)
		lastAtStake := ready == 1 && slices.ContainsFunc(left, func(old kube.Pod) bool { return ownerOf(old) == owner && old.Ready() })
		holdsBack := len(left) > 0 && (lastAtStake || time.Since(r.since) < unreadyPatience) || ready < r.ready[owner]
		// More replicas than nodes to run on is common, and no sign of trouble.
		if !pod.Ready() && pod.Spec.NodeName != "" && holdsBack {
			if tooSoon = pod.Running(); tooSoon == nil {
				tooSoon = fmt.Errorf("pod %s runs and is not Ready", pod.Metadata.Name)
			}
		}
	}
	return left, tooSoon, nil
}

func (r *Replacement) Observe(ctx context.Context) (*engine.Change, error) {
	left, tooSoon, err := r.look(ctx)
	if len(left) == 0 || r.taken {
		return nil, err
	}
	// Those that serve nobody go first, and need not take turns.
	var names []string
	for _, pod := range left {
		if !pod.Ready() {
			names = append(names, pod.Metadata.Name)
		}
	}
	if len(names) == 0 && tooSoon == nil {
		names = []string{left[0].Metadata.Name}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return &engine.Change{Summary: "replace the pod " + strings.Join(names, ", ") + " in " + r.namespace, Disruptive: true, Adjusts: true, Apply: func(ctx context.Context) error {
		for _, name := range names {
			if err := r.api.Delete(ctx, kube.Ref{Kind: "Pod", Namespace: r.namespace, Name: name}); err != nil {
				return err
			}
		}
		r.taken = true
		return nil
	}}, nil
}

// Finished says why not, or returns nil.
func (r *Replacement) Finished(ctx context.Context) error {
	r.taken = false
	left, tooSoon, err := r.look(ctx)
	switch {
	case err != nil:
		return err
	case tooSoon == nil && len(left) > 0:
		return fmt.Errorf("%d pods in %s are still to be replaced", len(left), r.namespace)
	default:
		return tooSoon
	}
}
