package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
)

// LaidOut returns the steps that a run would have.
func (p *Plan) LaidOut() []engine.Phase {
	s := p.outline(p.selection)
	return s.Select(p.layOut(s).phases)
}

// RunWith is Run without any output. edit may change the plan's phases first.
func (p *Plan) RunWith(ctx context.Context, options session.Options, edit func([]engine.Phase) []engine.Phase, emit func(engine.Event)) (
	live *session.Live, _ engine.Summary, _ error,
) {
	s := session.New(p.spec, p.policy, p.selection, options)
	summary, err := s.Run(ctx, s.Select(edit(p.layOut(s).phases)), emit, func(l *session.Live, _ engine.Summary) { live = l })
	return live, summary, err
}

var Suspending = suspending
