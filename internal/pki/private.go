package pki

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"time"
)

// KeyPair is a certificate and its key, as PEM text.
type KeyPair struct{ Cert, Key []byte }

// PrivateCA is a CA that only the parts of one add-on trust.
type PrivateCA KeyPair

// Renewed gives the CA as it is, or a new one if there is none or it has expired.
func (ca PrivateCA) Renewed(name string, days int, now time.Time) (PrivateCA, error) {
	if len(ca.Cert)+len(ca.Key) > 0 {
		if by, err := ca.signer(); err != nil || now.Before(by.certificate.NotAfter) {
			return ca, err
		}
	}
	key, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return ca, err
	}
	cert, err := authority{name: name, days: days}.selfSign(key, now, now.Unix())
	return PrivateCA{cert, encodeKey(key)}, err
}

func (ca PrivateCA) signer() (signer, error) {
	chain, err := ParseCertificates(ca.Cert)
	key, keyErr := parseKey(ca.Key)
	if err := errors.Join(err, keyErr); err != nil {
		return signer{}, fmt.Errorf("the add-on's CA is damaged: %w", err)
	}
	return signer{chain[0], key, chain[:1]}, nil
}

// Identity is what a private CA vouches for, as server and as client.
type Identity struct {
	Name, Organization, Unit string
	Hosts                    []string
	// WithCA puts the CA's certificate after its own.
	WithCA bool
	// Member marks it as Search Guard wants the members of a cluster.
	Member bool
}

// Issue gives a pair that still fits back as it is.
func (ca PrivateCA) Issue(id Identity, live KeyPair, days int, now time.Time) (KeyPair, error) {
	l := leaf{
		pair: Pair(id.Name), commonName: id.Name, names: id.Hosts, days: days, withChain: id.WithCA, amend: id.amend,
		usages: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	pair, err := l.renewed(Material{l.pair.Cert(): live.Cert, l.pair.Key(): live.Key}, ca.signer, now)
	return KeyPair{pair[l.pair.Cert()], pair[l.pair.Key()]}, err
}

// searchGuardMember is the content of the identifier 1.2.3.4.5.5.
var searchGuardMember = []byte{0x2a, 3, 4, 5, 5}

func (id Identity) amend(c *x509.Certificate) {
	if id.Organization != "" {
		c.Subject.Organization, c.Subject.OrganizationalUnit = []string{id.Organization}, []string{id.Unit}
	}
	if !id.Member {
		return
	}
	// crypto/x509 writes no registered identifier, so the whole extension is made here.
	const dnsName, address, registeredID = 2, 7, 8
	var names []asn1.RawValue
	add := func(tag int, content []byte) {
		names = append(names, asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tag, Bytes: content})
	}
	for _, name := range c.DNSNames {
		add(dnsName, []byte(name))
	}
	for _, ip := range c.IPAddresses {
		add(address, firstPresent(ip.To4(), ip))
	}
	add(registeredID, searchGuardMember)
	encoded, _ := asn1.Marshal(names) // Raw values always encode.
	c.ExtraExtensions = []pkix.Extension{{Id: asn1.ObjectIdentifier{2, 5, 29, 17}, Value: encoded}}
}
