package diagnose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// Pods follows the pods of one workload through the API, by their status, events and logs.
type Pods struct {
	API          *api.Client
	ControlPlane *ControlPlane
	Selector     kube.PodSelector
	// Owner, if set, is the object that makes the pods, and has the events if it cannot.
	Owner kube.Ref

	creations tally
	ended     Streak
	// seen is by the pod's UID.
	seen map[string]*podEvidence
}

type podEvidence struct {
	fault                     Streak
	pulls, sandboxes, cgroups tally
	// restarts and exits are by the container's name: its count at the first look, and its ends.
	restarts map[string]int
	exits    map[string][]kube.Termination
}

// Running returns the pods, and says why there are none or why one is not ready.
func (p *Pods) Running(ctx context.Context) ([]kube.Pod, error) {
	pods, err := p.API.Pods(ctx, p.Selector)
	if err != nil {
		p.Forget()
		return nil, p.ControlPlane.Explain(ctx, err)
	}
	if len(pods) == 0 {
		return nil, p.whyNone(ctx)
	}
	// A controller leaves the pods that were evicted beside those that have taken their place.
	live := slices.DeleteFunc(slices.Clone(pods), kube.Pod.Ended)
	if len(live) == 0 {
		return pods, p.whyEnded(ctx, pods[0])
	}
	p.ended.Reset()
	var first error
	for _, pod := range live {
		hopeless, err := p.look(ctx, pod)
		if cutOff(ctx, err) {
			p.Forget()
			return live, err
		}
		if hopeless {
			return live, engine.Permanent(err)
		}
		first = cmp.Or(first, err)
	}
	return live, first
}

// Forget is for a wait that has found something beneath the pods, such as their node, to be down.
func (p *Pods) Forget() { p.creations, p.ended, p.seen = tally{}, Streak{}, nil }

func (p *Pods) ref(pod kube.Pod) kube.Ref {
	return kube.Ref{Kind: "Pod", Namespace: p.Selector.Namespace, Name: pod.Metadata.Name}
}

func (p *Pods) problem(pod kube.Pod, what string, details ...string) *engine.Problem {
	return &engine.Problem{
		Cause: "pod " + pod.Metadata.Name + " " + what, Details: excerpt.Last(strings.Join(details, "\n"), 10),
		Fix: fmt.Sprintf("See `oc describe pod -n %s %s` on the master.", p.Selector.Namespace, pod.Metadata.Name),
	}
}

// failures adds up the warnings that a test picks, less those that show only slowness, and quotes the last.
func failures(events []kube.Event, picks func(kube.Event) bool) (count int, last string) {
	for _, event := range events {
		if event.Type == "Warning" && picks(event) && !overloaded.MatchString(event.Message) {
			count, last = count+max(event.Count, 1), event.Message
		}
	}
	return count, last
}

func (p *Pods) whyNone(ctx context.Context) error {
	if p.Owner.Name == "" {
		return errors.New("there is no pod")
	}
	if err := p.ControlPlane.ControllersRun(ctx); err != nil {
		return err
	}
	events, err := p.API.Events(ctx, p.Owner)
	if err != nil {
		return err
	}
	count, said := failures(events, func(event kube.Event) bool {
		return event.Reason == "FailedCreate" || event.Reason == "FailedPlacement"
	})
	p.creations.see(count)
	if last := len(events) - 1; last >= 0 && events[last].Type != "Warning" {
		// Those failures are over, and may be hours old.
		said = ""
	}
	return finalIf(p.creations.spans(12*time.Second), &engine.Problem{
		Cause: p.Owner.String() + " has not created any pod", Details: excerpt.Last(said, 1),
		Fix: fmt.Sprintf("See `oc describe -n %s %s %s` on the master.", p.Owner.Namespace, strings.ToLower(p.Owner.Kind), p.Owner.Name),
	})
}

func (p *Pods) whyEnded(ctx context.Context, pod kube.Pod) error {
	details := []string{strings.Trim(pod.Status.Reason+": "+pod.Status.Message, ": ")}
	for _, container := range pod.Containers() {
		if end := container.State.Terminated; end != nil {
			words, err := p.lastLogLines(ctx, pod, container.Name, *end)
			if err != nil {
				return err
			}
			details = append(details, words...)
		}
	}
	// An owner may make another.
	return finalIf(p.Owner.Name == "" || p.ended.lasted("ended", time.Minute), p.problem(pod, "has terminated", details...))
}

func (p *Pods) lastLogLines(ctx context.Context, pod kube.Pod, container string, end kube.Termination) ([]string, error) {
	words := []string{
		strings.TrimSuffix(fmt.Sprintf("container %s: exit status %d, %s: %s", container, end.ExitCode, end.Reason, end.Message), ": "),
	}
	log, err := p.API.Log(ctx, p.ref(pod), container)
	if cutOff(ctx, err) {
		return nil, err
	}
	if err != nil {
		log = "cannot read the container log: " + err.Error()
	}
	return append(words, excerpt.Fatal(log)...), nil
}

// look says why a pod is not ready, and whether that is for good.
func (p *Pods) look(ctx context.Context, pod kube.Pod) (hopeless bool, why error) {
	seen := p.evidence(pod)
	if pod.Spec.NodeName == "" {
		return p.whyNotScheduled(ctx, pod, seen)
	}
	for _, container := range pod.Containers() {
		if seen.crashes(container) {
			ends := seen.exits[container.Name]
			words, err := p.lastLogLines(ctx, pod, container.Name, ends[len(ends)-1])
			if err != nil {
				return false, err
			}
			return true, p.problem(pod, "keeps exiting", words...)
		}
	}
	containers := pod.Containers()
	at := slices.IndexFunc(containers, func(container kube.ContainerStatus) bool { return !container.Ready })
	if at < 0 && pod.Status.Phase == "Running" {
		*seen = podEvidence{restarts: seen.restarts, exits: seen.exits}
		return false, nil
	}
	var container kube.ContainerStatus
	if at >= 0 {
		container = containers[at]
	}
	events, err := p.API.Events(ctx, p.ref(pod))
	if err != nil {
		return false, err
	}
	return p.whyNotReady(ctx, pod, container, events, seen)
}

func (p *Pods) evidence(pod kube.Pod) *podEvidence {
	if p.seen == nil {
		p.seen = map[string]*podEvidence{}
	}
	if p.seen[pod.Metadata.UID] == nil {
		p.seen[pod.Metadata.UID] = &podEvidence{restarts: map[string]int{}, exits: map[string][]kube.Termination{}}
	}
	return p.seen[pod.Metadata.UID]
}

func (p *Pods) whyNotScheduled(ctx context.Context, pod kube.Pod, seen *podEvidence) (bool, error) {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == "PodScheduled" && condition.Reason == "Unschedulable" {
			details, timeLimit := []string(nil), lasting
			if strings.Contains(condition.Message, "unbound") {
				details, timeLimit = p.unboundClaims(ctx, pod)
			}
			return seen.fault.lasted(condition.Message, timeLimit), p.problem(pod, "cannot be scheduled",
				append([]string{condition.Message}, details...)...)
		}
	}
	// The scheduler is one of the controllers.
	if err := p.ControlPlane.ControllersRun(ctx); err != nil {
		return false, err
	}
	return false, p.problem(pod, "is waiting to be scheduled")
}

// crashes records a container's ends, and reports whether it keeps exiting.
func (e *podEvidence) crashes(container kube.ContainerStatus) bool {
	name := container.Name
	if _, known := e.restarts[name]; !known {
		e.restarts[name] = container.RestartCount
	}
	for _, end := range []*kube.Termination{container.LastState.Terminated, container.State.Terminated} {
		if end != nil && !slices.ContainsFunc(e.exits[name], func(known kube.Termination) bool { return known.ContainerID == end.ContainerID }) {
			e.exits[name] = append(e.exits[name], *end)
		}
	}
	ends := e.exits[name]
	// Only an attempt that began during the wait shows how things are now.
	if container.Ready || container.State.Running != nil || container.RestartCount == e.restarts[name] || len(ends) == 0 {
		return false
	}
	if waiting := container.State.Waiting; waiting != nil && longBackOff.MatchString(waiting.Message) {
		return true
	}
	// One that ran for long, as until a reboot, did not crash on starting.
	return len(ends) >= resource.CrashLimit && ends[len(ends)-1].FinishedAt.Sub(ends[len(ends)-resource.CrashLimit].StartedAt) < stalled
}

func (p *Pods) whyNotReady(
	ctx context.Context, pod kube.Pod, container kube.ContainerStatus, events []kube.Event, seen *podEvidence,
) (bool, error) {
	pulls, pullSaid := failures(events, func(event kube.Event) bool { return strings.HasPrefix(event.Message, "Failed to pull image") })
	sandboxes, sandboxSaid := failures(events, func(event kube.Event) bool { return event.Reason == "FailedCreatePodSandBox" })
	cgroups, cgroupSaid := failures(events, func(event kube.Event) bool { return event.Reason == "FailedCreatePodContainer" })
	seen.cgroups.see(cgroups)
	seen.pulls.see(pulls)
	seen.sandboxes.see(sandboxes)
	var latest kube.Event
	if len(events) > 0 {
		latest = events[len(events)-1]
	}
	var reason, message string
	if waiting := container.State.Waiting; waiting != nil {
		reason, message = waiting.Reason, waiting.Message
	}
	if slices.Contains([]string{"InvalidImageName", "ErrImageNeverPull", "CreateContainerConfigError", "CreateContainerError"}, reason) &&
		!overloaded.MatchString(message) {
		return seen.fault.lasted(reason, lasting), p.problem(pod, "cannot create its container "+container.Name, reason+": "+message)
	}
	seen.fault.Reset()
	switch {
	case reason == "ErrImagePull", reason == "ImagePullBackOff":
		hopeless := seen.pulls.spans(retried) || seen.pulls.fresh() > 0 && refusedPull.MatchString(pullSaid)
		return hopeless, p.problem(pod, "cannot pull its image", cmp.Or(pullSaid, message))
	case latest.Reason == "Pulling":
		return false, p.problem(pod, "is pulling an image", latest.Message)
	case container.State.Running != nil:
		return false, p.problem(pod, "is running, but is not ready yet", latest.Message)
	case reason == "CrashLoopBackOff", container.State.Terminated != nil:
		return false, p.problem(pod, "has exited, and will be restarted", message)
	case sandboxes > 0 && (latest.Reason == "FailedCreatePodSandBox" || latest.Reason == "SandboxChanged") &&
		!overloaded.MatchString(latest.Message):
		problem := p.problem(pod, "cannot get a sandbox or a network", sandboxSaid)
		// A plugin may make its node Ready long before its own agent is up.
		if plugin, err := mayHavePlugin(ctx, p.API, pod.Spec.NodeName); err != nil || plugin && !pod.Spec.HostNetwork {
			return false, cmp.Or[error](err, problem)
		}
		// A kubelet that retries fast soon uses up the events that it may send about one pod.
		silenced := seen.sandboxes.fresh() >= 5 && now().Sub(seen.sandboxes.first) >= lasting
		return seen.sandboxes.spans(12*time.Second) || silenced, problem
	case cgroups > 0:
		return seen.cgroups.spans(12 * time.Second), p.problem(pod, "cannot get a cgroup from the kubelet", cgroupSaid)
	default:
		return false, p.problem(pod, "is starting", latest.Message)
	}
}
