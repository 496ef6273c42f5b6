package render

import "github.com/shiftctl/shiftctl/internal/cluster"

// ExportsPath has upstream's name, so that either tool finds the other's exports.
const ExportsPath = "/etc/exports.d/openshift-ansible.exports"

// Exports has a line for each.
func Exports(exports []cluster.Export) []byte {
	var all []string
	for _, export := range exports {
		all = append(all, `"`+export.Path+`" `+export.Clients)
	}
	return lines(all...)
}

// NFSSysconfig leaves only version 4, since the firewall lets in none of the older ones' helpers.
func NFSSysconfig() []byte { return assignments("RPCNFSDARGS", "-N 2 -N 3") }
