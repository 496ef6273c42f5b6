package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math"
	"math/big"
	"net"
	"slices"
	"time"
)

// backdating lets a host whose clock is behind accept a new certificate.
const backdating = time.Hour

type signer struct {
	certificate *x509.Certificate
	key         *rsa.PrivateKey
	// chain begins with the certificate.
	chain []*x509.Certificate
}

func template(subject pkix.Name, days int, now time.Time) (*x509.Certificate, error) {
	serial, err := rand.Int(rand.Reader, big.NewInt(math.MaxInt64))
	if err != nil {
		return nil, err
	}
	return &x509.Certificate{
		SerialNumber:          serial.Add(serial, big.NewInt(1)),
		Subject:               subject,
		NotBefore:             now.Add(-backdating),
		NotAfter:              now.AddDate(0, 0, days),
		SignatureAlgorithm:    x509.SHA256WithRSA,
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageKeyEncipherment,
		BasicConstraintsValid: true,
	}, nil
}

// selfSign takes the stamp for the name apart from the time, since two CAs
// share a name and must not share a subject.
func (a authority) selfSign(key *rsa.PrivateKey, now time.Time, stamp int64) ([]byte, error) {
	t, err := template(pkix.Name{CommonName: fmt.Sprintf("%s@%d", a.name, stamp)}, a.days, now)
	if err != nil {
		return nil, err
	}
	t.IsCA, t.MaxPathLenZero = true, a.signsOnlyLeaves
	t.KeyUsage |= x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, t, t, key.Public(), key)
	return encode("CERTIFICATE", der), err
}

func (l leaf) issue(key *rsa.PrivateKey, by signer, now time.Time) ([]byte, error) {
	t, err := template(pkix.Name{CommonName: l.commonName, Organization: l.groups}, l.days, now)
	if err != nil {
		return nil, err
	}
	t.ExtKeyUsage = l.usages
	// It would stop working with its CA, whatever date it bore.
	if t.NotAfter.After(by.certificate.NotAfter) {
		t.NotAfter = by.certificate.NotAfter
	}
	var addresses []string
	for _, name := range l.names {
		if ip := net.ParseIP(name); ip != nil {
			t.IPAddresses, addresses = append(t.IPAddresses, ip), append(addresses, name)
		} else {
			t.DNSNames = append(t.DNSNames, name)
		}
	}
	if l.addressesAsNames {
		t.DNSNames = append(t.DNSNames, addresses...)
	}
	if l.amend != nil {
		l.amend(t)
	}
	der, err := x509.CreateCertificate(rand.Reader, t, by.certificate, key.Public(), by.key)
	content := encode("CERTIFICATE", der)
	if l.withChain {
		content = append(content, EncodeCertificates(by.chain...)...)
	}
	return content, err
}

// shared is true of a client's pair that names no host.
func (l leaf) shared() bool { return l.usages[0] == x509.ExtKeyUsageClientAuth && len(l.names) == 0 }

// fits reports whether a stored pair still does its job. Names beyond those
// wanted do no harm, and may be the operator's.
func (l leaf) fits(stored Material, by signer, now time.Time) bool {
	certificates, err := ParseCertificates(stored[l.pair.Cert()])
	if err != nil {
		return false
	}
	c := certificates[0]
	key, err := parseKey(stored[l.pair.Key()])
	if err != nil || !key.PublicKey.Equal(c.PublicKey) || !Issued(by.certificate, c) || now.After(c.NotAfter) {
		return false
	}
	if l.shared() && c.Subject.CommonName != l.commonName || l.withChain && !holdsAll(certificates, by.chain[1:]) {
		return false
	}
	return containsAll(c.Subject.Organization, l.groups) && containsAll(c.ExtKeyUsage, l.usages) &&
		!slices.ContainsFunc(l.names, func(name string) bool { return c.VerifyHostname(name) != nil })
}

func containsAll[T comparable](have, want []T) bool {
	return !slices.ContainsFunc(want, func(item T) bool { return !slices.Contains(have, item) })
}
