package pki

import (
	"bytes"
	"encoding/pem"
	"errors"
	"maps"
	"path"
	"slices"
)

// Damage says why a file of the catalogue cannot be used as it is. It is nil for one that is valid, or absent.
func Damage(file string, content []byte) error {
	switch {
	case content == nil:
		return nil
	case file == ServiceAccountPublicKey:
		if block, _ := pem.Decode(content); block == nil {
			return errors.New("the file contains no PEM key")
		}
		return nil
	case path.Ext(file) == ".key":
		_, err := parseKey(content)
		return err
	}
	certificates, err := ParseCertificates(content)
	if err == nil && len(certificates) != bytes.Count(content, []byte("-----BEGIN CERTIFICATE")) {
		return errors.New("a certificate in the file is truncated")
	}
	return err
}

// withoutDamage takes a damaged file for absent, but keeps the certificates that can still be read.
func withoutDamage(holders []Holder) []Holder {
	holders = slices.Clone(holders)
	for i, h := range holders {
		holders[i].Stored = maps.Clone(h.Stored)
		for file, content := range h.Stored {
			if Damage(file, content) == nil {
				continue
			}
			delete(holders[i].Stored, file)
			if left, err := ParseCertificates(content); err == nil {
				holders[i].Stored[file] = EncodeCertificates(left...)
			}
		}
	}
	return holders
}

// recoverCertificates gives a CA whose certificate is on no host the copy that a bundle has, by its key.
func recoverCertificates(holders []Holder) {
	for _, a := range (Policy{}).authorities() {
		if slices.ContainsFunc(holders, func(h Holder) bool { return h.Stored[a.pair.Cert()] != nil }) {
			continue
		}
		for _, h := range holders {
			key, err := parseKey(h.Stored[a.pair.Key()])
			if err != nil {
				continue
			}
			for _, c := range caCopies {
				copies, _ := ParseCertificates(h.Stored[c.path])
				for _, found := range copies {
					if c.of == a.pair && key.PublicKey.Equal(found.PublicKey) {
						h.Stored[a.pair.Cert()] = EncodeCertificates(found)
					}
				}
			}
		}
	}
}
