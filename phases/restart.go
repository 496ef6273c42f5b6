package phases

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// Restarts says what to restart, and how.
type Restarts struct {
	// Role is "etcd", "masters" or "nodes", or empty for all three in that order.
	Role string
	// Drain moves the pods off each node first, and restarts its runtime too.
	Drain bool
	// Reboot restarts each host as a whole, once.
	Reboot bool
	// ID names the restart. Hosts that have had one of that name are passed over, which is how it is continued.
	// If it is empty, the plan has a name of its own.
	ID string
}

// The roles are the phases' names too.
const (
	etcdRole    = "etcd"
	mastersRole = "masters"
	nodesRole   = "nodes"
)

var restartRoles = []string{etcdRole, mastersRole, nodesRole}

func (asked Restarts) includes(role string, h *cluster.Host) bool {
	return (asked.Role == "" || asked.Role == role) && map[string]bool{etcdRole: h.IsEtcd, mastersRole: h.IsMaster, nodesRole: h.IsNode}[role]
}

// Restart plans a rolling restart. It changes no configuration, so it works on a cluster that
// has not been adopted. Of the inventory it minds only the roles and the ways to the hosts.
func Restart(inv *inventory.Inventory, asked Restarts, options Options) (*Plan, error) {
	if asked.Role != "" && !slices.Contains(restartRoles, asked.Role) {
		return nil, errors.New("there is no role " + asked.Role + " to restart; the roles are masters, etcd and nodes")
	}
	if asked.Drain && !asked.Reboot && asked.Role != "" && asked.Role != nodesRole {
		return nil, errors.New("a restart of " + asked.Role + " touches no other pod; leave out --drain, or add --reboot")
	}
	if asked.ID == "" {
		asked.ID = time.Now().UTC().Format(time.RFC3339Nano)
	}
	request := options.forRoles(cluster.Growth{})
	return newPlan("restart", conduct{
		concerns: func(_ *run, h *cluster.Host) bool { return h.HoldsKeys() || asked.includes(nodesRole, h) },
		deed:     "restart parts of a running cluster",
	}, func(r *run) []engine.Phase {
		return (&restarter{run: r, asked: asked, done: map[engine.Need]bool{}}).phases()
	}, inv, request)
}

type restarter struct {
	*run
	asked Restarts
	// done has the steps that an earlier run of this restart has finished.
	done   map[engine.Need]bool
	drains *resource.Drains
}

func restartOf(role string) stage { return stage{role, "restart"} }

func (r *restarter) phases() []engine.Phase {
	if r.asked.Drain {
		r.drains = &resource.Drains{Patience: replacementTime}
	}
	sequence := [][]engine.Phase{{r.initialize(r.refuseBare, r.refuseOutages, r.reachServers, r.judgeCordons, r.readProgress, r.noticeSmallQuorum)}}
	for _, phase := range []engine.Phase{{Name: etcdRole, Title: "etcd Restart"}, {Name: mastersRole, Title: "Master Restart"}, {Name: nodesRole, Title: "Node Restart"}} {
		phase.Steps = r.steps(phase.Name)
		if r.asked.Role != "" && r.asked.Role != phase.Name {
			phase.Skipped = "not asked for"
		}
		sequence = append(sequence, []engine.Phase{phase})
	}
	return inSequence(sequence...)
}

// hostsOf has a host that is to be rebooted under the first of its roles only.
func (r *restarter) hostsOf(role string) []*site {
	return r.visited(func(s *site) bool {
		first := slices.IndexFunc(restartRoles, func(role string) bool { return r.asked.includes(role, s.Host) })
		return r.selection.changes(s.Name) && r.asked.includes(role, s.Host) && (!r.asked.Reboot || restartRoles[first] == role)
	})
}

func (r *restarter) refuseOutages(ctx context.Context) error {
	switch {
	case r.asked.Reboot:
		return refuseReboots(ctx, slices.Concat(r.hostsOf(etcdRole), r.hostsOf(mastersRole), r.hostsOf(nodesRole)))
	case r.asked.Drain:
		return refuseGlusterOutages(r.hostsOf(nodesRole))
	default:
		return nil
	}
}

func (r *restarter) judgeCordons(ctx context.Context) error {
	if r.asked.Drain {
		return r.refuseOthersCordons(ctx, r.asked.ID)
	}
	return r.noticeCordons(ctx)
}

func (r *restarter) record(role string, s *site) resource.File {
	return resource.File{Path: path.Join(s.on.StateDir, "restarted-v1", role), Mode: 0o600, Content: []byte(r.asked.ID + "\n")}
}

func (r *restarter) readProgress(ctx context.Context) error {
	for _, role := range restartRoles {
		for _, s := range r.hostsOf(role) {
			record := r.record(role, s)
			last, err := s.on.ReadFile(ctx, record.Path)
			if err != nil {
				return err
			}
			r.done[restartOf(role).on(s)] = bytes.Equal(last, record.Content)
		}
	}
	// A restart of the others may be what mends the API.
	if r.asked.Role == nodesRole || r.asked.Drain && r.asked.Reboot {
		return r.awaitAPI(ctx)
	}
	return nil
}

func (r *restarter) steps(role string) (steps []engine.Step) {
	order := &precedence{run: r.run, due: func() []*site {
		return slices.DeleteFunc(r.hostsOf(role), func(s *site) bool { return r.done[restartOf(role).on(s)] })
	}}
	for _, s := range r.hostsOf(role) {
		m := r.maintenanceOf(role, s)
		if role == nodesRole || r.asked.Reboot {
			m.safe = append(m.safe, order.admits)
		}
		steps = append(steps, r.maintain(restartOf(role), s, func() bool { return !r.done[restartOf(role).on(s)] }, m).build(s))
	}
	return steps
}

func (r *restarter) maintenanceOf(role string, s *site) maintenance {
	m := maintenance{id: func() string { return r.asked.ID }, record: s.part(just(r.record(role, s)), nil)}
	pod := func(component string, until *engine.Condition) engine.Part {
		return s.restarted(component, func() resource.Item { return resource.StaticPod{Component: component} }, until)
	}
	service := func(unit string, until *engine.Condition) engine.Part {
		return s.restarted(unit, func() resource.Item { return resource.Service{Unit: unit, Disruptive: true} }, until)
	}
	// Only the gates of what goes down are asked.
	safe := []func(context.Context, *site) error{r.keepsQuorum, r.keepsAnAPI}
	switch {
	case r.asked.Reboot:
		m.drains, m.work = r.drains, r.rebooted(s)
	case role == etcdRole && s.RunsEtcdService():
		m.work, safe = []engine.Part{service(render.Etcd, r.memberHealthy(s))}, safe[:1]
	case role == etcdRole:
		m.work, safe = []engine.Part{pod(render.Etcd, r.memberHealthy(s))}, safe[:1]
	case role == mastersRole:
		m.work, safe = []engine.Part{pod(render.API, r.apiRuns(s)), pod(render.Controllers, r.controllersRun(s))}, safe[1:]
	case r.asked.Drain:
		runtime := s.on.Runtime()
		m.drains, m.work = r.drains, append([]engine.Part{
			service(runtime.Unit, runtimeAnswers(s, runtime)), s.restarted(r.kubelet().Unit, func() resource.Item { return r.kubelet() }, nil),
		}, r.hostServes(s)...)
	default:
		m.work, safe = []engine.Part{r.restartedKubelet(s)}, nil
	}
	m.safe = safe
	return m
}
