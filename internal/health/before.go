package health

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// briefly bounds a request to an API that may be down, which the run may be about to repair.
const briefly = 5 * time.Second

// RuntimeChange names the canary change of a host's container runtimes.
const RuntimeChange = "runtime"

// Record is an init task that fills in each host's Before, and tells of the nodes that a killed run has left cordoned.
func Record(ctx context.Context, l *session.Live) error {
	return session.Together(RecordMasters, recordNodes)(ctx, l)
}

// RecordMasters is Record for the API servers and the controllers alone.
func RecordMasters(ctx context.Context, l *session.Live) error {
	if !l.Serving() {
		return nil
	}
	var looks []func() error
	for _, h := range l.ControlPlane.Where(func(h *session.Host) bool { return h.Found.HasAPIPod }) {
		looks = append(looks,
			func() error {
				brief, cancel := context.WithTimeout(ctx, briefly)
				defer cancel()
				h.Before.API = h.APIAnswers(brief) == nil
				return nil
			},
			func() error {
				containers, _ := h.Exec.Containers(ctx, layout.Controllers) // A runtime that is down has none.
				h.Before.Controllers = len(containers) > 0 && containers[0].Running
				return nil
			},
		)
	}
	parallel.Do(looks...)
	return ctx.Err()
}

func recordNodes(ctx context.Context, l *session.Live) error {
	nodes := map[string]kube.Node{}
	for _, node := range ListNodes(ctx, l) {
		nodes[node.Metadata.Name] = node
	}
	if len(nodes) == 0 {
		return ctx.Err()
	}
	for _, h := range l.Hosts() {
		node, listed := nodes[h.Facts.NodeName]
		h.Before.NodeReady = listed && node.Ready() == nil && h.Found.KubeletRunning
		h.Before.NodeNotReady = !h.Before.NodeReady
		// The marks outlast `oc adm uncordon`, so without the unfinished work a cordon may be the operator's.
		unfinished := slices.Contains(h.Found.Trials, RuntimeChange) || RuntimeRestartPending(h)
		if h.Before.Cordoned = unfinished && api.CordonedFor(node, api.RuntimeRestart); h.Before.Cordoned {
			delete(nodes, h.Facts.NodeName)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		WarnOfCordon(l, nodes[name])
	}
	return nil
}

// RuntimeRestartPending reports whether an earlier run has left a restart of the host's runtime undone.
func RuntimeRestartPending(h *session.Host) bool {
	return slices.Contains(h.Found.Restarts, h.Exec.Runtime().Unit)
}

// ListNodes returns the cluster's Nodes, or none where the API does not answer.
func ListNodes(ctx context.Context, l *session.Live) []kube.Node {
	if !l.Serving() {
		return nil
	}
	brief, cancel := context.WithTimeout(ctx, briefly)
	defer cancel()
	var nodes kube.List[kube.Node]
	_ = l.API.Get(brief, kube.Ref{Kind: "Node"}, &nodes)
	return nodes.Items
}

// WarnOfCordon tells of a node that a killed run has left cordoned.
func WarnOfCordon(l *session.Live, node kube.Node) {
	if by := api.CordonedBy(node); by != "" {
		const format = "%[1]s was cordoned by an unfinished `shiftctl %[2]s`; resume that run, or run `oc adm uncordon %[1]s`"
		l.Notify(fmt.Sprintf(format, node.Metadata.Name, by))
	}
}

// ControlPlaneRecovers waits for the servers of a master that worked before. They exit without etcd, and the controllers without an API.
func ControlPlaneRecovers(h *session.Host) (parts []engine.Part) {
	if h.Before.API {
		parts = append(parts, h.Want(resource.Revived(layout.API)).WaitFor(API(h)))
	}
	if h.Before.API && h.Before.Controllers {
		parts = append(parts, h.Want(resource.Revived(layout.Controllers)).WaitFor(Controllers(h)))
	}
	return parts
}

// HostRecovers waits for those of a host's servers that worked before.
func HostRecovers(h *session.Host) []engine.Part {
	if h.Before.Etcd {
		return append([]engine.Part{step.Wait(Etcd(h))}, ControlPlaneRecovers(h)...)
	}
	return ControlPlaneRecovers(h)
}

// HostServes waits for all that is to run on a host, from the bottom up.
func HostServes(h *session.Host) (parts []engine.Part) {
	if h.IsEtcd {
		parts = append(parts, step.Wait(Etcd(h)))
	}
	if h.IsMaster {
		parts = append(parts, step.Wait(API(h)), step.Wait(Controllers(h)))
	}
	if h.IsNode {
		parts = append(parts, step.Wait(NodeServes(h)))
	}
	return parts
}
