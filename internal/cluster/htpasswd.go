package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Htpasswd is the content of the masters' htpasswd file.
type Htpasswd struct {
	// Managed is false when the operator keeps the file: it is then only created, empty.
	Managed bool
	Users   []HtpasswdUser
}

// HtpasswdUser has a password hash as htpasswd writes it.
type HtpasswdUser struct{ Name, Hash string }

func readHtpasswd(r *Reader) Htpasswd {
	source := r.FirstSet("openshift_master_htpasswd_users", "openshift_master_htpasswd_file")
	if r.IsSet("openshift_master_htpasswd_file") && source != "openshift_master_htpasswd_file" {
		r.Warn("openshift_master_htpasswd_file", "has no effect when openshift_master_htpasswd_users is set", "keep only one of them")
	}
	if !r.Boolean("openshift_master_manage_htpasswd") {
		if r.IsSet(source) {
			r.Warn(source, "has no effect while openshift_master_manage_htpasswd is false", "")
		}
		return Htpasswd{}
	}
	htpasswd := Htpasswd{Managed: true}
	if source == "openshift_master_htpasswd_file" {
		htpasswd.Users = readHtpasswdFile(r, source)
	} else {
		users := r.Mapping(source)
		for _, name := range slices.Sorted(maps.Keys(users)) {
			hash, _ := users[name].(string)
			htpasswd.Users = append(htpasswd.Users, HtpasswdUser{name, hash})
		}
	}
	for i, user := range htpasswd.Users {
		r.AddSecret(user.Hash)
		// Today's tools write $2b$ for the hash that the server knows only as $2y$.
		if rest, found := strings.CutPrefix(user.Hash, "$2b$"); found {
			user.Hash = "$2y$" + rest
			htpasswd.Users[i] = user
			r.AddSecret(user.Hash)
		}
		_, oneLine := vars.AsLine(user.Name + user.Hash)
		switch {
		case !oneLine || user.Name == "" || strings.ContainsAny(user.Name, ":/%"):
			r.Refuse(source, fmt.Sprintf("has the user %q, whose name or hash is not valid in an htpasswd file", user.Name), "correct it")
		case !isPasswordHash(user.Hash):
			r.Warn(source, fmt.Sprintf("gives %q something other than an MD5, bcrypt or SHA-1 hash, so that user cannot log in", user.Name),
				"generate a hash with `htpasswd -nB USER`")
		}
	}
	return htpasswd
}

// isPasswordHash knows the kinds that the server does. With any other the user
// could never log in.
func isPasswordHash(hash string) bool {
	return slices.ContainsFunc([]string{"$apr1$", "$2y$", "$2a$", "{SHA}"}, func(prefix string) bool {
		return strings.HasPrefix(hash, prefix)
	})
}

func readHtpasswdFile(r *Reader, name string) []HtpasswdUser {
	var users []HtpasswdUser
	for i, line := range strings.Split(r.TextFile(name), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		user, hash, ok := strings.Cut(line, ":")
		if !ok {
			r.Refuse(name, fmt.Sprintf("names a file whose line %d is not user:hash", i+1), "correct the file")
			continue
		}
		users = append(users, HtpasswdUser{user, hash})
	}
	return users
}
