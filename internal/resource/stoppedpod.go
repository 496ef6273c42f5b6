package resource

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// StoppedPod is a control plane pod without a running container. Its kubelet must be stopped, or its manifest gone.
type StoppedPod struct{ Component string }

func (p StoppedPod) ID() string { return "pod master-" + p.Component }

func (p StoppedPod) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	containers, err := h.Containers(ctx, p.Component)
	running := idsOf(containers, isRunning)
	if len(running) == 0 {
		return nil, err
	}
	return &engine.Change{Summary: "stop " + p.ID(), Disruptive: true, Apply: func(ctx context.Context) error {
		_, err := h.Do(ctx, remote.Command{Script: h.Runtime().Stop, Args: running, Timeout: 5 * time.Minute})
		return err
	}}, nil
}
