package report

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

var footer = Footer{Restart: "shiftctl resume -i hosts", LogPath: "/state/runs/1/shiftctl.log"}

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func failedChecks() *script {
	hosts := []string{master, node1, node2, "node3.example.com", "node4.example.com"}
	s := newScript(false, outline("init", "Initialization", ""), outline("health-check", "Health Check", hosts...),
		outline("prerequisites", "Prerequisites", hosts...), skippedNFS)
	connect := s.step("init", "", "connect")
	s.elapsed += time.Second
	connect(ended(engine.Done))
	for _, host := range hosts {
		check := s.step("health-check", host, "docker_image_availability")
		s.elapsed += 600 * time.Millisecond
		if host != node1 && host != node2 {
			check(ended(engine.Done))
			continue
		}
		check(ended(engine.StepFailed, engine.Problem{
			Cause: `registry.example.com/openshift3/ose-pod:v3.11: login rejected (401) for user "builder"`,
			Fix:   "Check oreg_auth_password (hosts:14).",
		}))
	}
	return s.end()
}

func mixedFailures() *script {
	s := newScript(false, outline("a", "Master Additional Install", node1, node2, ""), outline("b", "Node Join", ""))
	memory := engine.Problem{Cause: "too little memory"}
	disk := engine.Problem{Cause: "too little disk", Class: engine.Conflict}
	s.step("a", node1, "resources")(ended(engine.StepFailed, memory, engine.Problem{Cause: "no swap"}, disk, disk))
	s.step("a", node2, "resources")(ended(engine.StepFailed, memory, disk))
	s.step("a", "", "objects")(ended(engine.StepFailed, engine.Problem{Cause: "the API refused"}))
	s.step("b", "", "approve")(ended(engine.StepFailed, engine.Problem{Host: node1, Cause: "no request"}))
	return s.end()
}

func interruptedRun() *script {
	s := newScript(false, skippedNFS, outline("etcd", "etcd Install", master), outline("verify", "Verification", ""))
	member := s.step("etcd", master, "member")
	member(engine.Event{Kind: engine.Changing, Message: "start etcd"})
	member(engine.Event{Kind: engine.Changed, Message: "start etcd"})
	s.elapsed += time.Hour + 2*time.Minute + 3*time.Second
	s.add(engine.Event{Kind: engine.Stopping, Message: "Ctrl-C"})
	member(ended(engine.StepStopped))
	return s.end()
}

func quietRun(check bool) *script {
	s := newScript(check, outline("init", "Initialization", node1), skippedNFS)
	s.step("init", node1, "connect")(ended(engine.Done))
	return s.end()
}

var colorCode = regexp.MustCompile("\x1b\\[[0-9]+m")

func TestSummary(t *testing.T) {
	for name, s := range map[string]*script{
		"failed-checks": failedChecks(), "failed-install": failedInstall(), "mixed": mixedFailures(), "interrupted": interruptedRun(),
		"check": checkRun(), "rerun": quietRun(false), "check-rerun": quietRun(true), "running": largeRun(3),
	} {
		text := written(t, func(w io.Writer) error { return WriteSummary(w, s.summary(), footer, false) })
		golden(t, "summary-"+name, text)
		colored := written(t, func(w io.Writer) error { return WriteSummary(w, s.summary(), footer, true) })
		if colored == text || colorCode.ReplaceAllString(colored, "") != text {
			t.Errorf("%s: color must add color and nothing else:\n%q", name, colored)
		}
	}
}

func TestSummaryWithoutAFooterPromisesNothing(t *testing.T) {
	text := written(t, func(w io.Writer) error { return WriteSummary(w, failedChecks().summary(), Footer{}, false) })
	if strings.Contains(text, "restarted") || strings.Contains(text, "Log:") {
		t.Error(text)
	}
}

func TestSummaryJSON(t *testing.T) {
	for name, s := range map[string]*script{"mixed": mixedFailures(), "check": checkRun(), "interrupted": interruptedRun(), "no-plan": {}} {
		golden(t, "json-"+name, written(t, func(w io.Writer) error { return WriteSummaryJSON(w, "install", s.summary(), footer) }))
	}
}

func TestPlan(t *testing.T) {
	golden(t, "plan", written(t, func(w io.Writer) error {
		return WritePlan(w, []PlanPhase{
			{Name: "init", Title: "Initialization", Hosts: []string{master, node1, node2, "node3", "node4"}},
			{Name: "prerequisites", Title: "Prerequisites", Hosts: []string{"a", "b", "c", "d"}},
			{Name: "nfs", Title: "NFS Install", Skipped: "no hosts in [nfs]"},
			{Name: "master", Title: "Master Install", Hosts: []string{master, ""}},
			{Name: "verify", Title: "Verification"},
		})
	}))
}

func TestLog(t *testing.T) {
	for name, s := range map[string]*script{"failed-install": failedInstall(), "check": checkRun(), "mixed": mixedFailures()} {
		golden(t, "log-"+name, written(t, func(w io.Writer) error {
			log := NewLog(w)
			for _, event := range s.events {
				log.Event(event)
			}
			return log.Err()
		}))
	}
}

func TestWriteErrorsAreReturned(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	log := NewLog(closed)
	log.Event(engine.Event{})
	for name, err := range map[string]error{
		"summary": WriteSummary(closed, engine.Summary{}, footer, false),
		"JSON":    WriteSummaryJSON(closed, "install", engine.Summary{}, footer),
		"plan":    WritePlan(closed, nil),
		"log":     log.Err(),
	} {
		if !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestProblemsInARowShareTheirFix(t *testing.T) {
	var failures []engine.Failure
	for _, problem := range [][2]string{{"a", "Mirror it."}, {"b", "Mirror it."}, {"c", "Log in."}} {
		failures = append(failures, engine.Failure{Step: "images", Problem: engine.Problem{Host: "h", Cause: problem[0], Fix: problem[1]}})
	}
	const want = "h: images a b Mirror it. c Log in."
	if got := strings.Join(strings.Fields(strings.Join(failureLines(failures), " ")), " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
