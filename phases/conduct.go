package phases

import "github.com/shiftctl/shiftctl/internal/cluster"

// conduct is how a command's runs treat the hosts and the operator, whatever their phases.
type conduct struct {
	// concerns picks the hosts that the command needs, before any selection. Nil picks all.
	concerns func(*run, *cluster.Host) bool
	// spares picks those of them that it goes on without, if they cannot be reached. Nil picks none.
	spares func(*run, *cluster.Host) bool
	// ignoresOthers is true if it need not even glance at the hosts that it leaves out.
	ignoresOthers bool
	// installsOn picks those that it sets up, and that must be fit for it. Nil picks none.
	installsOn func(*site) bool
	// deed completes "this would ...". With one, consent is needed even where nothing is serving.
	deed string
	// asksItself is true if its init phase has said what will happen, in place of a list of every change.
	asksItself bool
	// firstOptional, if set, is the phase before which a selection may leave out none.
	firstOptional string
	// renders is true if what the command writes can be known offline.
	renders bool
	// readsOnly is true if it changes nothing, and so takes no lock.
	readsOnly bool
	// onlyJoined is true if a host of a new_* group counts only once it has been set up.
	onlyJoined bool
	// tellsExpiry is true if a run that succeeds ends with the next certificate to expire.
	tellsExpiry bool
	// tellsLogins is true if a run that succeeds says how to add a user, where nobody can log in.
	tellsLogins bool
}

var installing = conduct{installsOn: anyHost, renders: true, tellsExpiry: true, tellsLogins: true}

func onlyHolders(_ *run, h *cluster.Host) bool { return h.HoldsKeys() }

func (r *run) concerns(h *cluster.Host) bool {
	return r.conduct.concerns == nil || r.conduct.concerns(r, h)
}

func (r *run) spares(h *cluster.Host) bool { return r.conduct.spares != nil && r.conduct.spares(r, h) }

func (r *run) installsOn(s *site) bool { return r.conduct.installsOn != nil && r.conduct.installsOn(s) }
