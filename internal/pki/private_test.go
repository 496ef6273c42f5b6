package pki_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
)

var storeMember = pki.Identity{
	Name: "elasticsearch", Organization: "Logging", Unit: "OpenShift", Hosts: []string{"logging-es", "127.0.0.1"}, Member: true,
}

func newPrivateCA(t *testing.T) pki.PrivateCA {
	t.Helper()
	ca, err := pki.PrivateCA{}.Renewed("signer", 100, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	return ca
}

func TestAPrivateCAIsReplacedOnlyOnceItHasExpired(t *testing.T) {
	ca := newPrivateCA(t)
	for days, kept := range map[int]bool{99: true, 101: false} {
		if again, err := ca.Renewed("signer", 100, time.Now().AddDate(0, 0, days)); err != nil || bytes.Equal(again.Cert, ca.Cert) != kept {
			t.Errorf("after %d days: %v, want kept %t", days, err, kept)
		}
	}
	if _, err := (pki.PrivateCA{Cert: ca.Cert}).Renewed("signer", 100, time.Now()); err == nil {
		t.Error("a CA that has lost its key was accepted or replaced")
	}
}

func TestKeyStoresStayWhileTheyFit(t *testing.T) {
	ca, other := newPrivateCA(t), newPrivateCA(t)
	stores := func(ca pki.PrivateCA, keys, trusted []byte, days int) (_, _ []byte) {
		now := time.Now().AddDate(0, 0, days)
		keys, err := ca.KeyStore(storeMember, keys, "kspass", 10, now)
		if err != nil {
			t.Fatal(err)
		}
		if trusted, err = ca.TrustStore(trusted, "tspass", now); err != nil {
			t.Fatal(err)
		}
		return keys, trusted
	}
	keys, trusted := stores(ca, nil, nil, 0)
	for name, test := range map[string]struct {
		ca                  pki.PrivateCA
		days                int
		sameKeys, sameTrust bool
	}{"unchanged": {ca, 1, true, true}, "expired": {ca, 11, false, true}, "another CA": {other, 1, false, false}} {
		if k, tr := stores(test.ca, keys, trusted, test.days); bytes.Equal(k, keys) != test.sameKeys ||
			bytes.Equal(tr, trusted) != test.sameTrust {
			t.Errorf("%s: keys kept %t, trust kept %t", name, bytes.Equal(k, keys), bytes.Equal(tr, trusted))
		}
	}
}

func TestJavaReadsAKeyStore(t *testing.T) {
	if _, err := exec.LookPath("keytool"); err != nil {
		t.Skip("skipped: this needs Java's keytool")
	}
	path := filepath.Join(t.TempDir(), "keys.jks")
	store, err := newPrivateCA(t).KeyStore(storeMember, nil, "kspass", 10, time.Now())
	if err == nil {
		err = os.WriteFile(path, store, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	// A request is signed, so it needs the key itself.
	for action, wants := range map[string][]string{
		"-list -v": {
			"Keystore type: JKS", "Owner: CN=elasticsearch, OU=OpenShift, O=Logging", "1.2.3.4.5.5", "DNSName: logging-es", "IPAddress: 127.0.0.1",
			"chain length: 2", "sig-ca",
		},
		"-certreq -alias elasticsearch": {"CERTIFICATE REQUEST"},
	} {
		out, err := exec.Command("keytool", append(strings.Fields(action), "-J-Duser.language=en", "-keystore", path, "-storepass", "kspass")...).
			CombinedOutput()
		for _, want := range wants {
			if err != nil || !strings.Contains(string(out), want) {
				t.Errorf("keytool %s: %v, and no %q in:\n%s", action, err, want, out)
			}
		}
	}
}
