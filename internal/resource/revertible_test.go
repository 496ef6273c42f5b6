package resource_test

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestATrialIsRolledBackToWhatLastWorked(t *testing.T) {
	m := resourcetest.New(t)
	trial := resource.Revertible{Name: "api"}
	config := func(content string) resource.Item {
		return resource.File{Path: m.Path("etc/config"), Mode: 0o600, Content: []byte(content), Format: merge.YAML, Restarts: []string{"server"}}
	}
	wantChanges(t, m, items(config("a: 1\n")), "create etc/config")
	m.Write("etc/config", "a: 1\nbyHand: true\n", 0o600)

	// The first run is killed with the server down, and the second changes more.
	wantChanges(t, m, trial.Of(config("a: 2\n")), "update etc/config")
	trial.Unhealthy = true
	wantChanges(t, m, trial.Of(resource.File{Path: m.Path("etc/new file"), Mode: 0o600, Content: []byte("x"), Restarts: []string{"server"}},
		config("a: 3\n")), "create etc/new file", "update etc/config")

	restart := resource.Refresh{Name: "api", Summary: "restart", Script: ":"}
	wantChanges(t, m, items(trial.RolledBack("api"), restart), "roll back etc/config, etc/new file", "restart")
	if got := m.Read("etc/config") + m.Read("etc/new file"); got != "a: 1\nbyHand: true\n(absent)" {
		t.Errorf("the files hold %q", got)
	}
	// The baseline is back too, so the old inventory has nothing to do and the new one is no hand edit.
	wantChanges(t, m, items(config("a: 1\n"), trial.RolledBack("api"), restart))
	wantChanges(t, m, trial.Of(config("a: 2\n")), "update etc/config")
	// That one began from a state that did not work.
	wantChanges(t, m, items(trial.RolledBack("api")))

	trial.Unhealthy = false
	wantChanges(t, m, trial.Of(config("a: 4\n")), "update etc/config")
	if err := trial.End(t.Context(), m.Host()); err != nil {
		t.Fatal(err)
	}
	wantChanges(t, m, items(trial.RolledBack("api"), config("a: 4\n")))
}

func TestTakingBackAnUnchangedFileRestartsNothing(t *testing.T) {
	m, trial := resourcetest.New(t), resource.Revertible{Name: "kubelet"}
	m.Write("config", "same", 0o600)
	if err := trial.Keep(t.Context(), m.Host(), m.Path("config")); err != nil {
		t.Fatal(err)
	}
	wantChanges(t, m, items(trial.RolledBack("kubelet"), resource.Refresh{Name: "kubelet", Summary: "restart", Script: ":"}),
		"roll back config")
}

func TestAPodThatIsOnlyBeingMadeIsNoTrial(t *testing.T) {
	m, trial := withDocker(t), resource.Revertible{Name: "api"}
	pod := resource.StaticPod{Component: "api", Manifest: resource.File{Path: m.Path("pod"), Mode: 0o600, Content: []byte("x")}}
	wantChanges(t, m, trial.Of(pod), "create pod and start pod master-api")
	if kept, err := trial.Files(t.Context(), m.Host()); len(kept) > 0 || err != nil {
		t.Errorf("a killed run would leave %v on trial: %v", kept, err)
	}
}
