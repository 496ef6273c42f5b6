package phases

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// The secrets that hold the add-ons' CAs.
const (
	loggingSigner = "logging-signer"
	metricsSigner = "metrics-signer"
)

// privateCA is an add-on's own. It lives in a secret that no pod mounts, so no master is special.
type privateCA struct {
	run             *run
	namespace, name string
}

func (p privateCA) itself() resource.Secret {
	return resource.Secret{API: p.run.api, Namespace: p.namespace, Name: p.name, Made: func(ctx context.Context, live resource.Data) (_ resource.Data, err error) {
		ca := pki.PrivateCA{Cert: live["ca.crt"], Key: live["ca.key"]}
		if len(live) == 0 && p.name == loggingSigner {
			ca, err = p.onAMaster(ctx)
		}
		if err == nil {
			ca, err = ca.Renewed(p.name, p.run.cluster.Master.CADays, time.Now())
		}
		return resource.Data{"ca.crt": ca.Cert, "ca.key": ca.Key}, err
	}}
}

// onAMaster is logging's CA where openshift-ansible keeps it, or else zero.
func (p privateCA) onAMaster(ctx context.Context) (pki.PrivateCA, error) {
	const pair pki.Pair = render.OriginDir + "/logging/ca"
	for _, s := range p.run.mastersByName() {
		if files, err := s.on.ReadFiles(ctx, pair.Cert(), pair.Key()); err != nil {
			return pki.PrivateCA{}, err
		} else if files[0] != nil && files[1] != nil {
			return pki.PrivateCA{Cert: files[0], Key: files[1]}, nil
		}
	}
	return pki.PrivateCA{}, nil
}

func (p privateCA) read(ctx context.Context) (pki.PrivateCA, error) {
	data, err := p.run.api.SecretData(ctx, p.namespace, p.name)
	return pki.PrivateCA{Cert: data["ca.crt"], Key: data["ca.key"]}, err
}

// signing is the content of one secret while it is made. The first error ends it.
type signing struct {
	ca         pki.PrivateCA
	days       int
	live, made resource.Data
	err        error
}

// secret has what fill signs, and the passwords.
func (p privateCA) secret(name string, fill func(*signing), passwords ...string) resource.Secret {
	return resource.Secret{API: p.run.api, Namespace: p.namespace, Name: name, Made: func(ctx context.Context, live resource.Data) (resource.Data, error) {
		ca, err := p.read(ctx)
		if err != nil {
			return nil, err
		}
		s := &signing{ca: ca, days: p.run.cluster.Master.CertificateDays, live: live}
		if s.made, s.err = p.run.passwords(passwords...)(ctx, live); s.err == nil {
			fill(s)
		}
		return s.made, s.err
	}}
}

func (s *signing) authority(keys ...string) {
	for _, key := range keys {
		s.made[key] = s.ca.Cert
	}
}

func (s *signing) pair(cert, key string, id pki.Identity) {
	if s.err == nil {
		var pair pki.KeyPair
		pair, s.err = s.ca.Issue(id, pki.KeyPair{Cert: s.live[cert], Key: s.live[key]}, s.days, time.Now())
		s.made[cert], s.made[key] = pair.Cert, pair.Key
	}
}

// routeCertificates has a route trust the CA's servers, and show the operator's certificate if there is one.
func (p privateCA) routeCertificates(name string, own cluster.PublicRoute) engine.Resource {
	return resource.SecretFields{
		API: p.run.api, Of: kube.Ref{Kind: "Route", Namespace: p.namespace, Name: name},
		Under: []string{"spec", "tls"}, Keys: []string{"certificate", "key", "caCertificate", "destinationCACertificate"},
		Values: func(ctx context.Context, _ resource.Data) (resource.Data, error) {
			ca, err := p.read(ctx)
			return resource.Data{"certificate": own.Cert, "key": own.Key, "caCertificate": own.CA, "destinationCACertificate": ca.Cert}, err
		},
	}
}
