package cluster

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// readOwnCA returns nil where the cluster is to make its CA.
func readOwnCA(r *Reader, leafDays int) *pki.OwnCA {
	e := r.Single("openshift_master_ca_certificate")
	if e == nil {
		return nil
	}
	ca := &pki.OwnCA{Cert: r.KeptFileAt(e.Variable, e.Required("certfile")), Key: r.KeptFileAt(e.Variable, e.Required("keyfile"))}
	e.Finish()
	if chain := validatePair(e, ca.Cert, ca.Key); len(chain) > 0 {
		validateAuthority(e, chain, leafDays)
	}
	return ca
}

func validateAuthority(e *vars.Entry, chain []*x509.Certificate, leafDays int) {
	ca := chain[0]
	switch {
	case !ca.IsCA:
		e.Refuse("has a certfile that is not a CA certificate", "name a certificate with CA:TRUE")
		return
	case ca.KeyUsage != 0 && ca.KeyUsage&x509.KeyUsageCertSign == 0:
		e.Refuse("has a CA whose key usage does not include signing certificates", "have it issued with keyCertSign")
	case ca.PublicKeyAlgorithm == x509.ECDSA:
		e.Refuse("has an ECDSA CA, but the cluster's certificates must be signed with RSA", "use an RSA CA")
	}
	linked := pki.Chain(ca, chain[1:])
	for _, c := range chain[1:] {
		if !slices.ContainsFunc(linked, c.Equal) {
			e.Refuse("has a certfile with a certificate that is not in the CA's chain: "+c.Subject.String(),
				"keep only the CA's certificate, followed by its issuers")
		}
	}
	for depth, c := range linked {
		validateConstraints(e, c, depth)
		if depth > 0 {
			validateDates(e, c, "an issuer, "+c.Subject.CommonName+",")
		}
	}
	if now := time.Now(); now.Before(ca.NotAfter) && ca.NotAfter.Before(now.AddDate(0, 0, min(leafDays, 365))) {
		e.Reader.Warn(e.Variable, "has a CA that expires on "+ca.NotAfter.Format(time.DateOnly)+", and the cluster's certificates expire with it",
			"use a CA that is valid for longer")
	}
}

// validateConstraints finds what would make clients reject all that the CA signs.
// depth counts the CAs between this one and a leaf.
func validateConstraints(e *vars.Entry, c *x509.Certificate, depth int) {
	name := c.Subject.CommonName
	if (c.MaxPathLen > 0 || c.MaxPathLenZero) && depth > c.MaxPathLen {
		e.Refuse("has a chain that is longer than "+name+" allows", "have the CA issued closer to the root")
	}
	allows := func(usage x509.ExtKeyUsage) bool {
		return len(c.ExtKeyUsage) == 0 || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny) || slices.Contains(c.ExtKeyUsage, usage)
	}
	if !allows(x509.ExtKeyUsageServerAuth) || !allows(x509.ExtKeyUsageClientAuth) {
		e.Refuse("has a CA, "+name+", that may not sign both server and client certificates", "use a CA without that restriction")
	}
	const service = "kubernetes.default.svc"
	if len(c.PermittedDNSDomains) > 0 && !slices.ContainsFunc(c.PermittedDNSDomains, func(domain string) bool {
		name, suffix := "."+service, "."+strings.TrimPrefix(domain, ".")
		return strings.HasSuffix(name, suffix)
	}) {
		e.Refuse("has a CA, "+name+", whose name constraints exclude "+service, "use a CA without that restriction")
	}
}
