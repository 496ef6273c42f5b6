package printer

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/mirror"
	"github.com/shiftctl/shiftctl/internal/report"
)

// MirrorProgress prints whole lines, which suit a terminal and a log alike.
type MirrorProgress struct {
	Out   io.Writer
	Total int
	// Every is the least time between two lines about the bytes of one image.
	Every time.Duration

	mu      sync.Mutex
	begun   int
	bytes   int64
	printed time.Time
}

func (p *MirrorProgress) Began(job mirror.Job) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begun, p.bytes, p.printed = p.begun+1, 0, time.Now()
	report.Note(p.Out, fmt.Sprintf("[%d/%d] %s -> %s", p.begun, p.Total, job.Source, job.Target))
}

func (p *MirrorProgress) Moved(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytes += bytes; time.Since(p.printed) >= p.Every {
		p.printed = time.Now()
		report.Note(p.Out, "    "+megabytes(p.bytes)+" so far")
	}
}

func (p *MirrorProgress) Retrying(cause string) { p.detail("trying again: " + cause) }

func (p *MirrorProgress) Ended(result mirror.Result) {
	switch result.Status {
	case mirror.Copied:
		p.detail("copied " + megabytes(result.Bytes) + ", " + result.Digest)
	case mirror.Present:
		p.detail("already there, " + result.Digest)
	case mirror.Failed:
		p.detail("failed: " + string(result.Reason))
	case mirror.Interrupted:
		p.detail("interrupted")
	}
}

func (p *MirrorProgress) detail(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	report.Note(p.Out, "    "+line)
}

func megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/1e6) }

// WriteMirrorSummary prints each failure, and then the counts.
func WriteMirrorSummary(w io.Writer, results []mirror.Result) error {
	var out strings.Builder
	counts := map[mirror.Status]int{}
	for _, result := range results {
		if counts[result.Status]++; result.Status == mirror.Failed {
			report.Note(&out, fmt.Sprintf("%s: %s: %s", result.Source, result.Reason, result.Error))
		}
	}
	fmt.Fprintf(&out, "%s: %d copied, %d already there, %d failed", report.Count(len(results), "image"), counts[mirror.Copied],
		counts[mirror.Present], counts[mirror.Failed])
	if counts[mirror.Interrupted] > 0 {
		fmt.Fprintf(&out, ", %d not copied because of the interruption", counts[mirror.Interrupted])
	}
	if counts[mirror.Failed]+counts[mirror.Interrupted] > 0 {
		out.WriteString(". Run the same command again to continue")
	}
	_, err := io.WriteString(w, out.String()+".\n")
	return err
}
