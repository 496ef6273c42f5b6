package certs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/step"
)

// secrets brings the certificates in the API to the pass's stage, and then the containers that hold them.
func (p *renewalRound) secrets() []engine.Step {
	return slices.Concat(
		p.once("tokens", waiting("the service account tokens to include the CAs", 5*time.Minute, p.tokensFollow)),
		p.once("add-ons' CAs", loading(p.addOnSigners, p.extensionPairs)),
		p.once("objects", loading(p.objectChanges)),
		p.once("pods", p.restartContainers),
		p.once("debts", loading(p.clearPending, formerExtensionCAs)),
		// The catalog can answer only once its pods have followed.
		p.once("brokers", loading(p.brokerChanges)),
	)
}

func (p *renewalRound) tokensFollow(ctx context.Context, l *session.Live) error {
	secrets, err := expiry.Secrets(ctx, l.API)
	lags := func(list []byte) bool {
		wanted, _ := p.renewal.Rewrite(list, pki.Scope{Stage: p.to}) // Only signing can fail.
		return !bytes.Equal(wanted, list)
	}
	for _, secret := range secrets {
		if secret.IsToken() && (lags(secret.Data["ca.crt"]) || lags(secret.Data["service-ca.crt"])) {
			return fmt.Errorf("the controllers have not yet updated %s", secret.Ref())
		}
	}
	return err
}

func (p *renewalRound) objectChanges(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
	secrets, err := expiry.Secrets(ctx, l.API)
	if err != nil {
		return nil, step.PendingIfRefused(err)
	}
	if err := p.findAddOnCAs(secrets); err != nil {
		return nil, err
	}
	var resources []engine.Resource
	for _, secret := range secrets {
		if secret.IsToken() || !slices.Contains(p.parts, secret.Part()) {
			continue
		}
		rewrite := p.rewriteOf(l, secret.Ref())
		rewrite.Mounted, rewrite.Summary = true, rewrite.Summary+", and restart the containers that mount it"
		if data := map[string]any{"data": secret.Texts()}; rewrite.Changes(data) {
			resources = append(resources, rewrite)
		}
	}
	var others [][2]string
	if p.rotation != nil {
		others = [][2]string{
			{"Secret", "type=kubernetes.io/tls"}, {"APIService"}, {"Route"}, {"MutatingWebhookConfiguration"}, {"ValidatingWebhookConfiguration"},
		}
	} else if p.withAddOns != p.renewal && slices.Contains(p.parts, expiry.Service) {
		others = [][2]string{{"Route"}}
	}
	for _, where := range others {
		more, err := p.changesAmong(ctx, l, where[0], where[1])
		if err != nil {
			return nil, step.PendingIfRefused(err)
		}
		resources = append(resources, more...)
	}
	return resources, nil
}

// changesAmong looks at the objects of a kind in every project, but for the installer's secrets.
func (p *renewalRound) changesAmong(ctx context.Context, l *session.Live, kind, fields string) (resources []engine.Resource, _ error) {
	var list kube.List[map[string]any]
	if err := l.API.ListByField(ctx, kube.Ref{Kind: kind}, fields, &list); err != nil && !kube.IsNotFound(err) {
		return nil, fmt.Errorf("listing %s objects: %w", kind, err)
	}
	for _, object := range list.Items {
		ref := kube.RefOf(object)
		ref.Kind = kind
		if rewrite := p.rewriteOf(l, ref); (kind != "Secret" || !kube.IsSystemProject(ref.Namespace)) && rewrite.Changes(object) {
			resources = append(resources, rewrite)
		}
	}
	return resources, nil
}

// rewriteOf lets a user's project have no certificate signed again but those of its own services.
func (p *renewalRound) rewriteOf(l *session.Live, ref kube.Ref) api.RewriteObject {
	scope := pki.Scope{Stage: p.to, Early: p.early}
	if ref.Namespace != "" && !kube.IsSystemProject(ref.Namespace) {
		scope.May = func(c *x509.Certificate) bool { return p.renewal.ServesOnly(c, ref.Namespace) }
	}
	return api.RewriteObject{API: l.API, Of: ref, Summary: "update the certificates in " + ref.String(),
		Transform: func(live []byte, beside [][]byte) ([]byte, error) {
			together := scope
			together.Beside = beside
			edited, err := cmp.Or(p.withAddOns, p.renewal).Rewrite(live, together)
			return edited, session.AsProblems(err)
		}}
}

func (p *renewalRound) brokerChanges(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
	if !slices.Contains(p.rotation.CAs(), pki.OfServices) {
		return nil, nil
	}
	resources, err := p.changesAmong(ctx, l, "ClusterServiceBroker", "")
	if err != nil && !shell.IsUnreachable(err) && ctx.Err() == nil {
		l.Notify("the service brokers may still have the old CA; when the catalog is available, " +
			"run `shiftctl install --phase service-catalog`: " +
			err.Error())
		return nil, nil
	}
	return resources, err
}
