package api_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestSecretFieldsFollowTheInventoryAndSpareHandEdits(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	route := kube.Ref{Kind: "Route", Namespace: "n", Name: "r"}
	s.Objects[route.Path()] = resourcetest.Parse(`{"metadata": {"name": "r"}, "spec": {"tls": {"termination": "edge"}}}`)
	key := func(value string) api.SecretFields {
		return api.SecretFields{API: apiClient, Of: route, Under: []string{"spec", "tls"}, Keys: []string{"key"},
			Values: func(context.Context, api.Data) (api.Data, error) {
				return api.Data{"key": []byte(value)}, nil
			}}
	}
	wantSpec := func(want string) {
		t.Helper()
		if got := fmt.Sprint(s.Objects[route.Path()]["spec"]); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	const set = "set key in Route n/r"
	resourcetest.WantChanges(t, key(""))
	resourcetest.WantChanges(t, key("first"), set)
	wantSpec("map[tls:map[key:first termination:edge]]")
	resourcetest.WantChanges(t, key(""), set)
	wantSpec("map[tls:map[key: termination:edge]]")

	resourcetest.Patch(s.Objects[route.Path()], resourcetest.Parse(`{"spec": {"tls": {"key": "by-hand"}}}`))
	resourcetest.WantChanges(t, key(""))
	_, err := resourcetest.Converge(t, key("second"))
	if problem, ok := errors.AsType[*engine.Problem](err); !ok || problem.Class != engine.Conflict ||
		strings.Contains(fmt.Sprintf("%+v", *problem), "by-hand") {
		t.Fatalf("got %v", err)
	}
	apiClient.Overwrite = true
	resourcetest.WantChanges(t, key("second"), set)
	wantSpec("map[tls:map[key:second termination:edge]]")
}

func TestANetworkIsGlobalOnlyOnceTheControllersHaveRenumberedIt(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	network := api.GlobalNetwork{API: apiClient, Namespace: "n"}
	path := kube.Ref{Kind: "NetNamespace", Name: "n"}.Path()
	s.Objects[path] = resourcetest.Parse(`{"metadata": {"name": "n"}, "netid": 77}`)
	change, err := network.Observe(t.Context())
	if err != nil || change == nil || change.Apply(t.Context()) != nil {
		t.Fatalf("got %v, %v", change, err)
	}
	if _, err := network.Observe(t.Context()); err == nil || !strings.Contains(err.Error(), "have not yet made") {
		t.Errorf("got %v", err)
	}
	s.Objects[path] = resourcetest.Parse(`{"metadata": {"name": "n"}, "netid": 0}`)
	resourcetest.WantChanges(t, network)
}
