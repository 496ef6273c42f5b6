package resource_test

import (
	"os"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAKubeletThatWasRestartedBeforeItsCSRBootstrapsAgain(t *testing.T) {
	started := time.Date(2020, 3, 4, 10, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		user     string
		stored   time.Time
		restarts bool
	}{
		"stored by an earlier process": {"system:admin", started.Add(-time.Second), true},
		"stored by this process":       {"system:admin", started, false},
		"its own certificate":          {"system:node:m1", started.Add(-time.Hour), false},
	} {
		t.Run(name, func(t *testing.T) {
			m := resourcetest.New(t)
			m.Program("openssl", "echo subject= /CN="+test.user)
			m.Program("systemctl", `[ "$1" = show ] && echo 'ExecMainStartTimestamp=Wed 2020-03-04 10:00:00 UTC' || echo "$*" >> `+m.Path("calls"))
			m.Write("calls", "", 0o600)
			m.Write("dated.pem", "pair", 0o600)
			if err := os.Chtimes(m.Path("dated.pem"), test.stored, test.stored); err != nil {
				t.Fatal(err)
			}
			if err := os.Symlink(m.Path("dated.pem"), m.Path("current.pem")); err != nil {
				t.Fatal(err)
			}
			changes, err := resourcetest.Converge(t, resource.KubeletBootstrap{Host: m.Host(), Unit: "origin-node", Current: m.Path("current.pem")})
			_, gone := os.Stat(m.Path("dated.pem"))
			if err != nil || (len(changes) == 1) != test.restarts || (gone != nil) != test.restarts {
				t.Fatalf("changes: %q, %v; the certificate: %v", changes, err, gone)
			}
			if calls := m.Read("calls"); test.restarts && calls != "stop -- origin-node.service\n--no-block start -- origin-node.service\n" {
				t.Errorf("systemctl got:\n%s", calls)
			}
		})
	}
}
