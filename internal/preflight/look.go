package preflight

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/remote"
)

// read returns what a script prints, however it ends. The output is logged,
// so a file that may hold a password is read with On.ReadFile instead.
func (s Subject) read(ctx context.Context, script string, args ...string) (string, error) {
	result, err := s.Exec.Try(ctx, remote.Command{Script: script, Args: args})
	return strings.TrimSpace(string(result.Stdout)), err
}

// climbToExisting is a line of script. It takes $path up to the directory that will hold it, if it is yet to be made.
const climbToExisting = `while [ ! -e "$path" ]; do path=$(dirname -- "$path"); done`

// hostFile is a file of the host. One that is absent has no text.
type hostFile struct{ path, text string }

func (s Subject) readFiles(ctx context.Context, paths ...string) ([]hostFile, error) {
	contents, err := s.Exec.ReadFiles(ctx, paths...)
	if err != nil {
		return nil, err
	}
	files := make([]hostFile, len(paths))
	for i, path := range paths {
		files[i] = hostFile{path, string(contents[i])}
	}
	return files, nil
}

// readDirectory reads the files whose names match a pattern, in the order of their names.
func (s Subject) readDirectory(ctx context.Context, directory, pattern string) ([]hostFile, error) {
	listed, err := s.read(ctx, `find -L "$1" -maxdepth 1 -type f -name "$2"`, directory, pattern)
	if listed == "" {
		return nil, err
	}
	return s.readFiles(ctx, slices.Sorted(strings.SplitSeq(listed, "\n"))...)
}

// rows cuts text into lines of words, without the empty ones.
func rows(text string) [][]string {
	var all [][]string
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			all = append(all, words)
		}
	}
	return all
}

// assignments reads the NAME=VALUE lines of a sysconfig file.
func assignments(text string) map[string]string {
	values := map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		name, value, found := strings.Cut(strings.TrimSpace(line), "=")
		if !found || strings.HasPrefix(name, "#") {
			continue
		}
		if value != "" && (value[0] == '"' || value[0] == '\'') {
			value, _, _ = strings.Cut(value[1:], value[:1])
		} else {
			value, _, _ = strings.Cut(value, " #")
		}
		values[strings.TrimSpace(name)] = strings.TrimSpace(value)
	}
	return values
}

// number is 0 for what is not one.
func number(text string) float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return n
}
