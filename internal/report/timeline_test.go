package report

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

func timelineOf(t *testing.T, s engine.Summary) string {
	t.Helper()
	return written(t, func(w io.Writer) error { return WriteTimeline(w, s) })
}

func TestTheTimelineListsTheCriticalPath(t *testing.T) {
	s := newScript(false, outline("init", "Initialization", ""), outline("runtime", "Container Runtime", master, node1),
		outline("etcd", "etcd Install", master))
	after := func(need engine.Need, phase, host, name string) (end func()) {
		s.add(engine.Event{Kind: engine.StepStarted, Phase: phase, Host: host, Step: name, After: &need})
		return func() {
			s.add(engine.Event{Kind: engine.StepEnded, Phase: phase, Host: host, Step: name, Outcome: engine.Done})
		}
	}
	connect := s.step("init", "", "connect")
	s.elapsed += 4 * time.Second
	connect(ended(engine.Done))
	connected := engine.Need{Phase: "init", Step: "connect"}
	masterPulled := after(connected, "runtime", master, "pull images")
	nodePulled := after(connected, "runtime", node1, "pull images")
	s.elapsed += 20 * time.Second
	masterPulled()
	started := after(engine.Need{Phase: "runtime", Step: "pull images", Host: master}, "etcd", master, "start")
	s.elapsed += 6 * time.Second
	// The node is the slower, and nothing waits for it.
	nodePulled()
	s.elapsed += 10 * time.Second
	started()
	golden(t, "timeline", timelineOf(t, s.end().summary()))
}

func TestARunWhoseStepsAreNotLinkedHasNoCriticalPath(t *testing.T) {
	if got := timelineOf(t, failedInstall().summary()); strings.Contains(got, "Critical path") || !strings.Contains(got, "#") {
		t.Errorf("got:\n%s", got)
	}
}

func TestAStepCannotForgeALineOfTheTimeline(t *testing.T) {
	plain, _ := runNamed("name")
	hostile, _ := runNamed("\x1b[2J\nforged")
	got := timelineOf(t, hostile)
	expect(t, "lines", strings.Count(got, "\n"), strings.Count(timelineOf(t, plain), "\n"))
	expect(t, "an escape code", strings.Contains(got, "\x1b"), false)
}
