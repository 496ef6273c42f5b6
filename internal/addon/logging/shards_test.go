package logging

import (
	"fmt"
	"strings"
	"testing"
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
