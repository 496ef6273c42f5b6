package pki

import (
	"crypto/rsa"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"
)

// lineage is a CA that a cluster has and, in a rotation, the one after it.
type lineage struct {
	authority
	old *x509.Certificate
	// oldKey is nil if it is lost, or has been replaced.
	oldKey *rsa.PrivateKey
	next   *signer
	atOnce bool
	// ofAddOn is true of a private CA, whose certificate is extended under the same key.
	ofAddOn bool
	// former are the CAs whose certificates such a one takes over.
	former []*x509.Certificate
}

// handsOver reports whether the old CA has signed a certificate that the new one is to sign at a stage.
func (l *lineage) handsOver(c *x509.Certificate, stage Stage, now time.Time) bool {
	return l.next != nil && (l.at(stage) >= Reissued || isOutOfDate(c, now) && l.obstacle(now) != nil) && Issued(l.old, c)
}

func (l *lineage) at(stage Stage) Stage {
	switch {
	case l.next == nil:
		return Unchanged
	case l.atOnce:
		return OldDropped
	default:
		return stage
	}
}

func findLineage(a authority, holders []Holder, rotation *Rotation) (*lineage, error) {
	l := &lineage{authority: a}
	var err error
	if i := slices.Index(rotation.CAs(), a.ca); i >= 0 {
		err = l.follow(rotation.Successions[i])
	} else {
		l.old, err = agreedCertificate(a, holders)
	}
	if err != nil {
		return nil, err
	}
	for _, h := range holders {
		if key, err := parseKey(h.Stored[a.pair.Key()]); err == nil && key.PublicKey.Equal(l.old.PublicKey) {
			l.oldKey = key
		}
	}
	return l, nil
}

func (l *lineage) follow(s Succession) error {
	old, oldErr := ParseCertificates([]byte(s.Old))
	chain, newErr := ParseCertificates([]byte(s.New))
	key, keyErr := parseKey([]byte(s.Key))
	if err := errors.Join(oldErr, newErr, keyErr); err != nil {
		return fmt.Errorf("the record of the %s CA's rotation is damaged: %w", s.CA, err)
	}
	l.old, l.next, l.atOnce = old[0], &signer{chain[0], key, Chain(chain[0], chain[1:])}, s.AtOnce
	return nil
}

// agreedCertificate falls back on a copy, as openshift-ansible keeps etcd's pair on one host only.
func agreedCertificate(a authority, holders []Holder) (*x509.Certificate, error) {
	files := []string{a.pair.Cert()}
	for _, c := range caCopies {
		// The wider bundle may begin with a stranger's.
		if c.of == a.pair && c.path != CABundle {
			files = append(files, c.path)
		}
	}
	for _, file := range files {
		// With no time given, none has expired.
		g := &gathering{holders: holders, found: Material{}}
		if found := g.certificate(file); found != nil || len(g.refusals) > 0 {
			return found, errors.Join(g.refusals...)
		}
	}
	return nil, &Refusal{
		Cause: a.pair.Cert() + " was not found on any host",
		Fix:   "Check that this is the cluster's inventory, or restore the file from a backup.",
	}
}

// obstacle says why the old CA cannot sign.
func (l *lineage) obstacle(now time.Time) error {
	fix := fmt.Sprintf("Replace the CA with `shiftctl certs rotate-ca --ca %s`, which also renews its certificates.", l.ca)
	switch {
	case now.After(l.old.NotAfter):
		return &Refusal{Cause: fmt.Sprintf("the %s CA, %s, expired on %s", l.ca, l.pair.Cert(), l.old.NotAfter.Format(time.DateOnly)), Fix: fix}
	case l.oldKey == nil:
		return &Refusal{Cause: fmt.Sprintf("the key of the %s CA, %s, was not found on any host", l.ca, l.pair.Key()), Fix: fix}
	default:
		return nil
	}
}

func storedLeaves(holders []Holder) (leaves []*x509.Certificate) {
	for _, h := range holders {
		for _, l := range (Policy{}).leaves(h) {
			if found, err := ParseCertificates(h.Stored[l.pair.Cert()]); err == nil {
				leaves = append(leaves, found[0])
			}
		}
	}
	return leaves
}
