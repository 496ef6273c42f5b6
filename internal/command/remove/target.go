package remove

import (
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// target is how the cluster knows the host that is being removed. A dead host gives no facts, so each of its names leads to the next.
type target struct {
	// names are its names and addresses, and others those of the hosts that stay.
	names, others []string
	// node is empty, and member nil, if there is none.
	node   string
	member *etcd.Member
}

func newTarget(l *session.Live, name string) target {
	t := target{names: []string{name}}
	for _, h := range l.Hosts() {
		switch {
		case h.Name == name:
			t.names = append(namesOf(h), h.Connection.Address, h.EtcdIP())
		case h.Found.Known && !h.Found.IsNode() && !h.Found.HasEtcdData:
			// A replacement may have the dead host's name and address, and owns nothing yet.
		default:
			t.others = append(t.others, namesOf(h)...)
		}
	}
	t.names = normalized(t.names)
	t.others = normalized(t.others)
	return t
}

func namesOf(h *session.Host) []string {
	names := []string{h.Name, render.ServerName(h.Name)}
	if h.Found.Known {
		names = append(names, h.Facts.Hostname, h.Facts.NodeName, h.Facts.IP, h.EtcdIP())
	}
	return names
}

func normalized(names []string) []string {
	for i, name := range names {
		names[i] = strings.ToLower(name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func (t *target) addNames(names ...string) { t.names = normalized(append(t.names, names...)) }

func (t *target) hasName(name string) bool {
	return slices.Contains(t.names, strings.ToLower(name)) && !t.isOthers(name)
}

func (t *target) isOthers(name string) bool { return slices.Contains(t.others, strings.ToLower(name)) }

// is decides for something that has a name and addresses. An address may have
// gone to another host since, so it counts only where the name is no other's.
func (t *target) is(name string, addresses ...string) bool {
	return t.hasName(name) || !t.isOthers(name) && slices.ContainsFunc(addresses, t.hasName)
}

// resembles compares first labels, since an inventory often has another domain than the host itself, or none.
func (t *target) resembles(name string) bool {
	short := func(full string) string {
		first, _, _ := strings.Cut(full, ".")
		return first
	}
	return !t.isOthers(name) && !vars.IsAddress(t.names[0]) && short(name) == short(t.names[0])
}
