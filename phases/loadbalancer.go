package phases

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var balancerListens = stage{"load-balancer", "haproxy"}

const (
	haproxy       = "haproxy"
	haproxyReload = "haproxy-config"
)

func (r *run) hasBalancer() bool {
	return slices.ContainsFunc(r.planned.Hosts, func(h *cluster.Host) bool { return h.Balancer != nil })
}

// balancerPhase ends each balancer's step with a reload, which drops no connection.
func (r *run) balancerPhase(needs func(*site) []engine.Need, files func(*site) []resource.Item) engine.Phase {
	phase := engine.Phase{Name: balancerListens.phase, Title: "Load Balancer Install", Steps: r.onEach(func(s *site) []hostStep {
		if s.Balancer == nil {
			return nil
		}
		unbuilt := func() bool { return r.command == removeCommand && !s.found.IsBalancer }
		return []hostStep{{stage: balancerListens, needs: needs(s), needless: unbuilt, roll: true, until: r.haproxyListens(s), items: func(s *site) []resource.Item {
			return append(files(s),
				resource.Refresh{Name: haproxyReload, Summary: "have haproxy read its configuration", Script: `! systemctl -q is-active haproxy || systemctl reload haproxy`},
				resource.Service{Unit: haproxy, Disruptive: true},
			)
		}}}
	})}
	if len(phase.Steps) == 0 {
		phase.Skipped = "no hosts in [lb]"
	}
	return phase
}

func (r *run) loadBalancer() engine.Phase {
	return r.balancerPhase(func(s *site) []engine.Need { return after(portsOpen.on(s)) }, func(s *site) []resource.Item {
		config := balancerConfig()
		config.Content = render.BalancerConfig(r.cluster, s.Balancer)
		items := []resource.Item{
			config,
			resource.File{Path: render.BalancerLimitsPath, Mode: 0o644, Content: render.BalancerLimits(s.Balancer), Format: merge.Text, Restarts: []string{haproxy}},
		}
		// The policy knows the usual ports of HTTP.
		if usual := slices.Contains([]int{443, 8443}, r.cluster.Master.APIPort); s.Facts.SELinux && (!usual || len(s.Balancer.Backends) > 0) {
			items = append(items, resource.SELinuxBooleans("haproxy", "haproxy_connect_any"))
		}
		return items
	})
}

func balancerConfig() resource.File {
	return resource.File{Path: render.BalancerConfigPath, Mode: 0o644, Format: merge.Text, Restarts: []string{haproxyReload}, Judge: `haproxy -c -f "$1"`}
}

func (r *run) haproxyListens(s *site) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: "haproxy to listen", Timeout: time.Minute, Holds: func(ctx context.Context) error {
		if err := watch.Running(ctx, s.on, haproxy); err != nil {
			return err
		}
		conn, err := s.on.Dial(ctx, hostPort(s.Facts.IP, r.cluster.Master.APIPort))
		if err != nil {
			return err
		}
		_ = conn.Close() // That it was made is all that counts.
		return nil
	}}
}
