package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"regexp"
	"slices"

	"k8s.io/client-go/util/keyutil"
)

// A rotation gives each certificate a new key with its new issuer. Otherwise whoever has
// stolen the old key would only need the new certificate, which servers and clients show openly.

var keyBlock = regexp.MustCompile(`-----BEGIN (?:RSA |EC )?PRIVATE KEY-----[A-Za-z0-9+/=\s]*-----END (?:RSA |EC )?PRIVATE KEY-----\r?\n?`)

// newKeys are by the public key that each replaces.
type newKeys map[string]crypto.Signer

// parseSigner takes a kubelet's elliptic key too. It returns nil for one that cannot be read.
func parseSigner(block []byte) crypto.Signer {
	parsed, _ := keyutil.ParsePrivateKeyPEM(block)
	key, _ := parsed.(crypto.Signer)
	return key
}

func publicDER(key crypto.PublicKey) []byte {
	der, _ := x509.MarshalPKIXPublicKey(key) // It was parsed, or made here.
	return der
}

func isKeyOf(key crypto.Signer, c *x509.Certificate) bool {
	return bytes.Equal(publicDER(key.Public()), publicDER(c.PublicKey))
}

// newKeysFor picks, among texts that belong together, the pairs that pass to a new CA.
// Only a place that has the old key gets the new one. A certificate whose key is elsewhere keeps it.
func (r *Renewal) newKeysFor(texts [][]byte, scope Scope) (newKeys, error) {
	if !r.rotates() {
		return nil, nil
	}
	var leaves []*x509.Certificate
	for _, text := range texts {
		found, _ := Embedded(text)
		leaves = append(leaves, slices.DeleteFunc(found, func(c *x509.Certificate) bool {
			return c.IsCA || slices.ContainsFunc(leaves, c.Equal)
		})...)
	}
	replaced := newKeys{}
	for _, c := range leaves {
		if scope.May != nil && !scope.May(c) || !slices.ContainsFunc(r.lineages,
			func(l *lineage) bool { return l.handsOver(c, scope.Stage, r.now) }) {
			continue
		}
		switch keys := keysIn(texts); {
		case slices.ContainsFunc(keys, func(key crypto.Signer) bool { return isKeyOf(key, c) }):
			key, err := r.newKey(c)
			if err != nil {
				return nil, err
			}
			replaced[string(publicDER(c.PublicKey))] = key
		case len(keys) > 0 && len(leaves) == 1:
			// A run was cut off between the key's file and the certificate's.
			replaced[string(publicDER(c.PublicKey))] = keys[0]
		}
	}
	return replaced, nil
}

func (r *Renewal) rotates() bool {
	return slices.ContainsFunc(r.lineages, func(l *lineage) bool { return l.next != nil })
}

func keysIn(texts [][]byte) (keys []crypto.Signer) {
	for _, text := range texts {
		editLists(text, func(list []byte) []byte {
			for _, block := range keyBlock.FindAll(list, -1) {
				if key := parseSigner(block); key != nil {
					keys = append(keys, key)
				}
			}
			return list
		})
	}
	return keys
}

// newKey is of the old one's kind, and the same for every copy of the certificate.
func (r *Renewal) newKey(c *x509.Certificate) (key crypto.Signer, err error) {
	r.made.Lock()
	defer r.made.Unlock()
	if key, known := r.made.keys[purpose(c)]; known {
		return key, nil
	}
	switch old := c.PublicKey.(type) {
	case *ecdsa.PublicKey:
		key, err = ecdsa.GenerateKey(old.Curve, rand.Reader)
	case *rsa.PublicKey:
		key, err = rsa.GenerateKey(rand.Reader, max(keyBits, old.N.BitLen()))
	default:
		key, err = rsa.GenerateKey(rand.Reader, keyBits)
	}
	if err == nil {
		r.made.keys[purpose(c)] = key
	}
	return key, err
}

// recallNewKeys finds the keys that an earlier run has put in the catalogue's files, for the copies that it did not reach.
func (r *Renewal) recallNewKeys(holders []Holder) {
	for _, h := range holders {
		for _, leaf := range (Policy{}).leaves(h) {
			chain, err := ParseCertificates(h.Stored[leaf.pair.Cert()])
			key := parseSigner(h.Stored[leaf.pair.Key()])
			if err == nil && key != nil && slices.ContainsFunc(r.lineages, func(l *lineage) bool {
				return l.next != nil && (Issued(l.next.certificate, chain[0]) || Issued(l.old, chain[0]) && !isKeyOf(key, chain[0]))
			}) {
				r.made.keys[purpose(chain[0])] = key
			}
		}
	}
}

func (k newKeys) rewrite(list []byte) []byte {
	if len(k) == 0 {
		return list
	}
	return keyBlock.ReplaceAllFunc(list, func(block []byte) []byte {
		old := parseSigner(block)
		if old == nil || k[string(publicDER(old.Public()))] == nil {
			return block
		}
		encoded, _ := keyutil.MarshalPrivateKeyToPEM(k[string(publicDER(old.Public()))]) // It is RSA or elliptic.
		return encoded
	})
}

// encodePublicKey is as upstream writes the service accounts'.
func encodePublicKey(key crypto.PublicKey) []byte {
	return encode("PUBLIC KEY", publicDER(key))
}
