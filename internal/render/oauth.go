package render

import (
	"maps"
	"path"
	"slices"

	"gopkg.in/yaml.v3"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/pki"
)

func oauthConfig(c *cluster.Cluster, master *cluster.Host) tree {
	providers := []tree{}
	for _, p := range c.Master.IdentityProviders {
		provider := tree{"apiVersion": "v1", "kind": p.Kind}
		maps.Copy(provider, p.Settings)
		providers = append(providers, tree{
			"name": p.Name, "login": p.Login, "challenge": p.Challenge, "mappingMethod": p.MappingMethod, "provider": provider,
		})
	}
	o := c.Master.OAuth
	return withoutUnset(tree{
		"assetPublicURL":    c.PublicURL(master) + "/console/",
		"grantConfig":       tree{"method": o.GrantMethod},
		"identityProviders": providers,
		"masterCA":          path.Base(pki.CABundle),
		"masterPublicURL":   c.PublicURL(master),
		"masterURL":         c.APIURL(),
		"sessionConfig":     tree{"sessionMaxAgeSeconds": o.SessionMaxSeconds, "sessionName": o.SessionName, "sessionSecretsFile": SessionSecretsPath},
		"tokenConfig":       tree{"accessTokenMaxAgeSeconds": o.AccessTokenMaxSeconds, "authorizeTokenMaxAgeSeconds": o.AuthorizeTokenMaxSeconds},
		"templates":         o.Templates, "alwaysShowProviderSelection": o.AlwaysShowProviderSelection,
	}, "templates", "alwaysShowProviderSelection")
}

// SessionSecrets holds the keys of login sessions.
func SessionSecrets(keys ...cluster.SessionKey) []byte {
	var secrets []tree
	for _, key := range keys {
		secrets = append(secrets, tree{"authentication": key.Authentication, "encryption": key.Encryption})
	}
	return YAML(tree{"apiVersion": "v1", "kind": "SessionSecrets", "secrets": secrets})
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
