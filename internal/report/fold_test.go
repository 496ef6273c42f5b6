package report

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
)

func TestFold(t *testing.T) {
	for _, test := range []struct{ line, want string }{
		{"  short", "  short"},
		{"    a cause that goes on and on", "    a cause that\n    goes on and on"},
		{"  plan  list the phases here", "  plan  list the\n        phases here"},
		{"  --a-very-long-flag  does this", "  --a-very-long-flag\n      does this"},
		{"  /a/path/that/is/longer/than/all ends", "  /a/path/that/is/longer/than/all\n  ends"},
	} {
		expect(t, test.line, fold(test.line, 20), test.want)
		expect(t, "in a pipe", fold(test.line, 0), test.line)
	}
}

func TestHelpFitsTheWindowButForItsExamples(t *testing.T) {
	const description, usage = "One two three four five\nsix.\n\nSeven.", "  shiftctl install -i hosts --check\n"
	expect(t, "narrow", fittedHelp(description, usage, 20), "One two three four\nfive six.\n\nSeven.\n\n"+usage)
	expect(t, "wide", fittedHelp(description, usage, 80), description+"\n\n"+usage)
}

func TestTheSummaryFitsANarrowWindow(t *testing.T) {
	golden(t, "summary-narrow", JoinLines(summaryLines(failedChecks().summary(), footer, false, 44)))
}

func TestATerminalGetsFewFailuresOfEachKindAndAPipeAll(t *testing.T) {
	phase := engine.PhaseSummary{Title: "Initialization", Status: engine.Failed}
	for i := range 200 {
		problem := engine.Problem{Host: fmt.Sprint("node", i), Cause: fmt.Sprintf("192.0.2.%d:22 does not answer", i)}
		if i == 150 {
			problem.Cause = "the host key has changed"
		}
		phase.Failures = append(phase.Failures, engine.Failure{Step: "connect", Problem: problem})
	}
	summary := engine.Summary{Ended: true, Phases: []engine.PhaseSummary{phase}}
	expect(t, "in a pipe", strings.Count(JoinLines(summaryLines(summary, footer, false, 0)), "does not answer"), 199)
	expect(t, "on the page", strings.Count(written(t, func(w io.Writer) error { return WritePage(w, "", summary, footer) }),
		"does not answer"), 199)
	shown := JoinLines(summaryLines(summary, footer, false, 120))
	if strings.Count(shown, "does not answer") != maxAlike || !strings.Contains(shown, "host key has changed") ||
		!strings.Contains(shown, "node3, node4, node5 and 193 more") {
		t.Error(shown)
	}
}
