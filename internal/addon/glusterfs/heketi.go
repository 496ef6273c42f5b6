package glusterfs

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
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
	// heketiTimeout allows for the service proxy to learn of a pod that is ready.
	heketiTimeout = 20 * time.Second
)

func (g pool) ref(kind, name string) kube.Ref {
	return kube.Ref{Kind: kind, Namespace: g.Namespace, Name: name}
}

// find leaves into as it is for an object that does not exist.
func (g pool) find(ctx context.Context, ref kube.Ref, into any) (bool, error) {
	err := g.live.API.Get(ctx, ref, into)
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil, api.Unobservable(err)
}

func (g pool) progress(ctx context.Context) (heketiProgress, error) {
	var endpoints struct{ Metadata kube.Metadata }
	if _, err := g.find(ctx, g.ref("Endpoints", g.endpointsName()), &endpoints); err != nil ||
		endpoints.Metadata.Annotations[databaseMark] != "" {
		return databaseOnVolume, err
	}
	// openshift-ansible leaves no mark.
	if found, err := g.find(ctx, g.ref("DeploymentConfig", g.heketiName()), nil); err != nil || found {
		return databaseOnVolume, err
	}
	if found, err := g.find(ctx, g.ref("Secret", g.copyName()), nil); err != nil || found {
		return databaseInSecret, err
	}
	return databaseInPod, nil
}

// until leaves a step with nothing to do once the database has come that far.
func (l group) until(reached heketiProgress, name string, c component.Component, want func(pool) []engine.Resource) component.Component {
	c.ID = l.id(name)
	c.Load = func(ctx context.Context, live *session.Live) ([]engine.Resource, error) {
		g := l.pool(live)
		if live.Offline {
			return want(g), nil
		}
		if progress, err := g.progress(ctx); err != nil || progress >= reached {
			return nil, err
		}
		return want(g), nil
	}
	return c
}

func (l group) heketiComponents(hosts []engine.Need) []component.Component {
	lasting := component.Component{ID: l.id("heketi"), Needs: hosts, Ready: func(live *session.Live) component.Check {
		return l.pool(live).answers(pool.heketiName)
	}}
	if !l.Heketi.InPod {
		return []component.Component{lasting}
	}
	lasting.Want = l.want(pool.heketiResources)
	lasting.Last = func(live *session.Live, _ []engine.Resource) []engine.Resource { return l.pool(live).leftovers() }
	bootstrap := component.Component{Needs: hosts, Ready: func(live *session.Live) component.Check {
		answers := l.pool(live).answers(pool.bootstrapName)
		return func(ctx context.Context, resources []engine.Resource) error {
			if len(resources) == 0 {
				return nil
			}
			return answers(ctx, resources)
		}
	}}
	return []component.Component{
		l.until(databaseInSecret, "the first heketi", bootstrap, func(g pool) []engine.Resource {
			return component.New(g.live).Add(g.heketiSecrets()...).Objects(heketiServer(g, g.bootstrapName())...).Resources
		}),
		l.until(databaseInSecret, "heketi's volume", component.Component{NoWait: true}, pool.handOver),
		l.until(databaseOnVolume, "heketi's database", component.Component{}, func(g pool) []engine.Resource {
			return component.New(g.live).Job(manifests.Document("heketi-copy.yaml", g.Gluster)).Resources
		}),
		lasting,
	}
}

// handOver ends with the secret, whose existence says that the rest is done.
func (g pool) handOver() (resources []engine.Resource) {
	first := g.heketiBehind(pool.bootstrapName)
	if g.Heketi.LoadsTopology {
		resources = g.topology(first)
	}
	return append(resources,
		heketi.GlusterVolume{
			Heketi: first, Beside: g.hostnames(g.Servers[0]),
			Volume: heketi.Volume{Name: heketiVolume, GiB: databaseGiB, Options: heketi.DatabaseOptions},
		},
		api.Secret{API: g.live.API, Namespace: g.Namespace, Name: g.copyName(), Made: func(ctx context.Context, live api.Data) (api.Data, error) {
			if len(live[databaseCopyKey]) > 0 {
				return live, nil
			}
			packed, err := packedDatabase(ctx, first)
			if err != nil {
				return nil, engine.Pending(err)
			}
			return api.Data{databaseCopyKey: packed}, nil
		}},
	)
}

func packedDatabase(ctx context.Context, from heketi.Heketi) ([]byte, error) {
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
func (g pool) heketiResources() []engine.Resource {
	mark := api.LabelOrAnnotation{API: g.live.API, On: g.ref("Endpoints", g.endpointsName()), Key: databaseMark, Value: databaseFormat}
	return slices.Concat([]engine.Resource{mark}, g.heketiSecrets(), component.Objects(g.live, heketiServer(g, g.heketiName())...))
}

// leftovers are what took the database to its volume.
func (g pool) leftovers() (resources []engine.Resource) {
	first, copied := g.bootstrapName(), g.copyName()
	for _, ref := range []kube.Ref{g.ref("DeploymentConfig", first), g.ref("Service", first), g.ref("Job", copied), g.ref("Secret", copied)} {
		resources = append(resources, api.AbsentObject{API: g.live.API, Ref: ref, Spent: true})
	}
	return resources
}

func (g pool) heketiSecrets() []engine.Resource {
	key := func(name, given, variable string) api.Secret {
		secret := api.Secret{API: g.live.API, Namespace: g.Namespace, Name: name, Unmounted: !g.Heketi.InPod}
		if given != "" {
			secret.Given = api.Data{heketiKey: []byte(given)}
		} else {
			secret.Made = g.keptKey(variable)
		}
		return secret
	}
	admin := key(g.adminSecretName(), g.Heketi.AdminKey, "HEKETI_ADMIN_KEY")
	admin.Type = "kubernetes.io/glusterfs"
	switch {
	case g.Heketi.InPod:
		config := api.Secret{API: g.live.API, Namespace: g.Namespace, Name: g.heketiName() + "-config-secret", Given: heketiConfig(g.Heketi)}
		return []engine.Resource{admin, key(g.heketiName()+"-user-secret", g.Heketi.UserKey, "HEKETI_USER_KEY"), config}
	case g.Heketi.AdminKey != "":
		return []engine.Resource{admin}
	default:
		return nil
	}
}

// keptKey makes a key once. openshift-ansible has it in the deployment itself, and that is the one which heketi knows.
func (g pool) keptKey(variable string) func(context.Context, api.Data) (api.Data, error) {
	return func(ctx context.Context, live api.Data) (api.Data, error) {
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
		if _, err := g.find(ctx, g.ref("DeploymentConfig", g.heketiName()), &config); err != nil {
			return nil, err
		}
		for _, container := range config.Spec.Template.Spec.Containers {
			for _, given := range container.Env {
				if given.Name == variable && given.Value != "" {
					live = api.Data{heketiKey: []byte(given.Value)}
				}
			}
		}
		return component.Passwords(g.live, heketiKey)(ctx, live)
	}
}

func (g pool) adminKey(ctx context.Context) (string, error) {
	if !g.Heketi.InPod {
		return g.Heketi.AdminKey, nil
	}
	data, err := g.live.API.SecretData(ctx, g.Namespace, g.adminSecretName())
	g.live.Redactor.Add(string(data[heketiKey]))
	return string(data[heketiKey]), err
}

func (g pool) lastingHeketi() heketi.Heketi { return g.heketiBehind(pool.heketiName) }

// heketiBehind goes from a master to a service, as the controllers will for each claim.
func (g pool) heketiBehind(service func(pool) string) heketi.Heketi {
	return func(ctx context.Context) (heketi.Client, error) {
		host := g.Heketi.Host
		if g.Heketi.InPod {
			var live struct{ Spec struct{ ClusterIP string } }
			ref := g.ref("Service", service(g))
			if found, err := g.find(ctx, ref, &live); err != nil {
				return heketi.Client{}, err
			} else if !found {
				return heketi.Client{}, engine.Pending(fmt.Errorf("there is no %s", ref))
			}
			host = live.Spec.ClusterIP
		}
		key, err := g.adminKey(ctx)
		return heketi.Client{Address: session.HostPort(host, g.Heketi.Port), Key: key, Dial: g.live.Primary.Exec.Dial}, err
	}
}

func (g pool) answers(service func(pool) string) component.Check {
	var silent diagnose.Streak
	return func(ctx context.Context, _ []engine.Resource) error {
		client, err := g.heketiBehind(service)(ctx)
		if err != nil {
			return err
		}
		if err = client.Ping(ctx); err == nil || shell.IsUnreachable(err) {
			return err
		}
		problem := &engine.Problem{
			Cause: g.live.Primary.Name + " cannot reach heketi at " + client.Address, Details: []string{err.Error()},
			Fix: "Check that heketi is running at that address, and the network in between.",
		}
		if errors.Is(err, heketi.ErrKey) {
			problem.Cause = "heketi at " + client.Address + " rejects the admin key"
			problem.Fix = "Check " + g.Heketi.KeySetting + ", and this machine's clock."
		}
		return silent.Evaluate(problem, heketiTimeout)
	}
}
