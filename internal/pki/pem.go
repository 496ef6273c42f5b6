package pki

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

func encode(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// encodeKey writes PKCS#1, which is all that some of 3.11's tools read.
func encodeKey(key *rsa.PrivateKey) []byte {
	return encode("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}

func parseKey(content []byte) (*rsa.PrivateKey, error) {
	block, rest := pem.Decode(content)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil, errors.New("the file contains no PEM key")
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key, nil
	}
	parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok {
		return nil, errors.New("the key is not an RSA key")
	}
	return key, nil
}

// ParseCertificates reads every certificate in PEM text, and fails on none.
func ParseCertificates(content []byte) ([]*x509.Certificate, error) {
	var certificates []*x509.Certificate
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, errors.New("the file contains no certificate")
	}
	return certificates, nil
}

// EncodeCertificates is the reverse of ParseCertificates.
func EncodeCertificates(certificates ...*x509.Certificate) []byte {
	var content []byte
	for _, c := range certificates {
		content = append(content, encode("CERTIFICATE", c.Raw)...)
	}
	return content
}

func holdsAll(held, wanted []*x509.Certificate) bool {
	return !slices.ContainsFunc(wanted, func(c *x509.Certificate) bool { return !slices.ContainsFunc(held, c.Equal) })
}

// withAll appends to a bundle the certificates that it lacks.
func withAll(bundle, more []byte) []byte {
	held, _ := ParseCertificates(bundle)
	wanted, _ := ParseCertificates(more)
	for _, c := range wanted {
		if slices.ContainsFunc(held, c.Equal) {
			continue
		}
		if len(bundle) > 0 && bundle[len(bundle)-1] != '\n' {
			bundle = slices.Concat(bundle, []byte("\n"))
		}
		held, bundle = append(held, c), slices.Concat(bundle, EncodeCertificates(c))
	}
	return bundle
}

// Contains reports whether a bundle holds the first certificate of ca.
func Contains(bundle, ca []byte) bool {
	wanted, err := ParseCertificates(ca)
	if err != nil {
		return false
	}
	held, _ := ParseCertificates(bundle)
	return slices.ContainsFunc(held, wanted[0].Equal)
}

// Fingerprint names the first certificate of PEM text, for messages.
func Fingerprint(content []byte) string {
	certificates, err := ParseCertificates(content)
	if err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%s, SHA-256 %x", certificates[0].Subject.CommonName, sha256.Sum256(certificates[0].Raw))
}

// JoinPEM joins files, and allows for one without its last newline.
func JoinPEM(parts ...[]byte) (joined []byte) {
	for _, part := range parts {
		if len(part) > 0 {
			joined = slices.Concat(joined, bytes.TrimSpace(part), []byte("\n"))
		}
	}
	return joined
}

// Distrusts reports whether a bundle can be read, and lacks a CA.
func Distrusts(bundle, ca []byte) bool {
	_, unreadable := ParseCertificates(bundle)
	return unreadable == nil && !Contains(bundle, ca)
}
