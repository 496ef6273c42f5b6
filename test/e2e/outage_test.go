package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/layout"
)

var causes = regexp.MustCompile(`(?s)"failures".*?\n {6}\]`)

// explains runs a command until it ends or has named the cause, and logs how long that took.
func (b *bastion) explains(t *testing.T, cause *regexp.Regexp, verb string, args ...string) {
	t.Helper()
	run := b.start(t, verb, args...)
	var silence time.Duration
	for last := run.started; ; last = time.Now() {
		line, err := run.stderr.ReadString('\n')
		silence = max(silence, time.Since(last))
		if err != nil {
			break
		}
		if cause.MatchString(line) {
			_ = run.cmd.Process.Signal(os.Interrupt) // It may have ended meanwhile.
			break
		}
	}
	took := time.Since(run.started)
	_, _ = io.Copy(io.Discard, run.stderr)
	failed := run.cmd.Wait() != nil
	said := run.progress.String() + run.stdout.String()
	t.Logf("%s %q: exit status %d, explained or ended after %.0f s, longest silence %.0f s", verb, args, run.cmd.ProcessState.ExitCode(),
		took.Seconds(), silence.Seconds())
	if strings.Contains(said, "internal error") || strings.Contains(said, "goroutine ") || failed && !cause.MatchString(said) {
		t.Errorf("%s %q does not name %q:\n%s%s", verb, args, cause, &run.progress, causes.FindAllString(said, -1))
	}
}

// TestClusterExplainsOutages runs each command against an outage that none of them can repair, as it comes from a hand edit.
func TestClusterExplainsOutages(t *testing.T) {
	b := newBastion(t, clusterHosts)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"})
	b.install(t, 0)
	saved, _ := b.backUp(t, "whole.tar.gz")
	each := func(t *testing.T, cause string) {
		explains := func(verb string, args ...string) { b.explains(t, regexp.MustCompile(cause), verb, args...) }
		for _, verb := range []string{"check", "verify", "doctor", "certs check", "certs approve", "backup"} {
			explains(verb)
		}
		for _, verb := range []string{"adopt", "install", "uninstall"} {
			explains(verb, "--check")
		}
		explains("restore", saved, "--check")
		explains("remove", "node1.lab.example", "--yes")
		for _, verb := range []string{"upgrade", "certs rotate-ca", "certs renew", "restart", "install"} {
			explains(verb, "--yes")
		}
		b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1", "new_nodes": "node2"})
		explains("scaleup", "nodes")
		b.arrange(t, roles{"masters": "master1", "etcd": "master1", "nodes": "node1"})
	}
	breakServer := func(t *testing.T, server, file, edit, cause string) {
		b.on(t, "master1", "cp -a "+file+" /tmp/sound; "+edit+" "+file+"; docker ps -q -f name=k8s_"+server+"_ | xargs -r docker kill")
		// Removing the earlier containers ends the kubelet's back-off.
		b.until(t, "docker logs $(docker ps -aq -f name=k8s_"+server+"_ | head -n 1) 2>&1 | grep -F "+cause+
			" || { docker ps -aq -f status=exited -f name=k8s_"+server+"_ | xargs -r docker rm; sleep 8; false; }")
		each(t, cause)
	}
	b.steps(t, []step{
		{"a host hangs", func(b *bastion, t *testing.T) {
			if err := b.DropPackets(t.Context(), "master1"); err != nil {
				t.Fatal(err)
			}
			each(t, `master1\.lab\.example.*(connect|answer)`)
			if err := b.PassPackets(t.Context(), "master1"); err != nil {
				t.Fatal(err)
			}
		}},
		{"the API is down", func(_ *bastion, t *testing.T) {
			breakServer(t, layout.API, layout.MasterConfigPath, `sed -i 's/^  apiServerArguments:.*/&\n    no-such-flag: ["1"]/'`, "no-such-flag")
		}},
		{"etcd is down", func(b *bastion, t *testing.T) {
			b.on(t, "master1", "cp -a /tmp/sound "+layout.MasterConfigPath)
			breakServer(t, layout.Etcd, "/etc/etcd/etcd.conf", `sed -i '$a ETCD_PEER_CERT_FILE=/etc/etcd/mistyped.crt'`, "mistyped.crt")
		}},
		{"a restore brings the cluster back", func(b *bastion, t *testing.T) {
			t.Log(b.run(t, 0, "restore", saved, "--yes").progress)
			b.wantNodes(t, "master1", "master1 node1")
			b.run(t, 0, "verify")
		}},
	})
}
