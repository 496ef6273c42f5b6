package certs

import (
	"context"
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/guard"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
)

// RenewPolicy is the session policy of a renewal.
func RenewPolicy() session.Policy {
	policy := Policy()
	policy.ConfirmPrompt = "restart cluster components with new certificates"
	policy.OnUnreachable = func(h *session.Host, problem *engine.Problem) error {
		if !h.InControlPlane() {
			problem.Fix += " To continue without this host, add --limit '!" + h.Name + "'."
		}
		return problem
	}
	return policy
}

// Renewal is one run that gives new dates to what the cluster's CAs have signed. Its phases go in the order of the calls.
type Renewal struct{ pass *renewalRound }

// NewRenewal begins a run for some parts.
func NewRenewal(s *session.Session, parts []expiry.Group, early pki.Early) Renewal {
	return Renewal{&renewalRound{renewer: &renewer{parts: parts, early: early}, layers: layers{session: s}}}
}

// Init lays out the first phase.
func (r Renewal) Init() engine.Phase {
	w := r.pass.renewer
	return r.pass.session.Init(
		requireAsInventoried, checkClocks, session.RefuseRotation, w.findCAs, w.stopUnlessDue, w.refuseLeftExpired, w.checkNamed,
		health.WarnOfSmallQuorum,
	)
}

// Backup saves the keys and certificates of each host where any are to change.
func (r Renewal) Backup() engine.Phase { return r.pass.backup(r.pass.session) }

// Files rewrites the certificates on the hosts.
func (r Renewal) Files() engine.Phase {
	return r.phase("certificates", "Certificates", r.pass.markUnderWay, r.pass.files)
}

// ControlPlane restarts etcd, the API servers and the controllers.
func (r Renewal) ControlPlane() engine.Phase {
	return r.phase("control-plane", "Control Plane", r.pass.controlPlane)
}

// Nodes restarts the kubelets.
func (r Renewal) Nodes() engine.Phase { return r.phase("nodes", "Nodes", r.pass.kubelets) }

// Secrets rewrites the certificates in the API, and restarts the containers that hold them.
func (r Renewal) Secrets() engine.Phase {
	return r.phase("hosted", "Secrets and Pods", r.pass.secrets, r.pass.clearUnderWay)
}

// NodesReady waits for every node.
func (r Renewal) NodesReady() engine.Phase { return r.phase("ready", "Nodes Ready", r.pass.nodesReady) }

func (r Renewal) phase(name, title string, layers ...func() []engine.Step) engine.Phase {
	r.pass.phase = name
	phase := engine.Phase{Name: name, Title: title}
	for _, steps := range layers {
		phase.Steps = append(phase.Steps, steps()...)
	}
	return phase
}

// checkNamed says which of the operator's certificates a renewal cannot put in place, and refuses if they are all that it is for.
func (w *renewer) checkNamed(ctx context.Context, l *session.Live) error {
	supplied := l.Cluster.Certificates
	only := slices.Equal(w.parts, []expiry.Group{expiry.Named})
	if len(supplied.Named) == 0 {
		if only {
			return &engine.Problem{
				Cause: "the inventory has no named certificates", Fix: "List the new files in openshift_master_named_certificates.",
			}
		}
		return nil
	}
	places, err := certificatesOn(ctx, l.Primary)
	if err != nil {
		return err
	}
	var problems []error
	var usable []cluster.NamedCertificate
	for _, named := range supplied.Named {
		switch why := whyNotServed(l, named, places); {
		case why == nil:
			usable = append(usable, named)
		case only:
			problems = append(problems, why)
		default:
			l.Notify("named certificate skipped: " + why.Error())
		}
	}
	l.SetCluster(withNamed(l.Cluster, usable...))
	return errors.Join(problems...)
}

func withNamed(c *cluster.Cluster, named ...cluster.NamedCertificate) *cluster.Cluster {
	copied := *c
	copied.Certificates.Named = named
	return &copied
}

func whyNotServed(l *session.Live, named cluster.NamedCertificate, places []expiry.Place) error {
	switch files := l.Cluster.Certificates.Files; {
	case files[named.Cert] == nil || files[named.Key] == nil:
		return &engine.Problem{Cause: "the certificate or key for " + named.Cert + " is missing on this machine",
			Fix: "Put both files at the paths in openshift_master_named_certificates."}
	case !serves(places, named.Cert):
		return &engine.Problem{
			Cause: "the masters do not serve " + named.Cert,
			Fix:   "Give the new files the same names as the old files, or add them with `shiftctl install`.",
		}
	default:
		return guard.NamedCertificatesFit(withNamed(l.Cluster, named), l.Primary.StoredKeys[pki.CABundle])
	}
}
