// Package vault decrypts what ansible-vault writes, in its formats 1.1 and 1.2.
package vault

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
)

const (
	marker     = "$ANSIBLE_VAULT"
	iterations = 10_000
	keySize    = 32
)

var (
	errFormat  = errors.New("is in a vault format other than 1.1 or 1.2 with AES256; encrypt it again with ansible-vault")
	errDamaged = errors.New("is not a complete vault; restore it, or encrypt it again with ansible-vault")
)

// IsEncrypted reports whether a file's text is a vault.
func IsEncrypted(text string) bool { return strings.HasPrefix(text, marker) }

// Envelope is one encrypted text.
type Envelope struct {
	// ID is the label of the password, in format 1.2.
	ID                    string
	salt, mac, ciphertext []byte
}

// Parse reads a vault. Its errors continue a sentence that names the vault.
func Parse(text string) (*Envelope, error) {
	header, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	fields := strings.Split(strings.TrimSpace(header), ";")
	if len(fields) < 3 || fields[0] != marker || body == "" {
		return nil, errDamaged
	}
	if fields[1] != "1.1" && fields[1] != "1.2" || fields[2] != "AES256" {
		return nil, errFormat
	}
	e := &Envelope{}
	if len(fields) > 3 {
		e.ID = fields[3]
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	parts := strings.SplitN(string(inner), "\n", 3)
	if err != nil || len(parts) != 3 {
		return nil, errDamaged
	}
	for i, field := range []*[]byte{&e.salt, &e.mac, &e.ciphertext} {
		if *field, err = hex.DecodeString(parts[i]); err != nil {
			return nil, errDamaged
		}
	}
	if len(e.mac) != sha256.Size || len(e.ciphertext) == 0 || len(e.ciphertext)%aes.BlockSize != 0 {
		return nil, errDamaged
	}
	return e, nil
}

// Open gives the plain text, if the password is the right one.
func (e *Envelope) Open(password string) (string, bool) {
	keys, err := pbkdf2.Key(sha256.New, password, e.salt, iterations, 2*keySize+aes.BlockSize)
	if err != nil {
		return "", false
	}
	mac := hmac.New(sha256.New, keys[keySize:2*keySize])
	mac.Write(e.ciphertext)
	block, err := aes.NewCipher(keys[:keySize])
	if err != nil || !hmac.Equal(mac.Sum(nil), e.mac) {
		return "", false
	}
	padded := make([]byte, len(e.ciphertext))
	cipher.NewCTR(block, keys[2*keySize:]).XORKeyStream(padded, e.ciphertext)
	padding := int(padded[len(padded)-1])
	if padding == 0 || padding > aes.BlockSize {
		return "", false
	}
	return string(padded[:len(padded)-padding]), true
}
