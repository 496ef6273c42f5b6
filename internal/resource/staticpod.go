package resource

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// StaticPod is a control plane pod: its manifest, and its restart when that or
// another file has named the component. The two are observed together so that
// a pod which the new manifest has only just started is not restarted.
type StaticPod struct {
	// Component is the container's name, and the pod's after "master-".
	Component string
	// Manifest has no path for a pod that is only restarted when that is pending.
	Manifest File
}

func (p StaticPod) ID() string { return "pod master-" + p.Component }

// removeScript takes the runtime's client, and then the containers. The kubelet backs off only while it finds a dead one.
const removeScript = `for id in "${@:2}"; do "$1" rm "$id" || :; done`

// Whenever the container starts it reads the files as they are now, so no restart stays pending.
const startAfreshScript = `# let a pod start afresh
marker=$1
shift
` + removeScript + `
rm -f -- "$marker"`

// To the kubelet, a container that is stopped within ten minutes of its start has crashed again, and its pause
// doubles up to five minutes. One that has run for longer stays, for its log. The stopped one comes last.
const skipBackOffScript = `# let a stopped container start at once
started=$("$1" inspect "${!#}" | sed -n 's/^ *"[sS]tartedAt": "\([^"]*\)".*/\1/p')
[ -n "$started" ] && (($(date +%s) - $(date -d "$started" +%s) < 600)) || exit 0
` + removeScript

// Container is one attempt to run a control plane pod. One that is neither running nor exited is starting.
type Container struct {
	ID              string
	Running, Exited bool
}

func isRunning(c Container) bool { return c.Running }

func idsOf(containers []Container, wanted func(Container) bool) (ids []string) {
	for _, c := range containers {
		if wanted(c) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

// Containers lists a component's containers, newest first.
func (h *Host) Containers(ctx context.Context, component string) ([]Container, error) {
	out, err := h.Run(ctx, h.Runtime().list, component)
	var found []Container
	for line := range strings.Lines(out) {
		id, status, _ := strings.Cut(line, " ")
		found = append(found, Container{id, strings.HasPrefix(status, "Up"), strings.HasPrefix(status, "Exited")})
	}
	return found, err
}

func (p StaticPod) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	var written *engine.Change
	var err error
	if manifest := p.Manifest; manifest.Path != "" {
		manifest.Restarts = []string{p.Component}
		if written, err = manifest.observe(ctx, h); err != nil {
			return nil, err
		}
	}
	pending, err := h.checkRestartPending(ctx, p.Component)
	if err != nil || !pending {
		return written, err
	}
	containers, err := h.Containers(ctx, p.Component)
	if err != nil {
		return nil, err
	}
	running := len(containers) > 0 && containers[0].Running
	change := &engine.Change{Summary: "start " + p.ID(), Settle: h.loaded(p.Component)}
	if running {
		change = &engine.Change{Summary: "restart " + p.ID(), Disruptive: true, Adjusts: true, Settle: h.clearMarker(p.Component)}
	}
	if written != nil {
		change.Summary = written.Summary + " and " + change.Summary
		change.Diff = written.Diff
		change.Repairs = written.Repairs
	}
	change.Apply = func(ctx context.Context) error {
		if written != nil {
			if err := written.Apply(ctx); err != nil {
				return err
			}
		}
		if err := p.restart(ctx, h, containers, running); err != nil {
			return err
		}
		h.Restarts.set(restartDone, p.Component)
		return nil
	}
	return change, nil
}

func (p StaticPod) restart(ctx context.Context, h *Host, containers []Container, running bool) error {
	up, down := idsOf(containers, isRunning), idsOf(containers, func(c Container) bool { return !c.Running })
	client := h.Runtime().Client
	if !running {
		_, err := h.Run(ctx, startAfreshScript, append([]string{h.markerPath(p.Component), client}, down...)...)
		return err
	}
	_, err := h.Run(ctx, h.Runtime().Stop, up...)
	if err == nil {
		_, err = h.Run(ctx, skipBackOffScript, slices.Concat([]string{client}, down, up[:1])...)
	}
	return err
}

// Revived is a control plane pod that does not sit out the kubelet's back-off, which grows to five minutes.
// It acts once, and is for a pod whose cause of exiting has just been fixed.
func Revived(component string) Item { return &revived{component: component} }

type revived struct {
	component string
	done      bool
}

func (r *revived) ID() string { return "the back-off of pod master-" + r.component }

func (r *revived) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if r.done {
		return nil, nil
	}
	containers, err := h.Containers(ctx, r.component)
	if len(containers) == 0 || !containers[0].Exited {
		return nil, err
	}
	return &engine.Change{Summary: "start pod master-" + r.component + " without waiting for the kubelet's back-off", Adjusts: true,
		Apply: func(ctx context.Context) error {
			exited := idsOf(containers, func(c Container) bool { return c.Exited })
			_, err := h.Run(ctx, removeScript, append([]string{h.Runtime().Client}, exited...)...)
			r.done = err == nil
			return err
		}}, nil
}
