package cluster

import (
	"slices"
	"strings"
)

// builtInProvider is a provider without settings, under the name that openshift-ansible gives it.
func builtInProvider(name, kind string) []IdentityProvider {
	return []IdentityProvider{{Name: name, Kind: kind, MappingMethod: "claim", Login: true, Challenge: true}}
}

// IsAllowAll reports whether a kind of identity provider accepts any user name and password.
func IsAllowAll(kind string) bool { return kind == allowAllKind }

// AllowsAll reports whether the inventory itself asks for a provider that accepts every login.
func (m MasterSettings) AllowsAll() bool {
	return m.NamesProviders && slices.ContainsFunc(m.IdentityProviders, func(p IdentityProvider) bool { return IsAllowAll(p.Kind) })
}

// WithAllowAll returns a copy of the cluster that has openshift-ansible's default provider for OKD.
func (c *Cluster) WithAllowAll() *Cluster {
	open := *c
	open.Master.IdentityProviders = builtInProvider("allow_all", allowAllKind)
	return &open
}

// AllowAllSetting is the inventory line that keeps such a cluster as it is, with its users' identities.
const AllowAllSetting = providersVariable + "=[{'name': 'allow_all', 'login': 'true', 'challenge': 'true', 'kind': '" + allowAllKind + "'}]"

// HtpasswdSettings are the inventory lines that let the users of an htpasswd file log in.
func HtpasswdSettings() []string {
	return []string{
		providersVariable + "=[{'name': 'htpasswd', 'login': 'true', 'challenge': 'true', 'kind': '" + htpasswdKind + "'}]",
		"openshift_master_htpasswd_file=users.htpasswd",
	}
}

// IsDenyAll reports whether a kind of identity provider refuses every login.
func IsDenyAll(kind string) bool { return kind == denyAllKind }

const administratorsVariable = "shiftctl_cluster_admins"

func readAdministrators(r *Reader) []string {
	users := r.WordsMatching(administratorsVariable, func(user string) bool { return !strings.ContainsAny(user, ":/%") }, "a user's name")
	if len(users) > 0 && slices.ContainsFunc(r.Cluster.Master.IdentityProviders, func(p IdentityProvider) bool { return IsAllowAll(p.Kind) }) {
		r.Refuse(administratorsVariable, "would let anyone log in as an administrator, because an identity provider accepts every password",
			"remove this variable or the allow-all provider")
	}
	return users
}
