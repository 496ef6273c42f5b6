package resource_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestSecretFieldsFollowTheInventoryAndSpareHandEdits(t *testing.T) {
	api, s := resourcetest.NewAPI(t)
	route := kube.Ref{Kind: "Route", Namespace: "n", Name: "r"}
	s.Objects[route.Path()] = parse(`{"metadata": {"name": "r"}, "spec": {"tls": {"termination": "edge"}}}`)
	key := func(value string) resource.SecretFields {
		return resource.SecretFields{API: api, Of: route, Under: []string{"spec", "tls"}, Keys: []string{"key"}, Values: func(context.Context, resource.Data) (resource.Data, error) {
			return resource.Data{"key": []byte(value)}, nil
		}}
	}
	wantSpec := func(want string) {
		t.Helper()
		if got := fmt.Sprint(s.Objects[route.Path()]["spec"]); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	const set = "set key in Route n/r"
	wantAPIChanges(t, key(""))
	wantAPIChanges(t, key("first"), set)
	wantSpec("map[tls:map[key:first termination:edge]]")
	wantAPIChanges(t, key(""), set)
	wantSpec("map[tls:map[key: termination:edge]]")

	resourcetest.Patch(s.Objects[route.Path()], parse(`{"spec": {"tls": {"key": "by-hand"}}}`))
	wantAPIChanges(t, key(""))
	_, err := converge(t, key("second"))
	if problem, ok := errors.AsType[*engine.Problem](err); !ok || problem.Class != engine.Conflict || strings.Contains(fmt.Sprintf("%+v", *problem), "by-hand") {
		t.Fatalf("got %v", err)
	}
	api.Overwrite = true
	wantAPIChanges(t, key("second"), set)
	wantSpec("map[tls:map[key:second termination:edge]]")
}

func TestANetworkIsGlobalOnlyOnceTheControllersHaveRenumberedIt(t *testing.T) {
	api, s := resourcetest.NewAPI(t)
	network, path := resource.GlobalNetwork{API: api, Namespace: "n"}, kube.Ref{Kind: "NetNamespace", Name: "n"}.Path()
	s.Objects[path] = parse(`{"metadata": {"name": "n"}, "netid": 77}`)
	change, err := network.Observe(t.Context())
	if err != nil || change == nil || change.Apply(t.Context()) != nil {
		t.Fatalf("got %v, %v", change, err)
	}
	if _, err := network.Observe(t.Context()); err == nil || !strings.Contains(err.Error(), "have not yet made") {
		t.Errorf("got %v", err)
	}
	s.Objects[path] = parse(`{"metadata": {"name": "n"}, "netid": 0}`)
	wantAPIChanges(t, network)
}
