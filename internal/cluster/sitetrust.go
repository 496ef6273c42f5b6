package cluster

import (
	"crypto/x509"
	"slices"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// SiteCAsSetting names where the CAs of a site's registries, repositories and proxy are given.
const SiteCAsSetting = "shiftctl_trusted_ca_files"

// readSiteCAs keeps only the certificates, in case a file has a key too.
func readSiteCAs(r *Reader) []byte {
	var all []*x509.Certificate
	for _, file := range r.Words(SiteCAsSetting) {
		for _, certificate := range parseCertificates(r.Reader, SiteCAsSetting, r.FileAt(SiteCAsSetting, file)) {
			if certificate.PublicKeyAlgorithm == x509.Ed25519 {
				r.Refuse(SiteCAsSetting, "has a certificate with an Ed25519 key, which docker 1.13 and the servers cannot read",
					"use a CA with an RSA or ECDSA key")
			}
			if !slices.ContainsFunc(all, certificate.Equal) {
				all = append(all, certificate)
			}
		}
	}
	return pki.EncodeCertificates(all...)
}
