package phases

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	loggingPrepared      = stage{"logging", "the project of logging"}
	memoryMapsRaised     = stage{"logging", "vm.max_map_count"}
	elasticsearchStarted = stage{"logging", "Elasticsearch"}
	kibanaRuns           = stage{"logging", "Kibana"}
	curatorScheduled     = stage{"logging", "Curator"}
	fluentdLabelled      = stage{"logging", "Fluentd's label"}
	fluentdRuns          = stage{"logging", "Fluentd"}
	eventRouterRuns      = stage{"logging", "the event router"}
)

func (r *run) logging() engine.Phase {
	return r.optional(loggingPrepared.phase, "Logging Install", func() []engine.Step {
		l, prepared := r.planned.Logging, after(r.done(loggingPrepared))
		needs := append(r.afterProjects(), r.afterClasses(classesOf(claimsOfLogging(l))...)...)
		steps := r.componentSteps(component{stage: loggingPrepared, needs: needs, want: r.loggingProject, ready: r.loggingClassesExist})
		members, stored := r.elasticsearchSteps()
		// A node that fails to join keeps only itself from being labelled.
		labels := r.onNodes(func(s *site) []hostStep {
			return []hostStep{{stage: fluentdLabelled, needs: after(nodeReady.on(s)), objects: func(s *site) []engine.Resource {
				label := r.cluster.Logging.Fluentd.Selector[0]
				return []engine.Resource{resource.Mark{API: r.api, On: nodeRef(s), Label: true, Key: label.Key, Value: label.Value}}
			}}}
		})
		onNodes := append(r.onNodes(r.memoryMaps), labels...)
		for i := range onNodes {
			onNodes[i].Critical, onNodes[i].Isolated = false, true
		}
		var kibanas, curators [][]cluster.Label
		for _, store := range l.Stores {
			kibanas, curators = append(kibanas, store.Kibana.Selector), append(curators, store.Curator.Selector)
		}
		components := []component{
			{stage: kibanaRuns, alsoOn: kibanas, needs: stored, want: r.kibanaResources},
			{stage: curatorScheduled, alsoOn: curators, needs: prepared, unwatched: true, want: func() []engine.Resource {
				return append([]engine.Resource{r.loggingClient(render.Curator, "curator", "")}, r.objects(render.Curators(r.cluster.Logging)...)...)
			}},
			{stage: fluentdRuns, needs: append(slices.Clone(stored), r.done(fluentdLabelled)), want: r.fluentdResources},
		}
		if l.EventRouter != nil {
			components = append(components, component{stage: eventRouterRuns, on: l.EventRouter.Selector, needs: prepared, want: func() []engine.Resource {
				return append(r.sharedProject("default"), r.objects(render.EventRouter(*r.cluster.Logging.EventRouter)...)...)
			}})
		}
		return slices.Concat(steps, onNodes, members, r.componentSteps(components...))
	})
}

// memoryMaps is for each node that may get a member: Elasticsearch 5 refuses to start with the kernel's default of 65,530.
// Every node has the step, since the selector may depend on the hosts' facts.
func (r *run) memoryMaps(*site) []hostStep {
	const name, least = "vm.max_map_count", "262144"
	return []hostStep{{stage: memoryMapsRaised, items: func(s *site) []resource.Item {
		if !slices.ContainsFunc(r.cluster.Logging.Stores, func(store cluster.LogStore) bool { return r.cluster.Matches(s.Host, store.Elasticsearch.Selector) }) {
			return nil
		}
		return []resource.Item{
			resource.File{Path: "/etc/sysctl.d/99-elasticsearch.conf", Mode: 0o644, Content: []byte(name + "=" + least + "\n"), Seed: true},
			resource.SysctlAtLeast(name, least),
		}
	}}}
}

func (r *run) loggingCA() privateCA { return privateCA{r, render.LoggingNamespace, loggingSigner} }

func claimsOfLogging(l *cluster.Logging) (claims []cluster.DataClaim) {
	for _, store := range l.Stores {
		claims = append(claims, store.Claims...)
	}
	return claims
}

func (r *run) loggingClassesExist(ctx context.Context) error {
	return r.classesExist(ctx, claimsOfLogging(r.cluster.Logging))
}

func (r *run) loggingProject() []engine.Resource {
	annotate := func(project, key, value string) engine.Resource {
		return resource.Mark{API: r.api, On: kube.Ref{Kind: "Namespace", Name: project}, Key: key, Value: value, Enforced: true}
	}
	resources := append([]engine.Resource{noSecondLogging{r.api, r.cluster.Logging}}, r.sharedProject(render.LoggingNamespace)...)
	resources = append(resources, annotate(render.LoggingNamespace, "quota.openshift.io/cluster-resource-override-enabled", "false"))
	// The web console finds the logs of the cluster's own projects by these.
	for _, project := range []string{"default", "openshift", render.InfraNamespace, "kube-system", render.LoggingNamespace} {
		resources = append(resources, annotate(project, "openshift.io/logging.data.prefix", ".operations"))
		for _, ops := range r.cluster.Logging.Stores[1:] {
			resources = append(resources, annotate(project, "openshift.io/logging.ui.hostname", ops.Route.Host))
		}
	}
	return append(resources, r.loggingCA().itself())
}

// loggingUser is spelled as the roles in Elasticsearch's image expect it.
func loggingUser(name string, hosts ...string) pki.Identity {
	return pki.Identity{Name: name, Organization: "Logging", Unit: "OpenShift", Hosts: hosts}
}

// loggingClient has a pair and the CA under each of the prefixes.
func (r *run) loggingClient(secret, user string, prefixes ...string) engine.Resource {
	return r.loggingCA().secret(secret, func(s *signing) {
		for _, prefix := range prefixes {
			s.pair(prefix+"cert", prefix+"key", loggingUser("system.logging."+user))
			s.authority(prefix + "ca")
		}
	})
}

func (r *run) fluentdResources() []engine.Resource {
	return append(
		[]engine.Resource{r.grant("privileged", render.LoggingNamespace, render.FluentdAccount), r.loggingClient(render.Fluentd, "fluentd", "", "ops-")},
		r.objects(render.FluentdDaemon(r.cluster.Logging)...)...,
	)
}

func (r *run) kibanaResources() []engine.Resource {
	l, hosts := r.cluster.Logging, []string{"kibana", "kibana-ops"}
	for _, store := range l.Stores {
		hosts = append(hosts, store.Route.Host)
	}
	proxy := r.loggingCA().secret(render.KibanaProxySecret, func(s *signing) {
		s.pair("server-cert", "server-key", pki.Identity{Name: hosts[0], Hosts: hosts, WithCA: true})
	}, "oauth-secret", "session-secret")
	resources := slices.Concat(
		[]engine.Resource{r.loggingClient(render.Kibana, "kibana", ""), proxy}, r.siteProxySecret(render.LoggingNamespace), r.objects(render.Kibanas(l, r.podsProxy())...),
	)
	for _, store := range l.Stores {
		resources = append(resources, r.loggingCA().routeCertificates(render.Kibana+store.Suffix, store.Route))
	}
	return append(resources, r.clientSecret(render.KibanaOAuthClient, func(ctx context.Context, _ resource.Data) (resource.Data, error) {
		data, err := r.api.SecretData(ctx, proxy.Namespace, proxy.Name)
		return resource.Data{oauthSecretField: data["oauth-secret"]}, err
	}))
}

// elasticsearchSteps first starts all members that are down, since none is ready without a
// quorum. It then restarts those that work and lag, each once the store is as healthy as before. stored is the end of that.
func (r *run) elasticsearchSteps() (steps []engine.Step, stored []engine.Need) {
	start := component{stage: elasticsearchStarted, needs: after(r.done(loggingPrepared), memoryMapsRaised.everywhere()), unwatched: true, want: r.elasticsearchResources}
	var starts []func() engine.Resource
	for at, store := range r.planned.Logging.Stores {
		start.needs = append(start.needs, afterExports(store.Storage)...)
		start.alsoOn = append(start.alsoOn, store.Elasticsearch.Selector)
		previous := elasticsearchStarted
		for i := range store.Elasticsearch.Replicas {
			member := func() render.Object {
				return render.ElasticsearchMember(r.cluster.Logging, r.cluster.Logging.Stores[at], i)
			}
			deployed := func(onlyIfDown bool) resource.Deployed {
				return resource.Deployed{API: r.api, Config: kube.RefOf(member()), OnlyIfDown: onlyIfDown}
			}
			starts = append(starts, func() engine.Resource { return deployed(true) })
			ready := stage{previous.phase, kube.RefOf(member()).Name}
			step := r.componentSteps(component{stage: ready, needs: after(r.done(previous)), want: func() []engine.Resource { return r.objects(member()) }})[0]
			// The object is only watched here.
			rolled := func() resource.Deployed { return deployed(r.cluster.Logging.ManualRollout) }
			step.Then = []engine.Part{wanting(func() []engine.Resource { return []engine.Resource{rolled()} }, step.Until)}
			step.Want, step.Until = nil, r.beforeRedeploying(rolled)
			steps, previous = append(steps, step), ready
		}
		stored = append(stored, r.done(previous))
	}
	start.last = func() (resources []engine.Resource) {
		for _, deployed := range starts {
			resources = append(resources, deployed())
		}
		return resources
	}
	return append(r.componentSteps(start), steps...), stored
}

func (r *run) elasticsearchResources() []engine.Resource {
	l := r.cluster.Logging
	objects := render.ElasticsearchAccess(l)
	for _, store := range l.Stores {
		objects = slices.Concat(objects, render.ElasticsearchClaims(store), render.Elasticsearch(l, store))
		for i := range store.Elasticsearch.Replicas {
			objects = append(objects, render.ElasticsearchMember(l, store, i))
		}
	}
	secret := r.loggingCA().secret(render.ElasticsearchSecret, func(s *signing) { signElasticsearch(s, l.MetricsReader()) }, "cookie-secret", "metrics-password")
	return append([]engine.Resource{secret}, withDocument(render.ElasticsearchConfigKey, r.objects(objects...))...)
}

// signElasticsearch names both stores, so that adding the ops one restarts nothing.
func signElasticsearch(s *signing, metricsReader string) {
	member := loggingUser("elasticsearch", "localhost", "127.0.0.1", "logging-es", "logging-es-ops")
	member.Member = true
	server, admin := loggingUser("logging-es", "localhost", "127.0.0.1"), loggingUser("system.admin")
	for _, service := range []string{"logging-es", "logging-es-cluster", "logging-es-ops", "logging-es-ops-cluster"} {
		server.Hosts = append(server.Hosts, service, service+"."+render.LoggingNamespace+".svc."+cluster.DNSDomain)
	}
	s.pair("admin-cert", "admin-key", admin)
	s.authority("admin-ca")
	for key, id := range map[string]pki.Identity{"key": server, "searchguard.key": member, "admin.jks": admin} {
		if s.err == nil {
			s.made[key], s.err = s.ca.KeyStore(id, s.live[key], pki.KeyStorePassword, s.days, time.Now())
		}
	}
	for _, key := range []string{"truststore", "searchguard.truststore"} {
		if s.err == nil {
			s.made[key], s.err = s.ca.TrustStore(s.live[key], pki.TrustStorePassword, time.Now())
		}
	}
	s.made["passwd.yml"] = fmt.Appendf(nil, "%q:\n  passwd: %q\n", metricsReader, base64.StdEncoding.EncodeToString(s.made["metrics-password"]))
}
