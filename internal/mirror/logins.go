package mirror

import (
	"context"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
)

// Login is for one registry.
type Login struct {
	Registry, User, Password string
	// Setting says where it comes from, for messages.
	Setting string
}

type credential struct {
	authn.Authenticator
	user, setting string
}

// credentials lists the logins to try for a repository: the one given, then docker's.
// An inventory's is for the hosts, and may well be allowed only to pull.
func (r *Registries) credentials(ctx context.Context, repository name.Repository) ([]credential, error) {
	var found []credential
	for _, login := range r.logins {
		host, _, _ := strings.Cut(strings.TrimPrefix(login.Registry, "https://"), "/")
		if registry, err := name.NewRegistry(host); err == nil && registry.Name() == repository.RegistryStr() {
			r.addSecrets(login.Password, login.User+":"+login.Password)
			found = append(found, credential{&authn.Basic{Username: login.User, Password: login.Password}, login.User, login.Setting})
		}
	}
	docker, err := authn.Resolve(ctx, authn.DefaultKeychain, repository)
	var config *authn.AuthConfig
	if err == nil {
		config, err = authn.Authorization(ctx, docker)
	}
	switch {
	case err != nil && len(found) == 0:
		return nil, fmt.Errorf("cannot read docker's credentials: %w", err)
	case err == nil && docker != authn.Anonymous:
		r.addSecrets(config.Password, config.Username+":"+config.Password, config.IdentityToken, config.RegistryToken)
		found = append(found, credential{docker, config.Username, "docker's config.json"})
	case len(found) == 0:
		found = append(found, credential{Authenticator: authn.Anonymous})
	}
	return found, nil
}
