package phases

import (
	"bytes"
	"context"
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
	projectsMade   = stage{"hosted", "projects"}
	registryFolder = stage{"hosted", "registry-folder"}
	registryReady  = stage{"hosted", "registry"}
)

func routerReady(router cluster.Router) stage {
	if router.Namespace == "default" && router.Name == "router" {
		return stage{"hosted", "router"}
	}
	return stage{"hosted", "router " + router.Namespace + "/" + router.Name}
}

func (r *run) hosted() engine.Phase {
	return r.optional("hosted", "Hosted Install", func() []engine.Step {
		steps, prepared := r.componentSteps(component{stage: projectsMade, unwatched: true, want: r.projects}), after(r.done(projectsMade))
		for i, router := range r.planned.Hosted.Routers {
			steps = append(steps, r.componentSteps(component{
				stage: routerReady(router), on: router.Selector, needs: prepared,
				want: func() []engine.Resource { return r.router(r.cluster.Hosted.Routers[i]) },
			})...)
		}
		// A claim gets the default class only as it is made.
		if r.planned.Cloud != nil {
			steps, prepared = append(steps, r.componentSteps(component{stage: cloudPrepared, unwatched: true, want: r.cloudObjects})...), append(prepared, r.done(cloudPrepared))
		}
		if registry := r.planned.Hosted.Registry; registry != nil {
			if folders := r.registryFolders(registry); len(folders) > 0 {
				steps, prepared = append(steps, folders...), append(prepared, registryFolder.everywhere())
			}
			if registry.Storage.Kind == cluster.NodeStorage {
				volume, made := r.registryVolume().steps(r.done(projectsMade))
				steps, prepared = append(steps, volume...), append(prepared, made...)
			}
			var deployment registryDeployment
			steps = append(steps, r.componentSteps(component{
				stage: registryReady, on: registry.Selector, needs: append(r.afterRegistryStorage(registry.Storage), prepared...), learnsOffline: true,
				learn: func(ctx context.Context) (err error) {
					deployment, err = r.learnRegistry(ctx)
					return err
				},
				want: func() []engine.Resource { return r.registry(deployment) },
			})...)
		}
		onMasters, console := r.registryConsole()
		return slices.Concat(steps, onMasters, r.componentSteps(console...))
	})
}

func (r *run) projects() (resources []engine.Resource) {
	for _, project := range r.cluster.Hosted.Projects {
		resources = append(resources, r.objects(render.Project(project.Name, project.NodeSelector))...)
	}
	return resources
}

// suppliedChain is the operator's certificate, followed by its issuers.
func (r *run) suppliedChain(pair *cluster.NamedCertificate) []byte {
	files := r.cluster.Certificates.Files
	return joinPEM(files[pair.Cert], files[pair.CA])
}

// joinPEM allows for a file without its last newline.
func joinPEM(parts ...[]byte) (joined []byte) {
	for _, part := range parts {
		if len(part) > 0 {
			joined = slices.Concat(joined, bytes.TrimSpace(part), []byte("\n"))
		}
	}
	return joined
}

func (r *run) router(router cluster.Router) []engine.Resource {
	resources := slices.Concat([]engine.Resource{r.namespace(router.Namespace)}, r.objects(render.RouterAccess(router)...), []engine.Resource{
		r.grant("hostnetwork", router.Namespace, router.Account),
		resource.Secret{API: r.api, Namespace: router.Namespace, Name: render.RouterStatsSecret(router), Made: r.passwords(render.RouterPasswordKey)},
	})
	// haproxy reads the key from the certificate's file.
	content := func(chain, key []byte) resource.Data {
		return resource.Data{"tls.crt": joinPEM(chain, key), "tls.key": key}
	}
	secret := resource.Secret{API: r.api, Namespace: router.Namespace, Name: render.RouterCertificateSecret(router), Type: "kubernetes.io/tls"}
	if router.Certificate != nil {
		secret.Given = content(r.suppliedChain(router.Certificate), r.cluster.Certificates.Files[router.Certificate.Key])
	} else {
		secret.Made = func(_ context.Context, live resource.Data) (resource.Data, error) {
			domain := r.cluster.Master.Subdomain
			chain := bytes.TrimSuffix(live["tls.crt"], joinPEM(live["tls.key"]))
			chain, key, err := r.material.Serving(chain, live["tls.key"], []string{"*." + domain, domain}, r.cluster.Master.CertificateDays, time.Now())
			return content(chain, key), err
		}
	}
	if render.RouterHasCertificate(router) {
		resources = append(resources, secret)
	}
	return append(resources, r.objects(render.Router(router)...)...)
}

func (r *run) registry(deployment registryDeployment) []engine.Resource {
	registry := deployment.Registry
	secret := func(name string) resource.Secret {
		return resource.Secret{API: r.api, Namespace: render.RegistryNamespace, Name: name}
	}
	uploads := secret(render.RegistryUploadSecret)
	uploads.Made = r.passwords(render.RegistryUploadKey)
	resources := slices.Concat([]engine.Resource{keptImages{r.api, registry.Place()}}, r.objects(render.RegistryAccess(registry)...), r.registryEndpoints(), r.objects(render.RegistryStorage(registry)...),
		[]engine.Resource{r.grant("hostnetwork", render.RegistryNamespace, render.RegistryAccount), uploads})
	if registry.Bucket != nil {
		config := secret(render.RegistryConfigSecret)
		config.Given = render.RegistryConfig(registry)
		resources = append(resources, config)
	}
	if !registry.Insecure {
		pair := secret(render.RegistryCertificateSecret)
		if own := registry.Certificate; own != nil && !registry.Reencrypts {
			pair.Given = resource.Data{render.RegistryCertificateKey: r.suppliedChain(own), render.RegistryKeyKey: r.cluster.Certificates.Files[own.Key]}
		} else {
			pair.Made = r.registryPair
		}
		resources = append(append(resources, pair), r.registryRoute(registry)...)
	}
	return append(resources, resource.Object{API: r.api, Want: render.Registry(registry), Disruptive: true, Frozen: deployment.frozen})
}

func (r *run) registryPair(ctx context.Context, live resource.Data) (resource.Data, error) {
	registry := r.cluster.Hosted.Registry
	names := []string{cluster.RegistryHost, cluster.RegistryHost + "." + cluster.DNSDomain, registry.RouteHost}
	// Before the service exists there is no address, and the pair is made again once there is.
	var service struct{ Spec struct{ ClusterIP string } }
	if err := r.api.Get(ctx, kube.Ref{Kind: "Service", Namespace: render.RegistryNamespace, Name: render.RegistryName}, &service); err == nil {
		names = append(names, service.Spec.ClusterIP)
	} else if !kube.IsNotFound(err) {
		return nil, resource.Unobservable(err)
	}
	cert, key, err := r.material.Serving(live[render.RegistryCertificateKey], live[render.RegistryKeyKey], names, registry.CertificateDays, time.Now())
	return resource.Data{render.RegistryCertificateKey: cert, render.RegistryKeyKey: key}, err
}

// registryRoute removes the keys first and adds them last: a route that passes TLS through may have none.
func (r *run) registryRoute(registry *cluster.Registry) []engine.Resource {
	route := resource.Object{API: r.api, Want: render.RegistryRoute(registry)}
	values := resource.Data{}
	keys := resource.SecretFields{
		API: r.api, Of: kube.RefOf(route.Want), Under: []string{"spec", "tls"}, Keys: []string{"certificate", "key", "caCertificate", "destinationCACertificate"},
		Values: func(context.Context, resource.Data) (resource.Data, error) { return values, nil },
	}
	if !registry.Reencrypts {
		return []engine.Resource{keys, route}
	}
	values["destinationCACertificate"] = r.material[pki.CABundle]
	if own, files := registry.Certificate, r.cluster.Certificates.Files; own != nil {
		values["certificate"], values["key"], values["caCertificate"] = files[own.Cert], files[own.Key], files[own.CA]
	}
	return []engine.Resource{route, keys}
}
