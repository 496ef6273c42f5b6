package engine

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

func hopeless(context.Context) error { return Permanent(errBoom) }

func TestAFailedTurnIsRolledBackBeforeAnyOtherBegins(t *testing.T) {
	step := func(host string, delay time.Duration) toyStep {
		return toyStep{
			Host: host, Roll: "masters", Want: want(&toy{id: "api" + host, disruptive: true, observe: after(delay, succeed)}),
			Until: until(after(time.Second, succeed)),
			Then:  []Part{{Want: want(&toy{id: "controllers" + host}), Until: until(hopeless)}, {Want: want(&toy{id: "never"})}},
			Rollback: func(context.Context, bool) Rollback {
				return Rollback{Parts: []Part{{Want: want(&toy{id: "old" + host}), Until: until(after(9*time.Second, succeed))}}, Outcome: "taken back"}
			},
		}
	}
	r := runPlan(t, Options{}, phase("a", step("1", 0), step("2", time.Millisecond)))
	expect(t, "changes", r.story(Changed), []string{"changed create api1", "changed create controllers1", "changed create old1"})
	r.expectCauses("waiting for health: boom")
	expect(t, "details", r.Failures()[0].Details, []string{"taken back"})
}

func TestARollbackThatFailsIsReportedAndClaimsNothing(t *testing.T) {
	r := runPlan(t, Options{}, phase("a", toyStep{
		Host: "1", Roll: "masters", Want: want(&toy{id: "new", disruptive: true}), Until: until(hopeless),
		Rollback: func(context.Context, bool) Rollback {
			return Rollback{Parts: []Part{{Want: want(&toy{id: "old", apply: fail})}}, Outcome: "taken back"}
		},
	}))
	r.expectCauses("waiting for health: boom", "rolling back: create old: boom")
	expect(t, "details", r.Failures()[0].Details, nil)
}

func TestAStepThatIsStoppedInItsTurnSaysHowThingsStand(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r := runInBubble(ctx, t, Options{}, phase("a", toyStep{
			Host: "1", Roll: "nodes", TakesTurn: true, Until: until(fail),
			Rollback: func(_ context.Context, stopped bool) Rollback {
				return Rollback{Parts: []Part{{Want: want(&toy{id: "uncordon"})}}, Outcome: "stopped " + strconv.FormatBool(stopped)}
			},
		}))
		r.expectStatus(Interrupted)
		expect(t, "story", r.story(Changed, Notice), []string{"changed create uncordon", "notice stopped true"})
	})
}

func TestLimitsBoundTheTurnsAndTheFailures(t *testing.T) {
	for failures, wantBegun := range map[int]int{0: 2, 2: 4, 9: 6} {
		var inTurn gauge
		var steps []toyStep
		for i := range 6 {
			steps = append(steps, toyStep{
				Host: strconv.Itoa(i), Roll: "nodes", Limits: RollingLimits{MaxUnavailable: 2, MaxFailures: failures}, TakesTurn: true,
				Want: want(new(toy)), Until: until(func(ctx context.Context) error {
					return inTurn.during(func(ctx context.Context) error {
						return after(time.Duration(inTurn.now.Load())*time.Second+time.Duration(i)*time.Millisecond, hopeless)(ctx)
					})(ctx)
				}),
			})
		}
		r := runPlan(t, Options{Cautious: func() bool { return true }}, phase("a", steps...))
		expect(t, "steps that began", len(r.story(Changed)), wantBegun)
		expect(t, "steps at once", inTurn.most.Load(), 2)
	}
}
