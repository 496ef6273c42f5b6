package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Archive is a directory of images. It is no OCI layout, which has no room for a
// schema 1 manifest, whose digest is not that of its bytes.
type Archive struct {
	dir   string
	index archiveIndex
	// lock is held by one that is being written.
	lock *os.File
}

const (
	archiveFormat = 1
	indexFile     = "images.json"
	blobDir       = "blobs"
	manifestDir   = "manifests"
)

type archiveIndex struct {
	Format int     `json:"format"`
	Images []Entry `json:"images"`
}

// Entry is an image in an archive.
type Entry struct {
	// Path is its name below a mirror, and Name what the inventory called it.
	Path   string `json:"path"`
	Name   string `json:"name"`
	Source string `json:"source"`
	// Digest is absent until the image is whole, so that whoever unpacks the archive learns what it lacks.
	Digest v1.Hash `json:"digest,omitzero"`
}

// ErrBusy says that another run is writing an archive.
var ErrBusy = errors.New("another run is writing this archive")

// OpenArchive only reads, so the directory may be on a medium that cannot be written.
func OpenArchive(dir string) (*Archive, error) {
	a := &Archive{dir: dir}
	content, err := os.ReadFile(filepath.Join(dir, indexFile))
	if err == nil {
		err = json.Unmarshal(content, &a.index)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not an image archive: %w", dir, err)
	}
	if a.index.Format != archiveFormat {
		return nil, fmt.Errorf("%s has format %d, but this shiftctl reads format %d", filepath.Join(dir, indexFile), a.index.Format,
			archiveFormat)
	}
	return a, nil
}

// CreateArchive makes or continues an archive that is to hold these images, and those that it has.
func CreateArchive(dir string, planned []Entry) (*Archive, error) {
	for _, directory := range []string{blobDir, manifestDir} {
		if err := os.MkdirAll(filepath.Join(dir, directory), 0o755); err != nil {
			return nil, err
		}
	}
	lock, err := os.OpenFile(filepath.Join(dir, ".lock"), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	a, err := continueArchive(dir, lock, planned)
	if err != nil {
		lock.Close()
		return nil, err
	}
	return a, nil
}

func continueArchive(dir string, lock *os.File, planned []Entry) (*Archive, error) {
	// A file system without locks is used all the same.
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("%s: %w", dir, ErrBusy)
	}
	a, err := OpenArchive(dir)
	if errors.Is(err, fs.ErrNotExist) {
		a = &Archive{dir: dir, index: archiveIndex{Format: archiveFormat}}
	} else if err != nil {
		return nil, err
	}
	a.lock = lock
	a.index.Images = slices.DeleteFunc(a.index.Images, func(e Entry) bool { return e.Digest == v1.Hash{} })
	for _, entry := range planned {
		if known := a.entry(entry.Path); known == nil {
			a.index.Images = append(a.index.Images, entry)
		} else if known.Name = entry.Name; known.Source != entry.Source {
			// What came from another source must not pass for this one's if the copy fails.
			*known = entry
		}
	}
	return a, a.saveIndex()
}

// Close lets another run write an archive that was created.
func (a *Archive) Close() error { return a.lock.Close() }

// Entries lists the images, those that are not whole included.
func (a *Archive) Entries() []Entry { return slices.Clone(a.index.Images) }

func (a *Archive) entry(path string) *Entry {
	if i := slices.IndexFunc(a.index.Images, func(e Entry) bool { return e.Path == path }); i >= 0 {
		return &a.index.Images[i]
	}
	return nil
}

func (a *Archive) saveIndex() error {
	content, err := json.MarshalIndent(a.index, "", "  ")
	if err != nil {
		return err
	}
	return writeWhole(filepath.Join(a.dir, indexFile), bytes.NewReader(append(content, '\n')))
}

// file has no colon in its name, which FAT and exFAT disks forbid.
func (a *Archive) file(directory string, digest v1.Hash) string {
	return filepath.Join(a.dir, directory, digest.Hex)
}

const repairArchive = "run the command that made the archive again"

func (a *Archive) manifest(_ context.Context, image string, digest v1.Hash) (*manifest, error) {
	if entry := a.entry(image); entry != nil && digest == (v1.Hash{}) {
		digest = entry.Digest
	}
	if digest == (v1.Hash{}) {
		return nil, failf(NotFound, "the image was not completely copied into the archive; %s", repairArchive)
	}
	raw, err := os.ReadFile(a.file(manifestDir, digest))
	if err != nil {
		return nil, unreadable(err)
	}
	m, err := parseManifest(raw)
	if err != nil || m.digest != digest {
		return nil, failf(Corrupt, "%s does not have that digest; %s", a.file(manifestDir, digest), repairArchive)
	}
	return m, nil
}

func (a *Archive) blob(_ context.Context, _ string, digest v1.Hash) (io.ReadCloser, error) {
	file, err := os.Open(a.file(blobDir, digest))
	if err != nil {
		return nil, unreadable(err)
	}
	return file, nil
}

func unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return failf(Corrupt, "%v; %s", err, repairArchive)
	}
	return err
}

func (a *Archive) putBlob(_ context.Context, _ string, b blob, open opener) error {
	path := a.file(blobDir, b.digest)
	if hasDigest(path, b.digest) {
		return nil
	}
	content, err := open()
	if err != nil {
		return err
	}
	defer content.Close()
	return writeWhole(path, content)
}

func (a *Archive) putManifest(ctx context.Context, image string, m *manifest, isChild bool) (written bool, err error) {
	if _, err := a.manifest(ctx, image, m.digest); err != nil {
		if err := writeWhole(a.file(manifestDir, m.digest), bytes.NewReader(m.raw)); err != nil {
			return false, err
		}
		written = true
	}
	entry := a.entry(image)
	if entry == nil {
		return written, fmt.Errorf("the archive was not created for %s", image)
	}
	if isChild || entry.Digest == m.digest {
		return written, nil
	}
	entry.Digest = m.digest
	return true, a.saveIndex()
}

func hasDigest(path string, digest v1.Hash) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	found, _, err := v1.SHA256(file)
	return err == nil && found == digest
}

// writeWhole gives a file its name only once it is complete. The name meanwhile
// is always the same, so the next run overwrites what a killed one has left.
func writeWhole(path string, content io.Reader) error {
	partial := path + ".partial"
	file, err := os.Create(partial)
	if err != nil {
		return err
	}
	defer os.Remove(partial)
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
