// Package maintenance takes hosts out of service and back, one turn of a rolling step each: it drains, restarts and reboots.
package maintenance

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/step"
)

const (
	drainTimeout = 10 * time.Minute
	// replacementTimeout is how long an application's last ready pod waits for another.
	replacementTimeout = 3 * time.Minute
)

// Drainer drains the nodes of one run.
type Drainer struct {
	// Command is the one that gives a cordoned node back.
	Command string
	// ID names the work, and is the same in a run that continues it. Only that work lifts its cordons.
	ID string
	// GoOnAfter, unless 0, is when a drain that has not ended counts as done.
	GoOnAfter time.Duration

	drains api.Drains
}

// NewDrainer returns a drainer without an ID.
func NewDrainer(command string) *Drainer {
	return &Drainer{Command: command, drains: api.Drains{Timeout: replacementTimeout}}
}

// Window is the time for which one host is out of service.
type Window struct {
	Host   *session.Host
	Guards []health.Guard
	// Drainer is nil where the pods stay.
	Drainer *Drainer
	Parts   []engine.Part
	// BeforeDrain follows the cordon, and AfterUncordon its end. Either may be empty.
	BeforeDrain, AfterUncordon engine.Part
	// Record notes on the host that it is done.
	Record engine.Part
}

// Work returns the work of a rolling step. It takes its turn before it looks at anything.
func (w Window) Work() engine.Work {
	h := w.Host
	work := engine.Work{Gate: health.HostGate(h, w.Guards...)}
	if w.Drainer == nil || !h.IsNode {
		work.Parts = slices.Concat([]engine.Part{step.TakeTurn}, w.Parts, []engine.Part{w.Record})
		return work
	}
	d := &drain{Drainer: w.Drainer, host: h, cordon: h.Cordon()}
	d.cordon.GoesOn = d.GoOnAfter > 0
	evict := step.Wait(&engine.Condition{What: "the node to drain", Timeout: drainTimeout + d.GoOnAfter, Check: d.evict})
	shardsSettled, memberBack := logging.Shards(h.Live).AroundDrain(h)
	work.Parts = slices.Concat([]engine.Part{step.TakeTurn, shardsSettled, step.Load(d.begin), w.BeforeDrain, evict}, w.Parts,
		[]engine.Part{step.Want(d.uncordon()), memberBack, w.AfterUncordon, w.Record})
	work.Rollback = d.rollback
	return work
}

// drain is the drain of one node.
type drain struct {
	*Drainer
	host    *session.Host
	cordon  api.Cordon
	began   time.Time
	drained bool
}

func (d *drain) uncordon() api.Uncordoned {
	return api.Uncordoned{Cordon: d.cordon, For: d.ID}
}

func (d *drain) begin(ctx context.Context) ([]engine.Resource, error) {
	h := d.host
	if err := h.Live.API.Get(ctx, h.NodeRef(), nil); kube.IsNotFound(err) && h.Found.KubeletRunning {
		return nil, &engine.Problem{
			Cause: "the kubelet is running, but the API has no Node " + h.Facts.NodeName + ", so the host cannot be drained",
			Fix:   "Compare `oc get nodes` with the hostname. `shiftctl doctor` shows why a kubelet has not registered.",
		}
	}
	return []engine.Resource{api.Cordoned{Cordon: d.cordon, By: d.Command, For: d.ID}}, nil
}

func (d *drain) evict(ctx context.Context) error {
	if d.began.IsZero() {
		d.began = time.Now()
	}
	gone, err := kubeletIsGone(ctx, d.host)
	if gone {
		d.host.Notify("the kubelet is down and cannot confirm that pods have stopped, so the pods are not evicted")
	} else if err == nil {
		err = d.drains.Drained(ctx, d.cordon)
	}
	if err != nil && !shell.IsUnreachable(err) && d.GoOnAfter > 0 && time.Since(d.began) > d.GoOnAfter {
		d.host.Notify(fmt.Sprintf("continuing after the inventory's drain timeout of %s, although %v", d.GoOnAfter, err))
		err = nil
	}
	d.drained = err == nil
	return err
}

func (d *drain) rollback(ctx context.Context, _ bool) engine.Rollback {
	brief, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	switch change, err := d.uncordon().Observe(brief); {
	case change == nil && err == nil:
		return engine.Rollback{}
	case !d.drained && health.KubeletAnswers(brief, d.host) == nil:
		return engine.Rollback{Parts: []engine.Part{step.Want(d.uncordon())}, Outcome: "The drain was cancelled, and the node was uncordoned."}
	default:
		return engine.Rollback{Outcome: "The node stays cordoned until you resume the run, or run `oc adm uncordon " + d.cordon.Node + "`."}
	}
}

// kubeletIsGone asks the API too. A kubelet that is only restarting is no reason to pass over a drain, and the budgets with it.
func kubeletIsGone(ctx context.Context, h *session.Host) (bool, error) {
	running, err := h.Exec.Run(ctx, `! systemctl -q is-active "$1" || echo yes`, h.Kubelet().Unit)
	if err != nil || running != "" {
		return false, err
	}
	var node kube.Node
	if err := h.Live.API.Get(ctx, h.NodeRef(), &node); err != nil && !kube.IsNotFound(err) {
		return false, err
	}
	return node.Ready() != nil, nil
}

// RefuseOthersCordons is an init task that refuses to drain while another, unfinished run has left a node cordoned.
func (d *Drainer) RefuseOthersCordons(ctx context.Context, l *session.Live) error {
	var problems []error
	for _, node := range health.ListNodes(ctx, l) {
		problems = append(problems, api.OthersCordon(node, d.ID))
	}
	return errors.Join(append(problems, ctx.Err())...)
}

// Restart returns a part that restarts a service or a static pod, whether or not anything has called for that.
func Restart(h *session.Host, name string, server resource.Item) engine.Part {
	return step.Load(func(context.Context) ([]engine.Resource, error) {
		h.Exec.Restarts.Require(name)
		return h.Exec.Place(server), nil
	})
}

// RestartKubelet is Restart for a host's kubelet.
func RestartKubelet(h *session.Host) engine.Part { return Restart(h, h.Kubelet().Unit, h.Kubelet()) }
