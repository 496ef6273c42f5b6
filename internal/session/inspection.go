package session

import (
	"context"
	"sync"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/report"
)

// Inspection is a Live for a command that looks at hosts without running any phase. It takes no lock and keeps no journal.
type Inspection struct {
	*Live
	writing sync.Mutex
}

// Inspect returns an Inspection, which the caller closes. mask takes the secrets out of the connections' warnings.
func (s *Session) Inspect(ctx context.Context, mask func(string) string) *Inspection {
	i := &Inspection{Live: s.newLive(engine.NewStream(nil, nil))}
	// What a cloud says of a host is only for issuing its certificates.
	withoutCloud := *i.Cluster
	withoutCloud.Cloud = nil
	i.Cluster = &withoutCloud
	i.connections = dial(ctx, i.Live, func(host, message string) { i.Warn(host + ": " + mask(message)) })
	return i
}

// Close ends the connections.
func (i *Inspection) Close() { i.connections.close() }

// Connect opens the connection to a host, and reads its facts.
func (i *Inspection) Connect(ctx context.Context, h *Host) error {
	return i.connections.gather(ctx, h, "")
}

// Warn writes a warning at once.
func (i *Inspection) Warn(message string) {
	i.writing.Lock()
	defer i.writing.Unlock()
	report.Warn(i.Options.Warnings, message)
}

// NoteSlow says what the command is still waiting for.
func (i *Inspection) NoteSlow(what string) {
	i.writing.Lock()
	defer i.writing.Unlock()
	report.Note(i.Options.Warnings, "still waiting for: "+what)
}
