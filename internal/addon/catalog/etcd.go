package catalog

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
)

// AmendEtcdServers changes the list of etcd members in the catalog's server, and none of its other arguments.
// Its DaemonSet then replaces the pods.
func AmendEtcdServers(l *session.Live, added []*cluster.Host, gone func(host string) bool) engine.Resource {
	server := kube.Ref{Kind: "DaemonSet", Namespace: Namespace, Name: "apiserver"}
	return api.RewriteObject{
		API: l.API, Of: server, Summary: "set the list of etcd members in " + server.String(),
		Transform: func(argument []byte, _ [][]byte) ([]byte, error) {
			return withMembers(argument, added, gone), nil
		},
	}
}

// withMembers amends an argument of its server that lists etcd's members, and returns any other as it is.
func withMembers(argument []byte, added []*cluster.Host, gone func(host string) bool) []byte {
	listed := strings.Split(string(argument), ",")
	if slices.ContainsFunc(listed, func(member string) bool {
		return !strings.HasPrefix(member, "https://") || !strings.HasSuffix(member, ":2379")
	}) {
		return argument
	}
	members := slices.DeleteFunc(slices.Clone(listed), func(member string) bool { return gone(masterconfig.HostOf(member)) })
	for _, member := range added {
		if !slices.Contains(members, render.EtcdClientURL(member)) {
			members = append(members, render.EtcdClientURL(member))
		}
	}
	if len(members) == 0 || slices.Equal(members, listed) {
		return argument
	}
	slices.Sort(members)
	return []byte(strings.Join(members, ","))
}
