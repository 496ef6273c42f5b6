package logging

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// elasticsearchSteps first starts all members that are down, since none is ready without a quorum. It then restarts
// those that work and lag, each once its store is as healthy as before. stored is the need for the end of that.
func elasticsearchSteps(s *session.Session) (steps []engine.Step, stored []engine.Need) {
	stores := SettingsOf(s.Spec).Stores
	memoryMaps := id("vm.max_map_count")
	for _, host := range s.Spec.Nodes() {
		steps = append(steps, step.Isolated(s.HostStep(memoryMaps, host, nil, raiseMemoryMaps)))
	}
	start := component.Component{
		ID: id("Elasticsearch"), Needs: step.After(s.Done(projectPrepared), memoryMaps.Everywhere()),
		Want: elasticsearch, Last: startMembers, NoWait: true,
	}
	var restarts []engine.Step
	for at, store := range stores {
		start.Needs = append(start.Needs, component.AfterExports(store.Storage)...)
		start.Selectors = append(start.Selectors, store.Elasticsearch.Selector)
		previous := start.ID
		for i := range store.Elasticsearch.Replicas {
			member := component.Component{ID: id(store.MemberName(i)), Needs: step.After(s.Done(previous))}
			restarts = append(restarts, member.Step(s, func(l *session.Live) engine.Work {
				settings := SettingsOf(l.Cluster)
				return restartMember(l, member.ID.Name, memberConfig(settings, settings.Stores[at], i))
			}))
			previous = member.ID
		}
		stored = append(stored, s.Done(previous))
	}
	return slices.Concat(steps, component.Steps(s, start), restarts), stored
}

// raiseMemoryMaps is for each node that may get a member: Elasticsearch 5 refuses to start with the kernel's default of 65,530.
// Every node has the step, since the selector may depend on the hosts' facts.
func raiseMemoryMaps(h *session.Host) engine.Work {
	c := h.Live.Cluster
	if !slices.ContainsFunc(SettingsOf(c).Stores, func(store Store) bool { return c.Matches(&h.HostSpec, store.Elasticsearch.Selector) }) {
		return h.Apply()
	}
	const name, least = "vm.max_map_count", "262144"
	return h.Apply(
		resource.File{Path: "/etc/sysctl.d/99-elasticsearch.conf", Mode: 0o644, Content: []byte(name + "=" + least + "\n"), CreateOnly: true},
		resource.SysctlAtLeast(name, least),
	)
}

func startMembers(l *session.Live, resources []engine.Resource) (starts []engine.Resource) {
	for _, member := range component.Workloads(resources) {
		starts = append(starts, api.Deployed{API: l.API, Config: kube.RefOf(member.Want), OnlyIfDown: true})
	}
	return starts
}

// restartMember waits for the shards only where a member that works is about to be replaced.
func restartMember(l *session.Live, name string, member render.Object) engine.Work {
	deployed := api.Deployed{API: l.API, Config: kube.RefOf(member), OnlyIfDown: SettingsOf(l.Cluster).ManualRollout}
	canBeSpared := Shards(l).wait(l, func(ctx context.Context) ([]kube.Pod, error) {
		if change, err := deployed.Observe(ctx); change == nil || !change.Disruptive {
			return nil, err
		}
		return l.API.Pods(ctx, kube.PodSelector{Namespace: deployed.Config.Namespace, Labels: "deploymentconfig=" + deployed.Config.Name})
	})
	ready := component.Ready(l, name, func() []engine.Resource { return component.Objects(l, member) }, nil)
	return step.Do(step.Wait(canBeSpared), step.Want(deployed).WaitFor(ready))
}

// storeValues are those of a store's manifests, and for one of its members of that too.
type storeValues struct {
	*Settings
	Store
	// Claim is empty where the logs last only as long as the pod.
	Name, Claim string
	Quorum      int
}

func memberConfig(settings *Settings, store Store, index int) render.Object {
	values := storeValues{Settings: settings, Store: store, Name: store.MemberName(index), Quorum: store.Elasticsearch.Replicas/2 + 1}
	if len(store.Claims) > 0 {
		values.Claim = store.Claims[index].Name
	}
	return manifests.Document("elasticsearch-member.yaml", values)
}

func elasticsearch(l *session.Live) []engine.Resource {
	settings := SettingsOf(l.Cluster)
	objects := manifests.Objects("elasticsearch-rbac.yaml", settings)
	for _, store := range settings.Stores {
		objects = slices.Concat(objects,
			render.DataClaims(Namespace, store.Storage, store.Claims, map[string]any{"logging-infra": "support"}),
			manifests.Objects("elasticsearch-services.yaml", storeValues{Settings: settings, Store: store}),
		)
		for i := range store.Elasticsearch.Replicas {
			objects = append(objects, memberConfig(settings, store, i))
		}
	}
	sign := func(s *component.Signing) { signElasticsearch(s, settings.MetricsReader()) }
	return component.New(l).
		Add(CA(l).Secret(elasticsearchSecret, sign, "cookie-secret", "metrics-password")).
		WithDocument("elasticsearch.yml", objects...).Resources
}

// signElasticsearch names both stores, so that adding the ops store restarts nothing.
func signElasticsearch(s *component.Signing, metricsReader string) {
	member := identity("elasticsearch", "localhost", "127.0.0.1", "logging-es", "logging-es-ops")
	member.Member = true
	server := identity("logging-es", "localhost", "127.0.0.1")
	for _, service := range []string{"logging-es", "logging-es-cluster", "logging-es-ops", "logging-es-ops-cluster"} {
		server.Hosts = append(server.Hosts, service, service+"."+Namespace+".svc."+cluster.DNSDomain)
	}
	admin := identity("system.admin")
	s.Pair("admin-cert", "admin-key", admin)
	s.CA("admin-ca")
	s.KeyStore("key", server)
	s.KeyStore("searchguard.key", member)
	s.KeyStore("admin.jks", admin)
	s.TrustStore("truststore")
	s.TrustStore("searchguard.truststore")
	s.Data["passwd.yml"] = fmt.Appendf(nil, "%q:\n  passwd: %q\n", metricsReader,
		base64.StdEncoding.EncodeToString(s.Data["metrics-password"]))
}
