package session

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Live is what the hosts have shown. The init phase writes it, and later steps only read it.
type Live struct {
	*Session
	engine.Reporter
	// Cluster is the inventory together with the hosts' facts.
	Cluster *cluster.Cluster
	// Offline is true when nothing is connected: facts are placeholders, and there are no keys.
	Offline bool
	// Idle says why, if init has found that there is nothing to do.
	Idle string

	// ControlPlane has the masters and etcd members, in the inventory's order.
	ControlPlane Hosts
	// Primary is the master through which API is reached.
	Primary *Host
	API     *api.Client
	Etcd    *etcd.Cluster
	Keys    Keys
	Consent *Consent
	// Disruptions has the steps in which the preview has seen a disruptive change.
	Disruptions map[engine.Need]bool

	// observed has the steps that the preview has made needless.
	observed    map[engine.Need]bool
	hosts       map[string]*Host
	stream      *engine.Stream
	connections *connections
	shared      sync.Map
	// The engine asks for these two while init is still at work.
	serving, initialized atomic.Bool
}

// Shared returns the run's one value of a type, for what a package must remember from one phase to another.
func Shared[T any](l *Live) *T {
	value, _ := l.shared.LoadOrStore(reflect.TypeFor[T](), new(T))
	return value.(*T)
}

func (s *Session) newLive(stream *engine.Stream) *Live {
	l := &Live{
		Session: s, Reporter: stream.Reporter(""), Cluster: s.Spec.WithPlaceholders(), stream: stream,
		API: &api.Client{Overwrite: s.Options.Overwrite}, Etcd: new(etcd.Cluster), hosts: map[string]*Host{},
	}
	l.Keys.live = l
	l.Consent = &Consent{live: l}
	started := time.Now()
	for _, host := range l.Cluster.Hosts {
		events := stream.Reporter(host.Name)
		exec := resource.NewHost(shell.Runner{Events: events}, resource.State{StateDir: resource.StateDir, RunStarted: started})
		exec.Overwrite = s.Options.Overwrite
		exec.UsesCRIO = host.CRIO
		l.hosts[host.Name] = &Host{Host: host, Reporter: events, Live: l, API: new(api.Client), Exec: exec}
	}
	l.Primary = l.Host(s.FirstMaster().Name)
	s.live = l
	return l
}

// SetCluster is for an init task that has learnt more of the cluster.
func (l *Live) SetCluster(c *cluster.Cluster) {
	l.Cluster = c
	for _, host := range c.Hosts {
		h := l.hosts[host.Name]
		h.Host = host
		h.Exec.YumProxy = nil
		for _, variable := range c.ProxyOf(host).Environment() {
			h.Exec.YumProxy = append(h.Exec.YumProxy, strings.ToLower(variable.Key)+"="+variable.Value)
		}
	}
}

// Host returns nil for a name that has no role in the inventory.
func (l *Live) Host(name string) *Host { return l.hosts[name] }

// Hosts lists all hosts of the inventory, in its order.
func (l *Live) Hosts() Hosts {
	hosts := make(Hosts, len(l.Spec.Hosts))
	for i, host := range l.Spec.Hosts {
		hosts[i] = l.hosts[host.Name]
	}
	return hosts
}

// Locked lists the hosts that the run locks, or would if it changed anything.
func (l *Live) Locked() Hosts { return l.Hosts().Where((*Host).Locked) }

// Masters lists the masters of the control plane.
func (l *Live) Masters() Hosts {
	return l.ControlPlane.Where(func(h *Host) bool { return h.IsMaster })
}

// EtcdMembers lists the etcd members of the control plane.
func (l *Live) EtcdMembers() Hosts {
	return l.ControlPlane.Where(func(h *Host) bool { return h.IsEtcd })
}

// Serving reports whether the cluster was set up, and had something running, at the start of the run.
func (l *Live) Serving() bool { return l.serving.Load() }

// Established reports whether any part of the control plane has ever been set up.
func (l *Live) Established() bool { return l.ControlPlane.Any((*Host).Established) }

// HasAPIPod reports whether there has been an API, whose manifest is written only after every etcd member was healthy.
func (l *Live) HasAPIPod() bool {
	return l.ControlPlane.Any(func(h *Host) bool { return h.Found.HasAPIPod })
}

// HadAPIPod is HasAPIPod, and true as well if the only such manifest has been lost since.
func (l *Live) HadAPIPod() bool {
	return l.ControlPlane.Any(func(h *Host) bool { return h.Found.HasAPIPod || h.Found.LostAPIPod })
}

// ReadSharedFile reads a file that the masters share. It returns nil if none has it.
func (l *Live) ReadSharedFile(ctx context.Context, path string) ([]byte, error) {
	for _, master := range l.Masters().ByName() {
		if content, err := master.Exec.ReadFile(ctx, path); content != nil || err != nil {
			return content, err
		}
	}
	return nil, nil
}

// ForEach visits hosts side by side, and returns the problems of all, each under its host's name.
func (l *Live) ForEach(hosts Hosts, visit func(*Host) error) error {
	return errors.Join(parallel.Each(l.Concurrency(), hosts, func(_ int, h *Host) error { return h.Named(visit(h)) })...)
}

// Concurrency is how many hosts one step looks at side by side.
func (l *Live) Concurrency() int { return max(l.Options.Forks, engine.DefaultForks) }

// Forecast is what a run in check mode has found.
type Forecast struct {
	Summary engine.Summary
	// Changes are those that it would make.
	Changes []engine.Event
	// Done has the steps with nothing to change or to wait for.
	Done map[engine.Need]bool
}

// DryRun runs phases in check mode, out of the operator's sight.
func (l *Live) DryRun(ctx context.Context, phases []engine.Phase) (found Forecast, err error) {
	found.Done = map[engine.Need]bool{}
	defer l.stream.Mute()()
	events := engine.NewStream(l.Redactor, func(event engine.Event) {
		if event.Kind == engine.WouldChange {
			found.Changes = append(found.Changes, event)
		} else if event.Outcome == engine.Done {
			found.Done[engine.Need{Phase: event.Phase, Step: event.Step, Host: event.Host}] = true
		}
	})
	found.Summary, err = engine.Run(ctx, phases, engine.Options{Check: true, Forks: l.Options.Forks, Lost: l.connections.lost, Events: events})
	return found, errors.Join(err, ctx.Err())
}
