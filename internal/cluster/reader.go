package cluster

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// Reader reads one host's variables while a cluster is being loaded. To those of vars.Reader it adds the types of this package.
type Reader struct {
	*vars.Reader
	*loading
}

// loading is what the readers of all hosts share.
type loading struct {
	// Cluster has what has been read so far. An add-on's Read finds all but the other add-ons.
	Cluster *Cluster

	schema *Schema
	asked  map[string]bool
	// companions says whether any host has one, by its spelling.
	companions map[string]bool
	// withRole has the hosts of all the role groups.
	withRole map[string]bool
	roster
}

// For returns the reader of another host.
func (r *Reader) For(host string) *Reader {
	return &Reader{&vars.Reader{Host: r.Inventory.Host(host), Source: r.Source}, r.loading}
}

// Pairs reads a mapping of texts, sorted by key.
func (r *Reader) Pairs(name string) []Label {
	var labels []Label
	for key, value := range vars.Read(r.Reader, name, vars.AsTextMapping, "a mapping of names to text") {
		labels = append(labels, Label{key, value})
	}
	slices.SortFunc(labels, func(a, b Label) int { return strings.Compare(a.Key, b.Key) })
	return labels
}
