package journal

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/step"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, expected T) {
	t.Helper()
	if diff := cmp.Diff(expected, got); diff != "" {
		t.Errorf("%s (-expected +got):\n%s", what, diff)
	}
}

func summaryOf(t *testing.T, runDir string) engine.Summary {
	t.Helper()
	_, summary, err := Read(runDir)
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func runWith(t *testing.T, content string) (runDir string) {
	t.Helper()
	runDir = t.TempDir()
	if err := os.WriteFile(filepath.Join(runDir, journalName), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return runDir
}

func format1() string { return string(must(os.ReadFile("testdata/format-1/journal.jsonl"))) }

// The file is never to be regenerated: it stands for journals already written.
func TestFormat1StaysReadable(t *testing.T) {
	header, summary, err := Read("testdata/format-1")
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "header", header, Header{
		Command: "scaleup", Args: []string{"nodes"}, Version: "0.1.0", Inventories: []string{"/home/ops/hosts"},
		Flags: []string{"--forks=5"}, ExtraVars: []string{"oreg_auth_password", "@vars.yml"},
		Dir: "/home/ops", Started: time.Date(2026, 1, 2, 3, 4, 0, 0, time.UTC), PID: 4242,
	})
	expect(t, "summary", summary, engine.Summary{Ended: true, Elapsed: 5 * time.Second, StopCause: "Container Runtime failed on node1",
		Phases: []engine.PhaseSummary{
			{
				Name: "init", Title: "Initialization", Status: "Complete", Elapsed: time.Second,
				Hosts: []engine.HostSummary{{Name: "node1", Status: "Complete", Done: 1, Steps: 1, Elapsed: time.Second}},
			},
			{
				Name: "runtime", Title: "Container Runtime", Status: "Failed", Elapsed: 3 * time.Second, Changes: 1, Unfinished: 1,
				Hosts: []engine.HostSummary{{Name: "node1", Status: "Failed", Steps: 1, Changes: 1, Start: time.Second, Elapsed: 3 * time.Second}},
				Failures: []engine.Failure{{Step: "docker", Problem: engine.Problem{
					Host: "node1", Cause: "restart docker: connection lost", Details: []string{"EOF"}, Fix: "Check the network.",
					Class: engine.Unreachable,
				}}},
			},
			{Name: "nfs", Title: "NFS Install", Status: "Skipped", Reason: "no hosts in [nfs]"},
			{
				Name: "node-join", Title: "Node Join", Status: "Interrupted", Reason: "Container Runtime failed on node1", Elapsed: 4 * time.Second,
				Hosts: []engine.HostSummary{{Name: "node2", Status: "Interrupted", Steps: 1, Start: time.Second, Elapsed: 4 * time.Second}},
			},
			{Name: "verify", Title: "Verification", Status: "Not Started", Hosts: []engine.HostSummary{{Status: "Not Started", Steps: 1}}},
		}})
}

func TestEachFormatHasAJournalThatIsKept(t *testing.T) {
	for version := 1; version <= format; version++ {
		if summary := summaryOf(t, fmt.Sprint("testdata/format-", version)); len(summary.Phases) == 0 {
			t.Errorf("the journal of format %d has no phases", version)
		}
	}
}

func TestJournalCutAtAnyByteIsReadAndNeverInProgress(t *testing.T) {
	whole := format1()
	header, events, _ := strings.Cut(whole, "\n")
	for cut := range len(events) {
		summary := must(replay([]byte(events[:cut]), false))
		if !summary.Ended || summary.Succeeded() || strings.Contains(fmt.Sprint(summary), string(engine.InProgress)) {
			t.Fatalf("cut at %d: %+v", cut, summary)
		}
	}
	for torn, reason := range map[string]string{`"kind":"stopping"`: vanished, `"outcome":"stopped"`: "Container Runtime failed on node1"} {
		before, _, _ := strings.Cut(whole, torn)
		expect(t, "reason", summaryOf(t, runWith(t, before)).Phases[3].Reason, reason)
	}
	expect(t, "a header alone", summaryOf(t, runWith(t, header+"\n")), engine.Summary{Ended: true, StopCause: vanished})
}

func TestUnknownFieldsAndKindsAreIgnored(t *testing.T) {
	extended := strings.NewReplacer(`"kind":"notice"`, `"kind":"novel","more":[1]`, `"pid"`, `"more":{},"pid"`).Replace(format1())
	expect(t, "summary", summaryOf(t, runWith(t, extended)), summaryOf(t, "testdata/format-1"))
}

func TestUnreadableJournals(t *testing.T) {
	for content, message := range map[string]string{
		`{"format":2,"command":{}}`: "format 2, but this shiftctl reads only up to format 1; use a newer shiftctl",
		``:                          "not a shiftctl journal",
		`{"command":"install"}`:     "not a shiftctl journal",
		`{"format":1,"command":{}}`: "line 1 is damaged",
		"{\"format\":1}\n{\n{}\n":   "line 2 is damaged",
	} {
		if _, _, err := Read(runWith(t, content)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: got %v, expected %q", content, err, message)
		}
	}
}

type pending struct{ events engine.Reporter }

func doing(work engine.Work) func() engine.Work { return func() engine.Work { return work } }

func (pending) ID() string { return "file" }

func (p pending) Observe(context.Context) (*engine.Change, error) {
	p.events.Log("the trace", "")
	return &engine.Change{Summary: "create file", Diff: "the diff"}, nil
}

func TestRunReadsBackAsTheEngineSawIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		j := must(Create(t.TempDir(), Header{Command: "install", Check: true}))
		events := engine.NewStream(nil, j.Record)
		summary := must(engine.Run(t.Context(), []engine.Phase{{Name: "a", Title: "A", Steps: []engine.Step{
			{Name: "s", Host: "1", Work: doing(step.Apply(pending{events.Reporter("1")}))},
			{Name: "s", Host: "2", Work: doing(step.Inspect(func(context.Context) error {
				time.Sleep(time.Second)
				return errors.New("two\nlines")
			}))},
		}}}, engine.Options{Check: true, Events: events}))
		expect(t, "error", j.Close(), nil)

		header, got, err := Read(j.dir)
		expect(t, "error", err, nil)
		expect(t, "summary", got, summary)
		expect(t, "header", header, Header{
			Command: "install", Check: true, Dir: must(os.Getwd()), PID: os.Getpid(), Started: time.Now().Add(-time.Second),
		})
		content := string(must(os.ReadFile(filepath.Join(j.dir, journalName))))
		if !strings.HasPrefix(content, `{"format":1,`) || strings.Contains(content, "the diff") || strings.Contains(content, "the trace") {
			t.Errorf("journal:\n%s", content)
		}
	})
}

func TestKilledRunIsInterrupted(t *testing.T) {
	const stateDirVariable = "JOURNAL_TEST_STATE_DIR"
	if stateDir := os.Getenv(stateDirVariable); stateDir != "" {
		j := must(Create(stateDir, Header{}))
		defer j.Close()
		hang := func(context.Context) error {
			fmt.Println("running")
			_, err := io.ReadAll(os.Stdin)
			return err
		}
		must(engine.Run(t.Context(), []engine.Phase{{Name: "a", Steps: []engine.Step{{Work: doing(step.Inspect(hang))}}}},
			engine.Options{Events: engine.NewStream(nil, j.Record)}))
		return
	}
	stateDir := t.TempDir()
	child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), stateDirVariable+"="+stateDir)
	defer must(child.StdinPipe()).Close()
	output := bufio.NewReader(must(child.StdoutPipe()))
	expect(t, "start", child.Start(), nil)
	expect(t, "child's output", must(output.ReadString('\n')), "running\n")

	runDir := must(Latest(stateDir, anyRun))
	expect(t, "while alive", summaryOf(t, runDir).Phases[0].Status, engine.InProgress)
	expect(t, "kill", child.Process.Kill(), nil)
	if child.Wait() == nil {
		t.Fatal("the child was not killed")
	}
	phase := summaryOf(t, runDir).Phases[0]
	expect(t, "once killed", []string{string(phase.Status), phase.Reason}, []string{"Interrupted", vanished})
}

func TestARunsOutcomeOutlastsAFullDisk(t *testing.T) {
	for _, freed := range []bool{true, false} {
		j := must(Create(t.TempDir(), Header{}))
		writable := j.file
		readOnly := must(os.Open(filepath.Join(j.dir, journalName)))
		j.file = readOnly
		must(engine.Run(t.Context(), []engine.Phase{{Name: "a", Steps: []engine.Step{{Work: doing(engine.Work{})}}}},
			engine.Options{Events: engine.NewStream(nil, j.Record)}))
		if freed {
			j.file, writable = writable, readOnly
		}
		err := j.Close()
		expect(t, "error", writable.Close(), nil)
		if succeeded := summaryOf(t, j.dir).Succeeded(); succeeded != freed || (err == nil) != freed {
			t.Errorf("with room at the end (%t) the run has succeeded (%t): %v", freed, succeeded, err)
		}
	}
}

func TestStateIsPrivate(t *testing.T) {
	stateDir := filepath.Join(t.TempDir(), "state")
	j := must(Create(stateDir, Header{}))
	expect(t, "error", errors.Join(must(j.OpenLog()).Close(), j.Close(), j.Close()), nil)
	var modes []string
	expect(t, "error", filepath.Walk(stateDir, func(_ string, info fs.FileInfo, err error) error {
		modes = append(modes, info.Mode().String())
		return err
	}), nil)
	expect(t, "modes", modes, []string{"drwx------", "drwx------", "drwx------", "-rw-------", "-rw-------"})
}

func TestCreateNamesAStateDirectoryThatCannotBeUsed(t *testing.T) {
	notADirectory := filepath.Join(runWith(t, ""), journalName)
	if _, err := Create(notADirectory, Header{}); err == nil || !strings.Contains(err.Error(), "creating the journal in "+notADirectory) {
		t.Errorf("got %v", err)
	}
}

func anyRun(Header) bool { return true }

func TestLatestPrefersTheRunThatWasLastAtWork(t *testing.T) {
	stateDir := t.TempDir()
	long := must(Create(stateDir, Header{Command: "install"}))
	lockedOut := must(Create(stateDir, Header{Command: "check"}))
	expect(t, "error", lockedOut.Close(), nil)
	expect(t, "while it is alive", must(Latest(stateDir, anyRun)), long.dir)
	expect(t, "error", errors.Join(long.Close(), os.Chtimes(filepath.Join(long.dir, journalName), time.Time{}, time.Now().Add(time.Minute))),
		nil)
	expect(t, "once it has ended", must(Latest(stateDir, anyRun)), long.dir)
	expect(t, "of a kind", must(Latest(stateDir, func(h Header) bool { return h.Command == "check" })), lockedOut.dir)
}

func TestLatest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stateDir := t.TempDir()
		if _, err := Latest(stateDir, anyRun); !errors.Is(err, ErrNoRuns) {
			t.Errorf("without runs: %v", err)
		}
		for _, pause := range []time.Duration{0, time.Millisecond, 400 * 24 * time.Hour} {
			time.Sleep(pause)
			j := must(Create(stateDir, Header{}))
			expect(t, "error", errors.Join(j.Close(), os.MkdirAll(filepath.Join(stateDir, runsName, "stray"), 0o700)), nil)
			expect(t, "latest", must(Latest(stateDir, anyRun)), j.dir)
		}
	})
}

func TestDefaultStateDir(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	for xdg, expected := range map[string]string{
		"/state": "/state/shiftctl", "": "/home/ops/.local/state/shiftctl", "relative": "/home/ops/.local/state/shiftctl",
	} {
		t.Setenv("XDG_STATE_HOME", xdg)
		expect(t, xdg, must(DefaultStateDir()), expected)
	}
}
