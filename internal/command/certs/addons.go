package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/catalog"
	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addon/metrics"
	"github.com/shiftctl/shiftctl/internal/addon/metricsserver"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// openshift-ansible gives four add-ons a CA each. It keeps logging's and the catalog's on the first master, and throws the
// other two away. A renewal moves what they have signed to the CAs that shiftctl would have used.

func isAnsiblesCA(c *x509.Certificate) bool { return c.IsCA && isAnsiblesName(c.Subject.CommonName) }

// isAnsiblesName is true of the names that its roles give those CAs.
func isAnsiblesName(commonName string) bool {
	name, _, _ := strings.Cut(commonName, "@")
	return slices.Contains([]string{"service-catalog-signer", metrics.SignerSecret, "logging-signer-test"}, name)
}

// ansiblesCAs are those in one project's secrets.
func ansiblesCAs(secrets []expiry.Secret, namespace string) (cas []*x509.Certificate) {
	for _, secret := range secrets {
		for _, value := range secret.Data {
			if found, _ := pki.Embedded(value); secret.Metadata.Namespace == namespace {
				cas = append(cas, slices.DeleteFunc(found, func(c *x509.Certificate) bool { return !isAnsiblesCA(c) })...)
			}
		}
	}
	return cas
}

func (p *renewalRound) renewsAddOns() bool {
	return p.rotation == nil && slices.Contains(p.parts, expiry.Service)
}

// addOnSigners gives logging and metrics the secret with a CA, where they lack it.
func (p *renewalRound) addOnSigners(ctx context.Context, l *session.Live) (resources []engine.Resource, _ error) {
	if !p.renewsAddOns() {
		return nil, nil
	}
	secrets, err := expiry.Secrets(ctx, l.API)
	for _, ca := range []component.PrivateCA{logging.CA(l), metrics.CA(l, layout.InfraNamespace)} {
		exists := slices.ContainsFunc(secrets, func(s expiry.Secret) bool { return s.Ref() == ca.Own().Ref() })
		if !exists && len(ansiblesCAs(secrets, ca.Namespace)) > 0 {
			resources = append(resources, ca.Own())
		}
	}
	return resources, step.PendingIfRefused(err)
}

// findAddOnCAs lets the pass renew what the CAs of logging and metrics have signed, and those CAs themselves.
func (p *renewalRound) findAddOnCAs(secrets []expiry.Secret) (err error) {
	p.withAddOns = p.renewal
	for _, secret := range secrets {
		if name := secret.Metadata.Name; p.rotation != nil || name != logging.SignerSecret && name != metrics.SignerSecret {
			continue
		}
		ca := pki.PrivateCA{Cert: secret.Data["ca.crt"], Key: secret.Data["ca.key"]}
		own, _ := pki.Embedded(ca.Cert) // WithAddOn refuses one that is damaged.
		former := slices.DeleteFunc(ansiblesCAs(secrets, secret.Metadata.Namespace), func(c *x509.Certificate) bool {
			return len(own) > 0 && pki.SameCA(c, own[0])
		})
		if p.withAddOns, err = p.withAddOns.WithAddOn(ca, former...); err != nil {
			return fmt.Errorf("%s: %w", secret.Ref(), err)
		}
	}
	return nil
}

// extension is an add-on's API server, to which the masters pass requests on.
type extension struct {
	registration, secret kube.Ref
	names                []string
}

func extensions() []extension {
	of := func(apiService, namespace, secret string, names []string) extension {
		return extension{kube.Ref{Kind: "APIService", Name: apiService}, kube.Ref{Kind: "Secret", Namespace: namespace, Name: secret}, names}
	}
	return []extension{
		of(catalog.API, catalog.Namespace, catalog.Secret, catalog.ServerNames()),
		of(metricsserver.API, metricsserver.Namespace, metricsserver.Secret, metricsserver.ServerNames()),
	}
}

func hasAnsiblesCA(text []byte) bool {
	found, _ := pki.Embedded(text)
	return slices.ContainsFunc(found, isAnsiblesCA)
}

// extensionPairs has the masters trust the cluster's CA for each such server, and then has that CA sign the server's key.
func (p *renewalRound) extensionPairs(ctx context.Context, l *session.Live) (resources []engine.Resource, _ error) {
	if !slices.Contains(p.parts, expiry.Service) || p.to > pki.BothTrusted {
		return nil, nil
	}
	// A CA that had expired has been replaced since init.
	signer := pki.Material{}
	for _, file := range []string{pki.ClusterCA.Cert(), pki.ClusterCA.Key(), pki.CABundle} {
		content, err := l.ReadSharedFile(ctx, file)
		if signer[file] = content; err != nil {
			return nil, err
		}
	}
	ca := signer[pki.ClusterCA.Cert()]
	for _, e := range extensions() {
		trust := func(bundle []byte, _ [][]byte) ([]byte, error) {
			if !hasAnsiblesCA(bundle) || pki.Contains(bundle, ca) {
				return bundle, nil
			}
			return slices.Concat(bundle, []byte("\n"), ca), nil
		}
		sign := func(text []byte, beside [][]byte) (_ []byte, err error) {
			key := slices.IndexFunc(beside, func(other []byte) bool { return bytes.Contains(other, []byte("PRIVATE KEY")) })
			if chain, _ := pki.Embedded(text); !hasAnsiblesCA(text) || key < 0 {
				return text, nil
			} else if chain[0].IsCA {
				return ca, nil
			}
			text, _, err = signer.Serving(text, beside[key], e.names, l.Cluster.Master.CertificateDays, time.Now())
			return text, err
		}
		resources = append(resources,
			api.RewriteObject{API: l.API, Of: e.registration, Summary: "trust the cluster's CA in " + e.registration.String(), Transform: trust},
			api.RewriteObject{
				API: l.API, Of: e.secret, Summary: "re-sign " + e.secret.String() + " with the cluster's CA, and restart the containers that mount it",
				Transform: sign, Mounted: true,
			},
		)
	}
	return resources, nil
}

// formerExtensionCAs drops each once no container can show its certificate.
func formerExtensionCAs(ctx context.Context, l *session.Live) (resources []engine.Resource, _ error) {
	for _, e := range extensions() {
		var secret expiry.Secret
		if err := l.API.Get(ctx, e.secret, &secret); err != nil && !kube.IsNotFound(err) {
			return nil, step.PendingIfRefused(api.Unobservable(err))
		}
		if served := secret.Data["tls.crt"]; served == nil || hasAnsiblesCA(served) ||
			secret.Metadata.Annotations[api.PodsBehindAnnotation] != "" {
			continue
		}
		resources = append(resources, api.RewriteObject{
			API: l.API, Of: e.registration, Summary: "remove the old CA from " + e.registration.String(),
			Transform: func(bundle []byte, _ [][]byte) ([]byte, error) {
				if left := pki.WithoutCAs(bundle, isAnsiblesCA); hasAnsiblesCA(bundle) && pki.Trusts(left, secret.Data["tls.crt"]) {
					return bytes.TrimLeft(left, "\n"), nil
				}
				return bundle, nil
			},
		})
	}
	return resources, nil
}
