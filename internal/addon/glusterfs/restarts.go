package glusterfs

import (
	"context"
	"sync/atomic"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/session"
)

// A run may stop one server at most, since it cannot tell when that server's bricks have healed.

// ServesFromAPod reports whether a host has a GlusterFS server with volumes, which ends with the host's containers.
func ServesFromAPod(ctx context.Context, h *session.Host) (bool, error) {
	if h.Gluster != cluster.GlusterInPod {
		return false, nil
	}
	found, err := heketi.InspectGlusterHost(ctx, h.Exec, heketi.GlusterState, heketiVolume)
	return found.HasAny, err
}

// RuntimeGuard returns a guard for the restarts of container runtimes in one run.
func RuntimeGuard() health.Guard {
	var stopped atomic.Pointer[session.Host]
	return func(ctx context.Context, h *session.Host) error {
		serves, err := ServesFromAPod(ctx, h)
		if !serves || stopped.CompareAndSwap(nil, h) || stopped.Load() == h {
			return err
		}
		return engine.Permanent(&engine.Problem{
			Cause: "restarting the container runtime would stop a GlusterFS server, and the server on " +
				stopped.Load().Name + " may not have healed yet",
			Fix: "Wait until `gluster volume heal VOLUME info` lists nothing for any volume, and continue.",
		})
	}
}

// RefuseOutages refuses a run that would take several servers out of service.
func RefuseOutages(hosts session.Hosts) error {
	var servers []string
	for _, h := range hosts {
		if h.Gluster != cluster.NoGluster {
			servers = append(servers, h.Name)
		}
	}
	if len(servers) < 2 {
		return nil
	}
	return &engine.Problem{
		Cause: "this would stop several GlusterFS servers without waiting for the volumes to heal in between", Details: servers,
		Fix: "Restart them one at a time with `restart --limit`, and between them wait until `gluster volume heal VOLUME info` lists nothing.",
	}
}
