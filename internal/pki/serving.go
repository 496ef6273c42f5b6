package pki

import (
	"crypto/x509"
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
