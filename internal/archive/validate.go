package archive

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// What a restore hands to a host's programs must not pass for an option.
var (
	owner    = regexp.MustCompile(`^\w[-\w.@$ ]*:\w[-\w.@$ ]*$`)
	word     = regexp.MustCompile(`^\w[-\w.+~^:]*$`)
	checksum = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// plain is false of what SHA256SUMS or a terminal would not show as it is.
func plain(text string) bool {
	return text != "" && utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) || r == '\\' })
}

// Validate says why an archive cannot hold the entry.
func (e Entry) Validate() error {
	switch {
	case !plain(e.Path) || path.Clean(e.Path) != e.Path:
		return errors.New("is not a plain path")
	case e.Use() == Outside:
		return errors.New("is outside the directories that a backup covers")
	case !owner.MatchString(e.Owner):
		return fmt.Errorf("has the owner %q", e.Owner)
	case e.Kind == File && len(e.Content) > LargestFile:
		return fmt.Errorf("is larger than %d MiB", LargestFile>>20)
	case e.Kind == File, e.Kind == Directory:
		return nil
	case e.Kind != Link:
		return fmt.Errorf("is of the unknown kind %q", e.Kind)
	// A clean target climbs only at its start, so another link cannot change where it leads.
	case !plain(e.Target) || path.Clean(e.Target) != e.Target || placeOf(e.leadsTo()) == Outside:
		return fmt.Errorf("is a link to %q, which is outside the directories that a backup covers", e.Target)
	default:
		return nil
	}
}

func (m *Manifest) validate() error {
	if len(m.Hosts) == 0 || m.Snapshot.Size <= 0 || !checksum.MatchString(m.Snapshot.SHA256) {
		return errors.New("the manifest lists no host, or no snapshot")
	}
	for i := range m.Hosts {
		host := &m.Hosts[i]
		if !plain(host.Name) || strings.Contains(host.Name, "/") || strings.Trim(host.Name, ".") == "" || m.Host(host.Name) != host {
			return fmt.Errorf("%q is not a valid hostname, or is listed twice", host.Name)
		}
		if err := host.validate(); err != nil {
			return fmt.Errorf("%s: %w", host.Name, err)
		}
	}
	return nil
}

func (h *Host) validate() error {
	words := append([]string{}, h.Units...)
	for name, version := range h.Packages {
		words = append(words, name, version)
	}
	for _, text := range words {
		if !word.MatchString(text) {
			return fmt.Errorf("%q is not a valid unit, package or version", text)
		}
	}
	kinds := map[string]Kind{}
	for i, entry := range h.Entries {
		if err := entry.Validate(); err != nil {
			return fmt.Errorf("%q %w", entry.Path, err)
		}
		if i > 0 && entry.Path <= h.Entries[i-1].Path {
			return fmt.Errorf("%q is listed twice, or out of order", entry.Path)
		}
		for above := path.Dir(entry.Path); above != "/"; above = path.Dir(above) {
			if kind, listed := kinds[above]; listed && kind != Directory {
				return fmt.Errorf("%q is inside the %s %s", entry.Path, kind, above)
			}
		}
		kinds[entry.Path] = entry.Kind
	}
	return nil
}
