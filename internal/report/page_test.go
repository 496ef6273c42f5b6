package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// runNamed has the text in every place that an inventory or a host can reach.
func runNamed(text string) (engine.Summary, Footer) {
	s := newScript(false, outline(text, text, text, "other"), engine.PhaseOutline{Name: "skipped", Title: "Skipped", Skipped: text})
	first := s.step(text, "other", text)
	s.elapsed += time.Second
	first(ended(engine.Done))
	s.add(engine.Event{
		Kind: engine.StepStarted, Phase: text, Step: text, Host: text, After: &engine.Need{Phase: text, Step: text, Host: "other"},
	})
	s.elapsed += 3 * time.Second
	failed := ended(engine.StepFailed, engine.Problem{Cause: text, Details: []string{text}, Fix: text})
	failed.Phase, failed.Step, failed.Host = text, text, text
	s.add(failed)
	return s.end().summary(), Footer{Restart: text, LogPath: text}
}

// parsedPage gives the elements with the names of their attributes, and apart from them all text.
func parsedPage(t *testing.T, title string, s engine.Summary, f Footer) (shape []string, text string) {
	t.Helper()
	document, err := html.Parse(strings.NewReader(written(t, func(w io.Writer) error { return WritePage(w, title, s, f) })))
	if err != nil {
		t.Fatal(err)
	}
	for node := range document.Descendants() {
		if node.Type == html.TextNode {
			text += node.Data + "\n"
			continue
		}
		shape = append(shape, node.Data)
		for _, attribute := range node.Attr {
			shape, text = append(shape, "@"+attribute.Key), text+attribute.Val+"\n"
		}
	}
	return shape, text
}

func TestInventoryTextStaysTextOnThePage(t *testing.T) {
	summary, footer := runNamed("PLAIN")
	wantShape, plainText := parsedPage(t, "PLAIN", summary, footer)
	for _, text := range []string{
		`</title></style></pre><script>alert(1)</script>`, `" onmouseover="alert(1)`, `'><img src=x>`, `<!-- &amp; {{.}}`,
	} {
		summary, footer := runNamed(text)
		shape, got := parsedPage(t, text, summary, footer)
		expect(t, "the elements with "+text, shape, wantShape)
		expect(t, "the text with "+text, got, strings.ReplaceAll(plainText, "PLAIN", text))
	}
	for _, loader := range []string{"script", "link", "@src", "@href"} {
		if slices.Contains(wantShape, loader) {
			t.Errorf("the page has a %s", loader)
		}
	}
}

func TestThePageMarksTheCriticalPathAndHasEachFailure(t *testing.T) {
	summary, footer := runNamed("n1")
	page := written(t, func(w io.Writer) error { return WritePage(w, "install", summary, footer) })
	for _, want := range []string{
		`class="critical" style="left: 0%; width: 25%"`, `class="critical" style="left: 25%; width: 75%"`,
		`class="bar failed" style="left: 25%; width: 75%"`, "<strong>Fix:</strong> n1", "To continue: <code>n1</code>",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("no %s in:\n%s", want, page)
		}
	}
	expect(t, "shared failures", pageFailures("", failedChecks().summary().Failures())[0].Hosts, node1+", "+node2)
	if _, text := parsedPage(t, "install", engine.Summary{Ended: true}, Footer{}); !strings.Contains(text, "Interrupted") {
		t.Errorf("a run without a plan: %s", text)
	}
}

func TestOfManyHostsThePageShowsTheRemarkable(t *testing.T) {
	phase := engine.PhaseSummary{Name: "runtime"}
	for i := range 200 {
		phase.Hosts = append(phase.Hosts, engine.HostSummary{Name: fmt.Sprint("n", i), Status: engine.Complete, Elapsed: time.Second})
	}
	phase.Hosts[50].Elapsed, phase.Hosts[199].Status = time.Minute, engine.Failed
	shown, folded := lanes(engine.Summary{Elapsed: time.Hour, CriticalPath: []engine.Span{{Need: engine.Need{Phase: "runtime", Host: "n7"}}}},
		phase)
	var names []string
	for _, lane := range shown {
		names = append(names, lane.Host)
	}
	expect(t, "shown", names, []string{"n7", "n50", "n199"})
	expect(t, "folded", len(folded), 197)
}
