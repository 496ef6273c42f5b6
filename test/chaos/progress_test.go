package chaos

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const master = "master1"

// line is what `shiftctl -v` says of a step.
type line struct{ phase, host, text string }

var stepLine = regexp.MustCompile(`^\[([a-z-]+)\] ([a-z0-9]+)[a-z.]*: (.*)`)

// progress follows a run's standard error.
type progress struct {
	mu    sync.Mutex
	lines []string
	// steps has the phase of each step that is under way.
	steps    []string
	stopping bool
}

func (p *progress) add(text string) (l line, ofStep bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lines = append(p.lines, text)
	p.stopping = p.stopping || strings.HasPrefix(text, "stopping:")
	match := stepLine.FindStringSubmatch(text)
	if match == nil {
		return l, false
	}
	if l = (line{match[1], match[2], match[3]}); l.host == "cluster" {
		l.host = master
	}
	switch word, _, _ := strings.Cut(l.text, ":"); word {
	case "started":
		p.steps = append(p.steps, l.phase)
	case "done", "failed", "stopped":
		if i := slices.Index(p.steps, l.phase); i >= 0 {
			p.steps = slices.Delete(p.steps, i, i+1)
		}
	}
	return l, true
}

// working names a phase that is at work, the given one if it is. It is empty for a run that is ending.
func (p *progress) working(preferred string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.stopping || len(p.steps) == 0:
		return ""
	case slices.Contains(p.steps, preferred):
		return preferred
	default:
		return p.steps[len(p.steps)-1]
	}
}

func (p *progress) tail() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Join(p.lines[max(0, len(p.lines)-12):], "\n")
}

func (p *progress) changes() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	changed := slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool { return !strings.Contains(line, ": changed: ") })
	return strings.Join(changed, "\n")
}
