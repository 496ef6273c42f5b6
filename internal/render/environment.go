package render

import (
	"io/fs"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// exported is nothing for no variables.
func exported(variables []cluster.Label) []byte {
	var pairs []string
	for _, variable := range variables {
		pairs = append(pairs, variable.Key, variable.Value)
	}
	return assignments(pairs...)
}

// serverEnvironment is how a kubelet or a master reaches what is outside the cluster.
func serverEnvironment(c *cluster.Cluster, proxy cluster.Proxy) []byte {
	if c.Cloud == nil {
		return exported(proxy.Environment())
	}
	return exported(slices.Concat(proxy.Environment(), c.Cloud.Environment))
}

// EnvironmentMode keeps a file of variables private if it has a login.
func EnvironmentMode(content []byte) fs.FileMode {
	for _, line := range splitLines(content) {
		if name, value, _ := strings.Cut(line, "="); vars.IsSecretName(name) ||
			strings.HasSuffix(name, "_PROXY") && strings.Contains(value, "@") {
			return 0o600
		}
	}
	return 0o644
}

// CRIONetwork is shiftctl's part of /etc/sysconfig/crio-network.
func CRIONetwork(c *cluster.Cluster, h *cluster.Host) []byte {
	return exported(c.ProxyOf(h).Environment())
}

// WithoutProxyFor adds names to the NO_PROXY of a file of variables, if it has one.
func WithoutProxyFor(content []byte, names []string) []byte {
	edited := splitLines(content)
	for i, line := range edited {
		list, found := strings.CutPrefix(line, "NO_PROXY=")
		had := strings.Split(strings.Trim(list, `'"`), ",")
		if found && slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(had, name) }) {
			edited[i] = "NO_PROXY=" + quote(strings.Join(slices.Compact(slices.Sorted(slices.Values(append(had, names...)))), ","))
		}
	}
	return editedOrSame(content, edited)
}
