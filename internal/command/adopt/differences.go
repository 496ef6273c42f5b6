package adopt

import (
	"cmp"
	"slices"
	"sync"

	"github.com/shiftctl/shiftctl/internal/report"
)

// differences collects the differences of all hosts.
type differences struct {
	mu    sync.Mutex
	found []report.Difference
	// sums has a checksum for each difference on each host.
	sums []string
}

// add lists a difference once, under all the hosts that have it.
func (all *differences) add(d report.Difference, sum string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if slices.Contains(all.sums, sum) {
		return
	}
	all.sums = append(all.sums, sum)
	i := slices.IndexFunc(all.found, func(other report.Difference) bool {
		return other.In == d.In && other.Key == d.Key && other.Cluster == d.Cluster && other.Inventory == d.Inventory && other.Line == d.Line
	})
	if i < 0 {
		all.found = append(all.found, d)
	} else {
		all.found[i].Hosts = slices.Sorted(slices.Values(append(all.found[i].Hosts, d.Hosts...)))
	}
}

func (all *differences) sorted() []report.Difference {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.SortedFunc(slices.Values(all.found), func(a, b report.Difference) int {
		return cmp.Or(cmp.Compare(a.In, b.In), cmp.Compare(a.Key, b.Key), slices.Compare(a.Hosts, b.Hosts))
	})
}
