package recovery

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func rootedHost(m *resourcetest.Machine) *resource.Host {
	h := m.Host()
	h.Transport, h.StateDir = m.Rooted(), resource.StateDir
	return h
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
