package phases

import (
	"context"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/render"
)

func TestAResumedRunKeepsItsConsentForTheSameRestarts(t *testing.T) {
	t.Parallel()
	c := newServing(t)
	docker, api := engine.Need{Phase: "runtime", Step: "docker", Host: firstNode}, engine.Need{Phase: "master", Step: "api", Host: firstMaster}
	first := c.begin()
	first.options.Confirm = func([]string) bool { return true }
	summary, err := engine.Run(t.Context(), []engine.Phase{{Name: "init", Steps: []engine.Step{{
		Inspect: func(ctx context.Context) error { return first.confirm(ctx, nil, docker) },
	}}}}, engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	allows := func(earlier journal.Earlier, steps ...engine.Need) bool {
		r := c.begin()
		r.earlier = earlier
		return r.confirm(t.Context(), nil, steps...) == nil
	}
	// The second resume follows one that was killed before it asked for anything.
	earlier := journal.Earlier{}.With(summary).With(engine.Summary{})
	if !allows(earlier, docker) || allows(earlier, docker, api) || allows(journal.Earlier{}, docker) {
		t.Errorf("consent is not for just %+v", earlier)
	}

	fresh := journal.Earlier{Allowed: []engine.Need{firstInstall}}
	if !allows(fresh, api) {
		t.Error("a first install needs consent")
	}
	c.store.Objects["/api/v1/pods/shop"] = render.Object{"metadata": render.Object{"name": "shop", "namespace": "shop"}}
	if allows(fresh, api) {
		t.Error("a first install whose cluster has come into use needs no consent")
	}
}

func TestTheEarlierOfTwoRivalRunsGoesFirst(t *testing.T) {
	began := time.Now()
	own := lockHolder(began)
	if !precedes(own, lockHolder(began.Add(time.Millisecond))) || precedes(own, lockHolder(began.Add(-time.Millisecond))) || precedes(own, lockHolder(began.Add(time.Hour))) || precedes(own, "") {
		t.Error("it waits for the wrong one")
	}
}
