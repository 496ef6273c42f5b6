package printer

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/report"
)

type jsonArchive struct {
	Format        int               `json:"format"`
	ArchiveFormat int               `json:"archiveFormat"`
	Cluster       string            `json:"cluster"`
	Created       time.Time         `json:"created"`
	Writer        string            `json:"writer"`
	Encrypted     bool              `json:"encrypted"`
	Snapshot      archive.Snapshot  `json:"snapshot"`
	Hosts         []jsonArchiveHost `json:"hosts"`
	Absent        []string          `json:"absent,omitempty"`
}

type jsonArchiveHost struct {
	Name    string   `json:"name"`
	IP      string   `json:"ip"`
	Roles   []string `json:"roles"`
	Files   int      `json:"files"`
	LeftOut []string `json:"leftOut,omitempty"`
}

func archiveHost(host archive.Host) jsonArchiveHost {
	out := jsonArchiveHost{Name: host.Name, IP: host.IP, LeftOut: host.LeftOut}
	for i, has := range []bool{host.Master, host.Etcd, host.Balancer} {
		if has {
			out.Roles = append(out.Roles, []string{"master", "etcd", "balancer"}[i])
		}
	}
	for _, entry := range host.Entries {
		if entry.Kind == archive.File {
			out.Files++
		}
	}
	return out
}

// WriteArchive says what is in a backup that has been found whole.
func WriteArchive(w io.Writer, path string, a *archive.Archive, asJSON bool) error {
	out := jsonArchive{report.JSONFormat, a.Format, a.Cluster, a.Created, a.Writer, a.Encrypted, a.Snapshot, nil, a.Absent}
	source := "a snapshot"
	if a.Snapshot.Copied {
		source = "a copy of the database"
	}
	fields := [][2]string{
		{"cluster", a.Cluster},
		{"taken", fmt.Sprintf("%s by shiftctl %s, in format %d", a.Created.Format(time.RFC3339), a.Writer, a.Format)},
		{"etcd", fmt.Sprintf("%s of %s, %s", source, a.Snapshot.Host, report.Size(a.Snapshot.Size))},
	}
	for _, saved := range a.Hosts {
		host := archiveHost(saved)
		out.Hosts = append(out.Hosts, host)
		fields = append(fields, [2]string{
			"host", fmt.Sprintf("%s at %s (%s), %s", host.Name, host.IP, strings.Join(host.Roles, ", "), report.Count(host.Files, "file")),
		})
		for _, reason := range host.LeftOut {
			fields = append(fields, [2]string{"not included", reason})
		}
	}
	if asJSON {
		return report.WriteJSON(w, out)
	}
	return report.WriteFields(w, path+" is intact.", append(fields, [2]string{"missing", strings.Join(a.Absent, ", ")}))
}
