package vars

import (
	"cmp"
	"slices"

	"github.com/shiftctl/shiftctl/inventory"
)

// Severity says what a problem stops.
type Severity string

const (
	// Error is a mistake in the inventory. It stops every command.
	Error Severity = "error"
	// Unsupported is valid, and is more than shiftctl can install. It stops only an install.
	Unsupported Severity = "unsupported"
	// Warning stops nothing.
	Warning Severity = "warning"
	// Note accounts for a variable that looks like the operator's own.
	Note Severity = "note"
)

// Problem is something wrong with, or worth knowing about, an inventory.
type Problem struct {
	// Position has no file when the cause is something that is not set.
	Position     inventory.Position
	Severity     Severity
	Message, Fix string
}

func (p Problem) Error() string {
	text := p.Message
	if p.Position.File != "" {
		text = p.Position.String() + ": " + text
	}
	if p.Fix != "" {
		text += "; " + p.Fix
	}
	return text
}

// Errors lists the problems that stop every command.
func Errors(problems []Problem) (found []error) {
	for _, problem := range problems {
		if problem.Severity == Error {
			found = append(found, problem)
		}
	}
	return found
}

// Blocking leaves out the problems that stop no install.
func Blocking(problems []Problem) []Problem {
	return slices.DeleteFunc(problems, func(p Problem) bool { return p.Severity != Error && p.Severity != Unsupported })
}

func inFileOrder(a, b Problem) int {
	placeless := func(p Problem) int {
		if p.Position.File == "" {
			return 1
		}
		return 0
	}
	return cmp.Or(placeless(a)-placeless(b), cmp.Compare(a.Position.File, b.Position.File), a.Position.Line-b.Position.Line)
}
