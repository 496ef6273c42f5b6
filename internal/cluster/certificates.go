package cluster

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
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
		r.Refuse(variable, "contains something that is not a PEM certificate: "+err.Error(), "convert it with `openssl x509`")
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
	if pki.DependsOnSHA1(chain[0]) {
		e.Warn("has a certificate signed with SHA-1, which current clients reject", "have it issued with SHA-256")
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

// missingLink says what clients that trust only a root would lack, or is empty. The server sends some
// certificates, its own first. Others are known, but are not sent.
func missingLink(sent, known []*x509.Certificate) (what, fix string) {
	if len(sent) == 0 {
		return "", ""
	}
	chain := pki.Chain(sent[0], sent[1:])
	last := chain[len(chain)-1]
	issuers := pki.Chain(last, known)[1:]
	const appendIt = "append that certificate to the certfile"
	switch {
	case pki.IsSelfSigned(last):
	case len(issuers) > 0 && !pki.IsSelfSigned(issuers[0]):
		return "has the intermediate " + issuers[0].Subject.String() + " only in its cafile, which is not sent to clients", appendIt
	case len(chain) == 1 && len(known) == 0:
		return "lacks the certificate of its issuer, " + last.Issuer.String() + ", so no chain is sent to clients", appendIt
	}
	return "", ""
}

// checkPublicName warns where users would be shown none of the operator's certificates for the API.
func checkPublicName(master *Reader, c *Cluster) {
	public := cmp.Or(c.Master.PublicHostname, c.Hosts[0].publicHostname)
	names := []string{public}
	if public == "" {
		names = []string{strings.ToLower(c.Hosts[0].Name), c.Master.ClusterHostname}
	}
	if named := c.Certificates.Named; len(named) > 0 && !slices.ContainsFunc(named, func(n NamedCertificate) bool {
		return n.Names == nil || slices.ContainsFunc(names, n.Covers)
	}) {
		master.Warn(namedVariable, "has no certificate for the public API hostname "+names[0]+", so users get the certificate signed by the "+
			"cluster's CA",
			"set openshift_master_cluster_public_hostname to a name that one of the certificates covers")
	}
}

// CheckRouteCertificate warns of what browsers would reject in a route's certificate. A router sends the CA along.
func (r *Reader) CheckRouteCertificate(variable, host string, certificate, ca []byte) {
	sent, err := pki.ParseCertificates(pki.JoinPEM(certificate, ca))
	if certificate == nil || err != nil {
		return // That has been refused, or the masters have the file.
	}
	if host != "" && !Covers(sent[0], host) {
		r.Warn(variable, "does not cover "+host+", so browsers will show a warning", "have it issued for that name, or change the name")
	}
	if what, fix := missingLink(sent, nil); what != "" {
		r.Warn(variable, what, fix)
	}
}
