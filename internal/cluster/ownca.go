package cluster

import (
	"crypto/x509"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// readOwnCA returns nil where the cluster is to make its CA.
func readOwnCA(r *reader, leafDays int) *pki.OwnCA {
	e := r.single("openshift_master_ca_certificate")
	if e == nil {
		return nil
	}
	ca := &pki.OwnCA{Cert: r.keptFileAt(e.variable, e.required("certfile")), Key: r.keptFileAt(e.variable, e.required("keyfile"))}
	e.finish()
	if chain := e.judgePair(ca.Cert, ca.Key); len(chain) > 0 {
		judgeAuthority(e, chain, leafDays)
	}
	return ca
}

func judgeAuthority(e *entry, chain []*x509.Certificate, leafDays int) {
	ca := chain[0]
	switch {
	case !ca.IsCA:
		e.refuse("has a certfile that is not a CA's", "name a certificate with CA:TRUE")
		return
	case ca.KeyUsage != 0 && ca.KeyUsage&x509.KeyUsageCertSign == 0:
		e.refuse("has a CA whose key usage does not include signing certificates", "have it issued with keyCertSign")
	case ca.PublicKeyAlgorithm == x509.ECDSA:
		e.refuse("has an ECDSA CA, and the cluster's certificates are signed with RSA", "use an RSA CA")
	}
	linked := pki.Chain(ca, chain[1:])
	for _, c := range chain[1:] {
		if !slices.ContainsFunc(linked, c.Equal) {
			e.refuse("has a certfile with a certificate that is not in the CA's chain: "+c.Subject.String(), "keep the CA's own, followed by its issuers")
		}
	}
	for depth, c := range linked {
		judgeConstraints(e, c, depth)
		if depth > 0 {
			e.judgeDates(c, "an issuer, "+c.Subject.CommonName+",")
		}
	}
	if now := time.Now(); now.Before(ca.NotAfter) && ca.NotAfter.Before(now.AddDate(0, 0, min(leafDays, 365))) {
		e.reader.warn(e.variable, "has a CA that expires on "+ca.NotAfter.Format(time.DateOnly)+", and the cluster's certificates with it", "use one that lasts longer")
	}
}

// judgeConstraints finds what would make clients reject all that the CA signs.
// depth counts the CAs between this one and a leaf.
func judgeConstraints(e *entry, c *x509.Certificate, depth int) {
	name := c.Subject.CommonName
	if (c.MaxPathLen > 0 || c.MaxPathLenZero) && depth > c.MaxPathLen {
		e.refuse("has a chain that is longer than "+name+" allows", "have the CA issued higher up")
	}
	allows := func(usage x509.ExtKeyUsage) bool {
		return len(c.ExtKeyUsage) == 0 || slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageAny) || slices.Contains(c.ExtKeyUsage, usage)
	}
	if !allows(x509.ExtKeyUsageServerAuth) || !allows(x509.ExtKeyUsageClientAuth) {
		e.refuse("has a CA, "+name+", that may not vouch for both servers and clients", "use one without that limit")
	}
	const service = "kubernetes.default.svc"
	if len(c.PermittedDNSDomains) > 0 && !slices.ContainsFunc(c.PermittedDNSDomains, func(domain string) bool {
		name, suffix := "."+service, "."+strings.TrimPrefix(domain, ".")
		return strings.HasSuffix(name, suffix)
	}) {
		e.refuse("has a CA, "+name+", whose name constraints leave out "+service, "use one without that limit")
	}
}
