package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// Replacement has some pods of one owner deleted, each only once the one before has a
// Ready successor. Its step must observe it again while it waits for Finished.
type Replacement struct {
	api       *API
	namespace string
	owner     kube.Owner
	old       map[string]bool
	// ready is how many of the owner's pods were at the start.
	ready int
	// taken is true from a deletion until the wait has looked again: one change is one turn.
	taken bool
}

// Replacements groups by owner the pods of a project that stale picks. One that nothing would make again is left alone.
func (a *API) Replacements(ctx context.Context, namespace string, stale func(kube.Pod) bool) ([]*Replacement, error) {
	pods, err := a.Pods(ctx, kube.PodSelector{Namespace: namespace})
	var all []*Replacement
	for _, pod := range pods {
		if owners := pod.Metadata.OwnerReferences; len(owners) == 0 || owners[0].Kind == "Job" || pod.Ended() {
			continue
		}
		at := slices.IndexFunc(all, func(r *Replacement) bool { return r.owns(pod) })
		if at < 0 {
			at, all = len(all), append(all, &Replacement{api: a, namespace: namespace, owner: pod.Metadata.OwnerReferences[0], old: map[string]bool{}})
		}
		if pod.Ready() {
			all[at].ready++
		}
		if stale(pod) {
			all[at].old[pod.Metadata.UID] = true
		}
	}
	return slices.DeleteFunc(all, func(r *Replacement) bool { return len(r.old) == 0 }), Unobservable(err)
}

func (r *Replacement) ID() string {
	return "the pods of " + kube.Ref{Kind: r.owner.Kind, Namespace: r.namespace, Name: r.owner.Name}.String()
}

func (r *Replacement) owns(pod kube.Pod) bool {
	return slices.Contains(pod.Metadata.OwnerReferences, r.owner)
}

// look gives the old pods that are left, and says why it is too soon to take one more.
func (r *Replacement) look(ctx context.Context) (left []kube.Pod, tooSoon, err error) {
	pods, err := r.api.Pods(ctx, kube.PodSelector{Namespace: r.namespace})
	ready, why := 0, "no new pod has been made"
	for _, pod := range slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !r.owns(pod) }) {
		if r.old[pod.Metadata.UID] {
			left = append(left, pod)
		}
		if pod.Ready() {
			ready++
		} else if stuck := pod.Running(); stuck != nil {
			why = stuck.Error()
		} else {
			why = "pod " + pod.Metadata.Name + " runs and is not Ready"
		}
	}
	if ready < r.ready {
		tooSoon = fmt.Errorf("%d of %s are Ready, and %d were: %s", ready, r.ID(), r.ready, why)
	}
	return left, tooSoon, Unobservable(err)
}

func (r *Replacement) Observe(ctx context.Context) (*engine.Change, error) {
	left, tooSoon, err := r.look(ctx)
	if err != nil || len(left) == 0 || tooSoon != nil || r.taken {
		return nil, err
	}
	// Those that serve nobody need not take turns.
	var names []string
	serving := slices.IndexFunc(left, kube.Pod.Ready)
	for i, pod := range left {
		if i == serving || !pod.Ready() {
			names = append(names, pod.Metadata.Name)
		}
	}
	return &engine.Change{Summary: "replace " + strings.Join(names, ", ") + " of " + r.ID(), Disruptive: true, Adjusts: true, Apply: func(ctx context.Context) error {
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
		return fmt.Errorf("%d of %s are still to be replaced", len(left), r.ID())
	default:
		return tooSoon
	}
}
