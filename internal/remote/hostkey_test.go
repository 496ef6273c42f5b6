package remote

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

const knownHostsFile = ".ssh/known_hosts"

func (f *fixture) newECDSAKey() ssh.Signer {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	f.check(err)
	signer, err := ssh.NewSignerFromKey(private)
	f.check(err)
	return signer
}

func TestANewHostKeyIsRecordedAndShownOnce(t *testing.T) {
	f := newFixture(t)
	f.write(knownHostsFile, "# no newline")
	server, target := f.serve(sshtest.Config{})
	f.connectAtOnce(4, target)
	if got, want := f.read(knownHostsFile), "# no newline\n"+server.KnownHostsLine(); got != want {
		t.Errorf("known_hosts is %q, want %q", got, want)
	}
	if len(f.noticed()) != 1 {
		t.Fatalf("notices: %q", f.noticed())
	}
	f.wantPhrases(f.noticed()[0], "node1: recorded", ssh.FingerprintSHA256(server.HostKey()))
}

func TestAChangedHostKeyIsRefusedWithBothFingerprints(t *testing.T) {
	for _, sameKind := range []bool{true, false} {
		t.Run(fmt.Sprint("same kind=", sameKind), func(t *testing.T) {
			f := newFixture(t)
			server, target := f.serve(sshtest.Config{})
			old := f.newECDSAKey().PublicKey()
			if sameKind {
				old = sshtest.NewKey(t).PublicKey()
			}
			file := f.write(knownHostsFile, "# hosts\nrubbish\n"+knownhosts.Line([]string{server.Addr}, old)+"\n")
			f.wantUnreachable(target, "has changed", file+":3", ssh.FingerprintSHA256(old), ssh.FingerprintSHA256(server.HostKey()),
				fmt.Sprintf("ssh-keygen -R '[127.0.0.1]:%d'", server.Port))
			if server.Logins() != 0 {
				t.Error("logged in all the same")
			}
		})
	}
}

func TestTheKindOfKeyOnRecordIsTheOneAskedFor(t *testing.T) {
	f := newFixture(t)
	recorded := f.newECDSAKey()
	server, target := f.serve(sshtest.Config{HostKeys: []ssh.Signer{sshtest.NewKey(t), recorded}})
	f.write("etc/ssh_known_hosts", knownhosts.Line([]string{server.Addr}, recorded.PublicKey()))
	target.SSHArgs = "-o StrictHostKeyChecking=yes"
	f.connect(target)
}

func TestStrictCheckingRefusesANewKey(t *testing.T) {
	f := newFixture(t)
	server, target := f.serve(sshtest.Config{})
	f.write(".ssh/config", "StrictHostKeyChecking yes")
	f.wantUnreachable(target, "is not known", ssh.FingerprintSHA256(server.HostKey()))
	if got := f.read(knownHostsFile); got != "" {
		t.Errorf("recorded %q", got)
	}
}

func TestWithoutCheckingAChangedKeyPassesButGetsNoPassword(t *testing.T) {
	f := newFixture(t)
	server, target := f.serve(sshtest.Config{Keys: []ssh.PublicKey{f.key.PublicKey()}, Password: "secret"})
	f.write(knownHostsFile, server.KnownHostsLine())
	server.ReplaceHostKey(t)
	target.SkipHostKeyCheck = true
	f.connect(target)
	f.wantPhrases(strings.Join(f.noticed(), "\n"), "has changed")

	target.Password, target.SSHArgs = "secret", "-o PubkeyAuthentication=no"
	f.wantUnreachable(target, "the password (not sent")
}

func TestARevokedKeyIsAlwaysRefused(t *testing.T) {
	f := newFixture(t)
	server, target := f.serve(sshtest.Config{})
	f.write(knownHostsFile, "@revoked "+server.KnownHostsLine())
	target.SkipHostKeyCheck = true
	f.wantUnreachable(target, "is revoked by", "known_hosts:1")
}

func TestDevNullRemembersNothing(t *testing.T) {
	f := newFixture(t)
	server, target := f.serve(sshtest.Config{})
	before := server.KnownHostsLine()
	f.write(knownHostsFile, before)
	server.ReplaceHostKey(t)
	target.SSHArgs = "-o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no"
	f.connect(target)
	if f.read(knownHostsFile) != before || len(f.noticed()) > 0 {
		t.Errorf("known_hosts: %q, notices: %q", f.read(knownHostsFile), f.noticed())
	}
}

func TestAKeyIsFoundAgainUnderItsAliasOrHash(t *testing.T) {
	for args, prefix := range map[string]string{"-o HostKeyAlias=master1": "master1 ", "-o HashKnownHosts=yes": "|1|"} {
		t.Run(args, func(t *testing.T) {
			f := newFixture(t)
			server, target := f.serve(sshtest.Config{})
			target.SSHArgs = args
			f.connect(target)
			if got := f.read(knownHostsFile); !strings.HasPrefix(got, prefix) {
				t.Errorf("recorded %q", got)
			}
			server.ReplaceHostKey(t)
			f.wantUnreachable(target, "has changed")
		})
	}
}

func TestHostCertificatesAreCheckedAgainstTheAuthority(t *testing.T) {
	f := newFixture(t)
	authority := f.newECDSAKey()
	serveAs := func(principal string) Target {
		key := sshtest.NewKey(t)
		certified, err := ssh.NewCertSigner(f.certify(key, authority, ssh.HostCert, principal), key)
		f.check(err)
		server, target := f.serve(sshtest.Config{HostKeys: []ssh.Signer{key, certified}})
		f.write(knownHostsFile, "@cert-authority "+knownhosts.Line([]string{server.Addr}, authority.PublicKey()))
		return target
	}
	f.connect(serveAs("127.0.0.1"))
	f.wantUnreachable(serveAs("another.example.com"), "host certificate", "is not valid")
	if len(f.noticed()) > 0 {
		t.Errorf("a key was taken on trust: %q", f.noticed())
	}
}
