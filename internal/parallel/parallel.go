// Package parallel does one thing to many items side by side.
package parallel

import (
	"cmp"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// All is the limit for a list that is known to be short.
const All = -1

// Panic is what Each panics with after its work has.
type Panic struct {
	Value any
	Stack []byte
}

func (p *Panic) String() string { return fmt.Sprint(p.Value) }

// Each works on at most limit items at a time, and gives each one's error in its place. A panic
// is passed on to the caller once all have ended: it would otherwise end the program without a status block.
func Each[T any](limit int, items []T, work func(i int, item T) error) []error {
	found := make([]error, len(items))
	var first atomic.Pointer[Panic]
	var working errgroup.Group
	working.SetLimit(cmp.Or(limit, 1)) // at 0 nothing would ever start
	for i, item := range items {
		working.Go(func() error {
			defer func() {
				switch cause := recover().(type) {
				case nil:
				case *Panic:
					first.CompareAndSwap(nil, cause)
				default:
					first.CompareAndSwap(nil, &Panic{cause, debug.Stack()})
				}
			}()
			found[i] = work(i, item)
			return nil
		})
	}
	_ = working.Wait() // none fails
	if cause := first.Load(); cause != nil {
		panic(cause)
	}
	return found
}

// Do is Each for a few different things.
func Do(work ...func() error) []error {
	return Each(All, work, func(_ int, one func() error) error { return one() })
}

// Map is Each for work that has a result. The error is the first in the items' order.
func Map[T, R any](limit int, items []T, work func(T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	return results, cmp.Or(Each(limit, items, func(i int, item T) (err error) {
		results[i], err = work(item)
		return err
	})...)
}
