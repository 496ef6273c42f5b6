package phases

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/inventory"
)

// renewer is what the steps of the certs commands share. It goes by what is on
// the hosts, and takes only lifetimes and the operator's certificates from the inventory.
type renewer struct {
	*run
	// parts are those that it may change.
	parts []expiry.Part
	// early renews what has not yet expired too.
	early bool

	// rotation is nil unless CAs are being replaced.
	rotation *pki.Rotation
	renewal  *pki.Renewal
	// accounts is nil unless the service accounts' key is being replaced.
	accounts *pki.AccountKeyChange
	// lapsed holds, by host name, the places that had expired when the present pass came to them.
	lapsed sync.Map
}

func inCluster(_ *run, h *cluster.Host) bool { return h.HoldsKeys() || h.IsNode }

func (w *renewer) clusterSites() []*site {
	return w.sitesWhere(func(s *site) bool { return inCluster(w.run, s.Host) })
}

// certsPlan's request must take in the hosts of the new_* groups, which may have joined long ago.
func certsPlan(command string, how conduct, contents func(*run) []engine.Phase, inv *inventory.Inventory, request cluster.Request) (*Plan, error) {
	if how.concerns, how.onlyJoined = inCluster, true; how.spares == nil {
		how.spares = func(_ *run, h *cluster.Host) bool { return h.Joins.Any() }
	}
	return newPlan(command, how, contents, inv, request)
}

// clockMargin is well within the hour by which certificates are backdated.
const clockMargin = 30 * time.Minute

// refuseOtherClocks keeps the run from handing out certificates that are not valid where they land.
func (w *renewer) refuseOtherClocks(ctx context.Context) error {
	return w.onEveryHost(func(s *site) error {
		out, err := s.on.Run(ctx, "date +%s")
		seconds, unreadable := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
		if err := cmp.Or(err, unreadable); err != nil {
			return err
		}
		if there := time.Unix(seconds, 0); time.Since(there).Abs() > clockMargin {
			return &engine.Problem{
				Cause: fmt.Sprintf("its clock says %s UTC, and the bastion's %s", there.UTC().Format(time.DateTime), time.Now().UTC().Format(time.DateTime)),
				Fix:   "Set the one that is wrong. Expired certificates are renewed without setting any clock back.",
			}
		}
		return nil
	})
}

// onEveryHost looks at the hosts of the run side by side, and gives all their problems.
func (w *renewer) onEveryHost(look func(*site) error) error {
	sites := slices.DeleteFunc(w.clusterSites(), func(s *site) bool { return !w.visits(s.Host) || s.awaited() })
	return w.lookAtAll(sites, look)
}

// requireAsInventoried refuses hosts that are not what the inventory says, in the ways that the steps rely on.
func (w *renewer) requireAsInventoried(context.Context) error {
	if !w.hasRun() {
		return &engine.Problem{Cause: "the masters have no control plane", Fix: "Check that this is the cluster's inventory."}
	}
	var problems []error
	for _, host := range w.cluster.Hosts {
		s, unit := w.sites[host.Name], w.kubelet().Unit
		refuse := func(cause, fix string) {
			problems = append(problems, &engine.Problem{Host: s.Name, Cause: cause, Fix: fix})
		}
		switch {
		case !w.visits(host), s.awaited():
		case s.IsMaster && !s.found.HasAPIPod, s.IsEtcd && !s.found.HasEtcdData:
			refuse("it has not been set up as the master or member that the inventory says", "Take it out of those groups, and their new_* ones, until it has.")
		case s.IsMaster && s.IsEtcd && !s.found.HasEtcdPod:
			refuse("its etcd member is not a static pod, as 3.11 has it on a master", "Finish the upgrade to 3.11 first.")
		case s.found.IsNode() && !slices.Contains(s.found.NodeUnits, unit):
			refuse(fmt.Sprintf("its kubelet is %s, and by the inventory %s", s.found.NodeUnits[0], unit), "Correct openshift_deployment_type.")
		case s.config != nil && s.config.Running().APIPort != w.cluster.Master.APIPort:
			refuse(fmt.Sprintf("its API has the port %d, and by the inventory %d", s.config.Running().APIPort, w.cluster.Master.APIPort), "Correct openshift_master_api_port.")
		}
	}
	return errors.Join(problems...)
}

// findCAs reaches the servers with certificates that are renewed in memory, if need be.
func (w *renewer) findCAs(context.Context) (err error) {
	if w.renewal, err = pki.NewRenewal(w.keyPolicy(), w.keyHolders(), w.rotation, time.Now()); err != nil {
		return asProblems(err)
	}
	first := pki.Unchanged
	if w.rotation != nil {
		first = w.rotation.Done + 1
	}
	return w.actAs(first)
}

// actAs takes the certificates and the trust of a stage for the run's own connections.
func (w *renewer) actAs(stage pki.Stage) error {
	all := map[string]pki.Material{}
	for _, s := range w.holders {
		all[s.Name] = maps.Clone(s.stored)
		for _, files := range [][]string{{pki.CABundle}, {pki.MemberEtcdCA}, {pki.Admin.Cert(), pki.Admin.Key()}, {pki.EtcdPeer.Cert(), pki.EtcdPeer.Key()}} {
			stored := w.lenderOf(s, files).stored
			scope := pki.Scope{Stage: stage, Beside: [][]byte{stored[files[0]], stored[files[len(files)-1]]}}
			for _, file := range files {
				// One that cannot be renewed is refused where it matters.
				all[s.Name][file], _ = w.renewal.Rewrite(stored[file], scope)
			}
		}
	}
	if err := w.useKeys(all); err != nil {
		return fmt.Errorf("%s and %s cannot be used: %w", pki.Admin.Cert(), pki.CABundle, err)
	}
	return nil
}

// lenderOf is the host itself, unless its files are damaged and another's are whole. Any server accepts those too.
func (w *renewer) lenderOf(s *site, files []string) *site {
	for _, lender := range append([]*site{s}, w.holders...) {
		if !slices.ContainsFunc(files, func(file string) bool {
			return lender.stored[file] == nil || pki.Damage(file, lender.stored[file]) != nil
		}) {
			return lender
		}
	}
	return s
}

func (s *site) certificates(ctx context.Context) ([]expiry.Place, error) {
	var homes []string
	for _, account := range s.Administrators() {
		homes = append(homes, account.Home)
	}
	return expiry.OnHost(ctx, s.Name, s.on, homes...)
}

// expiredFile is the first of a holder's certificates to have expired, if one has.
func (s *site) expiredFile() string {
	var places []expiry.Place
	for file, content := range s.stored {
		places = append(places, expiry.Place{Path: file, Text: content})
	}
	if next, found := expiry.Next(expiry.List(places)); found && !next.Damaged() && next.EndsBy(time.Now()) {
		return next.Path
	}
	return ""
}

// minds is false of the operator's own certificates, which are never signed again.
func (w *renewer) minds(place expiry.Place) bool {
	// A master's kubelet begins with a copy of the administrator's certificate.
	copied := place.Part == expiry.Node && w.sites[place.Host].IsMaster && isKubeconfig(place.Path) && slices.Contains(w.parts, expiry.Master)
	return !place.Unused && place.Part != expiry.Named && (copied || slices.Contains(w.parts, place.Part))
}

// scope lets a worker have no certificate renewed but its kubelet's. Whoever has taken it over could leave any there.
func (w *renewer) scope(s *site, file string, stage pki.Stage) pki.Scope {
	scope := pki.Scope{Stage: stage, Early: w.early, OfClients: listsClientCAs(file)}
	if !s.HoldsKeys() {
		scope.May = func(c *x509.Certificate) bool {
			return c.Subject.CommonName == pki.NodeUser(s.Facts.NodeName) && slices.Equal(c.Subject.Organization, []string{"system:nodes"})
		}
	}
	return scope
}

// refuseStandstill keeps a run from restarting servers that it would leave with an expired certificate.
func (w *renewer) refuseStandstill(ctx context.Context) error {
	causes := map[string]*engine.Problem{}
	for _, s := range w.holders {
		places, err := s.certificates(ctx)
		if err != nil {
			return err
		}
		for _, place := range places {
			if problem := w.standstill(s, place); problem != nil {
				causes[problem.Cause] = problem
			}
		}
	}
	var problems []error
	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		problems = append(problems, causes[cause])
	}
	return errors.Join(problems...)
}

func (w *renewer) standstill(s *site, place expiry.Place) *engine.Problem {
	text, err := place.Text, error(nil)
	if w.minds(place) {
		text, err = w.renewal.Rewrite(text, w.scope(s, place.Path, pki.OldDropped))
	}
	for _, ca := range w.renewal.Lapsed(text) {
		vital := (ca == pki.OfCluster || ca == pki.OfEtcd) && !place.Unused && place.Part != expiry.Named && !isPersonal(place.Path)
		if err != nil || !vital {
			continue
		}
		if err = w.renewal.Obstacle(ca); err == nil {
			return &engine.Problem{Cause: fmt.Sprintf("the certificates of the part %s have expired too", place.Part), Fix: "Add it to --only, or leave that out."}
		}
	}
	if err == nil {
		return nil
	}
	problem := engine.Problems(asProblems(err))[0]
	if w.rotation != nil {
		problem.Fix = "Add that CA to --ca, or leave --ca out to replace them all."
	}
	return &problem
}
