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
		service := resource.Service{Unit: haproxy, Disruptive: true}
		step := hostStep{stage: balancerListens, needs: needs(s), roll: true, until: r.haproxyListens(s), items: func(s *site) []resource.Item {
			return append(files(s), haproxyReloaded(`! systemctl -q is-active haproxy || systemctl reload haproxy`), service)
		}}
		inUse := func() bool { return s.found.IsBalancer && s.found.HaproxyRunning }
		return []hostStep{r.tried(s, step, trial{
			Trial: resource.Trial{Name: haproxy, Units: []string{haproxy}}, subject: haproxy, applies: inUse, sound: inUse, refreshes: []string{haproxyReload},
			files: func() []resource.Item { return files(s) },
			runs: func() []engine.Part {
				restart := s.part(just(haproxyReloaded(provenReload), service), r.haproxyListens(s))
				return []engine.Part{withCost(restart, func(context.Context) string { return "every connection to the API through it" })}
			},
		})}
	})}
	if len(phase.Steps) == 0 {
		phase.Skipped = "no hosts in [lb]"
	}
	return phase
}

func haproxyReloaded(script string) resource.Refresh {
	return resource.Refresh{Name: haproxyReload, Summary: "have haproxy read its configuration", Script: script}
}

// provenReload fails unless a new process stays with the ports. systemctl succeeds regardless, and the old one serves on until the next restart.
const provenReload = `# reload haproxy, and see it through
systemctl -q is-active haproxy || exit 0
listeners() { ss -ltnp | grep -oE '"haproxy",(pid=)?[0-9]+' | sort -u; }
before=$(listeners) since=$(date '+%F %T') seen=0
systemctl reload haproxy || exit
for look in $(seq 40); do
  sleep 0.5
  if listeners | grep -qvxF -e "$before"; then seen=$((seen + 1)); else seen=0; fi
  [ $seen -lt 6 ] || exit 0
done
journalctl --no-pager --quiet --output=cat --unit=haproxy --since="$since" | grep -aE 'ALERT|[Cc]annot' >&2
echo "haproxy has not taken up its new configuration" >&2
exit 1`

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
