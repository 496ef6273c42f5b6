package phases

import (
	"context"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// readOnlyRun is that of a command which looks at hosts without running any phase.
type readOnlyRun struct {
	*run
	// mask takes the secrets out of a connection's warnings.
	mask    func(string) string
	writing sync.Mutex
}

// openReadOnly leaves it to the caller to close the dialer.
func (p *Plan) openReadOnly(ctx context.Context, how RunOptions) *readOnlyRun {
	// What a cloud says of a host is for issuing its certificates.
	p.cluster.Cloud = nil
	r := &readOnlyRun{run: p.newRun(selection{}, how)}
	r.mask = r.redactor.Redact
	r.openDialer(ctx, func(host, message string) {
		r.writing.Lock()
		defer r.writing.Unlock()
		report.Warn(orDiscard(r.options.Progress), host+": "+r.mask(message))
	})
	return r
}

func (r *readOnlyRun) noteSlow(what string) {
	r.writing.Lock()
	defer r.writing.Unlock()
	report.Note(orDiscard(r.options.Progress), "still waiting for: "+what)
}

// readMaster connects to one, and reads its keys and its configuration.
func (r *readOnlyRun) readMaster(ctx context.Context, s *site) error {
	defer time.AfterFunc(engine.SlowAfter, func() { r.noteSlow(s.Name) }).Stop()
	err := r.gather(ctx, s, "")
	if err == nil {
		s.Facts = s.found.Facts
		err = s.readKeysAndConfig(ctx)
	}
	if err == nil && s.config == nil {
		err = &engine.Problem{Cause: "it has no valid " + render.MasterConfigPath, Fix: "Name a master, which has the directory " + pki.MasterDir + "."}
	}
	return ofHost(ctx, s, err)
}

// hostFailure is a failure outside any phase, which no summary explains.
type hostFailure struct {
	text string
	kind error
}

func (f hostFailure) Error() string { return f.text }

// Kind is one of Run's errors.
func (f hostFailure) Kind() error { return f.kind }

func ofHost(ctx context.Context, s *site, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ErrInterrupted
	}
	problem := engine.Problems(err)[0]
	failure := hostFailure{s.Name + ": " + problem.Cause, ErrFailed}
	for _, line := range append(problem.Details, problem.Fix) {
		if line != "" {
			failure.text += "\n" + line
		}
	}
	if resource.IsUnreachable(err) {
		failure.kind = ErrUnreachable
	}
	return failure
}
