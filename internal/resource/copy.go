package resource

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Copy is another host's file, with its baseline if it has one. Its content is never shown.
type Copy struct {
	File     File
	Baseline []byte
}

func (c Copy) ID() string { return c.File.Path }

func (c Copy) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	f := c.File
	state, err := h.inspect(ctx, f.Path)
	if err != nil || state.exists && f.CreateOnly {
		return nil, err
	}
	w := write{path: f.Path, mode: f.Mode, exists: state.exists}
	if c.Baseline != nil && state.baselineSum != Checksum(c.Baseline) {
		w.baseline = c.Baseline
	}
	if state.sum != Checksum(f.Content) {
		w.content, w.restarts = append([]byte{}, f.Content...), f.Restarts
	}
	if w.content == nil && w.baseline == nil {
		return nil, nil
	}
	return h.change("copy "+f.Path+" from an existing host", "", w), nil
}

// CopyOf reads a file that must exist.
func (h *Host) CopyOf(ctx context.Context, path string, mode fs.FileMode) (Copy, error) {
	content, err := h.ReadFile(ctx, path)
	if err != nil {
		return Copy{}, err
	}
	if content == nil {
		return Copy{}, fmt.Errorf("%s is missing", path)
	}
	baseline, err := h.ReadBaseline(ctx, path)
	return Copy{File{Path: path, Mode: mode, Content: content}, baseline}, err
}

// Hidden files are being staged, and one of 16 MiB is no configuration.
const listScript = `# list the files in some folders, and some others
for path in "${@:2}"; do
  depth=; [ "$1" -gt 0 ] || depth='-maxdepth 0'
  set -- $(($1 - 1))
  [ ! -e "$path" ] || find -L "$path" $depth -type f ! -name '.*' -size -16384k -printf '%m %p\n' || exit
done`

// ListFiles gives the path and mode of each file under the directories, and of each of the others that is one.
func (h *Host) ListFiles(ctx context.Context, directories, others []string) ([]File, error) {
	out, err := h.Run(ctx, listScript, slices.Concat([]string{strconv.Itoa(len(directories))}, directories, others)...)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(out))) {
		octal, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		mode, err := parseMode(octal)
		if err != nil {
			return nil, fmt.Errorf("listing files: unexpected output %q", line)
		}
		files = append(files, File{Path: path, Mode: mode})
	}
	return files, nil
}
