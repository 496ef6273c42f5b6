package inventory

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
)

// settings reads ansible.cfg and the environment.
type settings struct {
	problems
	path string
	file map[string]*setting // by section.key
}

type setting struct {
	name, text string
	at         Position
	// directory is what a relative path starts from; "" is the current one.
	directory string
}

const configName = "ansible.cfg"

func (s *settings) findFile() string {
	var candidates []string
	named := expandPath(os.Getenv("ANSIBLE_CONFIG"), "")
	if info, err := os.Stat(named); err == nil && info.IsDir() {
		named = filepath.Join(named, configName)
	}
	if isReadable(named) {
		return named
	} else if named != "" {
		s.warnAt(Position{File: "ANSIBLE_CONFIG"}, "%s cannot be read and is ignored; check the path", named)
	}
	if here, err := os.Stat("."); err == nil && here.Mode().Perm()&0o002 == 0 {
		candidates = append(candidates, configName)
	} else if exists(configName) {
		s.warnAt(Position{File: configName},
			"the file is ignored, because its directory is world-writable; run chmod o-w on the directory, or name the file in ANSIBLE_CONFIG")
	}
	candidates = append(candidates, jinja.ExpandUser("~/."+configName), filepath.Join(systemDirectory, configName))
	if i := slices.IndexFunc(candidates, isReadable); i >= 0 {
		return candidates[i]
	}
	return ""
}

func isReadable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

var (
	configComment = regexp.MustCompile(`^\s*#.*|(?:^|\s);.*`)
	configSection = regexp.MustCompile(`^\[(.+)\]`)
)

// readFile follows Python's configparser, where a # within a line starts no comment.
func (s *settings) readFile() {
	text, err := readText(s.path)
	if err != nil {
		s.report(err)
		return
	}
	s.file = map[string]*setting{}
	at, section := Position{File: s.path}, ""
	var open *setting // what a line that is indented further continues
	var openIndent int
	var lines []string
	finish := func() {
		if open != nil {
			open.text = unquote(strings.TrimSpace(strings.Join(lines, "\n")))
		}
		open = nil
	}
	defer finish()
	for raw := range strings.SplitSeq(text, "\n") {
		at.Line++
		line := strings.TrimSpace(configComment.ReplaceAllString(raw, ""))
		indent := strings.IndexFunc(raw, func(r rune) bool { return !unicode.IsSpace(r) })
		header, cut := configSection.FindStringSubmatch(line), strings.IndexAny(line, "=:")
		switch {
		case line == "":
		case open != nil && indent > openIndent:
			lines = append(lines, line)
		case header != nil:
			finish()
			section = header[1]
		case section == "" || cut < 1:
			s.reportAt(at, "the line is not key = value below a [section]; fix it, or comment it out with #")
		default:
			finish()
			open = s.add(section, strings.TrimSpace(line[:cut]), at)
			openIndent = indent
			lines = []string{line[cut+1:]}
		}
	}
}

func (s *settings) add(section, key string, at Position) *setting {
	key = strings.ToLower(key)
	if err := checkVisible(key, at); err != nil {
		s.report(err)
	}
	if earlier := s.file[section+"."+key]; earlier != nil {
		s.reportAt(at, "%s is already set on line %d; remove one of the two", quoteName(key), earlier.at.Line)
	}
	s.file[section+"."+key] = &setting{name: key, at: at, directory: filepath.Dir(s.path)}
	return s.file[section+"."+key]
}

// get takes places from weakest to strongest: section.key, or a variable of the environment.
func (s *settings) get(places ...string) setting {
	for _, place := range slices.Backward(places) {
		_, key, inFile := strings.Cut(place, ".")
		switch {
		case !inFile && os.Getenv(place) != "":
			return setting{name: "the value", text: os.Getenv(place), at: Position{File: place}}
		case s.file[place] != nil:
			return *s.file[place]
		case s.file["DEFAULT."+key] != nil:
			return *s.file["DEFAULT."+key]
		}
	}
	return setting{}
}

func (s *settings) boolean(otherwise bool, places ...string) bool {
	found := s.get(places...)
	switch strings.ToLower(strings.TrimSpace(found.text)) {
	case "":
		return otherwise
	case "y", "yes", "on", "1", "true", "t":
		return true
	case "n", "no", "off", "0", "false", "f":
	default:
		s.warnAt(found.at, "%s is neither true nor false, and is treated as false; write only true or false", found.name)
	}
	return false
}

func (s *settings) number(places ...string) int {
	found := s.get(places...)
	n, err := strconv.ParseUint(strings.TrimSpace(found.text), 10, 31)
	if err != nil && found.text != "" {
		s.reportAt(found.at, "%s is not a whole number; write only the number, and put any comment on its own line", found.name)
	}
	return int(n)
}

func (s *settings) choice(allowed []string, places ...string) string {
	found := s.get(places...)
	if found.text != "" && !slices.Contains(allowed, found.text) {
		s.reportAt(found.at, "%s is not understood; write %s", found.name, strings.Join(allowed, " or "))
	}
	return found.text
}

// list is nil only if the setting is absent.
func (s setting) list() []string {
	if s.name == "" {
		return nil
	}
	items := []string{}
	for item := range strings.SplitSeq(s.text, ",") {
		if item = unquote(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (s setting) path() string { return expandPath(s.text, s.directory) }

var environmentReference = regexp.MustCompile(`\$\w+|\$\{\w+\}`)

func expandPath(path, directory string) string {
	path = jinja.ExpandUser(environmentReference.ReplaceAllStringFunc(path, func(reference string) string {
		if value, set := os.LookupEnv(strings.Trim(reference, "${}")); set {
			return value
		}
		return reference
	}))
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(directory, path)
}
