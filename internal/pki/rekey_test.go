package pki

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"testing"
)

func rotating(t *testing.T, files Material) *Rotation {
	t.Helper()
	rotation, err := Rotate(policy, holding(files), CAs, now)
	if err != nil {
		t.Fatal(err)
	}
	return rotation
}

func TestARotationGivesEveryPairANewKey(t *testing.T) {
	before := oldCluster(t)
	rotation := rotating(t, before)
	after := rewritten(t, before, rotation, Scope{Stage: OldDropped}, now)
	for _, l := range policy.leaves(spec) {
		if bytes.Equal(before[l.pair.Key()], after[l.pair.Key()]) {
			t.Errorf("%s has stayed", l.pair.Key())
		}
	}
	accepts(t, after, after, now)
	wantNothingToInstall(t, policy, after, now)

	cutShort := maps.Clone(before)
	cutShort[Admin.Key()] = after[Admin.Key()]
	resumed := rewritten(t, cutShort, rotation, Scope{Stage: OldDropped}, now)
	accepts(t, resumed, resumed, now)
	wantNothingToInstall(t, policy, resumed, now)
}

func TestANewKeyGoesOnlyWhereItsCertificateMayBeReissued(t *testing.T) {
	files := oldCluster(t)
	r, err := NewRenewal(policy, holding(files), rotating(t, files), now)
	if err != nil {
		t.Fatal(err)
	}
	stolen := slices.Concat(files[Admin.Cert()], files[Admin.Key()])
	if renewed, err := r.Rewrite(stolen, Scope{Stage: Reissued}); err != nil || bytes.Contains(renewed, files[Admin.Key()]) {
		t.Fatalf("the pair keeps its key: %v", err)
	}
	for name, text := range map[string][]byte{"the pair": stolen, "the key alone": files[Admin.Key()]} {
		if got, err := r.Rewrite(text, Scope{Stage: Reissued, May: func(*x509.Certificate) bool { return false }}); err != nil ||
			!bytes.Equal(got, text) {
			t.Errorf("%s is renewed in a user's project: %v", name, err)
		}
	}
}

func token(t *testing.T, key []byte, of Account) string {
	t.Helper()
	encoded := base64.RawURLEncoding.EncodeToString
	signed := encoded([]byte(`{"alg":"RS256"}`)) +
		"." + encoded([]byte(`{"kubernetes.io/serviceaccount/namespace":"`+of.Project+
		`","kubernetes.io/serviceaccount/service-account.name":"`+of.Name+`"}`))
	private, err := parseKey(key)
	if err != nil {
		t.Fatal(err)
	}
	sum := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, private, crypto.SHA256, sum[:])
	if err != nil {
		t.Fatal(err)
	}
	return signed + "." + encoded(signature)
}

func TestTokensPassToTheNewKeyOnlyInTheirOwnProject(t *testing.T) {
	files := oldCluster(t)
	old, keys := files[ServiceAccountKey], rotating(t, files).Accounts
	change, err := NewAccountKeyChange([]byte(keys.Old), []byte(keys.Key))
	if err != nil {
		t.Fatal(err)
	}
	pullSecret := func(token string) string {
		return `{"registry":{"password":"` + token + `","auth":"` + base64.StdEncoding.EncodeToString([]byte("serviceaccount:"+token)) + `"}}`
	}
	builder := Account{"shop", "builder"}
	if got := change.Resign([]byte(pullSecret(token(t, old, builder))),
		Account{Project: "shop"}); string(got) != pullSecret(token(t, change.PrivateKey(), builder)) {
		t.Errorf("the pull secret is %s", got)
	}
	for name, text := range map[string]string{
		"another project's": token(t, old, Account{"kube-system", "builder"}), "another account's": token(t, old, Account{"shop", "deployer"}),
		"another key's": token(t, files[Admin.Key()], builder),
	} {
		if string(change.Resign([]byte(text), builder)) != text {
			t.Errorf("%s token is signed", name)
		}
	}

	both := change.PublicKeys(files[ServiceAccountPublicKey], BothTrusted)
	last := change.PublicKeys(both, OldDropped)
	if !ListsKey(both, old) || !ListsKey(both, change.PrivateKey()) || ListsKey(last, old) || !ListsKey(last, change.PrivateKey()) ||
		!ListsKey(change.Retired(nil), old) {
		t.Errorf("the public keys are\n%s\nand then\n%s", both, last)
	}
}

func TestARotationOfFormat1IsFinished(t *testing.T) {
	files := oldCluster(t)
	rotation := rotating(t, files)
	rotation.Accounts = nil
	record := strings.NewReplacer(`"format": 2`, `"format": 1`, `"begun": 1,`, "").Replace(string(rotation.At(BothTrusted, BothTrusted)))
	read, err := ParseRotation([]byte(record))
	if err != nil || read.Format != 1 || read.Done != BothTrusted {
		t.Fatalf("%+v, %v", read, err)
	}
	after := rewritten(t, files, read, Scope{Stage: OldDropped}, now)
	accepts(t, after, after, now)
}
