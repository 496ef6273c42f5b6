package engine

import (
	"sync"
	"sync/atomic"
	"time"
)

// Stream takes the events of one run, redacts them, and hands them on one at a time, in order.
type Stream struct {
	redactor             *Redactor
	emit                 func(Event)
	muted, droppedNotice atomic.Bool

	mu      sync.Mutex
	tracker Tracker
	// running counts the steps that are under way, by phase.
	running map[string]int
}

// NewStream returns a stream that hands its events to emit. Both arguments may be nil.
func NewStream(redactor *Redactor, emit func(Event)) *Stream {
	return &Stream{redactor: redactor, emit: emit, running: map[string]int{}}
}

// Reporter returns the reporter for a host, or with an empty name for the cluster as a whole.
func (s *Stream) Reporter(host string) Reporter { return Reporter{s, host} }

// Mute drops all notices and traces until the returned function is called. A dry run would otherwise say everything twice.
func (s *Stream) Mute() (unmute func()) {
	s.muted.Store(true)
	return func() { s.muted.Store(false) }
}

// DroppedNotice reports whether the operator has missed one while the stream was muted.
func (s *Stream) DroppedNotice() bool { return s.droppedNotice.Load() }

func (s *Stream) add(event Event) {
	event = s.redactor.redactEvent(event)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tracker.ended {
		return
	}
	s.followPhases(&event)
	event.Time = time.Now()
	s.tracker.Add(event)
	if s.emit != nil {
		s.emit(event)
	}
}

// followPhases gives a reporter's event its phase, if only one is under way.
func (s *Stream) followPhases(event *Event) {
	switch {
	case event.Kind == StepStarted:
		s.running[event.Phase]++
	case event.Kind == StepEnded:
		if s.running[event.Phase]--; s.running[event.Phase] == 0 {
			delete(s.running, event.Phase)
		}
	case (event.Kind == Notice || event.Kind == Trace) && event.Phase == "" && len(s.running) == 1:
		for phase := range s.running {
			event.Phase = phase
		}
	}
}

func (s *Stream) summary() Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tracker.Summary(time.Now())
}

// Reporter lets the code that steps call add events about one host. The zero value drops them.
type Reporter struct {
	stream *Stream
	host   string
}

// Notify tells the operator something.
func (r Reporter) Notify(message string) {
	if r.stream != nil && r.stream.muted.Load() {
		r.stream.droppedNotice.Store(true)
	} else {
		r.add(Event{Kind: Notice, Message: message})
	}
}

// Log adds to the full log.
func (r Reporter) Log(message, detail string) {
	if r.stream != nil && !r.stream.muted.Load() {
		r.add(Event{Kind: Trace, Message: message, Detail: detail})
	}
}

// Leave notes a passing state of the host, such as a cordon. Unless it is cleared, the summary of a failed run lists it.
func (r Reporter) Leave(key, state string) { r.add(Event{Kind: Left, Message: state, Detail: key}) }

// Clear withdraws all that was left on the host under a key.
func (r Reporter) Clear(key string) { r.add(Event{Kind: Cleared, Detail: key}) }

// Allow records the operator's consent, for a run that continues this one.
func (r Reporter) Allow(steps ...Need) { r.add(Event{Kind: Allowed, Steps: steps}) }

func (r Reporter) add(event Event) {
	if r.stream != nil {
		event.Host = r.host
		r.stream.add(event)
	}
}
