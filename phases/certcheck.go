package phases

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

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/inventory"
)

// CheckCertificates plans a list of every certificate on the hosts and in the installer's
// secrets, which a run prints as its summary. It fails if one that is in use ends within so many days.
func CheckCertificates(inv *inventory.Inventory, days int, options Options) (*Plan, error) {
	if days < 0 {
		return nil, errors.New("--days must not be negative")
	}
	return certsPlan("certs check", conduct{spares: inCluster, ignoresOthers: true, readsOnly: true}, func(r *run) []engine.Phase {
		census := &census{renewer: &renewer{run: r}, days: days}
		r.answer = census.print
		return []engine.Phase{r.initialize(), {Name: "certificates", Title: "Certificates", Steps: []engine.Step{{Name: "certificates", Inspect: census.judge}}}}
	}, inv, options.forRoles(cluster.AllGrowth))
}

// census is the certificates of a cluster, as far as it can be reached.
type census struct {
	*renewer
	days int
	all  []report.Certificate
}

// take says what it could not read, and lists the rest.
func (c *census) take(ctx context.Context) error {
	var mu sync.Mutex
	var places []expiry.Place
	problems := []error{c.onEveryHost(func(s *site) error {
		if !s.found.Known {
			return &engine.Problem{Cause: "it could not be reached, so its certificates are not listed", Class: engine.Unreachable}
		}
		found, err := s.certificates(ctx)
		// After a run the facts are out of date, and only the next expiry is wanted.
		if c.readOnly && err == nil {
			var damaged []expiry.Place
			damaged, err = expiry.Damaged(ctx, s.Name, s.on, s.roles(), s.found)
			found = append(expiry.Besides(found, damaged), damaged...)
		}
		mu.Lock()
		defer mu.Unlock()
		places = append(places, found...)
		return err
	})}
	secrets, err := c.inSecrets(ctx)
	if err != nil {
		problem := engine.Problems(err)[0]
		problem.Cause = "the secrets are not listed: " + problem.Cause
		problems = append(problems, &problem)
	}
	now := time.Now()
	for _, found := range expiry.List(append(places, secrets...)) {
		c.all = append(c.all, report.Certificate{
			Host: found.Host, Path: found.Path, Part: string(found.Part), Subject: found.Subject, Issuer: found.Issuer, IsCA: found.IsCA, NotAfter: found.NotAfter,
			DaysLeft: daysLeft(found, now), Status: c.status(found, now), Renewal: c.renewalOf(found),
		})
	}
	return errors.Join(problems...)
}

// inSecrets reads the keys again after a run that may have changed them.
func (c *census) inSecrets(ctx context.Context) ([]expiry.Place, error) {
	c.holders = c.holdersWhere(func(s *site) bool { return s.found.Known })
	if len(c.masters()) == 0 {
		return nil, errors.New("no master could be reached")
	}
	for _, s := range c.holders {
		if c.readOnly {
			break
		}
		if err := s.readKeysAndConfig(ctx); err != nil {
			return nil, err
		}
	}
	for _, next := range []func(context.Context) error{c.knowRotation, c.findCAs, c.requireAPI} {
		if err := next(ctx); err != nil {
			return nil, err
		}
	}
	return expiry.InSecrets(ctx, c.api)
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

func (c *census) status(found expiry.Certificate, now time.Time) string {
	switch {
	case found.Unused:
		return certificateUnused
	case found.Damaged():
		return "damaged"
	case found.EndsBy(now):
		return "expired"
	case found.EndsBy(now.AddDate(0, 0, c.days)):
		return "due"
	default:
		return certificateOK
	}
}

func (c *census) renewalOf(found expiry.Certificate) string {
	ca, own := pki.CA(""), c.renewal == nil && found.Host != ""
	if c.renewal != nil {
		ca, own = c.renewal.Named(found.Issuer)
		if found.IsCA {
			ca, own = c.renewal.Named(found.Subject)
		}
	}
	switch {
	case found.Unused:
		return ""
	case found.Damage != "" && strings.HasPrefix(found.Path, render.CertificatesDir):
		return "Run `shiftctl certs renew --only node`, which has the kubelet ask for a new one."
	case found.Damage != "":
		return "Run `shiftctl install`, which repairs what is missing or damaged, and replaces no CA."
	case found.Damaged():
		return "Put " + found.Path + " back from a backup, or from another host."
	case found.Part == expiry.Named:
		return "Get a new one from its issuer, and run `shiftctl certs renew --only named`."
	case !own && isAnsiblesName(found.Issuer):
		return "Renew with `shiftctl certs renew`."
	case !own:
		return "The cluster's CAs did not sign it. Supply a new one to `shiftctl install`, which replaces an add-on's own once it has expired."
	case found.IsCA:
		return "Replace the CA with `" + strings.TrimSuffix("shiftctl certs rotate-ca --ca "+string(ca), " --ca ") + "`."
	case strings.HasPrefix(found.Path, render.CertificatesDir) && found.NotAfter.After(time.Now()) && !c.cluster.Hosted.Approver:
		return "Kubelets ask for new ones in their last months: run `shiftctl certs approve` then, or `shiftctl certs renew`."
	default:
		return "Renew with `shiftctl certs renew`."
	}
}

func (c *census) judge(ctx context.Context) error {
	unread := c.take(ctx)
	var fixes []string
	ending := 0
	for _, found := range c.all {
		if found.Status != certificateOK && found.Status != certificateUnused {
			if ending++; !slices.Contains(fixes, found.Renewal) {
				fixes = append(fixes, found.Renewal)
			}
		}
	}
	if ending == 0 {
		return unread
	}
	return errors.Join(unread, &engine.Problem{Cause: fmt.Sprintf("%d of those in use are damaged, have ended, or will end within %d days", ending, c.days), Details: fixes})
}

func (c *census) print(w io.Writer, summary engine.Summary) error {
	if c.options.JSON {
		return report.WriteCertificatesJSON(w, c.all, summary)
	}
	return report.WriteCertificates(w, c.all, summary)
}

// findNextExpiry goes by what can be read: a run that has succeeded does not fail for this.
func (r *run) findNextExpiry(ctx context.Context) *report.Certificate {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	c := &census{renewer: &renewer{run: r}}
	_ = c.take(ctx)
	if i := slices.IndexFunc(c.all, func(found report.Certificate) bool { return found.Status != certificateUnused }); i >= 0 {
		return &c.all[i]
	}
	return nil
}
