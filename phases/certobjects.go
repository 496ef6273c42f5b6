package phases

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
	"github.com/shiftctl/shiftctl/internal/resource"
)

// hosted brings the certificates in the API to the pass's stage, and then the containers that hold them.
func (p *pass) hosted() []engine.Step {
	return []engine.Step{
		p.once(engine.Step{Name: "tokens", Until: &engine.Condition{What: "the accounts' tokens to have the CAs", Timeout: 5 * time.Minute, Holds: p.tokensFollow}}),
		p.once(engine.Step{Name: "add-ons' CAs", Want: p.addOnSigners, Then: []engine.Part{{Want: p.extensionPairs}}}),
		p.once(engine.Step{Name: "objects", Want: p.objectChanges}),
		p.once(p.podStep()),
		p.once(engine.Step{Name: "debts", Want: p.paidDebts, Then: []engine.Part{{Want: p.formerExtensionCAs}}}),
		// The catalog can answer only once its pods have followed.
		p.once(engine.Step{Name: "brokers", Want: p.brokerChanges}),
	}
}

func (p *pass) tokensFollow(ctx context.Context) error {
	secrets, err := expiry.Secrets(ctx, p.api)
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

func (p *pass) objectChanges(ctx context.Context) ([]engine.Resource, error) {
	secrets, err := expiry.Secrets(ctx, p.api)
	if err != nil {
		return nil, onceAccepted(err)
	}
	if err := p.findAddOnCAs(secrets); err != nil {
		return nil, err
	}
	var resources []engine.Resource
	for _, secret := range secrets {
		if secret.IsToken() || !slices.Contains(p.parts, secret.Part()) {
			continue
		}
		rewrite := p.rewriteOf(secret.Ref())
		rewrite.Mounted, rewrite.Summary = true, rewrite.Summary+", and restart the containers that mount it"
		if data := map[string]any{"data": secret.Texts()}; rewrite.Changes(data) {
			resources = append(resources, rewrite)
		}
	}
	var others [][2]string
	if p.rotation != nil {
		others = [][2]string{{"Secret", "type=kubernetes.io/tls"}, {"APIService"}, {"Route"}, {"MutatingWebhookConfiguration"}, {"ValidatingWebhookConfiguration"}}
	} else if p.ofObjects != p.renewal && slices.Contains(p.parts, expiry.Service) {
		others = [][2]string{{"Route"}}
	}
	for _, where := range others {
		more, err := p.changesAmong(ctx, where[0], where[1])
		if err != nil {
			return nil, onceAccepted(err)
		}
		resources = append(resources, more...)
	}
	return resources, nil
}

// changesAmong looks at the objects of a kind in every project, but for the installer's secrets.
func (p *pass) changesAmong(ctx context.Context, kind, fields string) (resources []engine.Resource, _ error) {
	var list kube.List[map[string]any]
	if err := p.api.ListByField(ctx, kube.Ref{Kind: kind}, fields, &list); err != nil && !kube.IsNotFound(err) {
		return nil, fmt.Errorf("listing the objects of the kind %s: %w", kind, err)
	}
	for _, object := range list.Items {
		ref := kube.RefOf(object)
		ref.Kind = kind
		if rewrite := p.rewriteOf(ref); (kind != "Secret" || !kube.IsSystemProject(ref.Namespace)) && rewrite.Changes(object) {
			resources = append(resources, rewrite)
		}
	}
	return resources, nil
}

// rewriteOf lets a user's project have no certificate signed again but those of its own services.
func (p *pass) rewriteOf(ref kube.Ref) resource.RewriteObject {
	scope := pki.Scope{Stage: p.to, Early: p.early}
	if ref.Namespace != "" && !kube.IsSystemProject(ref.Namespace) {
		scope.May = func(c *x509.Certificate) bool { return p.renewal.ServesOnly(c, ref.Namespace) }
	}
	return resource.RewriteObject{API: p.api, Of: ref, Summary: "update the certificates in " + ref.String(), Transform: func(live []byte, beside [][]byte) ([]byte, error) {
		together := scope
		together.Beside = beside
		edited, err := cmp.Or(p.ofObjects, p.renewal).Rewrite(live, together)
		return edited, asProblems(err)
	}}
}

func (p *pass) brokerChanges(ctx context.Context) ([]engine.Resource, error) {
	if !slices.Contains(p.rotation.CAs(), pki.OfServices) {
		return nil, nil
	}
	resources, err := p.changesAmong(ctx, "ClusterServiceBroker", "")
	if err != nil && !resource.IsUnreachable(err) && ctx.Err() == nil {
		engine.Notify(ctx, "the brokers may still have the old CA; once the catalog answers, run `shiftctl install --phase service-catalog`: "+err.Error())
		return nil, nil
	}
	return resources, err
}
