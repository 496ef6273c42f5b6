package report

import (
	"fmt"
	"io"
	"strings"
)

// Finding is one problem of an inventory. Its place may be empty.
type Finding struct{ Place, Severity, Text string }

// WriteProblems prints each finding as a compiler would, and then the verdict.
func WriteProblems(w io.Writer, findings []Finding, withNotes bool) error {
	var out strings.Builder
	counts := map[string]int{}
	for _, f := range findings {
		if counts[f.Severity]++; f.Severity == "note" && !withNotes {
			continue
		}
		line := f.Text
		if f.Severity != "error" {
			line = f.Severity + ": " + line
		}
		if f.Place != "" {
			line = f.Place + ": " + line
		}
		fmt.Fprintln(&out, Harmless(line))
	}
	warnings := ""
	if counts["warning"] > 0 {
		warnings = ", with " + Count(counts["warning"], "warning")
	}
	switch {
	case counts["error"] > 0:
		fmt.Fprintf(&out, "The inventory has %s.\n", Count(counts["error"], "error"))
	case counts["unsupported"] > 0:
		fmt.Fprintf(&out, "The inventory is valid%s, but shiftctl cannot install it: see %s.\n", warnings,
			Count(counts["unsupported"], "unsupported setting"))
	default:
		fmt.Fprintf(&out, "The inventory is valid%s.\n", warnings)
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// WriteColumns prints pairs side by side.
func WriteColumns(w io.Writer, rows [][2]string) error {
	widest := 0
	for _, row := range rows {
		widest = max(widest, columns(Harmless(row[0])))
	}
	var lines []string
	for _, row := range rows {
		lines = append(lines, pad(Harmless(row[0]), widest+2)+Harmless(row[1]))
	}
	_, err := io.WriteString(w, JoinLines(lines))
	return err
}

// WriteFields prints a heading and beneath it the labelled values that are not empty.
func WriteFields(w io.Writer, heading string, fields [][2]string) error {
	out := Harmless(heading) + "\n"
	for _, field := range fields {
		if field[1] != "" {
			out += "  " + pad(field[0]+":", 10) + Harmless(field[1]) + "\n"
		}
	}
	_, err := io.WriteString(w, out)
	return err
}
