package phases

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	metricsPrepared = stage{"metrics", "the project of metrics"}
	cassandraRuns   = stage{"metrics", "Cassandra"}
	hawkularRuns    = stage{"metrics", "Hawkular"}
	heapsterRuns    = stage{"metrics", "Heapster"}
)

// metrics starts each part once the one beneath it is ready: it would give up and exit meanwhile.
func (r *run) metrics() engine.Phase {
	return r.optional(metricsPrepared.phase, "Metrics Install", func() []engine.Step {
		m := r.planned.Metrics
		project := component{stage: metricsPrepared, needs: r.afterProjects(), want: func() []engine.Resource { return r.sharedProject(m.Namespace) }}
		if m.Standalone {
			return r.componentSteps(project, r.controllers(heapsterRuns, metricsPrepared, m.Heapster, r.heapsterResources))
		}
		project.needs = append(project.needs, r.afterClasses(classesOf(m.Claims)...)...)
		project.ready = func(ctx context.Context) error {
			if _, err := r.identityOf(ctx, m.Namespace); err != nil {
				return err
			}
			return r.classesExist(ctx, r.cluster.Metrics.Claims)
		}
		// A member of Cassandra exits unless an earlier one is ready, and no two may join at once.
		components := []component{project}
		for member := range m.Cassandra.Replicas {
			components = append(components, r.cassandraMember(member, components[member].stage))
		}
		hawkular := r.controllers(hawkularRuns, components[len(components)-1].stage, m.Hawkular, r.hawkularResources)
		hawkular.alsoOn = append(hawkular.alsoOn, m.Schema.Selector)
		return r.componentSteps(append(components, hawkular, r.controllers(heapsterRuns, hawkularRuns, m.Heapster, r.heapsterResources))...)
	})
}

func (r *run) cassandraMember(member int, beneath stage) component {
	m, as := r.planned.Metrics, cassandraRuns
	if member > 0 {
		as.step = fmt.Sprintf("member %d of %s", member+1, as.step)
	}
	var identity render.ProjectIdentity
	c := r.controllers(as, beneath, m.Cassandra, func() []engine.Resource { return r.cassandraResources(member, identity) })
	c.needs = append(c.needs, afterExports(r.planned.AddOnStorage.Metrics)...)
	c.learn = func(ctx context.Context) (err error) {
		identity, err = r.identityOf(ctx, m.Namespace)
		return err
	}
	return c
}

// controllers is a component of replication controllers, whose pods must be replaced for them.
func (r *run) controllers(as, beneath stage, pods cluster.PodSet, want func() []engine.Resource) component {
	each := func(visit func(resource.CurrentPods)) {
		for _, workload := range workloadsAmong(want()) {
			if ref := kube.RefOf(workload.Want); ref.Kind == "ReplicationController" {
				visit(resource.CurrentPods{API: r.api, Controller: ref})
			}
		}
	}
	return component{
		stage: as, on: pods.Selector, needs: after(r.done(beneath)), want: want,
		last: func() (resources []engine.Resource) {
			each(func(current resource.CurrentPods) { resources = append(resources, current) })
			return resources
		},
		ready: func(ctx context.Context) (err error) {
			each(func(current resource.CurrentPods) { err = errors.Join(err, current.Ready(ctx)) })
			return err
		},
	}
}

func (r *run) metricsCA() privateCA {
	return privateCA{r, r.cluster.Metrics.Namespace, metricsSigner}
}

// identityOf reads what the controllers have allotted to a project.
func (r *run) identityOf(ctx context.Context, project string) (id render.ProjectIdentity, err error) {
	var live struct{ Metadata kube.Metadata }
	if err := r.api.Get(ctx, kube.Ref{Kind: "Namespace", Name: project}, &live); err != nil && !kube.IsNotFound(err) {
		return id, resource.Unobservable(err)
	}
	allotted := func(what string) string { return live.Metadata.Annotations["openshift.io/sa.scc."+what] }
	_, userErr := fmt.Sscanf(allotted("uid-range"), "%d", &id.User)
	_, groupErr := fmt.Sscanf(allotted("supplemental-groups"), "%d", &id.Group)
	if id.Level = allotted("mcs"); id.Level == "" || userErr != nil || groupErr != nil {
		return id, engine.NotYet(fmt.Errorf("the project %s has not been given its users, groups and SELinux level", project))
	}
	return id, nil
}

// cassandraResources has what the members share with the first. Each names the certificates, so as to follow their changes.
func (r *run) cassandraResources(member int, identity render.ProjectIdentity) []engine.Resource {
	certificates := r.metricsCA().secret(render.CassandraCerts, func(s *signing) {
		s.pair("tls.crt", "tls.key", pki.Identity{Name: render.Cassandra, Hosts: []string{render.Cassandra}, WithCA: true})
		s.authority("tls.peer.truststore.crt", "tls.client.truststore.crt")
	})
	own := r.objects(render.CassandraMember(r.cluster.Metrics, member, identity))
	if member > 0 {
		return append([]engine.Resource{certificates}, own...)
	}
	return slices.Concat(
		[]engine.Resource{r.metricsCA().itself(), certificates},
		r.objects(render.CassandraClaims(r.cluster)...), r.objects(render.CassandraServices(r.cluster.Metrics)...), own,
	)
}

func (r *run) hawkularSecrets() []engine.Resource {
	const name, user = render.Hawkular, "hawkular"
	m := r.cluster.Metrics
	return []engine.Resource{
		r.metricsCA().secret(render.HawkularCerts, func(s *signing) {
			s.pair("tls.crt", "tls.key", pki.Identity{Name: name, Hosts: []string{name, name + "." + m.Namespace + ".svc." + cluster.DNSDomain, m.Route.Host}, WithCA: true})
			s.authority("tls.truststore.crt", "ca.crt")
		}),
		r.metricsCA().secret(render.HawkularAccount, func(s *signing) {
			// Hawkular reads only MD5 and SHA-1 here, and a random password of this length needs no salt.
			sum := sha1.Sum(s.made[name+".password"])
			s.made[name+".username"], s.made[name+".htpasswd"] = []byte(user), []byte(user+":{SHA}"+base64.StdEncoding.EncodeToString(sum[:])+"\n")
		}, name+".password", "jgroups.password"),
	}
}

func (r *run) hawkularResources() []engine.Resource {
	m, resources := r.cluster.Metrics, r.hawkularSecrets()
	if job := render.HawkularSchema(m); job != nil {
		resources = append(resources, resource.NoStaleJob{API: r.api, Want: job}, resource.Object{API: r.api, Want: job, Seed: true})
	}
	return append(append(resources, r.objects(render.HawkularServer(m)...)...), r.metricsCA().routeCertificates(render.Hawkular, m.Route))
}

func (r *run) heapsterResources() []engine.Resource {
	m := r.cluster.Metrics
	resources := []engine.Resource{resource.Secret{
		API: r.api, Namespace: m.Namespace, Name: render.HeapsterSecrets, Labels: map[string]string{"metrics-infra": "heapster"},
		Given: resource.Data{"heapster.allowed-users": []byte(strings.Join(m.HeapsterUsers, ","))},
	}}
	if !m.Standalone {
		// Named again, so that Heapster follows their changes too.
		resources = append(resources, r.hawkularSecrets()...)
	}
	return append(resources, r.objects(render.Heapster(m)...)...)
}
