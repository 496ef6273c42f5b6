// Package recovery moves what an archive holds between it and the hosts: their
// files, and etcd's data. It goes by what is on a host, whoever put it there.
package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Collect reads a host's files, packages and units. Its names and roles are for the caller to fill in.
func Collect(ctx context.Context, h *resource.Host) (archive.Host, error) {
	var saved archive.Host
	err := readSoftware(ctx, h, &saved)
	if err == nil {
		err = list(ctx, h, &saved, archive.Places(), 0)
	}
	if err == nil {
		err = listNamed(ctx, h, &saved)
	}
	if err != nil {
		return saved, err
	}
	err = cmp.Or(parallel.Each(8, saved.Entries, func(i int, entry archive.Entry) (err error) {
		if entry.Kind == archive.File {
			saved.Entries[i].Content, err = h.ReadFile(ctx, entry.Path)
		}
		return err
	})...)
	// A kubelet may have replaced a file since it was listed.
	saved.Entries = slices.DeleteFunc(saved.Entries, func(e archive.Entry) bool { return e.Kind == archive.File && e.Content == nil })
	for _, manifest := range Manifests {
		// A restore that has not finished holds it back, and without it the archive could not rebuild the host.
		if held := slices.IndexFunc(saved.Entries, func(e archive.Entry) bool { return e.Path == HeldPath(manifest) }); held >= 0 &&
			saved.File(manifest) == nil {
			saved.Entries[held].Path = manifest
		} else if held >= 0 {
			saved.Entries = slices.Delete(saved.Entries, held, held+1)
		}
	}
	slices.SortFunc(saved.Entries, func(a, b archive.Entry) int { return strings.Compare(a.Path, b.Path) })
	return saved, err
}

// listNamed adds the files that a master's configuration names outside the archive's places, but for its log.
func listNamed(ctx context.Context, h *resource.Host, saved *archive.Host) error {
	content, err := h.ReadFile(ctx, layout.MasterConfigPath)
	config, unreadable := masterconfig.Parse(content)
	if err != nil || unreadable != nil {
		return err
	}
	named := slices.DeleteFunc(config.AbsolutePaths(), func(file string) bool {
		return file == config.AuditLog() || (archive.Entry{Kind: archive.File, Path: path.Clean(file)}).Use() != archive.Named
	})
	if len(named) == 0 {
		return nil
	}
	files, err := h.ListFiles(ctx, nil, named)
	for _, file := range files {
		err = cmp.Or(err, list(ctx, h, saved, []string{path.Clean(file.Path)}, 0))
	}
	return err
}

// unlogged is Do for a command whose output is data.
func unlogged(ctx context.Context, h *resource.Host, command remote.Command) ([]byte, error) {
	result, err := h.Transport.Run(ctx, command)
	if err == nil && (result.Exit != 0 || result.TimedOut) {
		result.Stdout = nil
		return nil, shell.CommandFailure(result)
	}
	return result.Stdout, shell.Classify(err)
}

const listScript = `for place; do
  [ ! -e "$place" ] || find -H "$place" -ignore_readdir_race -printf '%y%Y\0%m\0%u:%g\0%s\0%p\0%l\0' || exit
done`

// list takes what a link leads to in its stead, where an archive cannot hold the link.
func list(ctx context.Context, h *resource.Host, saved *archive.Host, places []string, depth int) error {
	const fieldsEach, deepest, mostEntries = 6, 4, 20000
	out, err := unlogged(ctx, h, remote.Command{Script: listScript, Args: places})
	if err != nil {
		return fmt.Errorf("listing the files: %w", err)
	}
	fields := strings.Split(string(out), "\x00")
	var followed []string
	for found := range slices.Chunk(fields[:len(fields)-len(fields)%fieldsEach], fieldsEach) {
		entry, unfit := entryOf(found)
		switch leadsTo := found[0][len(found[0])-1]; {
		case isScratch(entry.Path):
		case unfit == nil:
			saved.Entries = append(saved.Entries, entry)
		case entry.Kind == archive.Link && depth < deepest && (leadsTo == 'f' || leadsTo == 'd'):
			followed = append(followed, entry.Path)
		default:
			saved.LeftOut = append(saved.LeftOut, fmt.Sprintf("%q %v", entry.Path, unfit))
		}
	}
	if len(saved.Entries) > mostEntries {
		return fmt.Errorf("there are more than %d files in %s", mostEntries, strings.Join(places[:min(2, len(places))], ", "))
	}
	if len(followed) == 0 {
		return nil
	}
	return list(ctx, h, saved, followed, depth+1)
}

func entryOf(found []string) (archive.Entry, error) {
	kinds := map[byte]archive.Kind{'f': archive.File, 'd': archive.Directory, 'l': archive.Link}
	mode, _ := strconv.ParseUint(found[1], 8, 32)
	size, _ := strconv.ParseInt(found[3], 10, 64)
	entry := archive.Entry{Kind: kinds[found[0][0]], Mode: archive.Mode(mode & 0o777), Owner: found[2], Path: found[4], Target: found[5]}
	switch {
	case entry.Kind == "":
		return entry, errors.New("is not a file, directory or link")
	case entry.Kind == archive.File && size > archive.LargestFile:
		return entry, fmt.Errorf("is larger than %d MiB", archive.LargestFile>>20)
	default:
		return entry, entry.Validate()
	}
}

// isScratch is true of the sync pod's notes, and of what a run has staged.
func isScratch(file string) bool {
	name := path.Base(file)
	if slices.ContainsFunc(Manifests, func(manifest string) bool { return file == HeldPath(manifest) }) {
		return false
	}
	return strings.HasPrefix(file, path.Dir(layout.SyncNudgePath)+"/") || file == BuilderPodPath ||
		strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".shiftctl")
}
