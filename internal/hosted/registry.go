package hosted

import (
	"context"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

func registrySteps(s *session.Session, needs []engine.Need) []engine.Step {
	registry := s.Spec.Hosted.Registry
	steps, stored := storageSteps(s, registry)
	return append(steps, component.Steps(s, component.Component{
		ID: step.Registry, Selectors: component.On(registry.Selector), Needs: slices.Concat(needs, stored), Load: registryResources,
		Cost: func(l *session.Live) string {
			if storage := l.Cluster.Hosted.Registry.Storage; storage.Kind == cluster.EmptyStorage && storage.Named {
				return "the registry's images, which are in an emptyDir and will be lost"
			}
			return ""
		},
	})...)
}

func registryResources(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
	registry, err := placedRegistry(ctx, l)
	if err != nil {
		return nil, err
	}
	deployment := api.Object{API: l.API, Want: render.Registry(registry), Disruptive: true}
	if pods, err := podsWithImages(ctx, l); err != nil {
		return nil, err
	} else if len(pods) > 0 && !mayReplace(ctx, l, registry, pods) {
		deployment.Frozen = imagesInPod(pods[0])
	}
	uploads := registrySecret(l, render.RegistryUploadSecret)
	uploads.Made = component.Passwords(l, render.RegistryUploadKey)
	list := component.New(l).
		Add(keptImages{l.API, registry.Place()}).
		Objects(render.RegistryAccess(registry)...).
		Objects(glusterfs.RegistryEndpoints(l)...).
		Objects(render.RegistryStorage(registry)...).
		Grant("hostnetwork", layout.RegistryNamespace, render.RegistryAccount).
		Add(uploads)
	if registry.Bucket != nil {
		config := registrySecret(l, render.RegistryConfigSecret)
		config.Given = render.RegistryConfig(registry)
		list.Add(config)
	}
	if !registry.Insecure {
		list.Add(registryCertificate(l, registry)).Add(registryRoute(l, registry)...)
	}
	return list.Add(deployment).Resources, nil
}

func registrySecret(l *session.Live, name string) api.Secret {
	return api.Secret{API: l.API, Namespace: layout.RegistryNamespace, Name: name}
}

func registryCertificate(l *session.Live, registry *cluster.Registry) api.Secret {
	const certKey, keyKey = render.RegistryCertificateKey, render.RegistryKeyKey
	secret := registrySecret(l, render.RegistryCertificateSecret)
	if own := registry.Certificate; own != nil && !registry.Reencrypts {
		secret.Given = api.Data{certKey: l.Cluster.Certificates.Chain(own), keyKey: l.Cluster.Certificates.Files[own.Key]}
		return secret
	}
	secret.Made = func(ctx context.Context, live api.Data) (api.Data, error) {
		names := []string{cluster.RegistryHost, cluster.RegistryHost + "." + cluster.DNSDomain, registry.RouteHost}
		// Before the service exists there is no address, and the pair is made again once there is.
		var service struct{ Spec struct{ ClusterIP string } }
		if err := l.API.Get(ctx, kube.Ref{Kind: "Service", Namespace: layout.RegistryNamespace, Name: layout.RegistryName},
			&service); err == nil {
			names = append(names, service.Spec.ClusterIP)
		} else if !kube.IsNotFound(err) {
			return nil, api.Unobservable(err)
		}
		cert, key, err := l.Keys.Shared.Serving(live[certKey], live[keyKey], names, registry.CertificateDays, time.Now())
		return api.Data{certKey: cert, keyKey: key}, err
	}
	return secret
}

// registryRoute removes the keys first and adds them last: a route that passes TLS through may have none.
func registryRoute(l *session.Live, registry *cluster.Registry) []engine.Resource {
	route := api.Object{API: l.API, Want: render.RegistryRoute(registry)}
	values := api.Data{}
	keys := api.SecretFields{
		API: l.API, Of: kube.RefOf(route.Want),
		Under: []string{"spec", "tls"}, Keys: []string{"certificate", "key", "caCertificate", "destinationCACertificate"},
		Values: func(context.Context, api.Data) (api.Data, error) { return values, nil },
	}
	if !registry.Reencrypts {
		return []engine.Resource{keys, route}
	}
	values["destinationCACertificate"] = l.Keys.Shared[pki.CABundle]
	if own, files := registry.Certificate, l.Cluster.Certificates.Files; own != nil {
		values["certificate"] = files[own.Cert]
		values["key"] = files[own.Key]
		values["caCertificate"] = files[own.CA]
	}
	return []engine.Resource{route, keys}
}
