// Package restart restarts a cluster's services, or reboots its hosts, one at a time.
package restart

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/maintenance"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// The roles, in the order of a restart. They are the phases' names too.
const (
	Etcd    = "etcd"
	Masters = "masters"
	Nodes   = "nodes"
)

var roles = []string{Etcd, Masters, Nodes}

// Request says what to restart, and how.
type Request struct {
	// Role is empty for all three.
	Role string
	// Drain moves the pods off each node first, and restarts its runtime too.
	Drain bool
	// Reboot restarts each host as a whole, once.
	Reboot bool
	// ID names the restart. Hosts that have had one of that name are passed over, which is how it is continued.
	// If it is empty, the plan has a name of its own.
	ID string
}

// Validate refuses a request that makes no sense.
func (r Request) Validate() error {
	switch {
	case r.Role != "" && !slices.Contains(roles, r.Role):
		return errors.New("unknown role " + r.Role + "; restart takes masters, etcd or nodes")
	case r.Drain && !r.Reboot && r.Role != "" && r.Role != Nodes:
		return errors.New("restarting " + r.Role + " does not affect other pods, so there is nothing to drain; omit --drain, or add --reboot")
	default:
		return nil
	}
}

// Policy is the session policy of the restart.
func (r Request) Policy() session.Policy {
	return session.Policy{
		Targets:       func(host *cluster.HostSpec) bool { return host.InControlPlane() || r.includes(Nodes, host) },
		ConfirmPrompt: "restart components of a running cluster",
	}
}

func (r Request) includes(role string, host *cluster.HostSpec) bool {
	return (r.Role == "" || r.Role == role) && map[string]bool{Etcd: host.IsEtcd, Masters: host.IsMaster, Nodes: host.IsNode}[role]
}

// Restart is one run.
type Restart struct {
	Request
	session *session.Session
	// drainer is nil where the pods stay.
	drainer *maintenance.Drainer
	// done has the steps that an earlier run of this restart has finished. Init fills it in.
	done map[turn]bool
}

type turn struct{ role, host string }

// New begins a run.
func New(s *session.Session, request Request) *Restart {
	r := &Restart{Request: request, session: s, done: map[turn]bool{}}
	if r.Drain {
		r.drainer = maintenance.NewDrainer("restart --drain")
		r.drainer.ID = r.ID
	}
	return r
}

// Init lays out the first phase.
func (r *Restart) Init() engine.Phase {
	return r.session.Init(session.RequireInstalled, r.refuseOutages, session.UseStoredKeys, r.checkCordons, r.readProgress,
		health.WarnOfSmallQuorum)
}

// Phase lays out the restarts in one role.
func (r *Restart) Phase(role, title string) engine.Phase {
	phase := engine.Phase{Name: role, Title: title}
	if r.Role != "" && r.Role != role {
		phase.Skipped = "not requested"
	}
	due := func(h *session.Host) bool { return r.restarts(role, &h.HostSpec) && !r.done[turn{role, h.Name}] }
	order := maintenance.UnhealthyFirst(due)
	for _, host := range r.session.Spec.HostsWhere(func(host *cluster.HostSpec) bool { return r.restarts(role, host) }) {
		phase.Steps = append(phase.Steps, step.Rolling(r.session.HostStep(step.ID{Name: "restart"}, host, nil, func(h *session.Host) engine.Work {
			if !due(h) {
				return engine.Work{}
			}
			window := r.window(role, h)
			if role == Nodes || r.Reboot {
				window.Guards = append(window.Guards, order)
			}
			return window.Work()
		})))
	}
	return phase
}

// restarts reports whether a host has a step in a role. One that is to be rebooted has it in the first of its roles only.
func (r *Restart) restarts(role string, host *cluster.HostSpec) bool {
	first := slices.IndexFunc(roles, func(role string) bool { return r.includes(role, host) })
	return r.session.Selection.HasHost(host.Name) && r.includes(role, host) && (!r.Reboot || roles[first] == role)
}

func (r *Restart) hosts(l *session.Live, role string) session.Hosts {
	return l.Hosts().Where(func(h *session.Host) bool { return r.restarts(role, &h.HostSpec) })
}

// window has only the guards of what goes down.
func (r *Restart) window(role string, h *session.Host) maintenance.Window {
	pod := func(component string) engine.Part {
		return maintenance.Restart(h, component, resource.StaticPod{Component: component})
	}
	w := maintenance.Window{Host: h, Record: h.Want(r.record(role, h)), Guards: []health.Guard{health.KeepsQuorum, health.KeepsAnAPI}}
	switch {
	case r.Reboot:
		w.Drainer = r.drainer
		w.Parts = maintenance.Reboot(h)
	case role == Etcd:
		w.Guards = []health.Guard{health.KeepsQuorum}
		w.Parts = []engine.Part{maintenance.Restart(h, layout.Etcd, install.EtcdRestart(h)).WaitFor(health.Etcd(h))}
	case role == Masters:
		w.Guards = []health.Guard{health.KeepsAnAPI}
		w.Parts = []engine.Part{pod(layout.API).WaitFor(health.API(h)), pod(layout.Controllers).WaitFor(health.Controllers(h))}
	case r.Drain:
		runtime := h.Exec.Runtime()
		restart := maintenance.Restart(h, runtime.Unit, resource.Service{Unit: runtime.Unit, Disruptive: true})
		w.Drainer = r.drainer
		w.Parts = append([]engine.Part{restart.WaitFor(health.Runtime(h, runtime)), maintenance.RestartKubelet(h)}, health.HostServes(h)...)
	default:
		w.Guards = nil
		w.Parts = []engine.Part{maintenance.RestartKubelet(h).WaitFor(health.NodeServes(h))}
	}
	return w
}

func (r *Restart) refuseOutages(ctx context.Context, l *session.Live) error {
	switch {
	case r.Reboot:
		return maintenance.CheckReboots(ctx, slices.Concat(r.hosts(l, Etcd), r.hosts(l, Masters), r.hosts(l, Nodes)))
	case r.Drain:
		return glusterfs.RefuseOutages(r.hosts(l, Nodes))
	default:
		return nil
	}
}

func (r *Restart) checkCordons(ctx context.Context, l *session.Live) error {
	if r.Drain {
		return r.drainer.RefuseOthersCordons(ctx, l)
	}
	for _, node := range health.ListNodes(ctx, l) {
		health.WarnOfCordon(l, node)
	}
	return ctx.Err()
}

// record is the file in which a host notes its last restart in a role.
func (r *Restart) record(role string, h *session.Host) resource.File {
	return resource.File{Path: path.Join(h.Exec.StateDir, "restarted-v1", role), Mode: 0o600, Content: []byte(r.ID + "\n")}
}

func (r *Restart) readProgress(ctx context.Context, l *session.Live) error {
	for _, role := range roles {
		for _, h := range r.hosts(l, role) {
			record := r.record(role, h)
			last, err := h.Exec.ReadFile(ctx, record.Path)
			if err != nil {
				return err
			}
			r.done[turn{role, h.Name}] = bytes.Equal(last, record.Content)
		}
	}
	// In the other cases the restart may be what repairs the API.
	if r.Role == Nodes || r.Drain && r.Reboot {
		return health.RequireAPI(ctx, l)
	}
	return nil
}
