package certs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// CheckPolicy is the session policy of a check, which lists what it can reach.
func CheckPolicy() session.Policy {
	policy := Policy()
	policy.Optional = inCluster
	policy.SkipOthers = true
	policy.ReadOnly = true
	return policy
}

// Check lists the certificates of a cluster.
type Check struct {
	// Days is how soon a certificate must end to fail the check.
	Days int
	// All is filled in by the phase.
	All []report.Certificate

	renewer          renewer
	approvesRenewals bool
}

// Phase lays the check out.
func (c *Check) Phase(s *session.Session) engine.Phase {
	list := s.Step(step.ID{Name: "certificates"}, "", nil, session.Inspecting(c.evaluate))
	return engine.Phase{Name: "certificates", Title: "Certificates", Steps: []engine.Step{list}}
}

// list says what it could not read, and lists the rest.
func (c *Check) list(ctx context.Context, l *session.Live) error {
	var mu sync.Mutex
	var places []expiry.Place
	problems := []error{l.ForEach(joinedHosts(l), func(h *session.Host) error {
		if !h.Found.Known {
			return &engine.Problem{Cause: "the host is unreachable, so its certificates are not listed", Class: engine.Unreachable}
		}
		found, err := certificatesOn(ctx, h)
		// After a run the facts are out of date, and only the next expiry is wanted.
		if l.ReadOnly() && err == nil {
			var damaged []expiry.Place
			damaged, err = expiry.Damaged(ctx, h.Name, h.Exec, h.KeyRoles(), h.Found)
			found = append(expiry.Besides(found, damaged), damaged...)
		}
		mu.Lock()
		defer mu.Unlock()
		places = append(places, found...)
		return err
	})}
	secrets, err := c.inSecrets(ctx, l)
	if err != nil {
		problem := engine.Problems(err)[0]
		problem.Cause = "the certificates in secrets are not listed: " + problem.Cause
		problems = append(problems, &problem)
	}
	now := time.Now()
	for _, found := range expiry.List(append(places, secrets...)) {
		c.All = append(c.All, report.Certificate{
			Host: found.Host, Path: found.Path, Part: string(found.Part), Subject: found.Subject, Issuer: found.Issuer, IsCA: found.IsCA,
			NotAfter: found.NotAfter,
			DaysLeft: daysLeft(found, now), Status: c.status(found, now), Renewal: c.renewalOf(l, found),
		})
	}
	return errors.Join(problems...)
}

// inSecrets reads the keys again after a run that may have changed them.
func (c *Check) inSecrets(ctx context.Context, l *session.Live) ([]expiry.Place, error) {
	l.ControlPlane = l.ControlPlane.Where(func(h *session.Host) bool { return h.Found.Known })
	if len(l.Masters()) == 0 {
		return nil, errors.New("no master could be reached")
	}
	if !l.ReadOnly() {
		if err := l.ForEach(l.ControlPlane, func(h *session.Host) error { return h.ReadKeysAndConfig(ctx) }); err != nil {
			return nil, err
		}
	}
	if err := session.InOrder(c.renewer.readRotation, c.renewer.findCAs, requireAPI)(ctx, l); err != nil {
		return nil, err
	}
	c.approvesRenewals = l.API.Get(ctx, install.RenewalApproverRef, nil) == nil
	return expiry.InSecrets(ctx, l.API)
}

func daysLeft(c expiry.Certificate, now time.Time) int {
	if c.Damaged() {
		return 0
	}
	return int(math.Floor(c.NotAfter.Sub(now).Hours() / 24))
}

// The statuses of a certificate.
const (
	certificateOK     = "ok"
	certificateUnused = "unused"
)

func (c *Check) status(found expiry.Certificate, now time.Time) string {
	switch {
	case found.Unused:
		return certificateUnused
	case found.Damaged():
		return "damaged"
	case found.EndsBy(now):
		return "expired"
	case found.EndsBy(now.AddDate(0, 0, c.Days)):
		return "due"
	default:
		return certificateOK
	}
}

func (c *Check) renewalOf(l *session.Live, found expiry.Certificate) string {
	ca, own := pki.CA(""), c.renewer.renewal == nil && found.Host != ""
	if c.renewer.renewal != nil {
		ca, own = c.renewer.renewal.Named(found.Issuer)
		if found.IsCA {
			ca, own = c.renewer.renewal.Named(found.Subject)
		}
	}
	switch {
	case found.Unused:
		return ""
	case found.Damage != "" && strings.HasPrefix(found.Path, layout.CertificatesDir):
		return "Run `shiftctl certs renew --only node`, which makes the kubelet request a new certificate."
	case found.Damage != "":
		return "Run `shiftctl install`, which repairs missing or damaged files and does not replace any CA."
	case found.Damaged():
		return "Restore " + found.Path + " from a backup, or copy it from another host."
	case found.Part == expiry.Named:
		return "Get a new certificate from its issuer, and run `shiftctl certs renew --only named`."
	case !own && isAnsiblesName(found.Issuer):
		return "Renew with `shiftctl certs renew`."
	case !own:
		return "This certificate is not signed by the cluster's CAs. Supply a new one to `shiftctl install`, " +
			"which also replaces expired certificates that an add-on generated."
	case found.IsCA:
		return "Replace the CA with `" + strings.TrimSuffix("shiftctl certs rotate-ca --ca "+string(ca), " --ca ") + "`."
	case strings.HasPrefix(found.Path, layout.CertificatesDir) && found.NotAfter.After(time.Now()) && c.approvesRenewals:
		return "The kubelet renews this certificate, and the cluster approves the CSR automatically."
	case strings.HasPrefix(found.Path, layout.CertificatesDir) && found.NotAfter.After(time.Now()) && !l.Cluster.Master.BootstrapApprover:
		return "Kubelets send a CSR in the last months before expiry: run `shiftctl certs approve` then, or run `shiftctl certs renew`."
	default:
		return "Renew with `shiftctl certs renew`."
	}
}

func (c *Check) evaluate(ctx context.Context, l *session.Live) error {
	unread := c.list(ctx, l)
	var fixes []string
	ending := 0
	for _, found := range c.All {
		if found.Status != certificateOK && found.Status != certificateUnused {
			if ending++; !slices.Contains(fixes, found.Renewal) {
				fixes = append(fixes, found.Renewal)
			}
		}
	}
	if ending == 0 {
		return unread
	}
	return errors.Join(unread, &engine.Problem{
		Cause: fmt.Sprintf("%d of the certificates in use are damaged, have expired, or expire within %d days", ending, c.Days), Details: fixes,
	})
}

// NextExpiry returns the certificate that ends first, as far as they can be read: a run that has succeeded does not fail for this.
func NextExpiry(ctx context.Context, l *session.Live) *report.Certificate {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	c := new(Check)
	_ = c.list(ctx, l)
	if i := slices.IndexFunc(c.All, func(found report.Certificate) bool { return found.Status != certificateUnused }); i >= 0 {
		return &c.All[i]
	}
	return nil
}

// Write prints the list, in place of a run's summary.
func (c *Check) Write(w io.Writer, summary engine.Summary, asJSON bool) error {
	if asJSON {
		return report.WriteCertificatesJSON(w, c.All, summary)
	}
	return report.WriteCertificates(w, c.All, c.Days, summary)
}
