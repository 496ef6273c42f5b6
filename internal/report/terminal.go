package report

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// OptionsFor finds out what a writer can show.
func OptionsFor(w io.Writer, diff bool, verbose int) Options {
	options := Options{Diff: diff, Verbose: verbose}
	file, isFile := w.(*os.File)
	if !isFile || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return options
	}
	options.Terminal, options.Color = true, os.Getenv("NO_COLOR") == ""
	options.Size = func() (int, int) {
		width, height, _ := term.GetSize(int(file.Fd()))
		return width, height
	}
	return options
}

// Warn prints something that does not stop a command.
func Warn(w io.Writer, message string) { labelled(w, "warning", message) }

// Note prints a line that may hold text from an inventory or a journal.
func Note(w io.Writer, line string) { fmt.Fprintln(w, Harmless(line)) }

// Error prints why a command did not run, one problem to a line.
func Error(w io.Writer, err error) { labelled(w, "error", err.Error()) }

func labelled(w io.Writer, label, text string) {
	for line := range strings.Lines(text) {
		fmt.Fprintf(w, "%s: %s\n", label, Harmless(strings.TrimSuffix(line, "\n")))
	}
}
