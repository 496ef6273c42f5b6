package inventory

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

// Python's \s, unlike Go's, takes in Unicode's spaces.
const (
	groupNameSyntax = `([^:\]\s\pZ]+)`
	lineEndSyntax   = `[\s\pZ]*(?:#.*)?$`
)

var (
	sectionHeader = regexp.MustCompile(`^\[` + groupNameSyntax + `(?::(\w+))?\]` + lineEndSyntax)
	childLine     = regexp.MustCompile(`^` + groupNameSyntax + lineEndSyntax)
)

// iniReader reads one INI file.
type iniReader struct {
	*loader
	group *group
	// readEntry reads a line of the current section.
	readEntry func(line string, at Position)

	// A group may be used before its section, but not without one. Its parents
	// adopt it only when that comes, which shows in the order of their hosts.
	undeclared map[string][]groupUse
	useOrder   []string
}

// groupUse is a mention of a group that has no section yet.
type groupUse struct {
	parent *group // nil for a [name:vars] header
	at     Position
}

func (l *loader) readINI(path, text string) {
	r := &iniReader{loader: l, group: l.inventory.groups[ungroupedGroup], undeclared: map[string][]groupUse{}}
	r.readEntry = r.readHost
	at := Position{File: path}
	for line := range strings.Lines(text) {
		at.Line++
		for statement := range strings.FieldsFuncSeq(line, endsPythonLine) {
			r.readLine(statement, at)
		}
		if r.overLimit {
			return
		}
	}
	r.reportUndeclared()
}

// endsPythonLine knows the rarer characters at which Ansible starts a new line.
// Editors do not, so they do not count for line numbers.
func endsPythonLine(r rune) bool {
	return strings.ContainsRune("\n\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r)
}

func isBlankOrComment(line string) bool { return line == "" || line[0] == '#' || line[0] == ';' }

func (r *iniReader) readLine(line string, at Position) {
	// Files that were joined end to end keep their byte order marks.
	line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
	switch {
	case isBlankOrComment(line):
	case len(line) > maxINILine:
		r.reportAt(at, "the line is longer than %d MiB; move the value to a file in group_vars", maxINILine>>20)
	case !utf8.ValidString(line):
		r.report(errNotUTF8(at))
	case line[0] == '[' && sectionHeader.MatchString(line):
		header := sectionHeader.FindStringSubmatch(line)
		r.startSection(header[1], header[2], at)
	case line[0] == '[' && strings.HasSuffix(line, "]"):
		r.refuseLine(line, at, "the section header is not valid", "write [name], [name:vars] or [name:children], without spaces")
		r.readEntry = skipEntry
	default:
		r.readEntry(line, at)
	}
}

// refuseLine blames a disguised character if there is one, since nobody would spot it.
func (r *iniReader) refuseLine(line string, at Position, message, fix string) {
	if character := findDisguised(line); character != 0 {
		message += ", and the line holds " + describeDisguised(character)
	} else if fix != "" {
		message += "; " + fix
	}
	r.reportAt(at, "%s", message)
}

func (r *iniReader) checkName(name string, at Position) {
	if err := checkVisible(name, at); err != nil {
		r.report(err)
	}
}

// skipEntry follows a bad header, where any further complaint would be a guess.
func skipEntry(string, Position) {}

func (r *iniReader) startSection(name, kind string, at Position) {
	switch kind {
	case "", "hosts":
		r.readEntry = r.readHost
	case "children":
		r.readEntry = r.readChild
	case "vars":
		r.readEntry = r.readVariable
	default:
		r.reportAt(at, "the section is of an unknown kind; write [name], [name:vars] or [name:children]")
		r.readEntry = skipEntry
	}
	r.checkName(name, at)
	isNew := r.inventory.groups[name] == nil
	r.group = r.addGroup(name, at)
	if kind == "vars" {
		if isNew {
			r.noteUse(name, groupUse{at: at})
		}
		return
	}
	for _, use := range r.undeclared[name] {
		if use.parent != nil {
			r.addChild(use.parent, r.group, use.at)
		}
	}
	delete(r.undeclared, name)
}

func (r *iniReader) noteUse(name string, use groupUse) {
	if r.undeclared[name] == nil {
		r.useOrder = append(r.useOrder, name)
	}
	r.undeclared[name] = append(r.undeclared[name], use)
}

func (r *iniReader) reportUndeclared() {
	for _, name := range r.useOrder {
		uses := r.undeclared[name]
		switch {
		case uses == nil:
		case uses[0].parent == nil:
			r.reportAt(uses[0].at, "these variables are for the group %s, which has no section of hosts or children; "+
				"check the name's spelling and case, or add that section", quoteName(name))
		default:
			r.reportAt(uses[0].at, "the child group %s has no section of its own; "+
				"add one, which may be empty, or remove this line", quoteName(name))
		}
	}
}

func (r *iniReader) readChild(line string, at Position) {
	match := childLine.FindStringSubmatch(line)
	if match == nil {
		r.refuseLine(line, at, "a :children section takes one group name per line", "move hosts and variables to sections of their own")
		return
	}
	if err := checkVisible(match[1], at); err != nil {
		r.report(err)
	} else if child := r.inventory.groups[match[1]]; child != nil {
		r.addChild(r.group, child, at)
	} else {
		r.noteUse(match[1], groupUse{r.group, at})
	}
}

func (r *iniReader) readVariable(line string, at Position) {
	name, value, found := strings.Cut(line, "=")
	if !found {
		r.refuseLine(line, at, "the line is not key=value", "write each variable on one line, since a value cannot be continued")
		return
	}
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	v := r.iniVariable(name, value, at)
	if text, isText := v.written.(string); isText && text == value && seemingComment.MatchString(text) {
		r.warnAt(at, "%s is text, so the # and what follows are part of its value; put a comment on a line of its own, or the value in quotes",
			name)
	}
	r.setGroupVariable(r.group, v)
}

var seemingComment = regexp.MustCompile(`\s#`)

func (r *iniReader) readHost(line string, at Position) {
	words, err := splitShellWords(line)
	if bad, is := errors.AsType[splitError](err); is {
		r.refuseLine(line, at, bad.what, bad.fix)
		return
	}
	pattern := words[0]
	if strings.HasSuffix(pattern, ":") || pattern == "---" {
		r.reportAt(at, "this looks like YAML in an INI file, or a host that lacks its port; write host or host:port")
		return
	}
	if err := checkVisible(pattern, at); err != nil {
		r.report(err)
		return
	}
	vars := variables{}
	for i, word := range words[1:] {
		name, value, found := strings.Cut(word, "=")
		if !found {
			r.refuseLine(line, at, fmt.Sprintf("word %d of the host line is not key=value", i+2), "put quotes around a value that contains spaces")
			return
		}
		vars[name] = r.iniVariable(name, value, at)
	}
	r.addHosts(r.group, pattern, vars, at)
}

// iniVariable types a value as Ansible does: a Python literal, or else text.
func (r *iniReader) iniVariable(name, text string, at Position) *variable {
	r.checkName(name, at)
	if value, ok := parseLiteral(text, pythonNames); ok {
		return r.newVariable(name, value, at)
	}
	return r.newVariable(name, unquotedText(text), at)
}
