package diagnose

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// ControlPlane is for the waits that depend on one: when it is down they blame
// it and not their own host. All of them may share it, and so its looks.
type ControlPlane struct {
	// Master is the name of the host that the pods are on.
	Master           string
	API, Controllers *StaticPod

	mu    sync.Mutex
	looks map[*StaticPod]sharedLook
}

type sharedLook struct {
	at  time.Time
	err error
}

// APIServes says why it does not.
func (c *ControlPlane) APIServes(ctx context.Context) error { return c.look(ctx, c.API) }

// ControllersRun says why they do not.
func (c *ControlPlane) ControllersRun(ctx context.Context) error { return c.look(ctx, c.Controllers) }

// Explain returns the API's own trouble, if it has any, in place of a failed request's error.
func (c *ControlPlane) Explain(ctx context.Context, err error) error {
	if err == nil || cutOff(ctx, err) {
		return err
	}
	if down := c.APIServes(ctx); down != nil {
		return down
	}
	return err
}

func (c *ControlPlane) look(ctx context.Context, pod *StaticPod) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.looks[pod]
	if now().Sub(last.at) < time.Second {
		return last.err
	}
	if now().Sub(last.at) > interrupted {
		pod.forget()
	}
	serves, err := pod.serves(ctx)
	if err == nil && !serves {
		err = pod.Why(ctx)
	}
	if cutOff(ctx, err) {
		pod.forget()
		return err
	}
	if problem, ok := errors.AsType[*engine.Problem](err); ok {
		problem.Host = c.Master
	}
	if err != nil {
		err = fmt.Errorf("the control plane is down: %w", err)
	}
	if c.looks == nil {
		c.looks = map[*StaticPod]sharedLook{}
	}
	c.looks[pod] = sharedLook{now(), err}
	return err
}

const signerScript = `# read what the controllers say of signing
"$3" logs "$1" 2>&1 | grep -aF -e '"csrsigning" is disabled' -e 'Skipping "csrsigning"' -e "Sync $2 failed" | tail -n 1`

// signerComplaint quotes the controllers on why they do not sign a request.
func (c *ControlPlane) signerComplaint(ctx context.Context, request string) ([]string, error) {
	on := c.Controllers.Host
	containers, err := on.Containers(ctx, c.Controllers.Component)
	if err != nil || len(containers) == 0 {
		return nil, err
	}
	log, err := on.Run(ctx, signerScript, containers[0].ID, request, on.Runtime().Client)
	return excerpt.Last(log, 1), err
}

func (c *ControlPlane) host() *resource.Host { return c.API.Host }
