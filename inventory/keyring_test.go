package inventory

import (
	"errors"
	"os"
	"strings"
	"testing"
)

// ansible-vault made both vaults. variables.vault opens with fake-pass, and
// labelled.vault, whose label is prod, with fake-other.
func vaultFiles(t *testing.T) files {
	labelled := readTestdata(t, "labelled.vault")
	return files{
		"hosts": "h key=\"{{ lookup('file', 'key') }}\"\n",
		"key":   labelled,
		"host_vars/h": "inline: !vault |\n  " + strings.ReplaceAll(labelled, "\n", "\n  ") +
			"\nuses: <{{ inline }}>\ndamaged: !vault hunter2\n",
		"group_vars/all": strings.ReplaceAll(readTestdata(t, "variables.vault"), "\n", "\r\n"),
		"first":          "\ufefffake-pass\r\n",
		"second":         "fake-other",
		"empty":          "\n",
		"ring-client.sh": "#!/bin/sh\n[ \"$*\" = '--vault-id prod' ] && echo fake-other\n",
		"failing":        "#!/bin/sh\necho hunter2; exit 3\n",
	}
}

func makeExecutable(t *testing.T, paths ...string) {
	t.Helper()
	for _, path := range paths {
		if err := os.Chmod(path, 0o700); err != nil {
			t.Fatal(err)
		}
	}
}

func TestVaultsOpenAndTheirSecretsAreListedOnceUsed(t *testing.T) {
	vaultFiles(t).enter(t)
	makeExecutable(t, "ring-client.sh", "failing", "first")
	inv, err := Load(Options{
		Sources: []string{"hosts"}, VaultPasswordFiles: []string{"first", "failing", "prod@ring-client.sh"},
		AskVaultPassword: func() (string, error) {
			t.Error("asked needlessly")
			return "", nil
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "secrets at first", inv.Secrets(), nil)
	equal(t, "password", lookup(t, inv, "h", "password"), "hunter2")
	equal(t, "uses", lookup(t, inv.WithFacts(nil), "h", "uses"), "<hunter2{{ x }}>")
	equal(t, "key", lookup(t, inv, "h", "key"), "hunter2{{ x }}")
	lookup(t, inv, "h", "users")
	equal(t, "secrets", inv.Secrets(), []string{"12345", "hunter2", "hunter2{{ x }}", "hunter4"})

	checkRefusal(t, lookupError(t, inv, "h", "damaged"), "host_vars/h:10: damaged is not a complete vault")
	if err := lookupError(t, inv, "h", "braces"); strings.Contains(err.Error(), "hunter5") {
		t.Errorf("%q quotes the vault", err)
	}
}

func TestThePasswordIsAskedForOnceAndOnlyWhenNeeded(t *testing.T) {
	vaults, asked := vaultFiles(t), 0
	inv := vaults.load(t, Options{VaultPasswordFiles: []string{"first"}, AskVaultPassword: func() (string, error) {
		asked++
		return "wrong", nil
	}})
	equal(t, "questions after loading", asked, 0)
	checkRefusal(t, lookupError(t, inv, "h", "inline"),
		"host_vars/h:1: inline is encrypted with ansible-vault, and none of the given passwords decrypts it")
	checkRefusal(t, lookupError(t, inv, "h", "key"), "hosts:1: key looks up a file, which is encrypted")
	equal(t, "questions", asked, 1)

	inv = vaults.load(t, Options{AskVaultPassword: func() (string, error) { return "fake-pass", nil }})
	equal(t, "password", lookup(t, inv, "h", "password"), "hunter2")
}

func TestVaultRefusals(t *testing.T) {
	vaultFiles(t).enter(t)
	makeExecutable(t, "failing")
	const encrypted = "group_vars/all:1: the file is encrypted with ansible-vault, and "
	for want, passwords := range map[string][]string{
		encrypted + "no password is given":                                       nil,
		encrypted + "none of the given passwords decrypts it":                    {"second"},
		encrypted + "the password could not be read: failing: the script failed": {"failing"},
		"absent: no such file":                                                   {"id@absent"},
		"empty: the vault password is empty":                                     {"empty"},
	} {
		_, err := Load(Options{Sources: []string{"hosts"}, VaultPasswordFiles: passwords})
		checkRefusal(t, err, want)
	}
	noTerminal := errors.New("no terminal")
	if _, err := Load(Options{Sources: []string{"hosts"}, AskVaultPassword: func() (string, error) { return "", noTerminal }}); !errors.Is(err,
		noTerminal) {
		t.Errorf("got %v, want the error of asking", err)
	}
}
