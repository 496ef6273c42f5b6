package pki

import (
	"bytes"
	"crypto/x509"
	"errors"
	"slices"
)

// Issued reports whether one certificate has signed another. It accepts SHA-1,
// which the servers do and today's Go will not verify.
func Issued(by, c *x509.Certificate) bool {
	if !bytes.Equal(by.RawSubject, c.RawIssuer) {
		return false
	}
	err := c.CheckSignatureFrom(by)
	// That error comes before any look at the signature.
	if errors.As(err, new(x509.InsecureAlgorithmError)) {
		err = by.CheckSignature(c.SignatureAlgorithm, c.RawTBSCertificate, c.Signature)
	}
	return err == nil
}

// Chain follows a certificate's issuers through a pool as far as they go. It begins with the certificate.
func Chain(c *x509.Certificate, pool []*x509.Certificate) []*x509.Certificate {
	chain := []*x509.Certificate{c}
	for {
		i := slices.IndexFunc(pool, func(by *x509.Certificate) bool {
			return !slices.ContainsFunc(chain, by.Equal) && Issued(by, chain[len(chain)-1])
		})
		if i < 0 {
			return chain
		}
		chain = append(chain, pool[i])
	}
}

// Trusts reports whether a client with a bundle accepts what a server presents:
// its certificate, followed by any intermediates.
func Trusts(bundle, presented []byte) bool {
	anchors, _ := ParseCertificates(bundle)
	served, err := ParseCertificates(presented)
	return err == nil && slices.ContainsFunc(Chain(served[0], slices.Concat(anchors, served[1:])), func(c *x509.Certificate) bool {
		return slices.ContainsFunc(anchors, c.Equal)
	})
}

// IsSelfSigned reports whether a certificate names itself as its issuer.
func IsSelfSigned(c *x509.Certificate) bool { return bytes.Equal(c.RawIssuer, c.RawSubject) }

// DependsOnSHA1 reports whether clients would have to verify a SHA-1 signature. Nobody verifies a root's own.
func DependsOnSHA1(c *x509.Certificate) bool {
	return (c.SignatureAlgorithm == x509.SHA1WithRSA || c.SignatureAlgorithm == x509.ECDSAWithSHA1) && !IsSelfSigned(c)
}
