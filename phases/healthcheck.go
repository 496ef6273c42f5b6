package phases

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
)

const healthCheckPhase = "health-check"

func (r *run) healthCheck() engine.Phase {
	phase := engine.Phase{Name: healthCheckPhase, Title: "Health Check", Barrier: true}
	surveys := new(checks.Surveys)
	for _, host := range r.planned.Hosts {
		for _, check := range checks.For(host) {
			phase.Steps = append(phase.Steps, engine.Step{Name: check.Name, Host: host.Name, Inspect: func(ctx context.Context) error {
				return check.Run(ctx, r.amongPeers(r.sites[host.Name], surveys))
			}})
		}
	}
	if len(phase.Steps) == 0 {
		phase.Skipped = "every check is turned off in the inventory"
	}
	return phase
}

func (r *run) subject(s *site) checks.Subject {
	return checks.Subject{Cluster: r.cluster, Host: s.Host, On: s.on, Found: s.found, Upgrades: r.upgrade != nil}
}

// amongPeers adds what the checks across hosts need.
func (r *run) amongPeers(s *site, surveys *checks.Surveys) checks.Subject {
	subject := r.subject(s)
	subject.CA, subject.Surveys, subject.Masters = r.material[pki.CABundle], surveys, []checks.Subject{r.subject(r.control)}
	for _, host := range r.cluster.Hosts {
		switch {
		case !host.Facts.Known || host.Name == r.control.Name:
		case host.IsMaster:
			subject.Masters = append(subject.Masters, r.subject(r.sites[host.Name]))
		case host.IsEtcd || host.Balancer != nil:
			subject.Others = append(subject.Others, r.subject(r.sites[host.Name]))
		}
	}
	return subject
}
