package backup

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// series tells one cluster's archives by their names, which is all that can be read of an encrypted one.
// The id sets it apart from another cluster of that name, such as one that was uninstalled.
type series struct{ cluster, id string }

var unfitForFileName = regexp.MustCompile(`[^-\w.]`)

func seriesOf(manifest archive.Manifest) series {
	at := slices.IndexFunc(manifest.Hosts, hasKeys)
	sum := sha256.Sum256(manifest.Hosts[at].File(pki.ServiceAccountKey))
	return series{unfitForFileName.ReplaceAllString(manifest.Cluster, "_"), fmt.Sprintf("%.4x", sum)}
}

func hasKeys(h archive.Host) bool { return h.Master && h.File(pki.ServiceAccountKey) != nil }

func (s series) fileName(created time.Time) string {
	return s.cluster + "-" + created.Format("20060102T150405Z") + "-" + s.id + ".tar.gz"
}

// surplus lists the archives before the one at a path that are beyond the newest so many, that one included.
func (s series) surplus(newest string, keep int) ([]string, error) {
	own := regexp.MustCompile(`^` + regexp.QuoteMeta(s.cluster) + `-\d{8}T\d{6}Z-` + s.id + `\.tar\.gz(\.age)?$`)
	entries, err := os.ReadDir(filepath.Dir(newest))
	var older []string
	for _, entry := range entries {
		if entry.Type().IsRegular() && own.MatchString(entry.Name()) && entry.Name() < filepath.Base(newest) {
			older = append(older, filepath.Join(filepath.Dir(newest), entry.Name()))
		}
	}
	return older[:max(0, len(older)-keep+1)], err
}

// deleteOlder follows a backup that has all hosts. The names do not tell which archives were taken with quorum, so only one that was
// deletes any.
func (b *Backup) deleteOlder(l *session.Live) engine.Work {
	return step.Do(step.Load(func(context.Context) (deletions []engine.Resource, _ error) {
		if b.Saved == nil {
			return nil, nil
		} else if b.Saved.WithoutQuorum {
			l.Notify("older backups were not deleted, because this backup was taken without etcd quorum")
			return nil, nil
		}
		paths, err := b.series.surplus(b.Saved.Path, b.to.keep)
		for _, path := range paths {
			deletions = append(deletions, &step.Action{Summary: "delete " + path, Do: func(context.Context) error { return os.Remove(path) }})
		}
		return deletions, err
	}))
}
