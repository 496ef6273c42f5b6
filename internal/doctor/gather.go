package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Target is a host to look at.
type Target struct {
	Name, Group string
	Roles
	KeptUnschedulable, MayAllowAll bool
	// Connect gives the way to it, and its facts.
	Connect func(context.Context) (*resource.Host, facts.Report, error)
}

// timeout bounds each look, since what is broken often hangs.
const timeout = 15 * time.Second

// Visit is one look at a cluster. Its connections also serve for a bundle.
type Visit struct {
	Evidence Evidence
	Scrubber *Scrubber

	forks int
	brief bool
	slow  func(what string)
	hosts []*visitedHost
	api   *kube.Client
	// noting guards the evidence's gaps.
	noting sync.Mutex
}

// visitedHost is a host's evidence with the ways to it.
type visitedHost struct {
	*Host
	on    *resource.Host
	found facts.Report
	api   *kube.Client
	etcd  *etcd.Client
	// secretsKnown is true once the scrubber has those in its files.
	secretsKnown bool
}

func (s *visitedHost) end() diagnose.End { return diagnose.End{Name: s.Name, Host: s.on} }

func (s *visitedHost) examined() bool { return s.Lost == nil && !s.Bare }

// Gather reads the hosts, so many at a time, then etcd and the API. What fails is part of the evidence.
// slow is told of each look that takes long.
func Gather(ctx context.Context, targets []Target, forks int, scrubber *Scrubber, slow func(what string)) *Visit {
	return (&Visit{Scrubber: scrubber, forks: forks, slow: slow}).gather(ctx, targets)
}

// Glance is Gather for Summarize alone. It leaves out the workloads, and the ways to them and to the kubelets.
func Glance(ctx context.Context, targets []Target, forks int, scrubber *Scrubber, slow func(what string)) *Visit {
	return (&Visit{Scrubber: scrubber, forks: forks, slow: slow, brief: true}).gather(ctx, targets)
}

func (v *Visit) gather(ctx context.Context, targets []Target) *Visit {
	for _, target := range targets {
		host := &Host{
			Name: target.Name, Group: target.Group, Roles: target.Roles, KeptUnschedulable: target.KeptUnschedulable,
			MayAllowAll: target.MayAllowAll,
		}
		v.hosts, v.Evidence.Hosts = append(v.hosts, &visitedHost{Host: host}), append(v.Evidence.Hosts, host)
	}
	each(v.forks, targets, func(i int) {
		s := v.hosts[i]
		var err error
		done := v.watch(s.Name + ": the SSH connection")
		s.on, s.found, err = targets[i].Connect(ctx)
		if done(); err == nil {
			err = v.readHost(ctx, s)
		}
		if err != nil {
			s.Lost = &engine.Problems(err)[0]
		}
	})
	v.Evidence.Now = time.Now().Add(referenceClock(v.Evidence.Hosts).Least)
	var reading sync.WaitGroup
	reading.Go(func() { v.readEtcd(ctx) })
	reading.Go(func() { v.readObjects(ctx) })
	reading.Wait()
	slices.Sort(v.Evidence.Gaps)
	return v
}

// each is for work that notes its own failures.
func each[T any](atOnce int, items []T, work func(int)) {
	parallel.Each(atOnce, items, func(i int, _ T) error {
		work(i)
		return nil
	})
}

func (v *Visit) watch(what string) (done func() bool) {
	return time.AfterFunc(engine.SlowAfter, func() { v.slow(what) }).Stop
}

// look bounds a query by a timeout, and notes its failure as a gap. It reports whether it succeeded.
func (v *Visit) look(ctx context.Context, what string, read func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer v.watch(what)()
	err := read(ctx)
	if err != nil {
		v.noting.Lock()
		defer v.noting.Unlock()
		v.Evidence.Gaps = append(v.Evidence.Gaps, fmt.Sprintf("%s: %v", what, err))
	}
	return err == nil
}

func (v *Visit) readEtcd(ctx context.Context) {
	var ways []etcd.Client
	for _, s := range v.hosts {
		if s.etcd != nil {
			ways = append(ways, *s.etcd)
		}
	}
	done := v.watch("the etcd member list")
	survey, err := etcd.Status(ctx, ways)
	done()
	if err != nil {
		return // Each member's own evidence says why.
	}
	v.Evidence.Members = survey.Members
	if slices.ContainsFunc(survey.Members, func(m etcd.Member) bool { return m.Down == nil }) {
		v.look(ctx, "etcd's alarms", func(ctx context.Context) (err error) {
			v.Evidence.EtcdAlarms, err = survey.Client.Alarms(ctx)
			return err
		})
	}
}

// referenceClock is the masters' middle one, so that one wrong master is blamed and not all the other hosts.
func referenceClock(hosts []*Host) Clock {
	var clocks []Clock
	for _, h := range hosts {
		if h.Master && h.Lost == nil && !h.Bare {
			clocks = append(clocks, h.Clock)
		}
	}
	if len(clocks) == 0 {
		return Clock{}
	}
	slices.SortFunc(clocks, func(a, b Clock) int { return int((a.Least - b.Least).Milliseconds()) })
	return clocks[len(clocks)/2]
}
