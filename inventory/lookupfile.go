package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
	"github.com/shiftctl/shiftctl/inventory/internal/vault"
)

// ReadFile serves lookup('file'), which takes a file as it is, unless it is a vault.
func (s *scope) ReadFile(name string) (string, error) {
	path := jinja.ExpandUser(name)
	if !filepath.IsAbs(path) {
		if path = filepath.Join(s.inventory.workDirectory, "files", name); !exists(path) {
			path = filepath.Join(s.inventory.workDirectory, name)
		}
	}
	data, err := readRegularFile(path)
	if err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return "", fmt.Errorf("looks up %s, which cannot be read (%w); check the path, and start a relative one with inventory_dir",
			s.describeFile(name), err)
	}
	text := string(FollowByteOrderMark(data))
	if vault.IsEncrypted(text) {
		if text, err = s.inventory.keyring.open(text); err != nil {
			return "", fmt.Errorf("looks up %s, which %w", s.describeFile(name), err)
		}
		s.inventory.keyring.note(text)
		if document, err := parseDocument(path, text); err == nil {
			s.inventory.keyring.note(document)
		}
	}
	return text, nil
}

// describeFile names what looks like a path. Anything else may be a secret passed by mistake.
func (s *scope) describeFile(name string) string {
	isSecret := func(secret string) bool { return strings.Contains(name, secret) }
	if !strings.ContainsAny(name, "/.") || strings.ContainsAny(name, "\n=") || slices.ContainsFunc(s.inventory.Secrets(), isSecret) {
		return "a file"
	}
	return fmt.Sprintf("the file %.200q", name)
}

// readRegularFile would sooner refuse than wait on a pipe or a terminal.
func readRegularFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	default:
		return readBounded(path)
	}
}
