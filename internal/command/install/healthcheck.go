package install

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// HealthCheck lays out the checks that an inventory can turn off.
func HealthCheck(s *session.Session) engine.Phase {
	phase := engine.Phase{Name: step.HealthCheckPhase, Title: "Health Check", Barrier: true}
	surveys := new(preflight.PackageQueries)
	for _, host := range s.Spec.Hosts {
		for _, check := range preflight.For(host) {
			run := func(ctx context.Context, l *session.Live) error {
				return check.Run(ctx, l.Host(host.Name).SubjectAmongPeers(surveys))
			}
			phase.Steps = append(phase.Steps, s.Step(step.ID{Name: check.Name}, host.Name, nil, session.Inspecting(run)))
		}
	}
	if len(phase.Steps) == 0 {
		phase.Skipped = "every preflight check is disabled in the inventory"
	}
	return phase
}
