package printer

import (
	"fmt"
	"io"
	"strings"

	"github.com/shiftctl/shiftctl/internal/doctor"
)

// gauges is Prometheus's text format. Every sample has the cluster's name, so that one directory can hold several clusters' files.
type gauges struct {
	strings.Builder
	cluster, last string
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// add takes the samples of one gauge one after another. labels are names and values in turn.
func (g *gauges) add(name, help string, value int64, labels ...string) {
	if name = "shiftctl_" + name; name != g.last {
		g.last = name
		fmt.Fprintf(g, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help)
	}
	fmt.Fprintf(g, `%s{cluster="%s"`, name, labelEscapes.Replace(g.cluster))
	for i := 0; i < len(labels); i += 2 {
		fmt.Fprintf(g, `,%s="%s"`, labels[i], labelEscapes.Replace(labels[i+1]))
	}
	fmt.Fprintf(g, "} %d\n", value)
}

// WriteGauges prints a file for node_exporter's textfile collector. What could not be read has no sample.
func WriteGauges(w io.Writer, cluster string, d doctor.Diagnosis, s doctor.Summary) error {
	g := &gauges{cluster: cluster}
	g.add("doctor_timestamp_seconds", "When the cluster was examined.", s.Time.Unix())
	for _, severity := range []doctor.Severity{doctor.Fault, doctor.Warning} {
		counts := map[doctor.Layer]int64{}
		for _, f := range d.Findings {
			if f.Severity == severity {
				counts[f.Layer]++
			}
		}
		for _, layer := range doctor.Layers {
			g.add(string(severity)+"s", "Number of "+string(severity)+"s that doctor found.", counts[layer], "layer", string(layer))
		}
	}
	for _, first := range s.Expiries {
		if !first.NotAfter.IsZero() {
			g.add("certificate_expiry_seconds", "Seconds until a CA, or the first certificate of a group, expires.",
				first.NotAfter.Unix()-s.Time.Unix(), "part", first.Part)
		}
	}
	for _, m := range s.Etcd {
		if m.Quota > 0 {
			g.add("etcd_size_bytes", "Size of an etcd member's database.", m.Size, "member", m.Name)
		}
	}
	for _, m := range s.Etcd {
		if m.Quota > 0 {
			g.add("etcd_quota_bytes", "Database size at which etcd stops accepting writes.", m.Quota, "member", m.Name)
		}
	}
	if s.LastBackup != nil {
		g.add("backup_age_seconds", "The time since the last backup.", s.Time.Unix()-s.LastBackup.Taken.Unix())
	}
	_, err := io.WriteString(w, g.String())
	return err
}
