package phases

import (
	"cmp"
	"context"
	"errors"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/parallel"
)

// breadth is how many hosts one step looks at side by side.
func (r *run) breadth() int { return max(r.options.Forks, engine.DefaultForks) }

// lookAtAll gives the problems of all the hosts, each under its name.
func (r *run) lookAtAll(sites []*site, look func(*site) error) error {
	return errors.Join(parallel.Each(r.breadth(), sites, func(_ int, s *site) error {
		return blame(s, look(s))
	})...)
}

// together makes one of several settlements of init that only read, and do not rest on each other.
func together(looks ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		return errors.Join(parallel.Each(parallel.All, looks, func(_ int, look func(context.Context) error) error { return look(ctx) })...)
	}
}

// blame names the host in each of the problems that name none, for a step that is not the host's own.
func blame(s *site, err error) error {
	var problems []error
	for _, problem := range engine.Problems(err) {
		problem.Host = cmp.Or(problem.Host, s.Name)
		problems = append(problems, &problem)
	}
	if engine.IsFinal(err) {
		return engine.Final(errors.Join(problems...))
	}
	return errors.Join(problems...)
}
