package phases

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/certs"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// CheckCertificates plans a list of every certificate on the hosts and in the installer's
// secrets, which a run prints as its summary. It fails if one that is in use ends within so many days.
func CheckCertificates(inv *inventory.Inventory, days int, options Options) (*Plan, error) {
	if days < 0 {
		return nil, errors.New("--days must not be negative")
	}
	return newPlan("certs check", inv, options.forRoles(cluster.AllScaleupRoles), certs.CheckPolicy(), func(s *session.Session) contents {
		check := &certs.Check{Days: days}
		return contents{summary: check.Write, phases: []engine.Phase{s.Init(), check.Phase(s)}}
	})
}

// ApproveRequests plans the approval of the pending CSRs of the inventory's
// kubelets, each once its names and addresses have been compared with its host's.
func ApproveRequests(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan("certs approve", inv, options.forRoles(cluster.AllScaleupRoles), certs.Policy(), func(s *session.Session) contents {
		leftPending := false
		return contents{
			phases:      []engine.Phase{certs.ApprovalInit(s), certs.Approval(s, &leftPending)},
			needsNotice: func(report.Footer) bool { return leftPending },
		}
	})
}

// Renewal says which certificates to renew.
type Renewal struct {
	// Parts, if set, are the only ones renewed: etcd, master, node, router, registry, service or named.
	Parts []string
	// WithinDays, if set, leaves those that last longer.
	WithinDays *int
	// Force renews those too that would gain less than a day.
	Force bool
}

func (r Renewal) early() pki.Early {
	early := pki.Early{Any: true, Force: r.Force}
	if r.WithinDays != nil && !r.Force {
		early.EndingBy = time.Now().AddDate(0, 0, *r.WithinDays)
	}
	return early
}

// RenewCertificates plans new dates for what a cluster's CAs have signed, whoever installed it and whether or not it is up.
func RenewCertificates(inv *inventory.Inventory, asked Renewal, options Options) (*Plan, error) {
	if asked.WithinDays != nil && *asked.WithinDays < 0 {
		return nil, errors.New("--within must not be negative")
	}
	parts := asked.Parts
	chosen, err := certs.Choose("certificate group", parts, expiry.Groups)
	if err != nil {
		return nil, err
	} else if len(chosen) == 0 {
		chosen = expiry.Groups
	}
	plan := func(withNamed bool) (*Plan, error) {
		request := options.forRoles(cluster.AllScaleupRoles)
		request.NamedCertificates = withNamed
		return newPlan("certs renew", inv, request, certs.RenewPolicy(), func(s *session.Session) contents {
			return renewal(s, chosen, asked.early())
		})
	}
	whole, invalid := plan(slices.Contains(chosen, expiry.Named))
	if invalid == nil || len(parts) > 0 {
		return whole, invalid
	}
	// A bought certificate that has lapsed too must not keep the cluster down.
	rest, err := plan(false)
	if err == nil {
		warning := "the named certificates are not renewed: " + strings.ReplaceAll(invalid.Error(), "\n", "; ")
		rest.problems = append(rest.problems, Problem{Severity: SeverityWarning, Message: warning})
	}
	return rest, err
}

func renewal(s *session.Session, parts []expiry.Group, early pki.Early) contents {
	r := certs.NewRenewal(s, parts, early)
	return contents{
		footer: []footerLine{nextExpiry},
		needsNotice: func(footer report.Footer) bool {
			return footer.NextExpiry != nil && footer.NextExpiry.NotAfter.Before(early.EndingBy)
		},
		// A timer's run must not let the masters' certificates expire because a worker is dead.
		withoutDeadWorkers: !early.EndingBy.IsZero(),
		phases: []engine.Phase{
			r.Init(),
			r.Backup(),
			r.Files(),
			r.ControlPlane(),
			r.Nodes(),
			r.Secrets(),
			r.NodesReady(),
		},
	}
}

// RotateCAs plans the replacement of some of a cluster's CAs (cluster, etcd, service, front-proxy), or with none named
// of all. A run stops after the phase trust, or finishes a phase that is under way. It goes on to reissue and
// to drop only where those are selected by name, or the old CA has expired.
func RotateCAs(inv *inventory.Inventory, names []string, options Options) (*Plan, error) {
	cas, err := certs.Choose("CA", names, pki.CAs)
	if err != nil {
		return nil, err
	}
	request := options.forRoles(cluster.AllScaleupRoles)
	request.OwnCA = len(cas) == 0 || slices.Contains(cas, pki.OfCluster)
	return newPlan("certs rotate-ca", inv, request, certs.RotatePolicy(), func(s *session.Session) contents {
		r := certs.NewRotation(s, cas)
		return contents{footer: []footerLine{nextExpiry, nextSteps(r.NextSteps)}, phases: []engine.Phase{
			r.Init(),
			r.Backup(),
			r.Stage(pki.BothTrusted, "Trust Both CAs"),
			r.Stage(pki.Reissued, "Reissue"),
			r.Stage(pki.OldDropped, "Drop the Old CA"),
		}}
	})
}
