package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"
)

func TestAGateLetsTheUnhealthyMemberGoFirst(t *testing.T) {
	var repaired atomic.Bool
	othersUp := until(func(context.Context) error {
		if !repaired.Load() {
			return errors.New("the other is down")
		}
		return nil
	})
	// It comes late, and takes longer than the gate would wait.
	sick := &toy{id: "sick", disruptive: true, observe: after(time.Second, succeed)}
	recovers := &Condition{
		What: "health", Timeout: time.Hour, Check: after(5*time.Minute, func(context.Context) error {
			repaired.Store(true)
			return nil
		}),
	}
	r := runPlan(t, Options{Forks: 1}, phase("a",
		toyStep{Host: "1", Roll: "masters", Gate: othersUp, Want: want(&toy{id: "sound", disruptive: true})},
		toyStep{Host: "2", Roll: "masters", Want: want(sick), Until: recovers},
	))
	r.expectStatus(Complete)
	expect(t, "order", r.story(Changed), []string{"changed create sick", "changed create sound"})
}

func TestAGateThatStaysShutChangesNothing(t *testing.T) {
	for cause, holds := range map[string]work{
		"timed out waiting for health after 1m0s: boom": fail,
		"boom": func(context.Context) error { return Permanent(errBoom) },
	} {
		r := runPlan(t, Options{}, phase("a", toyStep{Host: "1", Roll: "masters", Gate: until(holds), Want: want(&toy{disruptive: true})}))
		r.expectCauses(cause)
		expect(t, "changes", r.story(Changing), nil)
	}
}

func TestAChangeIsObservedAgainOnceItsTurnHasCome(t *testing.T) {
	late := &toy{id: "late", disruptive: true, observe: after(time.Second, succeed)}
	first := &toy{
		id: "first", disruptive: true, apply: after(time.Minute, func(context.Context) error {
			late.exists.Store(true)
			return nil
		}),
	}
	r := runPlan(t, Options{}, phase("a", toyStep{Host: "1", Roll: "masters", Want: want(first)},
		toyStep{Host: "2", Roll: "masters", Want: want(late)}))
	r.expectStatus(Complete)
	expect(t, "changes", r.story(Changed), []string{"changed create first"})
}

func TestAPhaseWaitsForTheRollsOfOtherHosts(t *testing.T) {
	proof := phase("b", toyStep{Host: "1", Want: want(&toy{id: "proof"})})
	proof.AfterRollingGroups = true
	r := runPlan(t, Options{}, phase("a",
		toyStep{Host: "2", Roll: "nodes", Want: want(&toy{id: "restart", disruptive: true, apply: after(time.Minute, succeed)})},
		toyStep{Host: "3", Roll: "nodes", Inspect: fail},
		toyStep{Host: "4", Want: want(&toy{id: "no part of a roll", apply: after(time.Hour, succeed)})},
	), proof)
	r.expectStatus(Failed, Complete)
	expect(t, "order", r.story(Changed), []string{"changed create restart", "changed create proof", "changed create no part of a roll"})
}
