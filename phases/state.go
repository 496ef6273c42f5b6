package phases

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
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
	// plansChange says whether a scaleup adds masters, etcd members and nodes.
	plansChange struct{ masters, members, nodes bool }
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
	trials         trialLog
	// foreseen has the steps that the preview has seen disrupt something.
	foreseen map[engine.Need]bool
	// earlier is from the runs that this one continues. finished is true if init has found that they did all of the work.
	earlier  journal.Earlier
	finished atomic.Bool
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
	backup     *report.Backup
	nextExpiry *report.Certificate
	// advise, if a plan sets it, gives the nextSteps of a run that has succeeded.
	advise    func(context.Context) []string
	nextSteps []string
	shards    shardWatch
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
		r.plansChange.nodes = r.plansChange.nodes || host.Joins.Nodes
	}
	r.control = r.sites[p.cluster.Hosts[0].Name]
	return r
}

// checksOnly is true of a plan that ends with the health checks.
func (r *run) checksOnly() bool { return len(r.changing) == 0 }

func (r *run) setCluster(c *cluster.Cluster) {
	r.cluster = c
	for _, host := range c.Hosts {
		s := r.sites[host.Name]
		s.Host, s.on.YumProxy = host, nil
		for _, variable := range c.ProxyOf(host).Environment() {
			s.on.YumProxy = append(s.on.YumProxy, strings.ToLower(variable.Key)+"="+variable.Value)
		}
	}
}

// established reports whether any part has.
func (r *run) established() bool { return slices.ContainsFunc(r.holders, (*site).established) }

// hasRun is true once there has been an API, whose manifest is written only after every etcd member was healthy.
func (r *run) hasRun() bool {
	return slices.ContainsFunc(r.holders, func(s *site) bool { return s.found.HasAPIPod })
}

// hasServed is hasRun, or else the only such manifest has been lost since.
func (r *run) hasServed() bool {
	return slices.ContainsFunc(r.holders, func(s *site) bool { return s.found.HasAPIPod || s.found.LostAPIPod })
}
