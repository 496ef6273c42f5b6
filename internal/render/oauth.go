package render

import (
	"maps"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
)

func oauthConfig(c *cluster.Cluster, master *cluster.Host) Tree {
	providers := []Tree{}
	for _, p := range c.Master.IdentityProviders {
		provider := Tree{"apiVersion": "v1", "kind": p.Kind}
		maps.Copy(provider, p.Settings)
		providers = append(providers, Tree{
			"name": p.Name, "login": p.Login, "challenge": p.Challenge, "mappingMethod": p.MappingMethod, "provider": provider,
		})
	}
	o := c.Master.OAuth
	return withoutUnset(Tree{
		"assetPublicURL":    c.PublicURL(master) + "/console/",
		"grantConfig":       Tree{"method": o.GrantMethod},
		"identityProviders": providers,
		"masterCA":          path.Base(pki.CABundle),
		"masterPublicURL":   c.PublicURL(master),
		"masterURL":         c.APIURL(),
		"sessionConfig": Tree{
			"sessionMaxAgeSeconds": o.SessionMaxSeconds, "sessionName": o.SessionName, "sessionSecretsFile": layout.SessionSecretsPath,
		},
		"tokenConfig": Tree{"accessTokenMaxAgeSeconds": o.AccessTokenMaxSeconds, "authorizeTokenMaxAgeSeconds": o.AuthorizeTokenMaxSeconds},
		"templates":   o.Templates, "alwaysShowProviderSelection": o.AlwaysShowProviderSelection,
	}, "templates", "alwaysShowProviderSelection")
}

// SessionSecrets holds the keys of login sessions.
func SessionSecrets(keys ...cluster.SessionKey) []byte {
	var secrets []Tree
	for _, key := range keys {
		secrets = append(secrets, Tree{"authentication": key.Authentication, "encryption": key.Encryption})
	}
	return YAML(Tree{"apiVersion": "v1", "kind": "SessionSecrets", "secrets": secrets})
}

// Htpasswd lists the inventory's users.
func Htpasswd(c *cluster.Cluster) []byte {
	var users []string
	for _, user := range c.Master.Htpasswd.Users {
		users = append(users, user.Name+":"+user.Hash)
	}
	return lines(users...)
}

// AreSessionSecrets is true of a file that the API would start with.
func AreSessionSecrets(content []byte) bool {
	var file struct {
		Secrets []struct{ Authentication, Encryption string }
	}
	if yaml.Unmarshal(content, &file) != nil || len(file.Secrets) == 0 {
		return false
	}
	last := file.Secrets[len(file.Secrets)-1]
	return last.Authentication != "" && slices.Contains([]int{16, 24, 32}, len(last.Encryption))
}
