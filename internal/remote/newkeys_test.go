package remote

import (
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

func TestUnknownHostKeysNeedOneAnswer(t *testing.T) {
	for _, answer := range []bool{false, true} {
		f := newFixture(t)
		f.write("etc/ssh_config", "")
		first, one := f.serve(sshtest.Config{})
		second, two := f.serve(sshtest.Config{})
		f.wantUnreachable(one, "is not known", "accept-new")
		d, questions := f.dialer(), 0
		d.AskAboutHostKeys(t.Context(), []Target{one, two}, func(keys []string) bool {
			questions++
			f.wantPhrases(strings.Join(keys, " "), ssh.FingerprintSHA256(first.HostKey()), ssh.FingerprintSHA256(second.HostKey()))
			return answer
		})
		if questions != 1 || first.Logins()+second.Logins() > 0 {
			t.Errorf("%d questions, or a login before the answer", questions)
		}
		if _, err := d.Connect(t.Context(), two); (err == nil) != answer || (f.read(knownHostsFile) != "") != answer {
			t.Errorf("after the answer %t: %v, and known_hosts has %q", answer, err, f.read(knownHostsFile))
		}
	}
}

func TestAnsibleCfgLetsNoChangedKeyThrough(t *testing.T) {
	for _, config := range []Target{
		{AcceptNewHostKeys: true}, {DefaultSSHArgs: "-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"},
	} {
		f := newFixture(t)
		f.write("etc/ssh_config", "")
		server, target := f.serve(sshtest.Config{})
		target.AcceptNewHostKeys, target.DefaultSSHArgs = config.AcceptNewHostKeys, config.DefaultSSHArgs
		strict := target
		strict.SSHArgs = "-o StrictHostKeyChecking=yes"
		f.wantUnreachable(strict, "is not known")
		f.connect(target)
		server.ReplaceHostKey(t)
		f.wantUnreachable(target, "has changed")
	}
}
