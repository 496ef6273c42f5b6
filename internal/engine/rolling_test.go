package engine

import (
	"cmp"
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

func TestAGateIsAskedAgainAfterALostConnection(t *testing.T) {
	for name, c := range map[string]struct {
		// before and after are the gate's answers until the connection has been made again, and from then on.
		before, after error
		// lostLater is true of a connection that outlasts the gate's check.
		lostLater bool
		changes   []string
	}{
		"it opened because its own server looked stopped": {after: errBoom},
		"it shut because another server looked stopped":   {before: errBoom, changes: []string{"changed create restart"}},
		"another server stopped during the reconnection":  {after: errBoom, lostLater: true},
		"nothing stopped during the reconnection":         {lostLater: true, changes: []string{"changed create restart"}},
	} {
		t.Run(name, func(t *testing.T) {
			lost, answer, began := !c.lostLater, c.before, time.Time{}
			restart := &toy{id: "restart", disruptive: true}
			restart.apply = func(context.Context) error {
				lost = true
				return errors.New("the connection was lost")
			}
			reconnect := func(ctx context.Context) error {
				if waited := time.Since(began); waited > 0 {
					t.Errorf("reconnected after %s", waited)
				}
				lost, answer, restart.apply = false, c.after, nil
				return ctx.Err()
			}
			gate := until(func(context.Context) error {
				began = cmp.Or(began, time.Now())
				return answer
			})
			options := Options{Cautious: func() bool { return true }, Lost: func(context.Context, string, time.Time) work {
				if !lost {
					return nil
				}
				return reconnect
			}}
			r := runPlan(t, options, phase("a", toyStep{Host: "1", Roll: "etcd", Gate: gate, Want: want(restart)}))
			expect(t, "changes", r.story(Changed), c.changes)
		})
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
