package phases

import (
	"errors"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/vars"
	"github.com/shiftctl/shiftctl/inventory"
)

// Problem is something wrong with, or worth knowing about, an inventory.
type Problem struct {
	// File is empty when the cause is something that is not set.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Severity is one of the constants below, or "note" for a variable that is taken for the operator's own.
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Fix      string `json:"fix,omitempty"`
}

// The severities of a Problem.
const (
	// SeverityError is a mistake: there is no plan.
	SeverityError = string(vars.Error)
	// SeverityUnsupported is valid, but more than can be installed: the plan
	// lists and renders the rest, and refuses to run.
	SeverityUnsupported = string(vars.Unsupported)
	SeverityWarning     = string(vars.Warning)
)

// Error reads "hosts:14: what is wrong; what to do".
func (p Problem) Error() string {
	return vars.Problem{Position: inventory.Position{File: p.File, Line: p.Line}, Message: p.Message, Fix: p.Fix}.Error()
}

// Validate lists all of an inventory's problems, in the order of its files. It connects to nothing.
func Validate(inv *inventory.Inventory) []Problem {
	_, problems := load(inv, cluster.Request{Scaleup: cluster.AllScaleupRoles})
	return problems
}

func load(inv *inventory.Inventory, request cluster.Request) (*cluster.Spec, []Problem) {
	c, found := addons.Schema.Load(inv, request)
	if c == nil {
		return nil, exported(inv, found)
	}
	if !request.OnlyRoles {
		if found = append(found, render.EditProblems(c)...); len(vars.Errors(found)) > 0 {
			return nil, exported(inv, found)
		}
	}
	return c.Spec(), exported(inv, found)
}

func exported(inv *inventory.Inventory, found []vars.Problem) []Problem {
	// A message may quote a name that came out of a vault.
	var redactor engine.Redactor
	redactor.Add(inv.Secrets()...)
	problems := make([]Problem, len(found))
	for i, p := range found {
		problems[i] = Problem{p.Position.File, p.Position.Line, string(p.Severity), redactor.Redact(p.Message), redactor.Redact(p.Fix)}
	}
	return problems
}

func joinProblems(problems []Problem, severity string) error {
	var joined []error
	for _, problem := range problems {
		if problem.Severity == severity {
			joined = append(joined, problem)
		}
	}
	return errors.Join(joined...)
}
