package resource

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
)

// syntaxOf uses only the path, so that a file can be checked without the inventory that it came from.
func syntaxOf(file string) merge.Format {
	switch name := path.Base(file); {
	case path.Ext(name) == ".yaml", path.Ext(name) == ".kubeconfig", strings.HasSuffix(file, "/.kube/config"):
		return merge.YAML
	case path.Ext(name) == ".json":
		return merge.JSON
	case name == "htpasswd":
		return merge.Htpasswd
	case path.Ext(name) == ".env", name == "etcd.conf", path.Base(path.Dir(file)) == "sysconfig":
		return merge.Assignments
	default:
		return merge.Text
	}
}

// lastGood is what a file is repaired from.
type lastGood struct {
	path              string
	content, baseline []byte
}

// damage says what is wrong with a file that has a baseline, or returns "". A nil live is a file that is absent.
func (h *Host) damage(ctx context.Context, file string, live []byte) (string, lastGood, error) {
	baseline, err := h.ReadBaseline(ctx, file)
	if baseline == nil || bytes.HasPrefix(baseline, []byte(standsInPrefix)) {
		return "", lastGood{}, err
	}
	last := lastGood{path: path.Join(h.writtenDir(file), Checksum(baseline)), baseline: baseline}
	if last.content, err = h.ReadFile(ctx, last.path); err != nil {
		return "", last, err
	} else if last.content == nil {
		last.path, last.content = h.baselinePath(file), baseline
	}
	if live == nil {
		return "is missing", last, nil
	}
	return merge.Damage(syntaxOf(file), last.content, live), last, nil
}

// AcceptedName is the file in which a master notes the differences that an adoption has found.
const AcceptedName = "accepted-v1"

// refuseBlindRepair keeps an adopted master from losing the settings that only its own file had.
func (h *Host) refuseBlindRepair(ctx context.Context, file Damaged, last lastGood) error {
	if last.path != h.baselinePath(file.Path) {
		return nil
	}
	accepted, err := h.ReadFile(ctx, path.Join(h.StateDir, AcceptedName))
	if len(bytes.TrimSpace(accepted)) == 0 {
		return err
	}
	return &engine.Problem{
		Cause: file.String() + ", and its settings at the time of adoption were not recorded", Class: engine.Conflict,
		Fix: "Fix the file or restore it from a backup, or use --overwrite to regenerate it from the inventory.",
	}
}

// Damaged is a file that a service could not start with.
type Damaged struct{ Path, How string }

func (d Damaged) String() string { return d.Path + " " + d.How }

const changedFilesScript = `# list the files that differ from their baselines
cd "$1" 2> /dev/null || exit 0
find . -type f ! -name '.*.shiftctl' -print0 | xargs -0 -r sha256sum | sed 's|  \./|  /|' |
  sha256sum --check --quiet 2> /dev/null | sed 's/: FAILED.*//'`

// DamagedFiles checks all that have a baseline, and the seeds. It needs no inventory.
func (h *Host) DamagedFiles(ctx context.Context, seeds ...string) (all []Damaged, _ error) {
	out, err := h.Run(ctx, changedFilesScript, h.baselinePath(""))
	if err != nil {
		return nil, err
	}
	files := append(strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), seeds...)
	contents, err := h.ReadFiles(ctx, files...)
	if err != nil {
		return nil, err
	}
	for i, file := range files {
		how := ""
		switch isSeed := slices.Contains(seeds, file); {
		case isSeed && contents[i] == nil:
			how = "is missing"
		case isSeed:
			how = damageAlone(file, contents[i])
		default:
			if how, _, err = h.damage(ctx, file, contents[i]); err != nil {
				return nil, err
			}
		}
		if how != "" {
			all = append(all, Damaged{file, how})
		}
	}
	slices.SortFunc(all, func(a, b Damaged) int { return strings.Compare(a.Path, b.Path) })
	return all, nil
}

// damageAlone checks a file that has no baseline by itself alone. It returns "" for a valid one.
func damageAlone(file string, live []byte) string {
	return merge.Damage(syntaxOf(file), []byte("{}\n"), live)
}
