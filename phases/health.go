package phases

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// health is what worked on a host before the run's first change. Judged any later, the run's own restarts would pass for faults.
type health struct {
	etcd, api, controllers bool
	// Both are false where no API answered.
	nodeReady, nodeNotReady bool
	// cordoned is true if an earlier run has left it so, for a restart of its runtime.
	cordoned bool
}

// judgeHealth also tells of the nodes that a run which was killed has left cordoned.
func (r *run) judgeHealth(ctx context.Context) error {
	return together(r.judgeMasters, r.judgeNodes)(ctx)
}

func (r *run) judgeMasters(ctx context.Context) error {
	if !r.serving.Load() {
		return nil
	}
	var looks []func() error
	for _, s := range r.holdersWhere(func(s *site) bool { return s.found.HasAPIPod }) {
		looks = append(looks,
			func() error {
				brief, cancel := context.WithTimeout(ctx, 5*time.Second)
				defer cancel()
				s.before.api = s.apiAnswers(brief) == nil
				return nil
			},
			func() error {
				containers, _ := s.on.Containers(ctx, render.Controllers) // A runtime that is down has none.
				s.before.controllers = len(containers) > 0 && containers[0].Running
				return nil
			},
		)
	}
	parallel.Do(looks...)
	return ctx.Err()
}

func (r *run) judgeNodes(ctx context.Context) error {
	nodes := map[string]kube.Node{}
	for _, node := range r.nodesIfListed(ctx) {
		nodes[node.Metadata.Name] = node
	}
	if len(nodes) == 0 {
		return ctx.Err()
	}
	for _, s := range r.sites {
		node, listed := nodes[s.Facts.NodeName]
		ready := listed && node.Ready() == nil && s.found.KubeletRunning
		s.before.nodeReady, s.before.nodeNotReady = ready, !ready
		// The marks outlast `oc adm uncordon`, so without the unfinished work a cordon may be the operator's.
		unfinished := s.leftOnTrial(runtimeTrialName) || s.owesRuntimeRestart()
		if s.before.cordoned = unfinished && resource.CordonedFor(node, resource.RuntimeRestart); s.before.cordoned {
			delete(nodes, s.Facts.NodeName)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		noticeCordon(ctx, nodes[name])
	}
	return nil
}

func (r *run) hadAnAPI() bool {
	return slices.ContainsFunc(r.holders, func(s *site) bool { return s.before.api })
}

// controlPlaneRecovers waits for the servers that worked before. They exit without etcd, and the controllers without an API.
func (r *run) controlPlaneRecovers(s *site) []engine.Part {
	if !s.IsMaster {
		return nil
	}
	return slices.Concat(
		where(func() bool { return s.before.api }, s.part(just(resource.Revived(render.API)), r.apiRuns(s))),
		where(func() bool { return s.before.api && s.before.controllers }, s.part(just(resource.Revived(render.Controllers)), r.controllersRun(s))),
	)
}

// hostRecovers waits for those of its servers that worked before.
func (r *run) hostRecovers(s *site) (parts []engine.Part) {
	if s.IsEtcd {
		parts = where(func() bool { return s.before.etcd }, engine.Part{Until: r.memberHealthy(s)})
	}
	return append(parts, r.controlPlaneRecovers(s)...)
}

// costOfAPI is what goes down with a master's API.
func (r *run) costOfAPI(s *site) string {
	if !s.before.api || slices.ContainsFunc(r.holders, func(other *site) bool { return other != s && other.before.api }) {
		return ""
	}
	return "the only API"
}

// noticeSmallQuorum is for a command that restarts every member.
func (r *run) noticeSmallQuorum(ctx context.Context) error {
	if len(r.members()) == 2 {
		engine.Notify(ctx, "etcd has two members, so it has no quorum, and the API pauses, while either restarts")
	}
	return nil
}

// costOfMember is what goes down with a member of etcd.
func (r *run) costOfMember(s *site) string {
	if !s.before.etcd || len(r.members()) > 2 {
		return ""
	}
	return "etcd's quorum, and the API with it"
}
