// Package pkitest makes the certificates that an operator would bring.
package pkitest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"
)

// Pair is a certificate with its key, which is in PKCS#8.
type Pair struct {
	Cert, Key []byte

	parsed *x509.Certificate
	signer crypto.Signer
}

// Issue signs with the issuer, or with nil the certificate itself. Unless the template has dates, it lasts ten years.
func Issue(t testing.TB, issuer *Pair, name string, template x509.Certificate) *Pair {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(err)
	template.Subject.CommonName = name
	if template.NotAfter.IsZero() {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(10, 0, 0)
	}
	if issuer == nil {
		issuer = &Pair{parsed: &template, signer: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, &template, issuer.parsed, key.Public(), issuer.signer)
	check(err)
	parsed, err := x509.ParseCertificate(der)
	check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	return &Pair{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}),
		parsed, key,
	}
}

// Load takes a pair that was made elsewhere, so that it can sign.
func Load(t testing.TB, cert, key []byte) *Pair {
	t.Helper()
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		t.Fatal(err)
	}
	return &Pair{cert, key, pair.Leaf, pair.PrivateKey.(crypto.Signer)}
}

// Authority is the template of a CA.
func Authority() x509.Certificate {
	return x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign}
}

// Server is the template of a server's certificate.
func Server(names ...string) x509.Certificate {
	return x509.Certificate{DNSNames: names, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
}
