package remote

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

func (f *fixture) startAgent(keys ...sshtest.Key) {
	ring := agent.NewKeyring()
	for i, key := range keys {
		f.check(ring.Add(agent.AddedKey{PrivateKey: key.Private, Comment: fmt.Sprint("laptop", i)}))
	}
	dir, err := os.MkdirTemp("", "agent") // a socket's path must be short
	f.check(err)
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	f.check(err)
	f.Cleanup(func() {
		listener.Close()
		os.RemoveAll(dir)
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _ = agent.ServeAgent(ring, conn) }()
		}
	}()
	f.Setenv("SSH_AUTH_SOCK", listener.Addr().String())
}

func (f *fixture) strangers(n int) (keys []sshtest.Key) {
	for range n {
		keys = append(keys, sshtest.NewKey(f))
	}
	return keys
}

// answer makes the operator type passphrase, and returns how often that was asked for.
func (f *fixture) answer(passphrase string, delay time.Duration) *atomic.Int32 {
	var asked atomic.Int32
	f.options.AskSecret = func(string) (string, error) {
		asked.Add(1)
		time.Sleep(delay)
		return passphrase, nil
	}
	return &asked
}

func only(key ssh.Signer) sshtest.Config {
	return sshtest.Config{Keys: []ssh.PublicKey{key.PublicKey()}}
}

func TestARefusedLoginSaysWhatWasTried(t *testing.T) {
	f := newFixture(t)
	f.startAgent(f.strangers(1)...)
	server, target := f.serve(sshtest.Config{Password: "right"})
	target.Password, target.KeyFile, target.SSHArgs = "wrong", "~/.ssh/id_ed25519", "-i ~/typo"
	f.wantUnreachable(target, fmt.Sprintf(`%s refused the login of user "deploy": tried key %s, the password, agent key laptop0; `+
		`could not use key %s (no such file or directory); the host accepts password, publickey`,
		server.Addr, f.path(".ssh/id_ed25519"), f.path("typo")), "ansible_ssh_private_key_file")
}

func TestHavingNoCredentialsIsSaid(t *testing.T) {
	f := newFixture(t)
	_, target := f.serve(sshtest.Config{})
	f.check(os.Remove(f.path(".ssh/id_ed25519")))
	f.wantUnreachable(target, "found no key or password to offer")
}

func TestPasswordsWorkDespiteACrowdedAgent(t *testing.T) {
	for _, dialogue := range []bool{false, true} {
		t.Run(fmt.Sprint("keyboard-interactive=", dialogue), func(t *testing.T) {
			f := newFixture(t)
			f.startAgent(f.strangers(20)...)
			_, target := f.serve(sshtest.Config{Password: "secret", KeyboardInteractive: dialogue})
			target.Password = "secret"
			f.connect(target)
			target.SSHArgs = "-o PreferredAuthentications=publickey -o IdentitiesOnly=yes"
			f.wantUnreachable(target, "refused the login")
		})
	}
}

func TestANamedKeyGoesBeforeACrowdedAgent(t *testing.T) {
	f := newFixture(t)
	key := sshtest.NewKey(t)
	f.startAgent(append(f.strangers(20), key)...)
	_, target := f.serve(only(key))
	f.wantUnreachable(target, "too many authentication failures", "tried first")

	target.KeyFile = f.write("only.pub", string(ssh.MarshalAuthorizedKey(key.PublicKey())))
	f.connect(target)
}

func TestTheAgentIsUsedUnlessRuledOut(t *testing.T) {
	f := newFixture(t)
	key := sshtest.NewKey(t)
	f.startAgent(key)
	_, target := f.serve(only(key))
	f.connect(target)
	for _, target.SSHArgs = range []string{"-o IdentitiesOnly=yes", "-o IdentityAgent=none"} {
		f.wantUnreachable(target, "refused the login")
	}
	target.SSHArgs = "-o IdentityAgent=" + os.Getenv("SSH_AUTH_SOCK")
	t.Setenv("SSH_AUTH_SOCK", "")
	f.connect(target)
}

func TestAPassphraseIsAskedOnceAndOffTheClock(t *testing.T) {
	f := newFixture(t)
	f.key.Write(t, f.path(".ssh/id_ed25519"), "open sesame")
	f.options.Timeout = 2 * time.Second
	asked := f.answer("open sesame", f.options.Timeout)
	_, target := f.serve(sshtest.Config{})
	f.connectAtOnce(3, target)
	if asked.Load() != 1 {
		t.Errorf("asked %d times", asked.Load())
	}
}

func TestAPassphraseIsNotAskedNeedlessly(t *testing.T) {
	f := newFixture(t)
	locked := sshtest.NewKey(t)
	locked.Write(t, f.path(".ssh/id_rsa"), "open sesame")
	asked := f.answer("", 0)
	_, wantsAnother := f.serve(sshtest.Config{})
	f.connect(wantsAnother)

	f.startAgent(locked)
	_, wantsIt := f.serve(only(locked))
	wantsIt.KeyFile = "~/.ssh/id_rsa"
	f.connect(wantsIt)
	if asked.Load() != 0 {
		t.Errorf("asked %d times", asked.Load())
	}
}

func TestAKeyThatStaysLockedIsExplainedAndPassedOver(t *testing.T) {
	f := newFixture(t)
	locked := sshtest.NewKey(t)
	locked.Write(t, f.path(".ssh/id_rsa"), "open sesame")
	_, target := f.serve(only(locked))
	f.wantUnreachable(target, "id_rsa (the key needs a passphrase, and there is no terminal")
	f.answer("open barley", 0)
	f.wantUnreachable(target, "id_rsa (wrong passphrase)")

	f.options.AskSecret = nil
	_, takesBoth := f.serve(sshtest.Config{Keys: []ssh.PublicKey{locked.PublicKey(), f.key.PublicKey()}})
	f.connect(takesBoth)
}

func TestAnEncryptedKeyFromOpenSSH74Works(t *testing.T) {
	f := newFixture(t)
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	f.check(err)
	//nolint:staticcheck // the weak format is the point: it is what that ssh-keygen writes
	block, err := x509.EncryptPEMBlock(rand.Reader, "RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(private), []byte("old"),
		x509.PEMCipherAES128)
	f.check(err)
	signer, err := ssh.NewSignerFromKey(private)
	f.check(err)
	f.write(".ssh/id_rsa", string(pem.EncodeToMemory(block)))
	f.answer("old", 0)
	_, target := f.serve(only(signer))
	f.connect(target)
	f.write(".ssh/id_rsa.pub", string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	f.connect(target)
}

func (f *fixture) certify(key ssh.Signer, authority ssh.Signer, kind uint32, principal string) *ssh.Certificate {
	certificate := &ssh.Certificate{
		Key: key.PublicKey(), CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity,
	}
	f.check(certificate.SignCert(rand.Reader, authority))
	return certificate
}

func TestUserCertificatesAreOffered(t *testing.T) {
	f := newFixture(t)
	authority := sshtest.NewKey(t)
	certificate := string(ssh.MarshalAuthorizedKey(f.certify(f.key, authority, ssh.UserCert, "deploy")))
	_, target := f.serve(only(authority))
	f.wantUnreachable(target, "refused the login")

	target.SSHArgs = "-o CertificateFile=" + f.write("elsewhere", certificate)
	f.connect(target)
	target.SSHArgs = ""
	f.write(".ssh/id_ed25519-cert.pub", certificate)
	f.connect(target)
}
