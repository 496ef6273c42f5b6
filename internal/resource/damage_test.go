package resource_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestADamagedFileIsNamedAndRepairedWithItsEarlierEdits(t *testing.T) {
	const whole = "a: 2\nb: long\nbyHand: true\n"
	for how, damaged := range map[string]string{
		"is missing": "", "is empty": "", "is truncated": whole[:10], "cannot be parsed": whole + "[\n",
	} {
		t.Run(how, func(t *testing.T) {
			m := resourcetest.New(t)
			config := func(content string) []resource.Item {
				return items(resource.File{Path: m.Path("config.yaml"), Mode: 0o600, Content: []byte(content), Format: merge.YAML})
			}
			wantNamed := func(want string) {
				t.Helper()
				if found, err := m.Host().DamagedFiles(t.Context()); err != nil || !strings.Contains(fmt.Sprint(found), want) {
					t.Errorf("%v (%v), want %s", found, err, want)
				}
			}
			wantChanges(t, m, config("a: 1\nb: long\n"), "create config.yaml")
			m.Write("config.yaml", "a: 1\nb: long\nbyHand: true\n", 0o600)
			wantChanges(t, m, config("a: 2\nb: long\n"), "update config.yaml")
			wantNamed("[]")

			if m.Write("config.yaml", damaged, 0o600); how == "is missing" {
				if err := os.Remove(m.Path("config.yaml")); err != nil {
					t.Fatal(err)
				}
			}
			wantNamed("config.yaml " + how)
			host := m.Host()
			if _, err := resourcetest.Converge(t, host.Place(config("a: 2\nb: long\n")...)...); err != nil {
				t.Fatal(err)
			}
			wantFile(t, m, "config.yaml", whole, 0o600)
			if kept, err := os.ReadFile(host.BackupDir() + m.Path("config.yaml")); how != "is missing" && (err != nil || string(kept) != damaged) {
				t.Errorf("the damaged copy holds %q (%v)", kept, err)
			}
			wantNamed("[]")
		})
	}
}

func TestOnlyASeedThatIsNeededIsRepaired(t *testing.T) {
	m := resourcetest.New(t)
	seed := resource.File{Path: m.Path("seed.yaml"), Mode: 0o600, Content: []byte("a: 1\n"), CreateOnly: true}
	m.Write("seed.yaml", "", 0o600)
	wantChanges(t, m, items(seed))
	seed.Needed = true
	if _, err := resourcetest.Converge(t, m.Host().Place(seed)...); err != nil {
		t.Fatal(err)
	}
	wantFile(t, m, "seed.yaml", "a: 1\n", 0o600)
	m.Write("seed.yaml", "theirs: 2\n", 0o600)
	wantChanges(t, m, items(seed))
}

func TestATrialNeverGoesBackToADamagedFile(t *testing.T) {
	m, trial := resourcetest.New(t), resource.Revertible{Name: "api"}
	config := func(content string) resource.Item {
		return resource.File{Path: m.Path("config.yaml"), Mode: 0o600, Content: []byte(content), Format: merge.YAML, Restarts: []string{"api"}}
	}
	wantChanges(t, m, items(config("a: 1\n")), "create config.yaml")
	m.Write("config.yaml", "[", 0o600)
	if _, err := resourcetest.Converge(t, m.Host().Place(append(trial.Of(config("a: 2\n")), trial.RolledBack())...)...); err != nil {
		t.Fatal(err)
	}
	wantFile(t, m, "config.yaml", "a: 1\n", 0o600)
}

func TestAKubeletsDamagedPairIsKeptAndItsRestartPending(t *testing.T) {
	m := resourcetest.New(t)
	for _, name := range []string{"kubelet-client-2030.pem", "kubelet-client-current.pem", "kubelet-server-current.pem"} {
		m.Write("pairs/"+name, name, 0o600)
	}
	host := m.Host()
	if _, err := resourcetest.Converge(t,
		host.Place(&resource.AbsentKeyPair{Dir: m.Path("pairs"), Purpose: "client", Unit: "node"})...); err != nil {
		t.Fatal(err)
	}
	left, _ := os.ReadDir(m.Path("pairs"))
	kept, _ := os.ReadDir(host.BackupDir() + m.Path("pairs"))
	if pending, err := m.Host().RestartPending(t.Context(), "node"); len(left) != 1 || len(kept) != 2 || !pending {
		t.Errorf("left %v, kept %v, owed %t (%v)", left, kept, pending, err)
	}
}
