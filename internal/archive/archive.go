package archive

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/shiftctl/shiftctl/internal/etcd"
)

// Format is the newest that this release reads, and the one that it writes. All earlier ones must stay readable.
const Format = 1

// The members of the tar, in order. The hosts' files lie between the first two.
const (
	manifestName = "manifest.json"
	snapshotName = "etcd/snapshot.db"
	sumsName     = "SHA256SUMS"
)

// Everything but the snapshot is held in memory, so it is bounded.
const (
	// LargestFile is far more than any key or configuration. What exceeds it is a log.
	LargestFile = 16 << 20
	allFiles    = 1 << 30
)

// Manifest says what an archive holds.
type Manifest struct {
	Format  int       `json:"format"`
	Created time.Time `json:"created"`
	// Writer is the version of shiftctl.
	Writer string `json:"writer"`
	// Cluster is the name under which the nodes reach the API.
	Cluster  string   `json:"cluster"`
	Snapshot Snapshot `json:"snapshot"`
	Hosts    []Host   `json:"hosts"`
	// Absent are the hosts that could not be reached.
	Absent []string `json:"absent,omitempty"`
	// V2Keys are flannel's, which the snapshot lacks.
	V2Keys []etcd.V2Key `json:"v2Keys,omitempty"`
}

// Snapshot describes etcd's data.
type Snapshot struct {
	Host   string `json:"host"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Copied is true of a member's database file, which lacks the checksum that etcd ends a snapshot with.
	Copied bool `json:"copied,omitempty"`
}

// Host is a master, an etcd member or a balancer.
type Host struct {
	// Name is the inventory's. Hostname and IP are in its certificates.
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	IP       string `json:"ip"`
	Master   bool   `json:"master,omitempty"`
	Etcd     bool   `json:"etcd,omitempty"`
	Balancer bool   `json:"balancer,omitempty"`
	// Packages gives the VERSION-RELEASE of those that concern the cluster, and Units those that were enabled.
	Packages map[string]string `json:"packages"`
	Units    []string          `json:"units"`
	// Entries are sorted by path, so a directory comes before what is in it.
	Entries []Entry `json:"entries"`
	// LeftOut says what was found and not saved, and why.
	LeftOut []string `json:"leftOut,omitempty"`
}

// Kind is the file type of an Entry. Only files are members of the tar, so unpacking it by hand makes no link.
type Kind string

const (
	File      Kind = "file"
	Directory Kind = "folder"
	Link      Kind = "link"
)

// Entry is a path on a host.
type Entry struct {
	Path string `json:"path"`
	Kind Kind   `json:"kind"`
	Mode Mode   `json:"mode"`
	// Owner is user:group.
	Owner   string `json:"owner"`
	Target  string `json:"target,omitempty"`
	Content []byte `json:"-"`
}

// Mode is nine bits of permissions, written in octal.
type Mode fs.FileMode

func (m Mode) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%04o", uint32(m)), nil }

func (m *Mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(string(text), 8, 9)
	*m = Mode(bits)
	return err
}

// Host returns nil for a name that the archive lacks.
func (m *Manifest) Host(name string) *Host {
	if i := slices.IndexFunc(m.Hosts, func(h Host) bool { return h.Name == name }); i >= 0 {
		return &m.Hosts[i]
	}
	return nil
}

// File returns nil for one that the host lacks. It follows a link.
func (h *Host) File(path string) []byte {
	const mostLinks = 8
	for range mostLinks {
		i := slices.IndexFunc(h.Entries, func(e Entry) bool { return e.Path == path })
		if i < 0 {
			return nil
		}
		if h.Entries[i].Kind != Link {
			return h.Entries[i].Content
		}
		path = h.Entries[i].leadsTo()
	}
	return nil
}

// member is a file in the tar.
type member struct {
	name  string
	entry *Entry
}

func (m *Manifest) members() (members []member) {
	for _, host := range m.Hosts {
		for i, entry := range host.Entries {
			if entry.Kind == File {
				members = append(members, member{"hosts/" + host.Name + entry.Path, &host.Entries[i]})
			}
		}
	}
	return members
}

// sumLine is as sha256sum prints it.
func sumLine(sum []byte, name string) string { return fmt.Sprintf("%x  %s\n", sum, name) }
