package phases

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/resource"
)

// precedence lets the nodes of a roll that are out of service go first. A run that is
// resumed would otherwise take out a second one, or break it as it broke the first.
type precedence struct {
	run *run
	// due lists the hosts that have yet to have their turn. It is asked once, when the roll begins.
	due func() []*site

	mu     sync.Mutex
	looked bool
	first  []*site
}

// admits must be a gate's last test, since it takes the host's turn for begun.
func (p *precedence) admits(ctx context.Context, s *site) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.looked {
		p.first, p.looked = slices.DeleteFunc(p.due(), func(s *site) bool { return !p.isOut(ctx, s) }), true
	}
	if at := slices.Index(p.first, s); at >= 0 {
		p.first = slices.Delete(p.first, at, at+1)
	} else if len(p.first) > 0 {
		return errors.New(p.first[0].Name + " is out of service, and goes first")
	}
	return nil
}

func (p *precedence) isOut(ctx context.Context, s *site) bool {
	if !s.IsNode {
		return false
	}
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	borrowed, _ := resource.Cordon{API: p.run.api, Node: s.Facts.NodeName}.IsLeftOver(brief)
	return borrowed || p.run.kubeletAnswers(brief, s) != nil
}
