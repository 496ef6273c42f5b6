package hosted

import (
	"bytes"
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
)

func routerResources(l *session.Live, router cluster.Router) []engine.Resource {
	stats := api.Secret{
		API: l.API, Namespace: router.Namespace, Name: render.RouterStatsSecret(router), Made: component.Passwords(l, render.RouterPasswordKey),
	}
	list := component.New(l).
		CreateOnly(render.Project(router.Namespace, "")).
		Objects(render.RouterAccess(router)...).
		Grant("hostnetwork", router.Namespace, router.Account).
		Add(stats)
	if render.RouterHasCertificate(router) {
		list.Add(routerCertificate(l, router))
	}
	return list.Objects(render.Router(router)...).Resources
}

func routerCertificate(l *session.Live, router cluster.Router) api.Secret {
	// haproxy reads the key from the certificate's file.
	content := func(chain, key []byte) api.Data {
		return api.Data{"tls.crt": pki.JoinPEM(chain, key), "tls.key": key}
	}
	secret := api.Secret{API: l.API, Namespace: router.Namespace, Name: render.RouterCertificateSecret(router), Type: "kubernetes.io/tls"}
	if supplied := l.Cluster.Certificates; router.Certificate != nil {
		secret.Given = content(supplied.Chain(router.Certificate), supplied.Files[router.Certificate.Key])
		return secret
	}
	secret.Made = func(_ context.Context, live api.Data) (api.Data, error) {
		master := l.Cluster.Master
		names := []string{"*." + master.Subdomain, master.Subdomain}
		chain := bytes.TrimSuffix(live["tls.crt"], pki.JoinPEM(live["tls.key"]))
		chain, key, err := l.Keys.Shared.Serving(chain, live["tls.key"], names, master.CertificateDays, time.Now())
		return content(chain, key), err
	}
	return secret
}
