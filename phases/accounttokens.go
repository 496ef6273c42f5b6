package phases

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// accountChanges are a host's files for the service accounts' key, and for the keys of login sessions.
func (w *renewer) accountChanges(s *site, stage pki.Stage) (items []resource.Item) {
	if w.accounts == nil {
		return nil
	}
	if s.IsMaster {
		items = append(items, resource.Rewrite{
			Path: pki.ServiceAccountPublicKey, Summary: "update the keys in " + pki.ServiceAccountPublicKey, Restarts: controlPlane,
			Transform: func(live []byte) ([]byte, error) { return w.accounts.PublicKeys(live, stage), nil },
		})
	}
	if stage < pki.Reissued {
		return items
	}
	for _, file := range []string{render.BootstrapKubeconfig, render.MasterBootstrapKubeconfig} {
		items = append(items, resource.Rewrite{Path: file, Summary: "replace the token in " + file, Transform: func(live []byte) ([]byte, error) {
			return w.accounts.Resign(live, pki.Account{Project: render.InfraNamespace, Name: bootstrapAccount}), nil
		}})
	}
	if !s.IsMaster {
		return items
	}
	return append(items,
		resource.Edit{Path: pki.RetiredAccountKeys, Mode: 0o644, Transform: func(live []byte) []byte {
			if !bytes.Contains(live, []byte(w.rotation.OldSessionSecrets)) {
				live = slices.Concat(live, []byte(w.rotation.OldSessionSecrets))
			}
			return w.accounts.Retired(live)
		}},
		resource.File{Path: pki.ServiceAccountKey, Mode: 0o600, Content: w.accounts.PrivateKey(), Secret: true, Restarts: controlPlane},
		resource.File{Path: render.SessionSecretsPath, Mode: 0o600, Content: []byte(w.rotation.SessionSecrets), Secret: true, Restarts: []string{render.API}},
	)
}

// refuseRetiredSessionKeys keeps an install from bringing back keys that a rotation has replaced, perhaps because they had leaked.
func (r *run) refuseRetiredSessionKeys(ctx context.Context) error {
	file := r.sessionSecretsFile()
	if file.Seed {
		return nil
	}
	retired, err := r.onAnyMaster(ctx, pki.RetiredAccountKeys)
	if bytes.Contains(retired, []byte(pki.RetiredSessionSecrets(file.Content))) {
		return &engine.Problem{
			Cause: "the inventory's session secrets are those that `shiftctl certs rotate-ca` has replaced",
			Fix:   "Delete openshift_master_session_auth_secrets and openshift_master_session_encryption_secrets, or give them new values.",
		}
	}
	return err
}

// oldTokens finds the secrets that hold a token of the old key, each with the rewrite that signs it anew.
// The API takes a token only while its secret has it, so the old one ends at that moment.
func oldTokens(ctx context.Context, api *resource.API, keys *pki.AccountKeyChange) (rewrites []resource.RewriteObject, _ error) {
	for _, kind := range []string{expiry.TokenType, "kubernetes.io/dockercfg"} {
		var list kube.List[expiry.Secret]
		if err := api.ListByField(ctx, kube.Ref{Kind: "Secret"}, "type="+kind, &list); err != nil {
			return nil, fmt.Errorf("listing the service accounts' tokens: %w", resource.Unobservable(err))
		}
		for _, secret := range list.Items {
			resign := func(live []byte, _ [][]byte) ([]byte, error) {
				return keys.Resign(live, pki.Account{Project: secret.Metadata.Namespace}), nil
			}
			held := slices.Concat(secret.Data["token"], secret.Data[".dockercfg"])
			if resigned, _ := resign(held, nil); secret.Type == kind && !bytes.Equal(resigned, held) {
				rewrites = append(rewrites, resource.RewriteObject{API: api, Of: secret.Ref(), Summary: "replace the token in " + secret.Ref().String(), Transform: resign})
			}
		}
	}
	return rewrites, nil
}

// newTokens replaces the cluster's own at the stage Reissued, and gives each other account a second secret for
// its new pods, so that those which run can be replaced at leisure. The last stage replaces all that are left.
func (p *pass) newTokens(ctx context.Context) (resources []engine.Resource, _ error) {
	if p.accounts == nil {
		return nil, nil
	}
	rewrites, err := oldTokens(ctx, p.api, p.accounts)
	if err != nil {
		return nil, onceAccepted(err)
	}
	pods, err := p.api.Pods(ctx, kube.PodSelector{})
	if err != nil {
		return nil, onceAccepted(err)
	}
	ofClients, spared := map[kube.Ref]bool{}, map[kube.Ref]bool{}
	for _, pod := range pods {
		for _, ref := range secretsOf(pod) {
			ofClients[ref] = ofClients[ref] || pod.IsClustersClient()
		}
	}
	for _, rewrite := range rewrites {
		if project := rewrite.Of.Namespace; p.to == pki.OldDropped || ofClients[rewrite.Of] || kube.IsSystemProject(project) && project != "default" {
			resources = append(resources, rewrite)
		} else {
			spared[rewrite.Of] = true
		}
	}
	if len(resources) > 0 {
		resources = slices.Insert(resources, 0, engine.Resource(&act{summary: "note that the controllers must read their new tokens", do: p.oweControllers}))
	}
	released, err := p.releaseTokens(ctx, spared)
	return append(resources, released...), onceAccepted(err)
}

func (p *pass) oweControllers(ctx context.Context) error {
	for _, s := range p.masters() {
		if err := s.on.MarkRestart(ctx, render.Controllers); err != nil {
			return blame(s, err)
		}
	}
	return nil
}

// releaseTokens takes tokens off their accounts' lists. They stay valid, and the controllers make each account a new one.
func (p *pass) releaseTokens(ctx context.Context, secrets map[kube.Ref]bool) (resources []engine.Resource, _ error) {
	if len(secrets) == 0 {
		return nil, nil
	}
	var accounts kube.List[serviceAccount]
	err := p.api.Get(ctx, kube.Ref{Kind: "ServiceAccount"}, &accounts)
	for _, listed := range accounts.Items {
		if listed.without(secrets) == nil {
			continue
		}
		ref := kube.Ref{Kind: "ServiceAccount", Namespace: listed.Metadata.Namespace, Name: listed.Metadata.Name}
		resources = append(resources, &act{summary: "have a new token made for " + ref.String(), do: func(ctx context.Context) error {
			return p.api.PatchAfresh(ctx, ref, func(ctx context.Context) (map[string]any, error) {
				var account serviceAccount
				if err := p.api.Get(ctx, ref, &account); err != nil && !kube.IsNotFound(err) {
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
		return tokens[kube.Ref{Kind: "Secret", Namespace: a.Metadata.Namespace, Name: secret.Name}] && !slices.Contains(a.ImagePullSecrets, secret)
	})
	if len(kept) == len(a.Secrets) {
		return nil
	}
	return map[string]any{"metadata": map[string]any{"resourceVersion": a.Metadata.ResourceVersion}, "secrets": kept}
}
