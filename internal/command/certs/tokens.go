package certs

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// accountChanges are a host's files for the service accounts' key, and for the keys of login sessions.
func (w *renewer) accountChanges(h *session.Host, stage pki.Stage) (items []resource.Item) {
	if w.accounts == nil {
		return nil
	}
	if h.IsMaster {
		items = append(items, resource.Rewrite{
			Path: pki.ServiceAccountPublicKey, Summary: "update the keys in " + pki.ServiceAccountPublicKey, Restarts: layout.ControlPlane,
			Transform: func(live []byte) ([]byte, error) { return w.accounts.PublicKeys(live, stage), nil },
		})
	}
	if stage < pki.Reissued {
		return items
	}
	for _, file := range []string{layout.BootstrapKubeconfig, layout.MasterBootstrapKubeconfig} {
		items = append(items, resource.Rewrite{Path: file, Summary: "replace the token in " + file, Transform: func(live []byte) ([]byte, error) {
			return w.accounts.Resign(live, pki.Account{Project: layout.InfraNamespace, Name: layout.BootstrapAccount}), nil
		}})
	}
	if !h.IsMaster {
		return items
	}
	return append(items,
		resource.Edit{Path: pki.RetiredAccountKeys, Mode: 0o644, Transform: func(live []byte) []byte {
			if !bytes.Contains(live, []byte(w.rotation.OldSessionSecrets)) {
				live = slices.Concat(live, []byte(w.rotation.OldSessionSecrets))
			}
			return w.accounts.Retired(live)
		}},
		resource.File{Path: pki.ServiceAccountKey, Mode: 0o600, Content: w.accounts.PrivateKey(), Secret: true, Restarts: layout.ControlPlane},
		resource.File{
			Path: layout.SessionSecretsPath, Mode: 0o600, Content: []byte(w.rotation.SessionSecrets), Secret: true, Restarts: []string{layout.API},
		},
	)
}

// oldTokens finds the secrets that hold a token of the old key, each with the rewrite that signs it anew.
// The API takes a token only while its secret has it, so the old one ends at that moment.
func oldTokens(ctx context.Context, apiClient *api.Client, keys *pki.AccountKeyChange) (rewrites []api.RewriteObject, _ error) {
	for _, kind := range []string{expiry.TokenType, "kubernetes.io/dockercfg"} {
		var list kube.List[expiry.Secret]
		if err := apiClient.ListByField(ctx, kube.Ref{Kind: "Secret"}, "type="+kind, &list); err != nil {
			return nil, fmt.Errorf("listing the service accounts' tokens: %w", api.Unobservable(err))
		}
		for _, secret := range list.Items {
			resign := func(live []byte, _ [][]byte) ([]byte, error) {
				return keys.Resign(live, pki.Account{Project: secret.Metadata.Namespace}), nil
			}
			held := slices.Concat(secret.Data["token"], secret.Data[".dockercfg"])
			if resigned, _ := resign(held, nil); secret.Type == kind && !bytes.Equal(resigned, held) {
				rewrites = append(rewrites, api.RewriteObject{
					API: apiClient, Of: secret.Ref(), Summary: "replace the token in " + secret.Ref().String(), Transform: resign,
				})
			}
		}
	}
	return rewrites, nil
}

// newTokens replaces the cluster's own at the stage Reissued, and gives each other account a second secret for
// its new pods, so that those which run can be replaced at leisure. The last stage replaces all that are left.
func (p *renewalRound) newTokens(ctx context.Context, l *session.Live) (resources []engine.Resource, _ error) {
	if p.accounts == nil {
		return nil, nil
	}
	rewrites, err := oldTokens(ctx, l.API, p.accounts)
	if err != nil {
		return nil, step.PendingIfRefused(err)
	}
	pods, err := l.API.Pods(ctx, kube.PodSelector{})
	if err != nil {
		return nil, step.PendingIfRefused(err)
	}
	ofClients, spared := map[kube.Ref]bool{}, map[kube.Ref]bool{}
	for _, pod := range pods {
		for _, ref := range secretsOf(pod) {
			ofClients[ref] = ofClients[ref] || pod.IsClustersClient()
		}
	}
	for _, rewrite := range rewrites {
		if project := rewrite.Of.Namespace; p.to == pki.OldDropped || ofClients[rewrite.Of] ||
			kube.IsSystemProject(project) && project != "default" {
			resources = append(resources, rewrite)
		} else {
			spared[rewrite.Of] = true
		}
	}
	if len(resources) > 0 {
		mark := func(ctx context.Context) error { return markControllers(ctx, l) }
		resources = slices.Insert(resources, 0,
			engine.Resource(&step.Action{Summary: "mark the controllers for a restart to load their new tokens", Do: mark}))
	}
	released, err := releaseTokens(ctx, l, spared)
	return append(resources, released...), step.PendingIfRefused(err)
}

func markControllers(ctx context.Context, l *session.Live) error {
	for _, h := range l.Masters() {
		if err := h.Exec.MarkRestart(ctx, layout.Controllers); err != nil {
			return h.Named(err)
		}
	}
	return nil
}

// releaseTokens takes tokens off their accounts' lists. They stay valid, and the controllers make each account a new one.
func releaseTokens(ctx context.Context, l *session.Live, secrets map[kube.Ref]bool) (resources []engine.Resource, _ error) {
	if len(secrets) == 0 {
		return nil, nil
	}
	var accounts kube.List[serviceAccount]
	err := l.API.Get(ctx, kube.Ref{Kind: "ServiceAccount"}, &accounts)
	for _, listed := range accounts.Items {
		if listed.without(secrets) == nil {
			continue
		}
		ref := kube.Ref{Kind: "ServiceAccount", Namespace: listed.Metadata.Namespace, Name: listed.Metadata.Name}
		resources = append(resources, &step.Action{Summary: "regenerate the token for " + ref.String(), Do: func(ctx context.Context) error {
			return l.API.PatchAfresh(ctx, ref, func(ctx context.Context) (map[string]any, error) {
				var account serviceAccount
				if err := l.API.Get(ctx, ref, &account); err != nil && !kube.IsNotFound(err) {
					return nil, err
				}
				return account.without(secrets), nil
			})
		}})
	}
	return resources, err
}

type secretName struct {
	Name string `json:"name"`
}

type serviceAccount struct {
	Metadata                  kube.Metadata
	Secrets, ImagePullSecrets []secretName
}

// without is the patch that drops those of the tokens which it lists, or nil.
func (a serviceAccount) without(tokens map[kube.Ref]bool) map[string]any {
	kept := slices.DeleteFunc(slices.Clone(a.Secrets), func(secret secretName) bool {
		return tokens[kube.Ref{Kind: "Secret", Namespace: a.Metadata.Namespace, Name: secret.Name}] &&
			!slices.Contains(a.ImagePullSecrets, secret)
	})
	if len(kept) == len(a.Secrets) {
		return nil
	}
	return map[string]any{"metadata": map[string]any{"resourceVersion": a.Metadata.ResourceVersion}, "secrets": kept}
}
