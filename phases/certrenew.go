package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/inventory"
)

const renewCommand = "certs renew"

// RenewCertificates plans new dates for all that a cluster's CAs have signed,
// whoever installed it and whether or not it is up. With parts (etcd, master, node,
// router, registry, service, named) it renews only those.
func RenewCertificates(inv *inventory.Inventory, parts []string, options Options) (*Plan, error) {
	chosen, err := choose("part", parts, expiry.Parts)
	if err != nil {
		return nil, err
	}
	if len(chosen) == 0 {
		chosen = expiry.Parts
	}
	contents := func(r *run) []engine.Phase { return (&renewer{run: r, parts: chosen, early: true}).renewalPhases() }
	renewing := conduct{deed: "restart parts of the cluster with new certificates", tellsExpiry: true}
	request := options.forRoles(cluster.AllGrowth)
	request.NamedCertificates = slices.Contains(chosen, expiry.Named)
	plan, unsound := certsPlan(renewCommand, renewing, contents, inv, request)
	if unsound == nil || len(parts) > 0 {
		return plan, unsound
	}
	// A bought certificate that has lapsed too must not keep the cluster down.
	request.NamedCertificates = false
	if plan, err = certsPlan(renewCommand, renewing, contents, inv, request); err == nil {
		plan.problems = append(plan.problems, Problem{Severity: SeverityWarning, Message: "the named certificates stay as they are: " + strings.ReplaceAll(unsound.Error(), "\n", "; ")})
	}
	return plan, err
}

// renewalPhases is the renewal's table of contents.
func (w *renewer) renewalPhases() []engine.Phase {
	p := &pass{renewer: w}
	phase := func(name, title string, steps func() []engine.Step) engine.Phase {
		p.phase = name
		return engine.Phase{Name: name, Title: title, Steps: steps()}
	}
	return []engine.Phase{
		w.initialize(w.requireAsInventoried, w.refuseOtherClocks, w.refuseRotation, w.findCAs, w.refuseStandstill, w.refuseUnservedNames, w.noticeSmallQuorum),
		w.backUp(),
		phase("certificates", "Certificates", p.files),
		phase("control-plane", "Control Plane", p.controlPlane),
		phase("nodes", "Nodes", p.nodes),
		phase("hosted", "Secrets and Pods", p.hosted),
		phase("ready", "Nodes Ready", p.nodesReady),
	}
}

// choose reads the words of a flag.
func choose[T ~string](what string, words []string, known []T) ([]T, error) {
	var chosen []T
	for _, word := range words {
		if !slices.Contains(known, T(word)) {
			return nil, fmt.Errorf("there is no %s %q; name one of %s", what, word, joined(known))
		}
		if !slices.Contains(chosen, T(word)) {
			chosen = append(chosen, T(word))
		}
	}
	return chosen, nil
}

func joined[T ~string](words []T) string {
	var texts []string
	for _, word := range words {
		texts = append(texts, string(word))
	}
	return strings.Join(texts, ", ")
}

// refuseUnservedNames says which of the operator's certificates a renewal cannot put in place, and
// refuses if they are all that it is for.
func (w *renewer) refuseUnservedNames(ctx context.Context) error {
	supplied, only := w.cluster.Certificates, slices.Equal(w.parts, []expiry.Part{expiry.Named})
	if len(supplied.Named) == 0 {
		if only {
			return &engine.Problem{Cause: "the inventory has no named certificates", Fix: "Name the new files in openshift_master_named_certificates."}
		}
		return nil
	}
	places, err := w.control.certificates(ctx)
	if err != nil {
		return err
	}
	var problems []error
	var sound []cluster.NamedCertificate
	for _, named := range supplied.Named {
		switch why := w.whyNotServed(named, places); {
		case why == nil:
			sound = append(sound, named)
		case only:
			problems = append(problems, why)
		default:
			engine.Notify(ctx, "left as it is: "+why.Error())
		}
	}
	w.setCluster(w.withNamed(sound...))
	return errors.Join(problems...)
}

func (w *renewer) withNamed(named ...cluster.NamedCertificate) *cluster.Cluster {
	copied := *w.cluster
	copied.Certificates.Named = named
	return &copied
}

func (w *renewer) whyNotServed(named cluster.NamedCertificate, places []expiry.Place) error {
	switch files := w.cluster.Certificates.Files; {
	case files[named.Cert] == nil || files[named.Key] == nil:
		return &engine.Problem{Cause: "the pair for " + named.Cert + " is not on this machine", Fix: "Put it where the inventory says."}
	case !serves(places, named.Cert):
		return &engine.Problem{Cause: "the masters do not serve " + named.Cert, Fix: "Give the new files the names of the old ones, or add them with `shiftctl install`."}
	default:
		return checks.NamedCertificatesFit(w.withNamed(named), w.control.stored[pki.CABundle])
	}
}
