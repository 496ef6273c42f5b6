package jinja

import "fmt"

// failure unwinds the parser or the evaluator, as in text/template. It never
// leaves the package: every exported function recovers it.
type failure struct{ err error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func catch(err *error) {
	switch recovered := recover().(type) {
	case nil:
	case failure:
		*err = recovered.err
	default:
		panic(recovered)
	}
}

func attempt(action func()) (err error) {
	defer catch(&err)
	action()
	return nil
}

func failSyntax(what string) {
	fail("holds Jinja that is not valid (%s); fix it, or tag the value !unsafe in a YAML file if the braces are plain text", what)
}

func failUnsupported(kind, name string) {
	fail("uses the Jinja %s %.60q, which is not supported; check its spelling, or use a literal value", kind, name)
}

func failType(operation string, value any) {
	fail("applies %s to %s, which is the wrong type; check the value's type", operation, kindOf(defined(value)))
}

// Undefined stands for a value that is missing. It is an error only once it is used.
type Undefined struct {
	Cause error
	// Unknown means that Ansible might have a value here, so that neither
	// "default" nor "is defined" may take it as missing.
	Unknown bool
	// blank marks the missing else of an inline if, which prints as nothing.
	blank bool
}

func (u *Undefined) Error() string { return u.Cause.Error() }
func (u *Undefined) Unwrap() error { return u.Cause }

// Missing is the value of a variable, or of a part of one, that is not there.
func Missing(name string) *Undefined {
	return &Undefined{Cause: fmt.Errorf("refers to %.100s, which is not defined; define it, or add | default(...)", name)}
}

func defined(value any) any {
	if u, ok := value.(*Undefined); ok {
		check(u)
	}
	return value
}

func isMissing(value any) bool {
	u, ok := value.(*Undefined)
	if ok && u.Unknown {
		check(u)
	}
	return ok
}
