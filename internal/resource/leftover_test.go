package resource_test

import (
	"path/filepath"
	"testing"

	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestOnlyAFileAsShiftctlWroteItIsWithdrawn(t *testing.T) {
	m := resourcetest.New(t)
	written := items(resource.File{Path: m.Path("quota"), Mode: 0o600, Content: []byte("a: 1\n"), Format: merge.YAML})
	withdrawn := items(resource.AbsentFile{Path: m.Path("quota"), Restarts: []string{"kubelet"}})
	wantChanges(t, m, withdrawn)

	wantChanges(t, m, written, "create quota")
	wantChanges(t, m, withdrawn, "remove quota")
	if markers, _ := filepath.Glob(m.Path("state/*/kubelet")); m.Read("quota") != "(absent)" || len(markers) != 1 {
		t.Errorf("the file has %q, and the restart's markers are %q", m.Read("quota"), markers)
	}

	m.Write("quota", "a: 1\n", 0o600)
	wantChanges(t, m, withdrawn)

	wantChanges(t, m, written, "record the baseline of quota")
	m.Write("quota", "a: 2\n", 0o600)
	wantChanges(t, m, withdrawn)
}

func TestAClearedDirectoryKeepsWhatIsWantedOrInUse(t *testing.T) {
	m := resourcetest.New(t)
	cleared := items(resource.Cleared{Dir: m.Path("certs"), Keep: []string{m.Path("certs/new.crt")}, User: m.Path("config")})
	wantChanges(t, m, cleared)

	for _, name := range []string{"new.crt", "old one.crt", "by-hand.crt"} {
		m.Write("certs/"+name, name, 0o600)
	}
	if _, err := resourcetest.Converge(t, m.Host().Place(cleared...)...); err == nil {
		t.Error("without the configuration, nothing says what is in use")
	}
	m.Write("config", "certFile: certs/by-hand.crt\n", 0o600)
	if changes, err := resourcetest.Converge(t, m.Host().Place(cleared...)...); err != nil || len(changes) != 1 {
		t.Fatal(changes, err)
	}
	for path, want := range map[string]string{
		"certs/new.crt": "new.crt", "certs/by-hand.crt": "by-hand.crt", "certs/old one.crt": "(absent)",
		"state/backup/20300102T030405Z" + m.Path("certs/old one.crt"): "old one.crt",
	} {
		if got := m.Read(path); got != want {
			t.Errorf("%s has %q, want %q", path, got, want)
		}
	}
}
