package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/shiftctl/shiftctl/internal/archive"
)

// Options say where a backup goes and who can read it. With the zero value it goes into the directory "backups" of
// the state directory, and the operator is asked for a passphrase. Where nobody can be asked, the run is refused.
type Options struct {
	// Out is a file that does not exist, or a directory.
	Out string
	// Recipients are public keys of age's, or files that list some. They exclude a Passphrase.
	Recipients []string
	Passphrase string
	// NoEncrypt writes every secret of the cluster in plain text.
	NoEncrypt bool
	// Keep, if set, is how many of the cluster's archives stay in the directory. Only Backup minds it.
	Keep int
	// Skip is for a command that would otherwise begin with a backup, and Saved for one that resumes a run which has taken it.
	Skip, Saved bool
}

// Destination is Options that have been found usable.
type Destination struct {
	Lock  archive.Lock
	Plain bool
	// Skipped is the reason why there is to be no backup.
	Skipped string
	out     string
	keep    int
}

// Destination is for a plan's constructor, so that a mistake is refused before anything connects.
func (o Options) Destination() (to Destination, err error) {
	to = Destination{out: o.Out, Plain: o.NoEncrypt, keep: o.Keep}
	if o.Skip {
		to.Skipped = "disabled by --no-backup"
	} else if o.Saved {
		to.Skipped = "the resumed run is already past its backup"
	}
	if o.NoEncrypt && (len(o.Recipients) > 0 || o.Passphrase != "") {
		return to, errors.New("--no-encrypt cannot be combined with --encrypt-to or a passphrase")
	}
	if to.Lock, err = archive.NewLock(o.Recipients, o.Passphrase); err != nil || o.Out == "" || to.Skipped != "" {
		return to, err
	}
	if info, err := os.Stat(o.Out); err == nil && !info.IsDir() {
		return to, fmt.Errorf("%s already exists, and a backup never overwrites a file; name a new file or a directory", o.Out)
	} else if err == nil {
		return to, nil
	}
	if o.Keep > 0 {
		return to, fmt.Errorf("--keep needs a directory, but %s is not one", o.Out)
	}
	if _, err := os.Stat(filepath.Dir(o.Out)); err != nil {
		return to, fmt.Errorf("cannot write the backup to %s: %w", o.Out, err)
	}
	return to, nil
}

// Skipped reports whether the operator has left the backup out.
func (b *Backup) Skipped() bool { return b.to.Skipped != "" }

// Place returns the file or the directory that the archive goes to.
func (b *Backup) Place() (string, error) {
	if b.to.out != "" {
		return filepath.Abs(b.to.out)
	}
	return filepath.Abs(filepath.Join(b.session.Options.StateDir, "backups"))
}

func (b *Backup) choosePath(manifest archive.Manifest) (string, error) {
	place, err := b.Place()
	if err == nil && b.to.out == "" {
		err = os.MkdirAll(place, 0o700)
	}
	if info, absent := os.Stat(place); err != nil || absent != nil || !info.IsDir() {
		return place, err
	}
	name := b.series.fileName(manifest.Created)
	if len(b.to.Lock) > 0 {
		name += ".age"
	}
	return filepath.Join(place, name), nil
}
