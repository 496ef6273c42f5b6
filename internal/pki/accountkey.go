package pki

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/client-go/util/keyutil"
)

// RetiredAccountKeys lists the public halves of the cluster's former keys for service accounts.
// No server reads it. A restore knows the cluster's older backups by it.
const RetiredAccountKeys = MasterDir + "/serviceaccounts.retired.keys"

// RetiredSessionSecrets is the line of RetiredAccountKeys that names a former file of session secrets.
func RetiredSessionSecrets(content []byte) string {
	return fmt.Sprintf("session secrets with SHA-256 %x\n", sha256.Sum256(content))
}

// AccountKeyChange is the key that has signed the service accounts' tokens, and the one that takes its place.
type AccountKeyChange struct {
	old *rsa.PublicKey
	key *rsa.PrivateKey
}

// NewAccountKeyChange takes PEM text. Of the old key either half will do.
func NewAccountKeyChange(old, key []byte) (*AccountKeyChange, error) {
	public, oldErr := keyutil.ParsePublicKeysPEM(old)
	private, keyErr := parseKey(key)
	if err := errors.Join(oldErr, keyErr); err != nil {
		return nil, fmt.Errorf("a service account signing key is damaged: %w", err)
	}
	former, isRSA := public[0].(*rsa.PublicKey)
	if !isRSA {
		return nil, errors.New("the service account signing key is not an RSA key")
	}
	return &AccountKeyChange{former, private}, nil
}

// ListsKey reports whether PEM text has the public half of a key.
func ListsKey(list, key []byte) bool {
	listed, _ := keyutil.ParsePublicKeysPEM(list)
	private, err := parseKey(key)
	return err == nil && slices.ContainsFunc(listed, func(public any) bool { return private.PublicKey.Equal(public) })
}

// PrivateKey is the new one's file.
func (a *AccountKeyChange) PrivateKey() []byte { return encodeKey(a.key) }

// PublicKeys brings the file of trusted keys to a stage, and keeps any others that it has.
func (a *AccountKeyChange) PublicKeys(live []byte, stage Stage) []byte {
	var others []byte
	for block, rest := pem.Decode(live); block != nil; block, rest = pem.Decode(rest) {
		if listed, _ := keyutil.ParsePublicKeysPEM(pem.EncodeToMemory(block)); len(listed) == 0 ||
			!a.old.Equal(listed[0]) && !a.key.PublicKey.Equal(listed[0]) {
			others = append(others, pem.EncodeToMemory(block)...)
		}
	}
	if stage < OldDropped {
		others = append(encodePublicKey(a.old), others...)
	}
	return append(encodePublicKey(a.key.Public()), others...)
}

// Retired adds the old key to the content of RetiredAccountKeys.
func (a *AccountKeyChange) Retired(live []byte) []byte {
	if bytes.Contains(live, encodePublicKey(a.old)) {
		return live
	}
	return slices.Concat(live, encodePublicKey(a.old))
}

var (
	signedToken = regexp.MustCompile(`(eyJ[\w-]+\.(eyJ[\w-]+))\.([\w-]+)`)
	// A pull secret has its token a second time, after the user's name and in base64.
	pullLogin = regexp.MustCompile(`("auth": *")([A-Za-z0-9+/=]+)`)
)

// Account is a service account. One without a name stands for all of its project.
type Account struct {
	Project string `json:"kubernetes.io/serviceaccount/namespace"`
	Name    string `json:"kubernetes.io/serviceaccount/service-account.name"`
}

// Resign signs again, with the new key, the tokens in a text that the old key has signed for an account.
// It takes no other's, since whoever has stolen the old key can make those and leave them anywhere.
func (a *AccountKeyChange) Resign(text []byte, of Account) []byte {
	text = pullLogin.ReplaceAllFunc(text, func(field []byte) []byte {
		parts := pullLogin.FindSubmatch(field)
		login, err := base64.StdEncoding.DecodeString(string(parts[2]))
		if err != nil {
			return field
		}
		return base64.StdEncoding.AppendEncode(slices.Clone(parts[1]), a.Resign(login, of))
	})
	return signedToken.ReplaceAllFunc(text, func(token []byte) []byte {
		parts := signedToken.FindSubmatch(token)
		claims, _ := base64.RawURLEncoding.DecodeString(string(parts[2])) // What is not a token fails below.
		signature, _ := base64.RawURLEncoding.DecodeString(string(parts[3]))
		sum := sha256.Sum256(parts[1])
		var holder Account
		if json.Unmarshal(claims, &holder) != nil || holder.Project != of.Project || of.Name != "" && holder.Name != of.Name ||
			rsa.VerifyPKCS1v15(a.old, crypto.SHA256, sum[:], signature) != nil {
			return token
		}
		signature, _ = rsa.SignPKCS1v15(nil, a.key, crypto.SHA256, sum[:]) // The key was checked as it was parsed.
		return base64.RawURLEncoding.AppendEncode(slices.Concat(parts[1], []byte(".")), signature)
	})
}
