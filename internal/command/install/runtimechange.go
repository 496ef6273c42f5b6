package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// runtimeChange is the canary change of a host's container runtimes, whose restart takes the host's pods down.
func runtimeChange(h *session.Host) canary.Change {
	pods := &nodePods{host: h}
	change := canary.Change{
		Host: h, Trial: resource.Revertible{Name: health.RuntimeChange}, Subject: "the container runtime",
		Installed: h.Found.IsNode() && runtimeRuns(h), Healthy: runtimeRuns(h),
		// A restart that an earlier run has left pending comes with no file that would take the turn.
		RestartPending: health.RuntimeRestartPending(h),
		Prepare:        pods.prepare(), Release: pods.release(), Restart: pods.restart, Recover: pods.recover,
	}
	for _, runtime := range runtimesOf(&h.HostSpec) {
		change.Trial.Units = append(change.Trial.Units, runtime.Unit)
		change.Files = append(change.Files, runtimeFiles(h, runtime)...)
	}
	return change
}

// workerTimeout is how long a master waits for a worker to try a change first.
const workerTimeout = time.Minute

// workerGoesFirst spares the control plane a change that no runtime has yet survived.
func workerGoesFirst() health.Guard {
	since := sync.OnceValue(time.Now)
	return func(_ context.Context, h *session.Host) error {
		l := h.Live
		hadAnAPI := l.ControlPlane.Any(func(master *session.Host) bool { return master.Before.API })
		if canary.Passed(l, health.RuntimeChange) || !h.InControlPlane() || !hadAnAPI || slices.Contains(h.Found.Trials, health.RuntimeChange) {
			return nil
		}
		for need := range l.Disruptions {
			if need.Phase == step.RuntimePhase && !l.Host(need.Host).InControlPlane() && time.Since(since()) < workerTimeout {
				return errors.New("the change is being tested on a worker first")
			}
		}
		return nil
	}
}

// budgetsAreReadable holds a worker back while the run repairs the API, which alone knows the disruption budgets.
func budgetsAreReadable(ctx context.Context, h *session.Host) error {
	if !h.Live.Serving() || h.InControlPlane() || !mayServePods(h) || !runtimeRuns(h) {
		return nil
	}
	if err := h.Live.API.Get(ctx, kube.Ref{Kind: "Namespace", Name: "default"}, nil); err != nil && !kube.IsNotFound(err) {
		return fmt.Errorf("cannot read the PodDisruptionBudgets: %w", err)
	}
	return nil
}

// RefuseRestartsOverDamage is a Policy's CheckPreview. The runtime's phase comes before those that repair the servers' files.
func RefuseRestartsOverDamage(l *session.Live, changes []engine.Event) error {
	repairs := map[string][]string{}
	for _, change := range changes {
		if change.Repairs && (change.Phase == step.EtcdMember.Phase || change.Phase == step.API.Phase) {
			repairs[change.Host] = append(repairs[change.Host], change.Message)
		}
	}
	var problems []error
	for _, h := range l.Masters() {
		restarts := l.Disruptions[engine.Need{Phase: step.RuntimePhase, Step: runtimesOf(&h.HostSpec)[0].Unit, Host: h.Name}]
		if restarts && len(repairs[h.Name]) > 0 && (h.Before.API || h.Before.Etcd) {
			problems = append(problems, &engine.Problem{
				Host: h.Name, Cause: "restarting the container runtime would restart the control plane with damaged files", Details: repairs[h.Name],
				Fix: "Repair them first with `shiftctl install --skip-phase runtime`, and then run this command again.",
			})
		}
	}
	return errors.Join(problems...)
}

// mayServePods is true of a node that was Ready, and of a worker that no API could vouch for.
func mayServePods(h *session.Host) bool {
	return h.Before.NodeReady || !h.InControlPlane() && !h.Before.NodeNotReady && h.Found.KubeletRunning
}
