package pkitest

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"slices"
	"testing"
	"time"
)

// Aging signs a cluster's certificates again with an earlier end, as the years would leave them.
type Aging struct {
	T       testing.TB
	Signers []tls.Certificate
	End     time.Time
	WithCAs bool
	aged    map[string][]byte
}

var (
	pemCertificate = regexp.MustCompile(`(?s)-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n`)
	pemInBase64    = regexp.MustCompile(`LS0tLS1CRUdJTi[A-Za-z0-9+/=]+`)
)

// Text ages each certificate in a file, be it PEM or PEM in base64.
func (a *Aging) Text(text []byte) []byte {
	if a.aged == nil {
		a.aged = map[string][]byte{}
	}
	text = pemInBase64.ReplaceAllFunc(text, func(encoded []byte) []byte {
		decoded, err := base64.StdEncoding.DecodeString(string(encoded))
		if err != nil {
			a.T.Fatal(err)
		}
		return base64.StdEncoding.AppendEncode(nil, a.Text(decoded))
	})
	return pemCertificate.ReplaceAllFunc(text, func(block []byte) []byte {
		if a.aged[string(block)] == nil {
			a.aged[string(block)] = a.certificate(block)
		}
		return a.aged[string(block)]
	})
}

func (a *Aging) certificate(block []byte) []byte {
	decoded, _ := pem.Decode(block)
	parsed, err := x509.ParseCertificate(decoded.Bytes)
	if err != nil {
		a.T.Fatal(err)
	}
	c := *parsed
	at := slices.IndexFunc(a.Signers, func(ca tls.Certificate) bool { return c.CheckSignatureFrom(ca.Leaf) == nil })
	if at < 0 || c.IsCA && !a.WithCAs {
		return block
	}
	c.NotBefore, c.NotAfter, c.ExtraExtensions = a.End.AddDate(-2, 0, 0), a.End, c.Extensions
	der, err := x509.CreateCertificate(rand.Reader, &c, a.Signers[at].Leaf, c.PublicKey, a.Signers[at].PrivateKey.(crypto.Signer))
	if err != nil {
		a.T.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}
