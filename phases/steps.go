package phases

import (
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// run is what the steps of one run share. Steps are laid out from the planned
// cluster, before any fact is known, and look the rest up when their turn
// comes. The init phase fills it in; after that barrier it is only read.
type run struct {
	command string
	conduct conduct
	planned *cluster.Cluster
	// plansChange says whether a scaleup adds masters, and etcd members.
	plansChange struct{ masters, members bool }
	removal     Removal
	selection   selection
	options     RunOptions
	// readOnly is true of a run that takes no lock, as it changes nothing.
	readOnly bool
	// changing are the selected phases after the barriers, and assumed the
	// steps that they need and that are not selected.
	changing, assumed []engine.Phase
	redactor          *engine.Redactor
	dialer            *remote.Dialer
	sites             map[string]*site
	api               *resource.API
	etcd              *resource.Etcd
	// connecting holds the context of the step that last connected to each host, by host name.
	connecting sync.Map
	// frozen is true once init has filled in the rest.
	frozen atomic.Bool
	// serving is true of a cluster that was set up and had something running at the start.
	serving atomic.Bool
	// stoppedGluster is the GlusterFS server whose runtime the run has restarted.
	stoppedGluster atomic.Pointer[site]
	// asking guards agreed, which is true once the operator has allowed restarts.
	asking sync.Mutex
	agreed bool
	// allowedWipes is guarded by it too.
	allowedWipes []string

	cluster *cluster.Cluster
	// holders are the masters and members, and control the master through which the API is reached.
	holders []*site
	control *site
	// material is one master's, for what all share. It is nil offline: nothing with a key in it is rendered.
	material       pki.Material
	sessionSecrets []byte
	bootstrapToken func(context.Context, *resource.API) (string, error)
	// mendsEtcd is true if a member that the run will start is counted and down.
	mendsEtcd bool
	// inherited is set in a scaleup, and leaver in a removal.
	inherited *inheritance
	leaver    *leaver
	// upgrade is set in one.
	upgrade *upgrade
	// differences are found by an adoption, and for a report of drift.
	differences differences

	// answer, if a plan sets it, is printed in place of the status block.
	answer     func(io.Writer, engine.Summary) error
	nextExpiry *report.Certificate
}

// site is one host: what is wanted of it, what was found on it, and the way to it.
type site struct {
	*cluster.Host
	found    facts.Report
	instance facts.Instance
	on       *resource.Host
	link     atomic.Pointer[remote.Link]

	// The rest is for masters and members. stored is what the host has, and material what it is to have.
	stored, material pki.Material
	// config is nil unless the host has one that can be read.
	config *render.LiveConfig
	api    *resource.API
	way    etcd.Way
	// etcdStart is nil for a founder of a new cluster, and for one that joinsEtcd.
	etcdStart *render.EtcdStart
	joinsEtcd bool
}

func (p *Plan) newRun(selected selection, options RunOptions) *run {
	r := &run{
		command: p.command, conduct: p.conduct, removal: p.removal, planned: p.cluster, cluster: p.cluster, selection: selected, options: options, redactor: new(engine.Redactor),
		sites: map[string]*site{}, api: &resource.API{Overwrite: options.Overwrite}, etcd: new(resource.Etcd),
	}
	r.redactor.Add(p.cluster.Secrets...)
	started := time.Now()
	for _, host := range p.cluster.Hosts {
		r.sites[host.Name] = &site{Host: host, api: new(resource.API), on: &resource.Host{StateDir: resource.StateDir, RunStarted: started, Overwrite: options.Overwrite, UsesCRIO: host.CRIO}}
		r.plansChange.masters, r.plansChange.members = r.plansChange.masters || host.Joins.Masters, r.plansChange.members || host.Joins.Etcd
	}
	r.control = r.sites[p.cluster.Hosts[0].Name]
	return r
}

// checksOnly is true of a plan that ends with the health checks.
func (r *run) checksOnly() bool { return len(r.changing) == 0 }

// visits is true of the hosts that are locked. Those that hold the keys and the way to the API always are.
func (r *run) visits(h *cluster.Host) bool {
	return r.concerns(h) && (h.HoldsKeys() || r.selection.changes(h.Name))
}

// stage names a step that a phase has on one or more hosts.
type stage struct{ phase, step string }

func (g stage) on(s *site) engine.Need {
	return engine.Need{Phase: g.phase, Step: g.step, Host: s.Name}
}

func (g stage) everywhere() engine.Need {
	return engine.Need{Phase: g.phase, Step: g.step, Host: engine.EveryHost}
}

// hostStep is the shape of nearly every step: after what, wanting what, until what.
type hostStep struct {
	stage stage
	needs []engine.Need
	items func(*site) []resource.Item
	// objects is for a step that wants things in the API.
	objects func(*site) []engine.Resource
	until   *engine.Condition
	// roll keeps disruptive changes to one host at a time.
	roll bool
	gate *engine.Condition
	// due, then and retreat are as in engine.Step.
	due     func() bool
	then    []engine.Part
	retreat func(ctx context.Context, stopped bool) engine.Retreat
}

// onlyIf leaves the step with nothing to do where init has found it needless.
func (h hostStep) onlyIf(needed func() bool) hostStep {
	items, until := h.items, *h.until
	h.items = func(s *site) []resource.Item {
		if !needed() {
			return nil
		}
		return items(s)
	}
	holds := until.Holds
	until.Holds = func(ctx context.Context) error {
		if !needed() {
			return nil
		}
		return holds(ctx)
	}
	h.until = &until
	return h
}

// onEach lays out a phase's steps for each host that has any.
func (r *run) onEach(stepsOf func(*site) []hostStep) []engine.Step {
	var steps []engine.Step
	for _, host := range r.planned.Hosts {
		s := r.sites[host.Name]
		for _, described := range stepsOf(s) {
			steps = append(steps, described.build(s))
		}
	}
	return steps
}

// onNodes is onEach for the hosts that have a kubelet.
func (r *run) onNodes(stepsOf func(*site) []hostStep) []engine.Step {
	return r.onEach(func(s *site) []hostStep {
		if !s.IsNode {
			return nil
		}
		return stepsOf(s)
	})
}

func (h hostStep) build(s *site) engine.Step {
	step := engine.Step{Name: h.stage.step, Host: s.Name, Needs: h.needs, Gate: h.gate, Until: h.until, Due: h.due, Then: h.then, Retreat: h.retreat, Critical: s.HoldsKeys() || s.Balancer != nil}
	if h.roll {
		step.Roll = "restarts"
	}
	step.Want = func(context.Context) ([]engine.Resource, error) {
		var resources []engine.Resource
		if h.items != nil {
			resources = s.on.Place(h.items(s)...)
		}
		if h.objects != nil {
			resources = append(resources, h.objects(s)...)
		}
		return resources, nil
	}
	return step
}

func after(needs ...engine.Need) []engine.Need { return needs }

// unitsRunning waits for units that a step has started.
func unitsRunning(s *site, what string, units func() []string) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: what, Timeout: 5 * time.Minute, Holds: func(ctx context.Context) error {
		return watch.Running(ctx, s.on, units()...)
	}}
}

func services(units []string) []resource.Item {
	items := make([]resource.Item, len(units))
	for i, unit := range units {
		items[i] = resource.Service{Unit: unit}
	}
	return items
}
