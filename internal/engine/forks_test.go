package engine

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAForkGoesToACriticalStepAndThenToTheHostWithTheFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newForkPool(2)
		pool.acquire(t.Context(), "slow", false)
		pool.acquire(t.Context(), "first", false)
		withdrawn, withdraw := context.WithCancel(t.Context())
		granted := make(chan string, 9)
		for _, host := range []string{"slow", "gone", "a", "a", "b", "master"} {
			ctx := map[bool]context.Context{true: withdrawn, false: t.Context()}[host == "gone"]
			go func() {
				if pool.acquire(ctx, host, host == "master") {
					granted <- host
				}
			}()
			synctest.Wait()
		}
		withdraw()
		synctest.Wait()
		order := []string{"first"}
		for range 5 {
			pool.release(order[len(order)-1])
			order = append(order, <-granted)
		}
		if want := []string{"first", "master", "a", "b", "a", "slow"}; !slices.Equal(order, want) {
			t.Errorf("got %q, want %q", order, want)
		}
	})
}

func TestManyWaitsShareABoundOnPolls(t *testing.T) {
	for waiting, want := range map[int64]time.Duration{3: slowestPoll, 50: slowestPoll, 200: 2 * time.Second, 2000: crowdedPoll} {
		if got := crowded(slowestPoll, waiting); got != want {
			t.Errorf("%d waiting: %s, want %s", waiting, got, want)
		}
	}
}
