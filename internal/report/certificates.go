package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Certificate is one certificate in one place.
type Certificate struct {
	// Host is empty for one in a secret, whose Path is project/secret/key.
	Host    string `json:"host,omitempty"`
	Path    string `json:"path"`
	Part    string `json:"part"`
	Subject string `json:"subject"`
	Issuer  string `json:"issuer"`
	IsCA    bool   `json:"ca"`
	// NotAfter is absent for one that cannot be read.
	NotAfter time.Time `json:"notAfter,omitzero"`
	DaysLeft int       `json:"daysLeft"`
	// Status is ok, due, expired, damaged or unused.
	Status string `json:"status"`
	// Renewal says what gives it a new date.
	Renewal string `json:"renewal,omitempty"`
}

func (c Certificate) asNext() []string {
	where := "the secret " + c.Path
	if c.Host != "" {
		where = c.Path + " on " + c.Host
	}
	when := fmt.Sprintf("%s (%s)", c.NotAfter.Format(time.DateOnly), Count(c.DaysLeft, "day"))
	if c.Status == "expired" || c.Status == "damaged" {
		when = c.Status
	}
	return []string{Harmless("Next certificate to expire: " + when + ", " + where), "    " + Harmless(c.Renewal)}
}

// WriteCertificates prints a table, with one row for what several hosts have alike, then the run's failures, and the verdict for so many
// days.
func WriteCertificates(w io.Writer, all []Certificate, days int, s engine.Summary) error {
	var rows []string
	hosts := map[string][]string{}
	for _, c := range all {
		ends, left := c.NotAfter.Format(time.DateOnly), fmt.Sprint(c.DaysLeft)
		if c.NotAfter.IsZero() {
			ends, left = "-", "-"
		}
		row := strings.Join([]string{ends, left, c.Status, c.Part, Harmless(c.Subject), Harmless(c.Path)}, "\t")
		if hosts[row] == nil {
			rows = append(rows, row)
		}
		hosts[row] = append(hosts[row], Harmless(c.Host))
	}
	var table []string
	if len(rows) > 0 {
		table = append(table, "EXPIRES\tDAYS\tSTATUS\tPART\tSUBJECT\tPATH\tON")
	}
	for _, row := range rows {
		on := hosts[row][0]
		if on == "" {
			on = "(secret)"
		} else if more := len(hosts[row]) - 1; more > 0 {
			on += fmt.Sprintf(" and %d more", more)
		}
		table = append(table, row+"\t"+on)
	}
	lines := aligned(table)
	if failures := s.Failures(); len(failures) > 0 {
		lines = append(append(lines, ""), failureLines(failures)...)
	}
	_, err := io.WriteString(w, JoinLines(append(lines, "", verdict(all, days, s.Succeeded()))))
	return err
}

func verdict(all []Certificate, days int, succeeded bool) string {
	inUse := slices.DeleteFunc(slices.Clone(all), func(c Certificate) bool { return c.Status == "unused" })
	counts := map[string]int{}
	for _, c := range inUse {
		counts[c.Status]++
	}
	switch {
	case counts["ok"] < len(inUse):
		return fmt.Sprintf("NOT OK: of %s in use, %d expired, %d damaged, %d expiring within %s.", Count(len(inUse), "certificate"),
			counts["expired"], counts["damaged"], counts["due"], Count(days, "day"))
	case !succeeded || len(inUse) == 0:
		return "UNKNOWN: not all certificates could be read."
	default:
		return fmt.Sprintf("OK: %s in use; the first expires on %s, in %s.", Count(len(inUse), "certificate"),
			inUse[0].NotAfter.Format(time.DateOnly), Count(inUse[0].DaysLeft, "day"))
	}
}

// WriteCertificatesJSON prints the same for programs, one entry a host.
func WriteCertificatesJSON(w io.Writer, all []Certificate, s engine.Summary) error {
	failures := []jsonFailure{}
	for _, phase := range s.Phases {
		failures = append(failures, phaseAsJSON(phase).Failures...)
	}
	return WriteJSON(w, struct {
		Format       int           `json:"format"`
		Certificates []Certificate `json:"certificates"`
		Failures     []jsonFailure `json:"failures"`
	}{JSONFormat, append([]Certificate{}, all...), failures})
}
