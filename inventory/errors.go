package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// Position is a place in an inventory's files.
type Position struct {
	// File is the path, starting as it was given to [Load]. For text given in
	// place of a file it is the flag that carries such text: "-e" or "-i". What
	// -e @FILE sets has that file and its lines.
	File string
	// Line counts from 1. It is 0 where there is no line to point to.
	Line int
}

// String gives "hosts:14", or the file alone when there is no line.
func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Error is one problem with an inventory.
type Error struct {
	// Position is where the problem is.
	Position Position
	// Message says what is wrong and what to do. It never quotes a value.
	Message string
}

// Error gives "file:line: message".
func (e *Error) Error() string { return e.Position.String() + ": " + e.Message }

func errorAt(at Position, format string, args ...any) *Error {
	return &Error{Position: at, Message: fmt.Sprintf(format, args...)}
}

// causedError is an *Error that also matches its cause, such as fs.ErrNotExist.
type causedError struct {
	problem *Error
	cause   error
}

func (e *causedError) Error() string { return e.problem.Error() }

// Unwrap gives one error, as several would pass for several problems.
func (e *causedError) Unwrap() error        { return e.problem }
func (e *causedError) Is(target error) bool { return errors.Is(e.cause, target) }
func (e *causedError) As(target any) bool   { return errors.As(e.cause, target) }

func unreadable(path string, cause error) error {
	reason := cause
	if pathError, ok := errors.AsType[*fs.PathError](cause); ok {
		reason = pathError.Err // without the path, which the position gives
	}
	advice := "check the path"
	if errors.Is(cause, fs.ErrPermission) {
		advice = "make it readable for this user"
	}
	return &causedError{errorAt(Position{File: path}, "%v; %s", reason, advice), cause}
}

// quoteName quotes a name for a message. A key=value line in the wrong section
// passes for a name, so whatever follows an equals sign is left out.
func quoteName(name string) string {
	if key, _, found := strings.Cut(name, "="); found {
		name = key + "=..."
	}
	return strconv.Quote(name)
}

// problems collects errors, so that one run reports them all.
type problems struct {
	list     []error
	omitted  int
	warnings []*Error
}

func (p *problems) warnAt(at Position, format string, args ...any) {
	switch {
	case len(p.warnings) < maxProblems:
		p.warnings = append(p.warnings, errorAt(at, format, args...))
	case len(p.warnings) == maxProblems:
		p.warnings = append(p.warnings, errorAt(at, "more warnings follow; fix the ones above first"))
	}
}

func (p *problems) report(err error) {
	if len(p.list) == maxProblems {
		p.omitted++
		return
	}
	p.list = append(p.list, err)
}

func (p *problems) reportAt(at Position, format string, args ...any) {
	p.report(errorAt(at, format, args...))
}

func (p *problems) err() error {
	if p.omitted == 0 {
		return errors.Join(p.list...)
	}
	var at Position
	if last, ok := errors.AsType[*Error](p.list[len(p.list)-1]); ok {
		at = last.Position
	}
	more := errorAt(at, "%d more problems follow; fix the ones above first", p.omitted)
	return errors.Join(append(p.list, more)...)
}
