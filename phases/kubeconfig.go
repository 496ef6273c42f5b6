package phases

import (
	"context"
	"errors"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
)

// Kubeconfig is an administrator's access to a cluster's public address.
type Kubeconfig struct {
	Content []byte
	Server  string
	Expires time.Time
}

// IssueKubeconfig has the first master that answers sign a new key. It takes no lock, changes nothing and keeps no journal.
func IssueKubeconfig(ctx context.Context, inv *inventory.Inventory, lifetime time.Duration, options Options, how RunOptions) (Kubeconfig, error) {
	isMaster := func(_ *run, h *cluster.Host) bool { return h.IsMaster }
	plan, err := newPlan("kubeconfig", conduct{readsOnly: true, concerns: isMaster, ignoresOthers: true}, nil, inv, options.forRoles(cluster.Growth{}))
	if err != nil {
		return Kubeconfig{}, err
	}
	r := plan.openReadOnly(ctx, how)
	defer r.dialer.Close()
	var failures []error
	for _, s := range r.sitesWhere(masterHost) {
		var issued Kubeconfig
		if err = r.readMaster(ctx, s); err == nil {
			issued, err = r.issueKubeconfig(ctx, s, lifetime)
			err = ofHost(ctx, s, asProblems(err))
		}
		if err == nil || ctx.Err() != nil {
			return issued, err
		}
		failures = append(failures, err)
	}
	return Kubeconfig{}, errors.Join(failures...)
}

func (r *run) issueKubeconfig(ctx context.Context, s *site, lifetime time.Duration) (Kubeconfig, error) {
	pair, expires, err := s.stored.Administrator(lifetime, time.Now())
	if err != nil {
		return Kubeconfig{}, err
	}
	config := pki.Kubeconfig{Servers: []string{s.config.PublicURL()}, CA: s.stored[pki.CABundle], User: pki.AdminUser, Cert: pair.Cert, Key: pair.Key}
	for _, named := range s.config.NamedCertificates() {
		shown, err := s.on.ReadFile(ctx, named.Cert)
		if err != nil {
			return Kubeconfig{}, err
		}
		// With a CA of its own, oc would not ask the system's, which know a public issuer.
		if named.Covers(s.config.Running().PublicHost) && !pki.Trusts(config.CA, shown) {
			config.CA = nil
		}
	}
	s.stored[pki.Admin.Cert()], s.stored[pki.Admin.Key()] = pair.Cert, pair.Key
	if err := r.servesAsFound(ctx, s); err != nil {
		report.Warn(orDiscard(r.options.Progress), "the kubeconfig is untried, as the API of "+s.Name+" does not answer: "+err.Error())
	}
	return Kubeconfig{config.YAML(), config.Servers[0], expires}, nil
}
