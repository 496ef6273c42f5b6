package vars

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/shiftctl/shiftctl/inventory"
)

// largestFile bounds what a setting can make shiftctl read.
const largestFile = 16 << 20

type fileResult struct {
	content []byte
	err     error
}

func readBounded(name string) ([]byte, error) {
	if info, err := os.Stat(name); err != nil {
		return nil, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() || info.Size() > largestFile {
		return nil, fmt.Errorf("not a regular file of at most %d MiB", largestFile>>20)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, largestFile))
}

// BastionPath takes a relative path from the directory of the file that gives it,
// and failing that from the working directory.
func (r *Reader) BastionPath(variable, name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if position := r.Position(variable); !filepath.IsAbs(name) && position.Line > 0 {
		beside := filepath.Join(filepath.Dir(position.File), name)
		if _, err := os.Stat(name); err != nil {
			return beside
		} else if _, err := os.Stat(beside); err == nil {
			return beside
		}
	}
	return name
}

// FileAt reads a file on the bastion that a variable points to, or refuses it and returns nil.
func (r *Reader) FileAt(variable, name string) []byte {
	if name == "" || !r.Reliable(variable) {
		return nil
	}
	name = r.BastionPath(variable, name)
	content, err := r.ReadFile(name)
	if err != nil {
		r.Refuse(variable, fmt.Sprintf("names %s, which cannot be read: %v", name, err), "name a file on this machine")
		return nil
	}
	return append([]byte{}, content...)
}

// ReadFile reads a file on the bastion, once however many hosts name it.
func (s *Source) ReadFile(name string) ([]byte, error) {
	result, cached := s.files[name]
	if !cached {
		result.content, result.err = readBounded(name)
		result.content = inventory.FollowByteOrderMark(result.content)
		s.files[name] = result
	}
	return result.content, result.err
}

// KeptFileAt is FileAt for a file that the masters keep, so that a live cluster can do without the bastion's.
func (r *Reader) KeptFileAt(variable, name string) []byte {
	if !r.MayBeLive || name == "" {
		return r.FileAt(variable, name)
	}
	at := r.BastionPath(variable, name)
	if _, err := r.ReadFile(at); errors.Is(err, fs.ErrNotExist) {
		r.Warn(variable, "names "+at+", which does not exist on this machine, so the masters must already have it", "")
		return nil
	}
	return r.FileAt(variable, name)
}

// File reads the file that is a variable's whole value.
func (r *Reader) File(variable string) []byte { return r.FileAt(variable, r.Text(variable)) }

// TextFile is File for one that is read line by line.
func (r *Reader) TextFile(variable string) string {
	text, err := inventory.DecodeText(r.Text(variable), r.File(variable))
	if err != nil {
		r.Refuse(variable, "names "+err.Error(), "")
	}
	return text
}

// TemplateFile is TextFile with its Jinja evaluated for the host.
func (r *Reader) TemplateFile(variable string) string {
	source := r.TextFile(variable)
	if source == "" {
		return ""
	}
	path := r.BastionPath(variable, r.Text(variable))
	text, _ := AsText(r.evaluate(variable, func(h *inventory.Host) (any, error) {
		return h.Evaluate("the file that "+variable+" names", source, inventory.Position{File: path})
	}))
	return text
}
