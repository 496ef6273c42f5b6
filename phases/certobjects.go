package phases

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// hosted brings the certificates in the API to the pass's stage, and then the pods that hold them.
func (p *pass) hosted() []engine.Step {
	return []engine.Step{
		p.once(engine.Step{Name: "tokens", Until: &engine.Condition{What: "the accounts' tokens to have the CAs", Timeout: 5 * time.Minute, Holds: p.tokensFollow}}),
		p.once(engine.Step{Name: "objects", Want: p.objectChanges}),
		p.once(p.podStep()),
		p.once(engine.Step{Name: "debts", Want: p.paidDebts}),
		// The catalog can answer only once its pods have followed.
		p.once(engine.Step{Name: "brokers", Want: p.brokerChanges}),
	}
}

func (p *pass) tokensFollow(ctx context.Context) error {
	secrets, err := expiry.Secrets(ctx, p.api)
	for _, secret := range secrets {
		if secret.IsToken() && (p.renewal.Behind(secret.Data["ca.crt"]) || p.renewal.Behind(secret.Data["service-ca.crt"])) {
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
	var resources []engine.Resource
	for _, secret := range secrets {
		if secret.IsToken() || !slices.Contains(p.parts, secret.Part()) {
			continue
		}
		rewrite := p.rewriteOf(secret.Ref())
		rewrite.Mounted, rewrite.Summary = true, rewrite.Summary+", and replace the pods that mount it"
		if secret.Part() == expiry.Registry {
			rewrite.Summary += " (a registry without a volume loses its images)"
		}
		if data := map[string]any{"data": secret.Texts()}; rewrite.Changes(data) {
			resources = append(resources, rewrite)
		}
	}
	if p.rotation == nil {
		return resources, nil
	}
	for _, where := range [][2]string{{"Secret", "type=kubernetes.io/tls"}, {"APIService"}, {"Route"}} {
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
		if rewrite := p.rewriteOf(ref); (kind != "Secret" || !expiry.IsInstallers(ref.Namespace)) && rewrite.Changes(object) {
			resources = append(resources, rewrite)
		}
	}
	return resources, nil
}

// rewriteOf lets a user's project have no certificate signed again but those of its own services.
func (p *pass) rewriteOf(ref kube.Ref) resource.RewriteObject {
	scope := pki.Scope{Stage: p.to, Early: p.early}
	if ref.Namespace != "" && !expiry.IsInstallers(ref.Namespace) {
		scope.May = func(c *x509.Certificate) bool { return p.renewal.ServesOnly(c, ref.Namespace) }
	}
	return resource.RewriteObject{API: p.api, Of: ref, Summary: "update the certificates in " + ref.String(), Transform: func(live []byte) ([]byte, error) {
		edited, err := p.renewal.Rewrite(live, scope)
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

func (p *pass) podStep() engine.Step {
	var replacements []*resource.Replacement
	var chosen bool
	return engine.Step{
		Name: "pods",
		// The preview sees only pods that an earlier run owes, so its choice is not kept.
		Inspect: func(context.Context) error { chosen = false; return nil },
		Want: func(ctx context.Context) (resources []engine.Resource, err error) {
			if !chosen {
				if replacements, err = p.stalePods(ctx); err != nil {
					return nil, onceAccepted(err)
				}
				chosen = true
			}
			for _, replacement := range replacements {
				resources = append(resources, replacement)
			}
			return resources, nil
		},
		Until: &engine.Condition{
			What: "the pods to be replaced", Timeout: time.Duration(20+len(p.planned.Hosts)) * time.Minute, Reconverge: true,
			Holds: func(ctx context.Context) error {
				var reasons []error
				for _, replacement := range replacements {
					reasons = append(reasons, replacement.Finished(ctx))
				}
				return errors.Join(reasons...)
			},
		},
	}
}

// secretsBehind are those whose pods have yet to be replaced.
func (p *pass) secretsBehind(ctx context.Context) (refs []kube.Ref, _ error) {
	secrets, err := expiry.Secrets(ctx, p.api)
	for _, secret := range secrets {
		if secret.Metadata.Annotations[resource.PodsBehindAnnotation] != "" {
			refs = append(refs, secret.Ref())
		}
	}
	return refs, err
}

func (p *pass) stalePods(ctx context.Context) (all []*resource.Replacement, err error) {
	behind, err := p.secretsBehind(ctx)
	if err != nil {
		return nil, err
	}
	lending := map[string]bool{}
	for _, s := range p.masters() {
		if lending[s.Facts.NodeName], err = s.on.RestartOwed(ctx, borrowers); err != nil {
			return nil, err
		}
	}
	// A pod reads the CAs once, as it starts.
	newTrust := p.to == pki.BothTrusted && slices.ContainsFunc(p.rotation.CAs(), func(ca pki.CA) bool { return ca != pki.OfEtcd })
	stale := func(pod kube.Pod) bool {
		return newTrust && isClustersClient(pod) || slices.ContainsFunc(pod.Spec.Volumes, func(v kube.Volume) bool {
			return v.HostPath != nil && v.HostPath.Path == pki.MasterDir && lending[pod.Spec.NodeName] ||
				v.Secret != nil && slices.Contains(behind, kube.Ref{Kind: "Secret", Namespace: pod.Metadata.Namespace, Name: v.Secret.SecretName})
		})
	}
	projects, err := expiry.Projects(ctx, p.api)
	for _, project := range projects {
		if replacement, err := p.api.Replace(ctx, project, stale); err != nil {
			return nil, err
		} else if replacement != nil {
			all = append(all, replacement)
		}
	}
	return all, err
}

// isClustersClient picks, in the installer's projects, the pods that are the cluster's own and talk to it.
func isClustersClient(pod kube.Pod) bool {
	switch m := pod.Metadata; m.Namespace {
	case "default":
		return m.Labels["router"] != "" || m.Labels["docker-registry"] != "" || strings.HasPrefix(m.Name, "registry-console-")
	case render.NodeNamespace:
		return false // The sync pods read their kubeconfig for each request.
	default:
		return m.Labels["app"] != "ovs"
	}
}

func (p *pass) paidDebts(ctx context.Context) (resources []engine.Resource, _ error) {
	behind, err := p.secretsBehind(ctx)
	for _, ref := range behind {
		resources = append(resources, resource.NoAnnotation{API: p.api, On: ref, Key: resource.PodsBehindAnnotation})
	}
	for _, s := range p.masters() {
		resources = append(resources, s.on.Place(s.on.ClearRestart(borrowers))...)
	}
	return resources, onceAccepted(err)
}
