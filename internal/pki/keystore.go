package pki

import (
	"bytes"
	"crypto/x509"
	"errors"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
)

const caAlias = "sig-ca"

// The passwords that Elasticsearch's image expects. They protect nothing.
const (
	KeyStorePassword   = "kspass"
	TrustStorePassword = "tspass"
)

// KeyStore gives a Java key store with an identity's pair and the CA. One that
// still fits comes back as it is: each writing is salted anew.
func (ca PrivateCA) KeyStore(id Identity, live []byte, password string, days int, now time.Time) ([]byte, error) {
	var held KeyPair
	if entry, err := loadStore(live, password).GetPrivateKeyEntry(id.Name, []byte(password)); err == nil && len(entry.CertificateChain) > 0 {
		held = KeyPair{encode("CERTIFICATE", entry.CertificateChain[0].Content), encode("PRIVATE KEY", entry.PrivateKey)}
	}
	id.WithCA = true
	pair, err := ca.Issue(id, held, days, now)
	if err != nil || bytes.Equal(pair.Cert, held.Cert) {
		return live, err
	}
	chain, err := ParseCertificates(pair.Cert)
	if err != nil {
		return nil, err
	}
	key, err := parseKey(pair.Key)
	if err != nil {
		return nil, err
	}
	entry := keystore.PrivateKeyEntry{CreationTime: now, CertificateChain: []keystore.Certificate{stored(chain[0]), stored(chain[1])}}
	if entry.PrivateKey, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
		return nil, err
	}
	store := keystore.New()
	if err := store.SetPrivateKeyEntry(id.Name, entry, []byte(password)); err != nil {
		return nil, err
	}
	return saveStore(store, chain[1], password, now)
}

// TrustStore gives a Java key store that holds the CA. One that does comes back as it is.
func (ca PrivateCA) TrustStore(live []byte, password string, now time.Time) ([]byte, error) {
	by, err := ca.signer()
	if err != nil {
		return nil, err
	}
	if entry, err := loadStore(live, password).GetTrustedCertificateEntry(caAlias); err == nil &&
		bytes.Equal(entry.Certificate.Content, by.certificate.Raw) {
		return live, nil
	}
	return saveStore(keystore.New(), by.certificate, password, now)
}

func stored(c *x509.Certificate) keystore.Certificate {
	return keystore.Certificate{Type: "X.509", Content: c.Raw}
}

// loadStore takes a key store that cannot be read for an empty one.
func loadStore(content []byte, password string) keystore.KeyStore {
	if store := keystore.New(); store.Load(bytes.NewReader(content), []byte(password)) == nil {
		return store
	}
	return keystore.New()
}

func saveStore(store keystore.KeyStore, ca *x509.Certificate, password string, now time.Time) ([]byte, error) {
	if err := store.SetTrustedCertificateEntry(caAlias,
		keystore.TrustedCertificateEntry{CreationTime: now, Certificate: stored(ca)}); err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err := store.Store(&content, []byte(password))
	return content.Bytes(), err
}

func isKeyStore(content []byte) bool { return bytes.HasPrefix(content, []byte{0xfe, 0xed, 0xfe, 0xed}) }

// editKeyStore hands over each certificate as PEM text. A store with another password stays as it is.
func editKeyStore(content []byte, edit func([]byte) ([]byte, error)) ([]byte, error) {
	password := KeyStorePassword
	if len(loadStore(content, password).Aliases()) == 0 {
		password = TrustStorePassword
	}
	store, changed := loadStore(content, password), false
	var failures []error
	editOne := func(held *keystore.Certificate) {
		text, err := edit(encode("CERTIFICATE", held.Content))
		failures = append(failures, err)
		if edited := parseBlock(text); edited != nil && !bytes.Equal(edited.Raw, held.Content) {
			*held, changed = stored(edited), true
		}
	}
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			editOne(&entry.Certificate)
			failures = append(failures, store.SetTrustedCertificateEntry(alias, entry))
		} else if entry, err := store.GetPrivateKeyEntry(alias, []byte(password)); err == nil {
			for i := range entry.CertificateChain {
				editOne(&entry.CertificateChain[i])
			}
			failures = append(failures, store.SetPrivateKeyEntry(alias, entry, []byte(password)))
		}
	}
	if err := errors.Join(failures...); err != nil || !changed {
		return content, err
	}
	var edited bytes.Buffer
	err := store.Store(&edited, []byte(password))
	return edited.Bytes(), err
}
