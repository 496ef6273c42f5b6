package pki

import (
	"crypto/x509"
	"slices"
	"time"
)

// Serving gives a server's pair for some names under the cluster's CA, with the
// chain after the certificate. A pair that still fits comes back as it is.
func (m Material) Serving(cert, key []byte, names []string, days int, now time.Time) (newCert, newKey []byte, err error) {
	l := leaf{
		pair: "serving", commonName: names[0], names: names, days: days,
		usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, addressesAsNames: true, withChain: true,
	}
	pair, err := l.renewed(Material{l.pair.Cert(): cert, l.pair.Key(): key}, m.clusterSigner, now)
	return pair[l.pair.Cert()], pair[l.pair.Key()], err
}

func (m Material) clusterSigner() (signer, error) {
	ca, err := ParseCertificates(m[ClusterCA.Cert()])
	if err != nil {
		return signer{}, err
	}
	issuers, _ := ParseCertificates(m[CABundle])
	key, err := parseKey(m[ClusterCA.Key()])
	return signer{ca[0], key, Chain(ca[0], issuers)}, err
}

// Administrator gives a new pair for the cluster's administrator, and the time at which it ends. Nothing can revoke it sooner.
func (m Material) Administrator(lifetime time.Duration, now time.Time) (_ KeyPair, end time.Time, _ error) {
	by, err := m.clusterSigner()
	switch {
	case err != nil || !by.key.PublicKey.Equal(by.certificate.PublicKey):
		return KeyPair{}, end, &Refusal{Cause: ClusterCA.Cert() + " and its key are missing or damaged", Fix: "See `shiftctl doctor`."}
	case now.After(by.certificate.NotAfter):
		return KeyPair{}, end, &Refusal{Cause: ClusterCA.Cert() + " has expired", Fix: "Replace it with `shiftctl certs rotate-ca`."}
	}
	end = slices.MinFunc([]time.Time{now.Add(lifetime), by.certificate.NotAfter}, time.Time.Compare)
	l := leaf{
		pair: Admin, commonName: AdminUser, groups: []string{"system:cluster-admins"}, usages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		amend: func(c *x509.Certificate) { c.NotAfter = end },
	}
	pair, err := l.renewed(nil, func() (signer, error) { return by, nil }, now)
	return KeyPair{pair[Admin.Cert()], pair[Admin.Key()]}, end, err
}
