package etcd

import (
	"fmt"
	"slices"
	"strings"
)

// Risk is a reason not to make a change now.
type Risk struct {
	Cause string
	// Down are the members that stand in the way.
	Down []Member
}

func (r *Risk) Error() string { return r.Cause }

func quorum(members int) int { return members/2 + 1 }

// down lists the members that are not healthy, apart from one.
func (s ClusterStatus) down(except uint64) []Member {
	return slices.DeleteFunc(slices.Clone(s.Members), func(m Member) bool { return m.Down == nil || m.ID == except })
}

func risk(down []Member, format string, args ...any) *Risk {
	var names []string
	for _, member := range down {
		names = append(names, member.String())
	}
	subject := "etcd member " + names[0] + " is down"
	if len(names) > 1 {
		subject = "etcd members " + strings.Join(names, ", ") + " are down"
	}
	return &Risk{Cause: subject + "; " + fmt.Sprintf(format, args...), Down: down}
}

// MayAdd wants every member healthy, since a new one counts as dead until it has
// started. A cluster of one loses its quorum for that long, which cannot be helped.
func (s ClusterStatus) MayAdd() *Risk {
	if down := s.down(0); len(down) > 0 {
		return risk(down, "adding a member would leave only %d of %d members running", len(s.Members)-len(down), len(s.Members)+1)
	}
	return nil
}

// MayRemove wants a quorum to agree to it, and one among those that stay.
func (s ClusterStatus) MayRemove(leaving Member) *Risk {
	down, staying := s.down(leaving.ID), len(s.Members)-1
	switch alive := staying - len(down); {
	case staying == 0:
		return &Risk{Cause: leaving.String() + " is the only etcd member"}
	case len(s.Members)-len(s.down(0)) < quorum(len(s.Members)):
		return risk(s.down(0), "etcd needs a quorum of %d of its %d members to remove a member", quorum(len(s.Members)), len(s.Members))
	case alive < quorum(staying):
		return risk(down, "removing %s would leave only %d of %d members running", leaving, alive, staying)
	default:
		return nil
	}
}

// MayRestart allows the restart of a member that is down already, and one that
// no state of the others would make safe, as in a cluster of two.
func (s ClusterStatus) MayRestart(member Member) *Risk {
	down := s.down(member.ID)
	if alive := len(s.Members) - 1 - len(down); member.Down == nil && len(down) > 0 && alive < quorum(len(s.Members)) {
		return risk(down, "restarting %s would leave only %d of %d members running", member, alive, len(s.Members))
	}
	return nil
}
