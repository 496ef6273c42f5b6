package component

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
)

// PrivateCA is an add-on's own CA. It lives in a secret that no pod mounts, so no master is special.
type PrivateCA struct {
	Live            *session.Live
	Namespace, Name string
	// OnMaster, if set, is where openshift-ansible keeps the CA. A new secret takes that one over.
	OnMaster pki.Pair
}

// Own returns the CA's secret.
func (p PrivateCA) Own() api.Secret {
	made := func(ctx context.Context, live api.Data) (_ api.Data, err error) {
		ca := pki.PrivateCA{Cert: live["ca.crt"], Key: live["ca.key"]}
		if len(live) == 0 && p.OnMaster != "" {
			ca, err = p.readFromMasters(ctx)
		}
		if err == nil {
			ca, err = ca.Renewed(p.Name, p.Live.Cluster.Master.CADays, time.Now())
		}
		return api.Data{"ca.crt": ca.Cert, "ca.key": ca.Key}, err
	}
	return api.Secret{API: p.Live.API, Namespace: p.Namespace, Name: p.Name, Made: made}
}

func (p PrivateCA) readFromMasters(ctx context.Context) (pki.PrivateCA, error) {
	for _, h := range p.Live.Masters().ByName() {
		if files, err := h.Exec.ReadFiles(ctx, p.OnMaster.Cert(), p.OnMaster.Key()); err != nil {
			return pki.PrivateCA{}, err
		} else if files[0] != nil && files[1] != nil {
			return pki.PrivateCA{Cert: files[0], Key: files[1]}, nil
		}
	}
	return pki.PrivateCA{}, nil
}

func (p PrivateCA) read(ctx context.Context) (pki.PrivateCA, error) {
	data, err := p.Live.API.SecretData(ctx, p.Namespace, p.Name)
	return pki.PrivateCA{Cert: data["ca.crt"], Key: data["ca.key"]}, err
}

// Secret returns a secret with what fill signs, and with passwords under the given keys.
func (p PrivateCA) Secret(name string, fill func(*Signing), passwords ...string) api.Secret {
	made := func(ctx context.Context, live api.Data) (api.Data, error) {
		ca, err := p.read(ctx)
		if err != nil {
			return nil, err
		}
		s := &Signing{ca: ca, days: p.Live.Cluster.Master.CertificateDays, live: live}
		if s.Data, s.err = Passwords(p.Live, passwords...)(ctx, live); s.err == nil {
			fill(s)
		}
		return s.Data, s.err
	}
	return api.Secret{API: p.Live.API, Namespace: p.Namespace, Name: name, Made: made}
}

// RouteCertificates has a route trust the CA's servers, and show the operator's certificate if there is one.
func (p PrivateCA) RouteCertificates(route string, own cluster.PublicRoute) engine.Resource {
	return api.SecretFields{
		API: p.Live.API, Of: kube.Ref{Kind: "Route", Namespace: p.Namespace, Name: route},
		Under: []string{"spec", "tls"}, Keys: []string{"certificate", "key", "caCertificate", "destinationCACertificate"},
		Values: func(ctx context.Context, _ api.Data) (api.Data, error) {
			ca, err := p.read(ctx)
			return api.Data{"certificate": own.Cert, "key": own.Key, "caCertificate": own.CA, "destinationCACertificate": ca.Cert}, err
		},
	}
}

// Signing is the content of one secret while it is made. What is still valid is kept, and the first error ends it.
type Signing struct {
	Data api.Data

	ca   pki.PrivateCA
	days int
	live api.Data
	err  error
}

// CA puts the CA's certificate under each key.
func (s *Signing) CA(keys ...string) {
	for _, key := range keys {
		s.Data[key] = s.ca.Cert
	}
}

// Pair puts a certificate and its private key under two keys.
func (s *Signing) Pair(cert, key string, id pki.Identity) {
	if s.err == nil {
		var pair pki.KeyPair
		pair, s.err = s.ca.Issue(id, pki.KeyPair{Cert: s.live[cert], Key: s.live[key]}, s.days, time.Now())
		s.Data[cert], s.Data[key] = pair.Cert, pair.Key
	}
}

// KeyStore puts a Java key store under a key.
func (s *Signing) KeyStore(key string, id pki.Identity) {
	if s.err == nil {
		s.Data[key], s.err = s.ca.KeyStore(id, s.live[key], pki.KeyStorePassword, s.days, time.Now())
	}
}

// TrustStore puts a Java trust store with the CA under a key.
func (s *Signing) TrustStore(key string) {
	if s.err == nil {
		s.Data[key], s.err = s.ca.TrustStore(s.live[key], pki.TrustStorePassword, time.Now())
	}
}

// ServingPair returns a maker of tls.crt and tls.key, signed by the cluster's CA.
func ServingPair(l *session.Live, names []string) SecretMaker {
	return func(_ context.Context, live api.Data) (api.Data, error) {
		cert, key, err := l.Keys.Shared.Serving(live["tls.crt"], live["tls.key"], names, l.Cluster.Master.CertificateDays, time.Now())
		return api.Data{"tls.crt": cert, "tls.key": key}, err
	}
}
