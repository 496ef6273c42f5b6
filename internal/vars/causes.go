package vars

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/inventory"
)

// finding is a problem as it was met, on one line or host.
type finding struct {
	Problem
	// variable is the one that was being read, if any was.
	variable string
	// subject, if set, is the variable or host with which the message begins. The same words about another have the same cause.
	subject string
	// place is the host that sets the variable, or else the line.
	place string
}

func (r *Reader) placeOf(variable string, at inventory.Position) string {
	if r.Host.SetsItself(variable) {
		return r.Host.Name()
	}
	return at.String()
}

// cause is the findings that one message tells.
type cause []finding

// causes are in the order of their first findings.
func (s *Source) causes() (causes []cause) {
	index := map[Problem]int{}
	inOrder := slices.SortedStableFunc(slices.Values(s.problems), func(a, b finding) int { return inFileOrder(a.Problem, b.Problem) })
	for _, found := range inOrder {
		key := Problem{Severity: found.Severity, Message: strings.TrimPrefix(found.Message, found.subject), Fix: found.Fix}
		// Whoever tries values out wants each line that is at fault.
		if s.Overrides != nil {
			key = found.Problem
		}
		if _, known := index[key]; !known {
			index[key], causes = len(causes), append(causes, nil)
		}
		causes[index[key]] = append(causes[index[key]], found)
	}
	return causes
}

func (c cause) problem() Problem {
	var subjects, places []string
	for _, found := range c {
		subjects = append(subjects, found.subject)
		places = append(places, cmp.Or(found.place, found.Position.String()))
	}
	problem := c[0].Problem
	if subjects, places = lists.Unique(subjects), lists.Unique(places); len(subjects) > 1 {
		problem.Message += " (likewise " + Listed(subjects[1:]) + ")"
	} else if len(places) > 1 {
		problem.Message += " (on " + Listed(places) + ")"
	}
	return problem
}

// Listed joins names for a message, and only counts those beyond the first twenty.
func Listed(names []string) string {
	const most = 20
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
