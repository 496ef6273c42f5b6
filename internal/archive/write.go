package archive

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"filippo.io/age"
)

// Save makes a file of mode 0600, which has its name only once it is whole and on the disk. It never replaces one.
func Save(path string, m Manifest, snapshot io.Reader, lock Lock) error {
	partial, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	buffered := bufio.NewWriterSize(partial, 1<<20)
	if err = Write(buffered, m, snapshot, lock); err == nil {
		err = errors.Join(buffered.Flush(), partial.Sync())
	}
	if err = errors.Join(err, partial.Close()); err != nil {
		return err
	}
	if err := os.Link(partial.Name(), path); err != nil {
		if _, taken := os.Lstat(path); taken == nil {
			return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
		}
		// The file system has no hard links.
		if err := os.Rename(partial.Name(), path); err != nil {
			return err
		}
	}
	if directory, err := os.Open(filepath.Dir(path)); err == nil {
		_ = directory.Sync() // Not every file system can.
		return directory.Close()
	}
	return nil
}

// Write refuses all that a reader would, so what it has written without an error can be opened.
func Write(to io.Writer, m Manifest, snapshot io.Reader, lock Lock) error {
	m.Format = Format
	if err := m.validate(); err != nil {
		return err
	}
	if len(lock) == 0 {
		return m.write(to, snapshot)
	}
	sealed, err := age.Encrypt(to, lock...)
	if err != nil {
		return err
	}
	if err := m.write(sealed, snapshot); err != nil {
		return err
	}
	return sealed.Close()
}

func (m *Manifest) write(to io.Writer, snapshot io.Reader) error {
	manifest, err := json.MarshalIndent(m, "", " ")
	if err != nil {
		return err
	}
	// A database of gigabytes gains little from a slower level.
	zipped, err := gzip.NewWriterLevel(to, gzip.BestSpeed)
	if err != nil {
		return err
	}
	out := tar.NewWriter(zipped)
	begin := func(name string, size int64) error {
		return out.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: m.Created})
	}
	var sums []byte
	room := allFiles
	add := func(name string, content []byte) error {
		if room -= len(content); room < 0 || len(content) > LargestFile {
			return fmt.Errorf("%s exceeds the size limit for files in an archive", name)
		}
		sum := sha256.Sum256(content)
		sums = append(sums, sumLine(sum[:], name)...)
		if err := begin(name, int64(len(content))); err != nil {
			return err
		}
		_, err := out.Write(content)
		return err
	}
	for _, file := range append([]member{{manifestName, &Entry{Content: append(manifest, '\n')}}}, m.members()...) {
		if err := add(file.name, file.entry.Content); err != nil {
			return err
		}
	}
	if err := begin(snapshotName, m.Snapshot.Size); err != nil {
		return err
	}
	if err := m.Snapshot.copy(out, snapshot); err != nil {
		return err
	}
	if err := add(sumsName, []byte(string(sums)+m.Snapshot.sumLine())); err != nil {
		return err
	}
	return errors.Join(out.Close(), zipped.Close())
}

func (s Snapshot) sumLine() string { return s.SHA256 + "  " + snapshotName + "\n" }
