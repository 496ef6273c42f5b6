package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/command/adopt"
	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/certs"
	"github.com/shiftctl/shiftctl/internal/command/verify"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/session"
)

// footerLine adds to what is printed below the status block. The connections are still open.
type footerLine func(context.Context, *session.Live, engine.Summary, *report.Footer)

// hasChanged reports whether a run has succeeded that was able to change something.
func hasChanged(l *session.Live, summary engine.Summary) bool {
	return summary.Succeeded() && !l.ReadOnly() && l.Idle == ""
}

func nextExpiry(ctx context.Context, l *session.Live, summary engine.Summary, footer *report.Footer) {
	if hasChanged(l, summary) {
		footer.NextExpiry = certs.NextExpiry(ctx, l)
	}
}

func nextSteps(advise func(context.Context, *session.Live) []string) footerLine {
	return func(ctx context.Context, l *session.Live, summary engine.Summary, footer *report.Footer) {
		if hasChanged(l, summary) {
			footer.NextSteps = append(footer.NextSteps, advise(ctx, l)...)
		}
	}
}

func untried(_ context.Context, l *session.Live, summary engine.Summary, footer *report.Footer) {
	if summary.Succeeded() {
		footer.NextSteps = append(footer.NextSteps, verify.Untried(l.Session, summary)...)
	}
}

func savedBackup(b *backup.Backup) footerLine {
	return func(_ context.Context, _ *session.Live, _ engine.Summary, footer *report.Footer) {
		footer.Backup = b.Saved
	}
}

func differences(c *adopt.Comparison) footerLine {
	return func(_ context.Context, _ *session.Live, _ engine.Summary, footer *report.Footer) {
		footer.Differences = c.Differences()
	}
}
