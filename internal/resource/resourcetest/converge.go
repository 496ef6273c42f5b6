package resourcetest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Converge does with each resource what the engine does, and returns the summaries.
func Converge(t *testing.T, resources ...engine.Resource) ([]string, error) {
	t.Helper()
	var summaries []string
	for _, r := range resources {
		change, err := r.Observe(t.Context())
		if err != nil {
			return summaries, err
		}
		if change == nil {
			continue
		}
		summaries = append(summaries, change.Summary)
		if err := change.Apply(t.Context()); err != nil {
			return summaries, err
		}
		if left, err := r.Observe(t.Context()); left != nil || err != nil {
			t.Fatalf("after %q: %+v, %v", change.Summary, left, err)
		}
		if change.Settle != nil {
			if err := change.Settle(t.Context()); err != nil {
				return summaries, err
			}
		}
	}
	return summaries, nil
}

// Parse decodes an object from JSON.
func Parse(text string) (object map[string]any) {
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		panic(err)
	}
	return object
}

// WantChanges converges a resource, and fails unless it makes just those changes.
func WantChanges(t *testing.T, r engine.Resource, want ...string) {
	t.Helper()
	if got, err := Converge(t, r); err != nil || !slices.Equal(got, want) {
		t.Fatalf("changes %q (%v), want %q", got, err, want)
	}
}

// ApplyEach counts the changes up to the first error.
func ApplyEach(ctx context.Context, resources ...engine.Resource) (changes int, err error) {
	for _, wanted := range resources {
		change, err := wanted.Observe(ctx)
		if change != nil {
			changes++
			err = change.Apply(ctx)
		}
		if err != nil {
			return changes, err
		}
	}
	return changes, nil
}

// WantProblems checks the problems that err holds against one phrase each.
func WantProblems(t *testing.T, err error, phrases ...string) {
	t.Helper()
	problems := engine.Problems(err)
	if len(problems) != len(phrases) {
		t.Fatalf("got %+v, want %q", problems, phrases)
	}
	for i, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(problems[i]), phrase) {
			t.Errorf("no %q in %+v", phrase, problems[i])
		}
	}
}
