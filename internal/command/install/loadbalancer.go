package install

import (
	"slices"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const (
	haproxy       = "haproxy"
	haproxyReload = "haproxy-config"
)

// LoadBalancer sets up haproxy on the hosts in [lb].
func LoadBalancer(s *session.Session) engine.Phase {
	phase := engine.Phase{Name: step.LoadBalancer.Phase, Title: "Load Balancer Install"}
	for _, host := range s.Spec.LoadBalancers() {
		phase.Steps = append(phase.Steps,
			step.Rolling(s.HostStep(step.LoadBalancer, host, step.After(step.Ports.On(host.Name)), configureHAProxy)))
	}
	if len(phase.Steps) == 0 {
		phase.Skipped = "no hosts in [lb]"
	}
	return phase
}

func configureHAProxy(h *session.Host) engine.Work {
	c := h.Live.Cluster
	config := HAProxyConfig()
	config.Content = render.BalancerConfig(c, h.Balancer)
	items := []resource.Item{config, resource.File{
		Path: layout.BalancerLimitsPath, Mode: 0o644, Content: render.BalancerLimits(h.Balancer), Format: merge.Text, Restarts: []string{haproxy},
	}}
	// The SELinux policy knows the usual ports of HTTP.
	if usual := c.Master.APIPort == 443 || c.Master.APIPort == 8443; h.Facts.SELinux && (!usual || len(h.Balancer.Backends) > 0) {
		items = append(items, resource.SELinuxBooleans("haproxy", "haproxy_connect_any"))
	}
	return ChangeHAProxy(h, items...)
}

// HAProxyConfig is haproxy's configuration file, without its content.
func HAProxyConfig() resource.File {
	return resource.File{
		Path: layout.BalancerConfigPath, Mode: 0o644, Format: merge.Text, Restarts: []string{haproxyReload}, Validate: `haproxy -c -f "$1"`,
	}
}

// ChangeHAProxy returns the work of a rolling step that ends with a reload, which drops no connection.
func ChangeHAProxy(h *session.Host, files ...resource.Item) engine.Work {
	service := resource.Service{Unit: haproxy, Disruptive: true}
	reload := func(script string) resource.Refresh {
		return resource.Refresh{Name: haproxyReload, Summary: "reload haproxy", Script: script}
	}
	inUse := h.Found.IsBalancer && h.Found.HaproxyRunning
	change := canary.Change{
		Host: h, Trial: resource.Revertible{Name: haproxy, Units: []string{haproxy}}, Subject: haproxy,
		Installed: inUse, Healthy: inUse, Files: files, Refreshes: []string{haproxyReload},
		Restart: func() []engine.Part {
			cost := canary.Fixed("every API connection through this load balancer")
			return []engine.Part{canary.Costly(h, cost, reload(verifiedReload), service).WaitFor(health.HAProxy(h))}
		},
	}
	install := slices.Concat(files, []resource.Item{reload(`! systemctl -q is-active haproxy || systemctl reload haproxy`), service})
	return change.Work(nil, h.Want(install...).WaitFor(health.HAProxy(h)))
}

// verifiedReload fails unless a new process stays with the ports.
// systemctl succeeds regardless, and the old process serves on until the next restart.
const verifiedReload = `# reload haproxy, and see it through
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
echo "haproxy did not load its new configuration" >&2
exit 1`
