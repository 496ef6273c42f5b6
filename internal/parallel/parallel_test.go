package parallel

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheLimitHoldsAndResultsKeepTheirPlaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick, began := errors.New("slow"), errors.New("quick"), time.Now()
		got, err := Map(2, []int{3, 1, 1, 2}, func(n int) (int, error) {
			time.Sleep(time.Duration(n) * time.Second)
			return 10 * n, map[int]error{3: slow, 1: quick}[n]
		})
		if !slices.Equal(got, []int{30, 10, 10, 20}) || !errors.Is(err, slow) || time.Since(began) != 4*time.Second {
			t.Errorf("got %v and %v after %s", got, err, time.Since(began))
		}
	})
}

func TestAnUnsetLimitIsOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		Each(0, []int{1, 2}, func(int, int) error {
			time.Sleep(time.Second)
			return nil
		})
		if took := time.Since(began); took != 2*time.Second {
			t.Errorf("two seconds of work took %s", took)
		}
	})
}

func TestAPanicReachesTheCallerWithItsStackAfterTheRestHaveEnded(t *testing.T) {
	ended := make([]bool, 3)
	defer func() {
		cause, _ := recover().(*Panic)
		if cause == nil || cause.String() != "bug" || !strings.Contains(string(cause.Stack), "parallel.buggy") ||
			!slices.Equal(ended, []bool{false, true, true}) {
			t.Errorf("got %v; ended: %v", cause, ended)
		}
	}()
	Each(1, ended, func(i int, _ bool) error {
		if i == 0 {
			Each(All, []int{0}, buggy)
		}
		ended[i] = true
		return nil
	})
}

func buggy(int, int) error { panic("bug") }
