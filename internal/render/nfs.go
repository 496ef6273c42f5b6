package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// NFSClient is one address from which a node mounts.
type NFSClient struct{ Node, Address string }

// nodeExport matches the line that gives one directory to one node. Its comment names the node, which a dead one no longer can.
var nodeExport = regexp.MustCompile(`^"([^"]+)" (\S+)\(rw,root_squash\) # node (\S+)$`)

// Exports is the whole file. An export without clients of its own goes to the nodes.
func Exports(exports []cluster.Export, nodes []NFSClient) []byte {
	var named []string
	for _, export := range exports {
		if export.Clients != "" {
			named = append(named, `"`+export.Path+`" `+export.Clients)
		}
	}
	return lines(append(nodeExports(exports, nodes), named...)...)
}

func nodeExports(exports []cluster.Export, nodes []NFSClient) (all []string) {
	for _, export := range exports {
		for _, client := range nodes {
			if export.Clients == "" {
				all = append(all, `"`+export.Path+`" `+client.Address+"(rw,root_squash) # node "+ServerName(client.Node))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// NFSClients reads the nodes from an exports file.
func NFSClients(content []byte) (clients []NFSClient) {
	for _, line := range splitLines(content) {
		if match := nodeExport.FindStringSubmatch(line); match != nil {
			clients = append(clients, NFSClient{Node: match[3], Address: match[2]})
		}
	}
	return clients
}

// IsExported reports whether an exports file has a line for the directory.
func IsExported(content []byte, dir string) bool {
	return slices.ContainsFunc(splitLines(content), func(line string) bool {
		path, _, _ := strings.Cut(line, " ")
		return strings.Trim(path, `"`) == dir
	})
}

// WithNFSClients gives nodes every directory that the others have, in the order of Exports, and leaves all other lines alone.
func WithNFSClients(content []byte, nodes []NFSClient) []byte {
	var exports []cluster.Export
	var ofNodes, others []string
	for _, line := range splitLines(content) {
		match := nodeExport.FindStringSubmatch(line)
		if match == nil {
			others = append(others, line)
			continue
		}
		if export := (cluster.Export{Path: match[1]}); !slices.Contains(exports, export) {
			exports = append(exports, export)
		}
		// A node that has been rebuilt may have another address.
		if !slices.ContainsFunc(nodes, func(c NFSClient) bool { return ServerName(c.Node) == match[3] }) {
			ofNodes = append(ofNodes, line)
		}
	}
	ofNodes = append(ofNodes, nodeExports(exports, nodes)...)
	slices.Sort(ofNodes)
	return editedOrSame(content, append(ofNodes, others...))
}

// NarrowedExports replaces openshift-ansible's default, which lets every host in, where the inventory names no clients.
func NarrowedExports(live, wanted []byte, exports []cluster.Export) []byte {
	others := slices.DeleteFunc(splitLines(live), func(line string) bool {
		return slices.ContainsFunc(exports, func(e cluster.Export) bool { return e.Clients == "" && line == `"`+e.Path+`" *(rw,root_squash)` })
	})
	if wanted == nil || len(others) == len(splitLines(live)) {
		return live
	}
	own := splitLines(wanted)
	return lines(append(own, slices.DeleteFunc(others, func(line string) bool { return slices.Contains(own, line) })...)...)
}

// WithoutNFSClients drops the nodes that are gone.
func WithoutNFSClients(content []byte, gone func(NFSClient) bool) []byte {
	return editedOrSame(content, slices.DeleteFunc(splitLines(content), func(line string) bool {
		return slices.ContainsFunc(NFSClients([]byte(line)), gone)
	}))
}

// NFSSysconfig leaves only version 4, since the firewall lets in none of the older ones' helpers.
func NFSSysconfig() []byte { return assignments("RPCNFSDARGS", "-N 2 -N 3") }
