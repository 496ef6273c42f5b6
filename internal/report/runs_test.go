package report

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/engine"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	expected, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, path, got, string(expected))
}

func expect[T any](t *testing.T, what string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", what, diff)
	}
}

// epoch is when the simulated clock of a synctest bubble starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// script writes the events of a run.
type script struct {
	events  []engine.Event
	elapsed time.Duration
}

func newScript(check bool, outline ...engine.PhaseOutline) *script {
	s := &script{}
	s.add(engine.Event{Kind: engine.RunStarted, Check: check, Outline: outline})
	return s
}

func outline(name, title string, hosts ...string) engine.PhaseOutline {
	phase := engine.PhaseOutline{Name: name, Title: title}
	for _, host := range hosts {
		phase.Hosts = append(phase.Hosts, engine.HostOutline{Name: host, Steps: 1})
	}
	return phase
}

var skippedNFS = engine.PhaseOutline{Name: "nfs", Title: "NFS Install", Skipped: "no hosts in [nfs]"}

func (s *script) add(event engine.Event) {
	event.Time = epoch.Add(s.elapsed)
	s.events = append(s.events, event)
}

// step starts a step, and returns the way to add its further events.
func (s *script) step(phase, host, name string) func(engine.Event) {
	add := func(event engine.Event) {
		event.Phase, event.Host, event.Step = phase, host, name
		s.add(event)
	}
	add(engine.Event{Kind: engine.StepStarted})
	return add
}

func ended(outcome engine.Outcome, problems ...engine.Problem) engine.Event {
	return engine.Event{Kind: engine.StepEnded, Outcome: outcome, Problems: problems}
}

func (s *script) summary() engine.Summary {
	var tracker engine.Tracker
	for _, event := range s.events {
		tracker.Add(event)
	}
	return tracker.Summary(epoch.Add(s.elapsed))
}

func (s *script) end() *script {
	s.add(engine.Event{Kind: engine.RunEnded})
	return s
}

const (
	master = "master.example.com"
	node1  = "node1.example.com"
	node2  = "node2.example.com"
	diff   = "--- live\n+++ wanted\n@@ -1 +1 @@\n-OPTIONS=\r\n+OPTIONS=--selinux-enabled\n"
)

// failedInstall has a long wait, a brief one, and a failure with hostile output.
func failedInstall() *script {
	s := newScript(false,
		outline("init", "Initialization", ""), outline("runtime", "Container Runtime", master, node1), skippedNFS,
		outline("etcd", "etcd Install", master), outline("verify", "Verification", ""))
	connect := s.step("init", "", "connect")
	connect(engine.Event{Kind: engine.Notice, Message: "recorded a new host key\nSHA256:abc"})
	s.elapsed += time.Second
	connect(ended(engine.Done))

	onMaster, onNode := s.step("runtime", master, "docker"), s.step("runtime", node1, "docker")
	onMaster(engine.Event{Kind: engine.Changing, Message: "update /etc/sysconfig/docker", Diff: diff})
	onMaster(engine.Event{Kind: engine.Trace, Message: "run restorecon", Detail: "exit 0\n\x1b[2Jcleared"})
	onMaster(engine.Event{Kind: engine.Changed, Message: "update /etc/sysconfig/docker"})
	onMaster(engine.Event{Kind: engine.Changing, Message: "restart docker", Disruptive: true})
	onMaster(engine.Event{Kind: engine.Changed, Message: "restart docker", Disruptive: true})
	onMaster(engine.Event{Kind: engine.Waiting, Message: "docker", Detail: "activating"})
	onNode(engine.Event{Kind: engine.Changing, Message: "pull origin-pod"})
	s.elapsed += time.Second
	onMaster(ended(engine.Done))

	etcd := s.step("etcd", master, "member")
	for i := range 6 {
		etcd(engine.Event{Kind: engine.Waiting, Message: "etcd", Detail: fmt.Sprint("refused ", i)})
		s.elapsed += 2450 * time.Millisecond
	}
	s.elapsed += 70 * time.Second
	onNode(ended(engine.StepFailed, engine.Problem{
		Cause:   "pull origin-pod: docker exited with status 1",
		Details: []string{"\x1b]0;title\a10%\r100%\r\nno space left\xff", "\u202egnp.exe \u009b2J"},
		Fix:     "Free some space in /var/lib/docker.",
	}))
	s.add(engine.Event{Kind: engine.Stopping, Message: "Container Runtime failed on " + node1})
	etcd(ended(engine.StepStopped))
	return s.end()
}

func checkRun() *script {
	s := newScript(true, outline("init", "Initialization", node1), outline("runtime", "Container Runtime", node1),
		outline("verify", "Verification", ""))
	s.step("init", node1, "connect")(ended(engine.Done))
	docker := s.step("runtime", node1, "docker")
	docker(engine.Event{Kind: engine.WouldChange, Message: "update /etc/sysconfig/docker", Diff: diff})
	docker(engine.Event{Kind: engine.WouldChange, Message: "restart docker"})
	s.elapsed += time.Second
	docker(ended(engine.Withheld))
	s.step("verify", "", "pod")(ended(engine.Withheld))
	return s.end()
}

// largeRun is under way in two phases, on as many hosts as asked.
func largeRun(size int) *script {
	var hosts []string
	for i := range size {
		hosts = append(hosts, fmt.Sprintf("node%d.example.com", i+1))
	}
	s := newScript(false,
		outline("init", "Initialization", ""), outline("health-check", "Health Check", ""),
		outline("prerequisites", "Prerequisites", hosts...), outline("runtime", "Container Runtime", hosts...), skippedNFS,
		outline("master", "Master Install", master), outline("node-join", "Node Join", hosts...), outline("verify", "Verification", ""))
	s.step("init", "", "connect")(ended(engine.Done))
	s.step("health-check", "", "memory")(ended(engine.Done))
	for i, host := range hosts {
		packages := s.step("prerequisites", host, "packages")
		switch i {
		case 0:
			packages(ended(engine.Done))
			s.step("runtime", host, "docker")(engine.Event{Kind: engine.Waiting, Message: "docker", Detail: "起動中\tです: " + diff})
		case 1:
			packages(ended(engine.StepFailed, engine.Problem{Cause: "boom"}))
		default:
			packages(engine.Event{Kind: engine.Changing, Message: "install 12 packages"})
		}
	}
	s.elapsed = 5 * time.Second
	return s
}

func TestEachWaitOfAStepIsToldByItsOwnName(t *testing.T) {
	n := newNarrator(Options{})
	for _, what := range []string{"docker to answer", "api to be healthy"} {
		n.add(engine.Event{Kind: engine.Waiting, Phase: "runtime", Step: "docker", Message: what, Detail: "refused"})
	}
	expect(t, "the wait", n.waits[stepID{"runtime", "", "docker"}].what, "api to be healthy")
}
