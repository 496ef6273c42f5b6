package phases

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	metricsServerRuns   = stage{"metrics-server", "metrics-server"}
	metricsServerServes = stage{"metrics-server", "the API metrics.k8s.io"}
)

// metricsServer is registered only once it runs: while an API is registered and unserved, no project can be deleted.
func (r *run) metricsServer() engine.Phase {
	return r.optional(metricsServerRuns.phase, "metrics-server Install", func() []engine.Step {
		api := &diagnose.Extension{API: r.api, Name: render.MetricsServerAPI, Server: "metrics-server", Logs: "-n " + render.MetricsServerNamespace + " deployment/metrics-server"}
		return r.componentSteps(
			component{stage: metricsServerRuns, on: r.planned.MetricsServer.Selector, want: func() []engine.Resource {
				return slices.Concat(
					r.objects(render.Project(render.MetricsServerNamespace, "")), []engine.Resource{r.metricsServerSecret()},
					r.objects(render.MetricsServer(r.cluster.MetricsServer)...),
				)
			}},
			component{stage: metricsServerServes, needs: after(r.done(metricsServerRuns)), ready: api.Available, want: func() []engine.Resource {
				ca := r.material[pki.ClusterCA.Cert()]
				if ca == nil {
					ca = []byte(cluster.Placeholder("CLUSTER_CA", ""))
				}
				return r.objects(render.MetricsServerRegistration(ca))
			}},
		)
	})
}

func (r *run) metricsServerSecret() resource.Secret {
	return resource.Secret{
		API: r.api, Namespace: render.MetricsServerNamespace, Name: render.MetricsServerSecret, Labels: map[string]string{"metrics-server-infra": "metrics-server"},
		Made: func(_ context.Context, live resource.Data) (resource.Data, error) {
			cert, key, err := r.material.Serving(live["tls.crt"], live["tls.key"], render.MetricsServerNames(), r.cluster.Master.CertificateDays, time.Now())
			return resource.Data{"tls.crt": cert, "tls.key": key, "ca.crt": r.material[pki.ClusterCA.Cert()]}, err
		},
	}
}
