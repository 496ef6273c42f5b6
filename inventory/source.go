package inventory

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/inventory/internal/jinja"
)

// source is one of Options.Sources.
type source struct {
	path string
	info fs.FileInfo // nil when path is a list of hosts
}

var sourceFlag = Position{File: "-i"}

// findSources reports whether all the sources exist. If one is missing none is
// read, because its groups would be missed in the others and bury the cause.
func (l *loader) findSources(paths []string) bool {
	if len(paths) == 0 {
		l.reportAt(sourceFlag, "no inventory is given; name a file or a directory")
		return false
	}
	for _, path := range paths {
		path = jinja.ExpandUser(path) // a shell leaves the ~ of --inventory=~/hosts alone
		info, err := os.Stat(path)
		switch {
		case path == "":
			l.reportAt(sourceFlag, "the inventory's path is empty; name a file or a directory")
		case err == nil:
			l.sources = append(l.sources, source{path, info})
		case strings.Contains(path, ",") && !strings.Contains(path, "/"):
			l.sources = append(l.sources, source{path: path})
		default:
			l.report(unreadable(path, err))
		}
	}
	return len(l.sources) == len(paths)
}

func (l *loader) readSource(s source) {
	switch {
	case s.info == nil:
		l.readHostList(s.path)
	case s.info.IsDir():
		files, err := listFiles(s.path, l.isInventoryEntry)
		if err != nil {
			l.report(err)
		} else if len(files) == 0 {
			l.reportAt(Position{File: s.path}, "the directory holds no inventory file; "+
				"name the file itself if it ends in %s, since those are skipped", strings.Join(l.ignoredSuffixes(), " "))
		}
		for _, file := range files {
			l.readInventoryFile(file)
		}
	default:
		l.readInventoryFile(s.path)
	}
}

// readHostList reads "a,b:2222". Ansible expands no ranges there, and leaves a
// host that it already knows alone.
func (l *loader) readHostList(list string) {
	for item := range strings.SplitSeq(list, ",") {
		name, port := splitPort(strings.TrimSpace(item))
		if strings.Contains(name, "[") {
			l.reportAt(sourceFlag, "a list of hosts cannot hold a range; put it in an inventory file")
		} else if name != "" && l.inventory.hosts[name] == nil && !l.overLimit {
			if host := l.addHost(name, port, sourceFlag); host != nil {
				l.addMember(l.inventory.groups[ungroupedGroup], host)
			}
		}
	}
}

// defaultIgnoredSuffixes is the default of Ansible's inventory_ignore_extensions.
var defaultIgnoredSuffixes = []string{
	".ini", ".cfg", ".md", ".txt", ".rst", ".retry", ".orig", ".bak", ".swp", ".rpm", ".pyc", ".pyo", "~",
}

func (l *loader) ignoredSuffixes() []string {
	if configured := l.inventory.config.ignoredSuffixes; configured != nil {
		return configured
	}
	return defaultIgnoredSuffixes
}

func (l *loader) isInventoryEntry(name string, _ bool) bool {
	if strings.HasPrefix(name, ".") || name == groupVarsName || name == hostVarsName || name == "vars_plugins" {
		return false
	}
	return !slices.ContainsFunc(l.ignoredSuffixes(), func(suffix string) bool { return strings.HasSuffix(name, suffix) }) &&
		!slices.ContainsFunc(l.inventory.config.ignoredPatterns, func(p *regexp.Regexp) bool { return p.MatchString(name) })
}

var (
	scriptStart = regexp.MustCompile(`^#![ \t]*/`)
	// yamlStart matches a first line that INI would refuse or make nonsense of:
	// a document marker, a directive, a brace, a list item or "key:".
	yamlStart = regexp.MustCompile(`^(---|%|\{|-(\s|$)|[^=#\[]+:(\s|$))`)
)

func (l *loader) readInventoryFile(path string) {
	if isProgram(path) {
		l.readScript(path)
		return
	}
	text, err := l.readText(path)
	switch first := firstStatement(text); {
	case err != nil:
		l.report(err)
	case scriptStart.MatchString(text):
		l.reportAt(Position{path, 1},
			"this is an inventory script that cannot be run as it is; run chmod +x on it, and save it without a byte order mark")
	case strings.HasPrefix(first, "```"), strings.HasPrefix(first, "//"):
		before, _, _ := strings.Cut(text, first)
		l.reportAt(Position{path, 1 + strings.Count(before, "\n")},
			"the line is a Markdown fence or a // comment, which no inventory format has; remove it")
	case filepath.Ext(path) == ".toml":
		l.reportAt(Position{path, 1}, "TOML inventories are not supported; write this one as INI or YAML")
	case yamlStart.MatchString(first):
		l.readYAMLInventory(path, text)
	default:
		l.readINI(path, text)
	}
}

func firstStatement(text string) string {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); !isBlankOrComment(line) {
			return line
		}
	}
	return ""
}

// listFiles returns the wanted files in and below a directory, in byte order of
// their names. It follows symbolic links, and passes over those that lead nowhere.
func listFiles(root string, wanted func(name string, isDir bool) bool) ([]string, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, unreadable(root, err)
	}
	return listFilesBelow(root, []fs.FileInfo{info}, wanted)
}

func listFilesBelow(directory string, ancestors []fs.FileInfo, wanted func(string, bool) bool) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if err != nil {
		return nil, unreadable(directory, err)
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		info, err := os.Stat(path)
		switch {
		case !wanted(entry.Name(), err == nil && info.IsDir()), errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, unreadable(path, err)
		case info.Mode().IsRegular():
			files = append(files, path)
		case slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, info) }):
			return nil, errorAt(Position{File: path}, "this link leads back to a directory that holds it; remove it")
		case info.IsDir():
			below, err := listFilesBelow(path, append(ancestors, info), wanted)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		}
	}
	return files, nil
}
