package preflight

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAQuotaNeedsXFSWithGroupQuotas(t *testing.T) {
	for mount, want := range map[string][]string{
		"/var xfs rw,relatime,grpquota": nil,
		"/ xfs rw,noquota":              {"mounted without grpquota"},
		"/ ext4 rw,grpquota":            {"is on ext4"},
		"":                              nil,
	} {
		m := newHost(t)
		m.Program("findmnt", "echo '"+mount+"'")
		resourcetest.WantProblems(t, quotaPossible(t.Context(), worker(t, m, "openshift_node_local_quota_per_fsgroup=512Mi")), want...)
		resourcetest.WantProblems(t, quotaPossible(t.Context(), worker(t, m)))
	}
}
