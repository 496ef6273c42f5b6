package canary

import (
	"sync"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/session"
)

// survivors has the hosts that have survived each change of one run.
type survivors struct{ sync.Map }

type changeOn struct{ name, host string }

func recordPass(l *session.Live, name, host string) {
	passed := session.Shared[survivors](l)
	passed.Store(changeOn{name, host}, true)
	passed.Store(changeOn{name, engine.EveryHost}, true)
}

func passedOn(l *session.Live, name, host string) bool {
	_, passed := session.Shared[survivors](l).Load(changeOn{name, host})
	return passed
}

// Passed reports whether any host has survived the change of that name in this run.
func Passed(l *session.Live, name string) bool { return passedOn(l, name, engine.EveryHost) }
