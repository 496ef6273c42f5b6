package resource

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// batch saves round trips for the items that were placed together, which are
// observed and applied one at a time. Their files and directories are looked at in
// one command, and the files that are to be made are staged at once. Each is
// still put in place by itself, in order, and seen afterwards.
type batch struct {
	host  *Host
	items []Item
	// seen is by path. An entry answers once, and only until it is stale.
	seen   map[string]entry
	seenAt time.Time
	// staged has the checksums of what has been uploaded ahead, by its staged path.
	staged map[string]string
}

// stale bounds the time between a look and the change that rests on it.
const stale = 5 * time.Second

// batchSlot is an item's place in its batch. It comes with the item's Host, so an item is written as if it were alone.
type batchSlot struct {
	*batch
	index int
}

// pathsOf is empty for an item that may change anything, or must be looked at afresh.
func (s State) pathsOf(item Item) []string {
	if file, writes := fileOf(item); writes {
		return []string{file.Path, s.baselinePath(file.Path)}
	}
	switch i := item.(type) {
	case AbsentFile:
		return []string{i.Path, s.baselinePath(i.Path)}
	case Copy:
		return []string{i.File.Path, s.baselinePath(i.File.Path)}
	case Directory:
		return []string{i.Path}
	default:
		return nil
	}
}

func (t batchSlot) observe(ctx context.Context, item Item) (*engine.Change, error) {
	takesPart := len(t.host.pathsOf(item)) > 0
	own := *t.host
	own.slot = nil
	if takesPart {
		own.slot = &t
	}
	change, err := item.observe(ctx, &own)
	if change == nil || change.Apply == nil {
		return change, err
	}
	apply := change.Apply
	change.Apply = func(ctx context.Context) error {
		if !takesPart {
			t.seen = nil
		}
		// A write makes the directories above it.
		for _, other := range t.items {
			if directory, is := other.(Directory); is {
				delete(t.seen, directory.Path)
			}
		}
		return apply(ctx)
	}
	return change, err
}

// entry is what is at a path.
type entry struct {
	kind      byte
	mode, sum string
}

const (
	isAbsent    = '-'
	isFile      = 'f'
	isDirectory = 'd'
)

// surveyFunction prints a letter for each path, then the modes of the files and directories, then the files' checksums.
// sha256sum keeps to one line whatever a name holds.
const surveyFunction = `
survey() {
  local path kinds= present=() files=()
  for path; do
    if [ -f "$path" ]; then kinds+=f; present+=("$path"); files+=("$path")
    elif [ -d "$path" ]; then kinds+=d; present+=("$path")
    elif [ -e "$path" ]; then kinds+='?'
    else kinds+=-; fi
  done
  echo "$kinds"
  [ ${#present[@]} = 0 ] || stat -L -c %a -- "${present[@]}"
  [ ${#files[@]} = 0 ] || sha256sum -- "${files[@]}"
}
`

const surveyScript = `# inspect files and folders` + surveyFunction + `survey "$@" || :`

// note takes a survey's answer, unless a path has changed under it.
func (b *batch) note(paths []string, answer string) {
	lines := strings.Split(strings.TrimSuffix(answer, "\n"), "\n")
	kinds := lines[0]
	files := strings.Count(kinds, string(isFile))
	directories := strings.Count(kinds, string(isDirectory))
	if len(kinds) != len(paths) || len(lines) != 1+2*files+directories {
		return
	}
	if b.seen == nil {
		b.seen, b.seenAt = map[string]entry{}, time.Now()
	}
	modes, sums := lines[1:], lines[1+files+directories:]
	for i, path := range paths {
		e := entry{kind: kinds[i]}
		if e.kind == isFile || e.kind == isDirectory {
			e.mode, modes = modes[0], modes[1:]
		}
		if e.kind == isFile {
			e.sum, _, _ = strings.Cut(strings.TrimPrefix(sums[0], `\`), " ")
			sums = sums[1:]
		}
		b.seen[path] = e
	}
}

// take gives what is at the paths. Without an error or an answer, the caller looks for itself.
func (t batchSlot) take(ctx context.Context, paths ...string) ([]entry, error) {
	unseen := func() bool {
		return slices.ContainsFunc(paths, func(path string) bool { return t.seen[path].kind == 0 })
	}
	if time.Since(t.seenAt) > stale || unseen() {
		var all []string
		for _, item := range t.items[t.index:] {
			all = append(all, t.host.pathsOf(item)...)
		}
		t.seen = nil
		answer, err := t.host.Run(ctx, surveyScript, all...)
		if t.note(all, answer); err != nil || unseen() {
			return nil, err
		}
	}
	var entries []entry
	for _, path := range paths {
		entries = append(entries, t.seen[path])
		delete(t.seen, path)
	}
	return entries, nil
}

// inspectInBatch reports whether the batch knows. What is no regular file is left to inspect's own words.
func (h *Host) inspectInBatch(ctx context.Context, file string) (state fileState, known bool, err error) {
	t := h.slot
	if t == nil || h.pathsOf(t.items[t.index])[0] != file {
		return state, false, nil
	}
	entries, err := t.take(ctx, file, h.baselinePath(file))
	if entries == nil || entries[0].kind != isFile && entries[0].kind != isAbsent {
		return state, false, err
	}
	state = fileState{exists: entries[0].kind == isFile, sum: entries[0].sum, baselineSum: cmp.Or(entries[1].sum, noBaseline)}
	if state.exists {
		state.mode, err = parseMode(entries[0].mode)
	}
	return state, true, err
}

// directoriesFromHere are those that making this one may alter, and that are still to be looked at.
func (t batchSlot) directoriesFromHere() (paths []string) {
	for _, item := range t.items[t.index:] {
		if directory, is := item.(Directory); is {
			paths = append(paths, directory.Path)
		}
	}
	return paths
}

// directoryMode is empty for what is no directory.
func (h *Host) directoryMode(ctx context.Context, directory string) (string, error) {
	if t := h.slot; t != nil {
		switch entries, err := t.take(ctx, directory); {
		case err != nil:
			return "", err
		case entries != nil && entries[0].kind == isDirectory:
			return entries[0].mode, nil
		case entries != nil:
			return "", nil
		}
	}
	return h.Run(ctx, `[ ! -d "$1" ] || stat -L -c %a -- "$1"`, directory)
}

// stageAhead uploads the absent files that follow at once. Until its turn each
// is a private dot-file, as it would be then. One that fails is uploaded in its turn.
func (t batchSlot) stageAhead(ctx context.Context) {
	ahead := map[string][]byte{}
	for _, item := range t.items[t.index+1:] {
		next, is := item.(File)
		if !is {
			break
		}
		if t.seen[next.Path].kind != isAbsent || next.Source != nil || next.Path == t.host.pathsOf(t.items[t.index])[0] {
			continue
		}
		ahead[stagedPath(next.Path)] = next.Content
		if next.Format != nil {
			ahead[stagedPath(t.host.baselinePath(next.Path))] = next.Content
		}
	}
	maps.DeleteFunc(ahead, func(destination string, _ []byte) bool { return t.staged[destination] != "" })
	destinations := slices.Sorted(maps.Keys(ahead))
	for i, err := range t.host.writeAll(ctx, destinations, ahead) {
		if err == nil {
			t.staged[destinations[i]] = Checksum(ahead[destinations[i]])
		}
	}
}

// isStaged answers once, since the file is about to be moved or written over.
func (b *batch) isStaged(destination string, content []byte) bool {
	sum := b.staged[destination]
	delete(b.staged, destination)
	return sum == Checksum(content)
}
