package phases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// gateTime outlasts the return of a host whose docker has just been restarted.
const gateTime = 3 * time.Minute

// gate holds back a restart that the cluster could not take just now.
func gate(what string, s *site, safe ...func(context.Context, *site) error) *engine.Condition {
	return &engine.Condition{What: what, Timeout: gateTime, Holds: func(ctx context.Context) error {
		for _, test := range safe {
			if err := test(ctx, s); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (r *run) keepsQuorum(ctx context.Context, s *site) error {
	if !s.IsEtcd || !r.serving.Load() || len(r.etcd.Ways) < 2 {
		return nil
	}
	survey, unseen := r.etcd.Look(ctx)
	if member, counted := survey.Member(s.way.PeerURL); counted {
		return resource.QuorumProblem(survey.MayRestart(member))
	}
	// A member that takes no part in a quorum has none to cost.
	if s.way.Health(ctx) == nil {
		return cmp.Or(unseen, errors.New("its member is healthy, and etcd lists none at "+s.way.PeerURL))
	}
	return nil
}

func (r *run) keepsAnAPI(ctx context.Context, s *site) error {
	others := r.holdersWhere(func(other *site) bool { return other != s && other.found.HasAPIPod })
	if !s.IsMaster || len(others) == 0 || !r.serving.Load() {
		return nil
	}
	ready := func(master *site) bool { return master.apiAnswers(ctx) == nil }
	if slices.ContainsFunc(others, ready) || !ready(s) {
		return nil
	}
	return errors.New("its API is the only one that is ready")
}

// servesVolumesFromAPod is true of a GlusterFS server that ends with the host's containers.
func (s *site) servesVolumesFromAPod(ctx context.Context) (bool, error) {
	if s.Gluster != cluster.GlusterInPod {
		return false, nil
	}
	found, err := s.on.Gluster(ctx, resource.GlusterState, render.HeketiVolume)
	return found.HasAny, err
}

// keepsGlusterVolumes lets a run stop one server at most, since it cannot tell when that one's bricks have healed.
func (r *run) keepsGlusterVolumes(ctx context.Context, s *site) error {
	serves, err := s.servesVolumesFromAPod(ctx)
	if !serves || r.stoppedGluster.CompareAndSwap(nil, s) || r.stoppedGluster.Load() == s {
		return err
	}
	return engine.Final(&engine.Problem{
		Cause: "a restart of its runtime would stop a GlusterFS server, and the one on " + r.stoppedGluster.Load().Name + " may not have healed",
		Fix:   "Wait until `gluster volume heal VOLUME info` lists nothing for any volume, and continue.",
	})
}
