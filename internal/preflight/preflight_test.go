package preflight

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// newHost has no name server, and reaches nothing.
func newHost(t *testing.T) *resourcetest.Machine {
	m := resourcetest.New(t)
	m.Program("getent", "exit 2")
	m.Program("find", "")
	m.Program("curl", "")
	m.Program("timeout", `[ "$2" != bash ] || exit 124; exec "${@:2}"`)
	return m
}

// pair is the master and the worker of the least inventory.
func pair(t *testing.T, master, worker *resourcetest.Machine, lines ...string) (Subject, Subject) {
	c := clustertest.Cluster(t, lines...)
	both := make([]Subject, 2)
	for i, m := range []*resourcetest.Machine{master, worker} {
		both[i] = Subject{
			Cluster: c, Host: c.Hosts[i], Exec: m.Host(), Found: facts.Report{Facts: c.Hosts[i].Facts}, Masters: both[:1],
			PackageQueries: new(PackageQueries),
		}
		both[i].Found.Interface = "eth0"
	}
	return both[0], both[1]
}

// worker is a node whose master has given no facts.
func worker(t *testing.T, m *resourcetest.Machine, lines ...string) Subject {
	_, s := pair(t, m, m, lines...)
	s.Masters = nil
	return s
}

// inDirectory gives the host files in a directory that a check lists.
func inDirectory(m *resourcetest.Machine, files map[string]string) {
	for path, text := range files {
		m.Files[path] = []byte(text)
	}
	m.Write("listing", strings.Join(slices.Collect(maps.Keys(files)), "\n"), 0o600)
	m.Program("find", `grep "^$2/[^/]*$" "$ROOT/listing"`)
}

// notices runs a check that must pass, and returns what it has told the operator.
func notices(t *testing.T, check func(context.Context, Subject) error, s Subject) string {
	t.Helper()
	var told []string
	s.Exec.Events = engine.NewStream(nil, func(event engine.Event) {
		if event.Kind == engine.Notice {
			told = append(told, event.Message)
		}
	}).Reporter("")
	if err := check(t.Context(), s); err != nil {
		t.Fatalf("refused: %+v", engine.Problems(err))
	}
	return strings.Join(told, "\n")
}

// wantNotice with no phrase wants silence.
func wantNotice(t *testing.T, check func(context.Context, Subject) error, s Subject, phrase string) {
	t.Helper()
	if got := notices(t, check, s); !strings.Contains(got, phrase) || phrase == "" && got != "" {
		t.Errorf("told %q, want %q", got, phrase)
	}
}

func TestChecksCanBeTurnedOffByName(t *testing.T) {
	on := func(disabled string) (names []string) {
		for _, check := range For(&clustertest.Cluster(t, "openshift_disable_check="+disabled).Hosts[0].HostSpec) {
			names = append(names, check.Name)
		}
		return names
	}
	for _, name := range cluster.CheckNames {
		want := slices.DeleteFunc(slices.Clone(cluster.CheckNames), func(other string) bool {
			// One step does both package checks.
			return other == name || other == packageVersion && name != packageAvailability
		})
		if got := on(name); !slices.Equal(got, want) {
			t.Errorf("%s leaves %q", name, got)
		}
	}
	if got := on("*"); got != nil {
		t.Errorf("* leaves %q", got)
	}
}

func TestMemoryHasAGibibyteOfSlack(t *testing.T) {
	host := clustertest.Cluster(t).Hosts[0]
	host.Facts.MemoryBytes = 15 << 30
	resourcetest.WantProblems(t, enoughMemory(t.Context(), Subject{Host: host}))
	host.Facts.MemoryBytes = 14 << 30
	resourcetest.WantProblems(t, enoughMemory(t.Context(), Subject{Host: host}), "14.0 GiB of memory, but 16 GiB are required")
}

func TestFreeSpaceAddsEachDeviceBeneathOnce(t *testing.T) {
	const df = "/dev/root 10 /\n/dev/root 10 /\n/dev/docker 5 /var/lib/docker\n/dev/docker 5 /var/lib/docker/overlay2\n/dev/x 99 /variable\n"
	if got := freeBytes(df, "/var"); got != 15 {
		t.Errorf("got %g", got)
	}
}
