package chaos

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// expect has each host's script succeed.
func (s *site) expect(what string, scriptOf func(host string) string) {
	var probes sync.WaitGroup
	for _, host := range s.Hosts() {
		probes.Go(func() {
			if out, err := s.SSH(s.t.Context(), host, scriptOf(host)); err != nil {
				s.t.Errorf("expected %s: %v\n%s", what, err, out)
			}
		})
	}
	probes.Wait()
}

func (s *site) expectOnAll(what, script string) {
	s.expect(what, func(string) string { return script })
}

func (s *site) on(host, script string) string {
	s.t.Helper()
	out, err := s.SSH(s.t.Context(), host, script)
	s.must(err)
	return out
}

func (s *site) onAll(script string) (all string) {
	s.t.Helper()
	for _, host := range s.Hosts() {
		all += s.on(host, script)
	}
	return all
}

// packagedSums has the SHA-256 of every file as its RPM brings it.
func (s *site) packagedSums() map[string]bool {
	sums := map[string]bool{}
	for line := range strings.Lines(s.onAll(`rpm -qa --dump | awk '/^\// && $2 > 0 { print $4 }'`)) {
		sums[strings.TrimSpace(line)] = true
	}
	return sums
}

// keepEvidence saves the hosts' logs, which would go with the lab.
func (s *site) keepEvidence() {
	if !s.t.Failed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for _, host := range s.Hosts() {
		// Whatever is broken, the rest is worth having.
		out, _ := s.SSH(ctx, host,
			`exec 2>&1; journalctl --no-pager -o short-precise; tail -n 100 /var/log/dnf.rpm.log; find /var/lib/shiftctl ! -type d -ls
			timeout 10 docker ps --all; for id in $(timeout 10 docker ps -aq --filter name=_kube-system_); do docker logs --tail 40 $id; done`)
		if err := os.WriteFile(filepath.Join(s.t.ArtifactDir(), host+".log"), []byte(out), 0o600); err != nil {
			s.t.Log(err)
		}
	}
}
