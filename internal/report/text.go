package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Harmless makes one line of text that may have come from a host. Whatever
// could steer a terminal or forge a line is spelled out. It is not dropped,
// which could join the halves of a secret that the redactor has already passed.
func Harmless(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\t', unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1):
			out.WriteRune(r)
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\r':
			out.WriteString(`\r`)
		case size == 1:
			fmt.Fprintf(&out, `\x%02x`, text[0])
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
		text = text[size:]
	}
	return out.String()
}

// Indented makes harmless lines of text that may have several.
func Indented(text, indent string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, indent+Harmless(strings.TrimRight(line, "\r\n")))
	}
	return lines
}

// columns errs towards too many, so that a line cut to fit never wraps.
func columns(text string) int {
	total := 0
	for _, r := range text {
		total++
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			total++
		}
	}
	return total
}

func pad(text string, to int) string {
	return text + strings.Repeat(" ", max(0, to-columns(text)))
}

// truncate cuts text to at most limit columns, and shows that it did.
func truncate(text string, limit int) string {
	text = strings.ReplaceAll(text, "\t", " ")
	if columns(text) <= limit {
		return text
	}
	dots := "..."[:min(3, max(limit, 0))]
	used := len(dots)
	for i, r := range text {
		if used += columns(string(r)); used > limit {
			return text[:i] + dots
		}
	}
	return text
}

// Style is the parameter of an ANSI colour sequence.
type Style string

const (
	plain  Style = ""
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

var statusStyles = map[engine.Status]Style{
	engine.Complete: Green, engine.Failed: Red, engine.Interrupted: Yellow,
	engine.InProgress: Cyan, engine.NotStarted: Faint, engine.Skipped: Faint,
}

func (s Style) Paint(text string, color bool) string {
	if !color || s == plain {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// aligned makes columns of cells that tabs part.
func aligned(rows []string) []string {
	if len(rows) == 0 {
		return nil
	}
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, strings.Join(rows, "\n"))
	_ = table.Flush() // A builder takes everything.
	return strings.Split(out.String(), "\n")
}
