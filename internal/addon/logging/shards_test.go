package logging

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/session"
)

func TestElasticsearchRegainsItsHealthBetweenRestarts(t *testing.T) {
	var watch ShardWatch
	for _, look := range []struct {
		health storeHealth
		want   string
	}{
		{storeHealth{Status: "red", Members: 2}, "2 of its 3 members"},
		{storeHealth{Status: "yellow", Members: 3, Initializing: 2}, "recovering 2 shards"},
		{storeHealth{Status: "green", Members: 3}, ""},
		{storeHealth{Status: "green", Members: 2}, "with 2 members"},
		{storeHealth{Status: "yellow", Members: 3}, "was green"},
		{storeHealth{Status: "green", Members: 3}, ""},
		{storeHealth{Name: "ops", Status: "yellow", Members: 2}, ""},
	} {
		err := watch.settled(look.health, map[string]int{"": 3, "ops": 2}[look.health.Name])
		if (err == nil) != (look.want == "") || !strings.Contains(fmt.Sprint(err), look.want) {
			t.Errorf("%+v: %v", look, err)
		}
	}
}

func TestALaterPhaseAsksForTheHealthThatAnEarlierOneSaw(t *testing.T) {
	run, other := new(session.Live), new(session.Live)
	yellow := storeHealth{Status: "yellow", Members: 3}
	if err := Shards(run).settled(storeHealth{Status: "green", Members: 3}, 3); err != nil {
		t.Fatal(err)
	}
	if Shards(run).settled(yellow, 3) == nil {
		t.Error("a store that was green in this run may lose a member while it is yellow")
	}
	if err := Shards(other).settled(yellow, 3); err != nil {
		t.Errorf("in another run: %v", err)
	}
}
