package phases_test

import (
	"io"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/phases"
)

func TestAResumedRunKeepsItsConsentForTheSameRestarts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	docker, both := steps("runtime/docker@"+firstNode), steps("runtime/docker@n")
	// Each run is killed before its first change.
	c.sees = func(event engine.Event) bool {
		return event.Kind == engine.StepStarted && event.Phase != step.InitPhase
	}
	allows := func(earlier journal.Earlier, restarts cut) bool {
		c.options.Earlier = earlier
		return !strings.Contains(c.run(install, restarts, "openshift_docker_options=--label a=b"), "confirm them with --yes")
	}
	allows(journal.Earlier{}, docker)
	c.options.Prompts.Confirm = nil
	// The second resume follows one that was killed before it asked for anything.
	earlier := journal.Earlier{}.With(c.summary).With(engine.Summary{})
	if !allows(earlier, docker) || allows(earlier, both) || allows(journal.Earlier{}, docker) {
		t.Errorf("consent is not for just %+v", earlier)
	}

	bare := newBareCluster(t)
	bare.succeed(install, onlyInit)
	fresh := journal.Earlier{}.With(bare.summary)
	if !allows(fresh, both) {
		t.Error("a first install needs consent")
	}
	c.put(kube.Ref{Kind: "Pod", Name: "shop"}, `{"metadata": {"name": "shop", "namespace": "shop"}}`)
	if allows(fresh, both) {
		t.Error("a first install whose cluster has come into use needs no consent")
	}
}

func TestABackupIsPlainOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	asked := 0
	hasKey := func(wanted phases.BackupOptions) error {
		c.succeed(with(phases.Backup, wanted), onlyInit)
		return c.work("backup/archive").Inspect(t.Context())
	}
	wantRefusal(t, "without a key or a terminal", hasKey(phases.BackupOptions{}), "no encryption key or passphrase was given")
	c.options.Prompts.AskSecret = func(string) (string, error) {
		asked++
		return "secret", nil
	}
	if err := hasKey(phases.BackupOptions{NoEncrypt: true}); err != nil || asked > 0 {
		t.Errorf("with --no-encrypt it has asked %d times: %v", asked, err)
	}
	if err := hasKey(phases.BackupOptions{}); err != nil || asked == 0 {
		t.Errorf("on a terminal it has asked %d times: %v", asked, err)
	}
	plan, err := phases.Upgrade(clustertest.Inventory(t), "", phases.BackupOptions{Saved: true}, phases.Options{})
	if c.must(err); plan.Phases()[2].Name != "backup" || plan.Phases()[2].Skipped == "" {
		t.Errorf("a resumed run writes another: %+v", plan.Phases()[2])
	}
}

func TestEveryQuestionSuspendsTheDisplay(t *testing.T) {
	progress := report.NewProgress(io.Discard, report.Options{})
	defer progress.Close()
	suspended := func([]string) bool { return strings.Contains(string(debug.Stack()), ".Suspend(") }
	shared := phases.Suspending(progress, session.Prompts{Confirm: suspended, ConfirmWipe: suspended, ConfirmHostKeys: suspended})
	if !shared.Confirm(nil) || !shared.ConfirmWipe(nil) || !shared.ConfirmHostKeys(nil) {
		t.Error("the display would draw over a question")
	}
}
