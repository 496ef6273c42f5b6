package report

import (
	"io"
	"regexp"
	"strings"
)

// widthOf is 0 for what is no terminal: a line there may be of any length.
func widthOf(w io.Writer) (width int) {
	if size := OptionsFor(w, false, 0).Size; size != nil {
		width, _ = size()
	}
	return width
}

const narrowestColumn = 24

var lastColumn = regexp.MustCompile(`^.*\S(  +| : )`)

// fold breaks a line between words, and goes on beneath its last column if that leaves room.
// A word that is too long stays whole, so that a path can be copied.
func fold(line string, width int) string {
	if width <= 0 || columns(line) <= width {
		return line
	}
	indent := len(line) - len(strings.TrimLeft(line, " "))
	start := max(indent, len(lastColumn.FindString(line)))
	hang := columns(line[:start])
	if width-hang < min(narrowestColumn, width/2) {
		hang = min(indent+4, width/2)
	}
	rows, row := []string{}, line[:start]
	for word := range strings.FieldsSeq(line[start:]) {
		if columns(row+word) > width && strings.TrimSpace(row) != "" {
			rows, row = append(rows, strings.TrimRight(row, " ")), strings.Repeat(" ", hang)
		}
		row += word + " "
	}
	return strings.Join(append(rows, strings.TrimRight(row, " ")), "\n")
}

func foldEach(lines []string, width int) (folded []string) {
	for line := range strings.Lines(JoinLines(lines)) {
		folded = append(folded, fold(strings.TrimSuffix(line, "\n"), width))
	}
	return folded
}

// WriteHelp prints a command's description and usage to fit the window. Examples are never broken.
func WriteHelp(w io.Writer, description, usage string) error {
	_, err := io.WriteString(w, fittedHelp(description, usage, widthOf(w)))
	return err
}

var breakInParagraph = regexp.MustCompile(`(\S)\n(\S)`)

func fittedHelp(description, usage string, width int) string {
	if lines := strings.Split(description, "\n"); len(strings.Split(JoinLines(foldEach(lines, width)), "\n")) > len(lines)+1 {
		description = breakInParagraph.ReplaceAllString(description, "$1 $2")
	}
	lines := strings.Split(description+"\n\n"+strings.TrimSuffix(usage, "\n"), "\n")
	for i, line := range lines {
		if !strings.HasPrefix(line, "  shiftctl ") {
			lines[i] = fold(line, width)
		}
	}
	return JoinLines(lines)
}
