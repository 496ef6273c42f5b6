package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Archive is a backup that has been read to its end and found whole.
type Archive struct {
	Manifest
	// ID is the checksum of all its checksums, and the same however it is encrypted.
	ID        string
	Encrypted bool

	path string
	keys Keys
}

// Open checks all of an archive, and keeps the hosts' files in memory. It writes nothing.
func Open(path string, keys Keys) (*Archive, error) { return read(path, keys, io.Discard) }

// CopySnapshot reads the archive once more. What it has written counts only if it succeeds.
func (a *Archive) CopySnapshot(to io.Writer) error {
	again, err := read(a.path, a.keys, to)
	if err == nil && again.ID != a.ID {
		return errors.New(a.path + " has been replaced since it was checked")
	}
	return err
}

func read(path string, keys Keys, snapshot io.Writer) (*Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	a := &Archive{path: path, keys: keys}
	plain, encrypted, err := keys.unlock(bufio.NewReaderSize(file, 1<<16))
	if a.Encrypted = encrypted; err == nil {
		err = a.read(plain, snapshot)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%s: the archive is truncated", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	default:
		return a, nil
	}
}

var errNoBackup = errors.New("the file is not a shiftctl backup")

func damaged(err error) error {
	return fmt.Errorf("the archive is damaged or has been altered: %w", err)
}

// reader takes the members in the one order that the manifest allows, so no name in the tar is ever used as a path.
type reader struct {
	tar  *tar.Reader
	sums strings.Builder
	room int64
}

func (r *reader) expect(name string) (size int64, err error) {
	header, err := r.tar.Next()
	switch {
	case errors.Is(err, io.EOF):
		return 0, fmt.Errorf("%s is missing", name)
	case err != nil:
		return 0, err
	case header.Name != name:
		return 0, fmt.Errorf("found %q where %s was expected", header.Name, name)
	case header.Typeflag != tar.TypeReg:
		return 0, fmt.Errorf("%s is not a regular file", name)
	default:
		return header.Size, nil
	}
}

func (r *reader) file(name string) ([]byte, error) {
	size, err := r.expect(name)
	if err != nil {
		return nil, err
	}
	if r.room -= size; size > LargestFile || r.room < 0 {
		return nil, fmt.Errorf("%s is too large", name)
	}
	content := make([]byte, size)
	_, err = io.ReadFull(r.tar, content)
	sum := sha256.Sum256(content)
	r.sums.WriteString(sumLine(sum[:], name))
	return content, unexpected(err)
}

func (a *Archive) read(from io.Reader, snapshot io.Writer) error {
	unzipped, err := gzip.NewReader(from)
	if errors.Is(err, gzip.ErrHeader) {
		return errNoBackup
	} else if err != nil {
		return damaged(unexpected(err))
	}
	r := &reader{tar: tar.NewReader(unzipped), room: allFiles}
	manifest, err := r.file(manifestName)
	if err != nil {
		return fmt.Errorf("%w, or is damaged: %w", errNoBackup, err)
	}
	if err := a.parse(manifest); err != nil {
		return err
	}
	if err := a.readMembers(r, snapshot); err != nil {
		return damaged(err)
	}
	// Only at their ends do gzip and age give their verdicts. A tar may be padded with zeros.
	const mostPadding = 1 << 20
	rest, err := io.ReadAll(io.LimitReader(unzipped, mostPadding))
	if err == nil && (len(rest) == mostPadding || len(bytes.Trim(rest, "\x00")) > 0) {
		err = errors.New("there is unexpected data after the end of the archive")
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

func (a *Archive) parse(manifest []byte) error {
	// A later format may give the other fields other types.
	var version struct{ Format int }
	switch err := json.Unmarshal(manifest, &version); {
	case err != nil || version.Format < 1:
		return fmt.Errorf("%w, or is damaged: its %s has no format version", errNoBackup, manifestName)
	case version.Format > Format:
		return fmt.Errorf("the archive has format %d, but this shiftctl reads only up to format %d; use a newer shiftctl", version.Format, Format)
	}
	err := json.Unmarshal(manifest, &a.Manifest)
	if err == nil {
		err = a.validate()
	}
	if err != nil {
		return damaged(err)
	}
	return nil
}

func (a *Archive) readMembers(r *reader, snapshot io.Writer) (err error) {
	for _, file := range a.members() {
		if file.entry.Content, err = r.file(file.name); err != nil {
			return err
		}
	}
	if size, err := r.expect(snapshotName); err != nil {
		return err
	} else if size != a.Snapshot.Size {
		return fmt.Errorf("the snapshot has %d bytes, but should have %d", size, a.Snapshot.Size)
	}
	if err := a.Snapshot.copy(snapshot, r.tar); err != nil {
		return err
	}
	found := r.sums.String() + a.Snapshot.sumLine()
	stored, err := r.file(sumsName)
	if err != nil {
		return err
	}
	if err := compareSums(found, string(stored)); err != nil {
		return err
	}
	a.ID = fmt.Sprintf("%x", sha256.Sum256(stored))
	switch header, err := r.tar.Next(); {
	case err == nil:
		return fmt.Errorf("the archive contains %q, which the manifest does not list", header.Name)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

func compareSums(found, stored string) error {
	for line := range strings.Lines(found) {
		var matches bool
		if stored, matches = strings.CutPrefix(stored, line); !matches {
			_, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
			return fmt.Errorf("%s does not match its checksum", name)
		}
	}
	if stored != "" {
		return errors.New(sumsName + " lists files that are not in the archive")
	}
	return nil
}
