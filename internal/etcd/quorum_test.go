package etcd

import (
	"errors"
	"fmt"
	"testing"

	"pgregory.net/rapid"
)

// surveyOf has a member for each letter: u is up and d is down.
func surveyOf(states string) (s ClusterStatus) {
	for i, state := range states {
		member := Member{ID: uint64(i + 1), Name: fmt.Sprint("m", i+1)}
		if state == 'd' {
			member.Down = errors.New("refused")
		}
		s.Members = append(s.Members, member)
	}
	return s
}

func TestRisksAreSpelledOut(t *testing.T) {
	add := func(s ClusterStatus) *Risk { return s.MayAdd() }
	remove := func(s ClusterStatus) *Risk { return s.MayRemove(s.Members[0]) }
	restart := func(s ClusterStatus) *Risk { return s.MayRestart(s.Members[0]) }
	for _, test := range []struct {
		states string
		judge  func(ClusterStatus) *Risk
		want   string
	}{
		{"u", add, ""},
		{"udu", add, "etcd member m2 is down; adding a member would leave only 2 of 4 members running"},
		{"duu", remove, ""},
		{"uu", remove, ""},
		{"u", remove, "m1 is the only etcd member"},
		{"udu", remove, "etcd member m2 is down; removing m1 would leave only 1 of 2 members running"},
		{"du", remove, "etcd member m1 is down; etcd needs a quorum of 2 of its 2 members to remove a member"},
		{"uuu", restart, ""},
		{"ddu", restart, ""},
		{"uu", restart, ""},
		{"uuuud", restart, ""},
		{"uuudd", restart, "etcd members m4, m5 are down; restarting m1 would leave only 2 of 5 members running"},
	} {
		got := ""
		if risk := test.judge(surveyOf(test.states)); risk != nil {
			got = risk.Cause
		}
		if got != test.want {
			t.Errorf("%s: got %q, want %q", test.states, got, test.want)
		}
	}
}

func TestNoChangeThatIsAllowedCostsAQuorumThatCouldBeKept(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := surveyOf(rapid.StringMatching(`[ud]{1,7}`).Draw(t, "states"))
		size, alive, own := len(s.Members), len(s.Members)-len(s.down(0)), 0
		if s.Members[0].Down == nil {
			own = 1
		}
		if s.MayAdd() == nil && size > 1 && 2*alive <= size+1 {
			t.Error("an addition costs the quorum")
		}
		if s.MayRemove(s.Members[0]) == nil && (2*alive <= size || 2*(alive-own) <= size-1) {
			t.Error("a removal lacks a quorum, before or after")
		}
		if s.MayRestart(s.Members[0]) == nil && size > 2 && 2*alive > size && 2*(alive-own) <= size {
			t.Error("a restart costs the quorum")
		}
	})
}
