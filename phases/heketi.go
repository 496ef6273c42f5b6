package phases

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// heketiProgress is how far heketi's database has come. heketi keeps it on a volume that only a
// heketi can make, so a first one makes that volume and hands over its database through a secret.
type heketiProgress int

const (
	databaseInPod heketiProgress = iota
	databaseInSecret
	databaseOnVolume
)

const (
	// databaseMark is on the endpoints of the database's volume. Without it, a heketi that was deleted would begin afresh.
	databaseMark = "shiftctl.io/heketi-database"
	// databaseFormat is the mark's value.
	databaseFormat = "1"
	databaseGiB    = 2
	// heketiPatience allows for the service proxy to learn of a pod that is ready.
	heketiPatience = 20 * time.Second
)

func (g gluster) ref(kind, name string) kube.Ref {
	return kube.Ref{Kind: kind, Namespace: g.settings().Namespace, Name: name}
}

// find leaves into as it is for an object that does not exist.
func (g gluster) find(ctx context.Context, ref kube.Ref, into any) (bool, error) {
	err := g.api.Get(ctx, ref, into)
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil, resource.Unobservable(err)
}

func (g gluster) progress(ctx context.Context) (heketiProgress, error) {
	settings := g.settings()
	var endpoints struct{ Metadata kube.Metadata }
	if _, err := g.find(ctx, g.ref("Endpoints", render.HeketiEndpoints(settings)), &endpoints); err != nil || endpoints.Metadata.Annotations[databaseMark] != "" {
		return databaseOnVolume, err
	}
	// openshift-ansible leaves no mark.
	if found, err := g.find(ctx, g.ref("DeploymentConfig", render.HeketiName(settings)), nil); err != nil || found {
		return databaseOnVolume, err
	}
	if found, err := g.find(ctx, g.ref("Secret", render.HeketiCopy(settings)), nil); err != nil || found {
		return databaseInSecret, err
	}
	return databaseInPod, nil
}

// until leaves a component with nothing to do once the database has come that far.
func (g gluster) until(reached heketiProgress, c component) component {
	var progress heketiProgress
	want, ready := c.want, c.ready
	c.learn = func(ctx context.Context) (err error) {
		progress, err = g.progress(ctx)
		return err
	}
	c.want = func() []engine.Resource {
		if progress >= reached {
			return nil
		}
		return want()
	}
	c.ready = func(ctx context.Context) error {
		if progress >= reached || ready == nil {
			return nil
		}
		return ready(ctx)
	}
	return c
}

func (g gluster) heketiComponents(hosts []engine.Need) []component {
	lasting := component{stage: g.stage("heketi"), needs: hosts, ready: g.answers(g.lastingHeketi()), want: func() []engine.Resource { return nil }}
	if !g.settings().Heketi.InPod {
		return []component{lasting}
	}
	lasting.want, lasting.last = g.heketiResources, g.leftovers
	first := g.heketiBehind(render.FirstHeketiName)
	return []component{
		g.until(databaseInSecret, component{stage: g.stage("the first heketi"), needs: hosts, ready: g.answers(first), want: g.firstHeketiResources}),
		g.until(databaseInSecret, component{stage: g.stage("heketi's volume"), unwatched: true, want: func() []engine.Resource { return g.handOver(first) }}),
		g.until(databaseOnVolume, component{stage: g.stage("heketi's database"), want: func() []engine.Resource {
			job := render.HeketiCopyJob(g.settings())
			return []engine.Resource{resource.NoStaleJob{API: g.api, Want: job}, resource.Object{API: g.api, Want: job, Seed: true}}
		}}),
		lasting,
	}
}

func (g gluster) firstHeketiResources() []engine.Resource {
	return append(g.heketiSecrets(), g.objects(render.FirstHeketi(g.settings())...)...)
}

// handOver ends with the secret, whose existence says that the rest is done.
func (g gluster) handOver(first resource.Heketi) (resources []engine.Resource) {
	settings := g.settings()
	if settings.Heketi.LoadsTopology {
		resources = g.topology(first)
	}
	return append(resources,
		resource.GlusterVolume{
			Heketi: first, Beside: g.hostnames(settings.Servers[0]),
			Volume: heketi.Volume{Name: render.HeketiVolume, GiB: databaseGiB, Options: heketi.DatabaseOptions},
		},
		resource.Secret{API: g.api, Namespace: settings.Namespace, Name: render.HeketiCopy(settings), Made: func(ctx context.Context, live resource.Data) (resource.Data, error) {
			if len(live[render.HeketiCopyKey]) > 0 {
				return live, nil
			}
			packed, err := packedDatabase(ctx, first)
			if err != nil {
				return nil, engine.NotYet(err)
			}
			return resource.Data{render.HeketiCopyKey: packed}, nil
		}},
	)
}

func packedDatabase(ctx context.Context, from resource.Heketi) ([]byte, error) {
	client, err := from(ctx)
	if err != nil {
		return nil, err
	}
	database, err := client.Database(ctx)
	if err != nil {
		return nil, fmt.Errorf("copying heketi's database: %w", err)
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(database)
	err = errors.Join(err, writer.Close())
	return packed.Bytes(), err
}

// heketiResources names the secrets again, so that heketi follows their changes.
func (g gluster) heketiResources() []engine.Resource {
	mark := resource.Mark{API: g.api, On: g.ref("Endpoints", render.HeketiEndpoints(g.settings())), Key: databaseMark, Value: databaseFormat}
	return slices.Concat([]engine.Resource{mark}, g.heketiSecrets(), g.objects(render.Heketi(g.settings())...))
}

// leftovers are what took the database to its volume.
func (g gluster) leftovers() (resources []engine.Resource) {
	first, copied := render.FirstHeketiName(g.settings()), render.HeketiCopy(g.settings())
	for _, ref := range []kube.Ref{g.ref("DeploymentConfig", first), g.ref("Service", first), g.ref("Job", copied), g.ref("Secret", copied)} {
		resources = append(resources, resource.Discarded{API: g.api, Ref: ref, Spent: true})
	}
	return resources
}

func (g gluster) heketiSecrets() []engine.Resource {
	settings := g.settings()
	key := func(name, given, variable string) resource.Secret {
		secret := resource.Secret{API: g.api, Namespace: settings.Namespace, Name: name, Unmounted: !settings.Heketi.InPod}
		if given != "" {
			secret.Given = resource.Data{render.HeketiKey: []byte(given)}
		} else {
			secret.Made = g.keptKey(variable)
		}
		return secret
	}
	admin := key(render.HeketiAdminSecret(settings), settings.Heketi.AdminKey, "HEKETI_ADMIN_KEY")
	admin.Type = "kubernetes.io/glusterfs"
	switch {
	case settings.Heketi.InPod:
		config := resource.Secret{API: g.api, Namespace: settings.Namespace, Name: render.HeketiConfigSecret(settings), Given: render.HeketiConfig(settings.Heketi)}
		return []engine.Resource{admin, key(render.HeketiUserSecret(settings), settings.Heketi.UserKey, "HEKETI_USER_KEY"), config}
	case settings.Heketi.AdminKey != "":
		return []engine.Resource{admin}
	default:
		return nil
	}
}

// keptKey makes a key once. openshift-ansible has it in the deployment itself, and that is the one which heketi knows.
func (g gluster) keptKey(variable string) func(context.Context, resource.Data) (resource.Data, error) {
	return func(ctx context.Context, live resource.Data) (resource.Data, error) {
		var config struct {
			Spec struct {
				Template struct {
					Spec struct {
						Containers []struct {
							Env []struct{ Name, Value string }
						}
					}
				}
			}
		}
		if _, err := g.find(ctx, g.ref("DeploymentConfig", render.HeketiName(g.settings())), &config); err != nil {
			return nil, err
		}
		for _, container := range config.Spec.Template.Spec.Containers {
			for _, given := range container.Env {
				if given.Name == variable && given.Value != "" {
					live = resource.Data{render.HeketiKey: []byte(given.Value)}
				}
			}
		}
		return g.passwords(render.HeketiKey)(ctx, live)
	}
}

func (g gluster) adminKey(ctx context.Context) (string, error) {
	settings := g.settings()
	if !settings.Heketi.InPod {
		return settings.Heketi.AdminKey, nil
	}
	data, err := g.api.SecretData(ctx, settings.Namespace, render.HeketiAdminSecret(settings))
	g.redactor.Add(string(data[render.HeketiKey]))
	return string(data[render.HeketiKey]), err
}

func (g gluster) lastingHeketi() resource.Heketi { return g.heketiBehind(render.HeketiName) }

// heketiBehind goes from a master to a service, as the controllers will for each claim.
func (g gluster) heketiBehind(service func(*cluster.Gluster) string) resource.Heketi {
	return func(ctx context.Context) (heketi.Client, error) {
		settings := g.settings()
		host := settings.Heketi.Host
		if settings.Heketi.InPod {
			var live struct{ Spec struct{ ClusterIP string } }
			ref := g.ref("Service", service(settings))
			if found, err := g.find(ctx, ref, &live); err != nil {
				return heketi.Client{}, err
			} else if !found {
				return heketi.Client{}, engine.NotYet(fmt.Errorf("there is no %s", ref))
			}
			host = live.Spec.ClusterIP
		}
		key, err := g.adminKey(ctx)
		return heketi.Client{Address: net.JoinHostPort(host, strconv.Itoa(settings.Heketi.Port)), Key: key, Dial: g.control.on.Dial}, err
	}
}

func (g gluster) answers(way resource.Heketi) func(context.Context) error {
	var silent diagnose.Streak
	return func(ctx context.Context) error {
		client, err := way(ctx)
		if err != nil {
			return err
		}
		if err = client.Ping(ctx); err == nil || resource.IsUnreachable(err) {
			return err
		}
		problem := &engine.Problem{Cause: g.control.Name + " does not reach heketi at " + client.Address, Details: []string{err.Error()}, Fix: "Check that heketi runs there, and the network between them."}
		if errors.Is(err, heketi.ErrKey) {
			problem.Cause, problem.Fix = "heketi at "+client.Address+" refuses the administrator's key", "Check "+g.settings().Heketi.KeySetting+", and this machine's clock."
		}
		return silent.Judge(problem, heketiPatience)
	}
}
