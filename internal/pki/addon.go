package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"fmt"
	"slices"
)

// WithAddOn returns a renewal that also renews what a private CA has signed. If that CA would end before its new
// certificates, it is signed again with the same key and name, so that pods with either certificate of it trust each other.
// It takes the place of the former CAs, whose keys are lost.
func (r *Renewal) WithAddOn(ca PrivateCA, former ...*x509.Certificate) (*Renewal, error) {
	by, err := ca.signer()
	if err != nil {
		return nil, err
	}
	current, end := by.certificate, r.now.AddDate(0, 0, r.policy.CADays)
	if current.NotAfter.Before(r.now.AddDate(0, 0, r.policy.LeafDays)) && !r.isFresh(current, end) && Issued(current, current) {
		if current, err = r.extended(by); err != nil {
			return nil, fmt.Errorf("extending the CA %s: %w", by.certificate.Subject.CommonName, err)
		}
	}
	wider := *r
	wider.lineages = append(slices.Clone(r.lineages),
		&lineage{authority: authority{ca: "add-on"}, old: current, oldKey: by.key, ofAddOn: true, former: former})
	return &wider, nil
}

func (r *Renewal) extended(ca signer) (*x509.Certificate, error) {
	t, err := template(ca.certificate.Subject, r.policy.CADays, r.now)
	if err != nil {
		return nil, err
	}
	t.RawSubject, t.SubjectKeyId, t.IsCA = ca.certificate.RawSubject, ca.certificate.SubjectKeyId, true
	t.KeyUsage |= x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, t, t, ca.key.Public(), ca.key)
	if err != nil {
		return nil, err
	}
	return x509.ParseCertificate(der)
}

// withExtendedCA replaces the earlier certificates of a private CA.
func (l *lineage) withExtendedCA(list []byte) []byte {
	if !l.ofAddOn {
		return list
	}
	return editBlocks(list, func(c *x509.Certificate) []*x509.Certificate {
		if c.IsCA && SameCA(c, l.old) || slices.ContainsFunc(l.former, c.Equal) {
			c = l.old
		}
		return []*x509.Certificate{c}
	})
}

// SameCA is true of two certificates of one CA, whatever their dates.
func SameCA(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubject, b.RawSubject) && bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo)
}

// WithoutCAs takes some certificates out of PEM text.
func WithoutCAs(list []byte, unwanted func(*x509.Certificate) bool) []byte {
	return editBlocks(list, func(c *x509.Certificate) []*x509.Certificate {
		return slices.DeleteFunc([]*x509.Certificate{c}, unwanted)
	})
}
