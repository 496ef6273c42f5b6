package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// parseCertificates parses PEM text that a variable supplies. Nil stands for none.
func parseCertificates(r *vars.Reader, variable string, content []byte) []*x509.Certificate {
	if content == nil {
		return nil
	}
	parsed, err := pki.ParseCertificates(content)
	if err != nil {
		r.Refuse(variable, "gives something that is not a PEM certificate: "+err.Error(), "convert it with `openssl x509`")
	}
	return parsed
}

// validatePair checks an entry's certfile and keyfile, and returns the chain. Nil stands for a file that was not read.
func validatePair(e *vars.Entry, certificate, key []byte) []*x509.Certificate {
	chain := parseCertificates(e.Reader, e.Variable, certificate)
	if len(chain) == 0 {
		return nil
	}
	if _, err := tls.X509KeyPair(certificate, key); key != nil && err != nil {
		e.Refuse("has a keyfile that is not the certificate's unencrypted key",
			"name the matching key, and put its certificate first in the certfile")
	}
	validateDates(e, chain[0], "a certificate")
	if chain[0].PublicKeyAlgorithm == x509.Ed25519 {
		e.Refuse("has an Ed25519 certificate, which 3.11 cannot read", "use RSA or ECDSA")
	}
	if sha1 := []x509.SignatureAlgorithm{x509.SHA1WithRSA, x509.ECDSAWithSHA1}; slices.Contains(sha1, chain[0].SignatureAlgorithm) &&
		!slices.Equal(chain[0].RawIssuer, chain[0].RawSubject) {
		e.Warn("has a certificate signed with SHA-1, which today's clients reject", "have it issued with SHA-256")
	}
	return chain
}

func validateDates(e *vars.Entry, c *x509.Certificate, what string) {
	switch now := time.Now(); {
	case now.After(c.NotAfter):
		e.Refuse("has "+what+" that expired on "+c.NotAfter.Format(time.DateOnly), "renew it")
	case now.Before(c.NotBefore):
		e.Refuse("has "+what+" that is not valid before "+c.NotBefore.Format(time.DateTime)+" UTC", "wait, or set this machine's clock")
	}
}
