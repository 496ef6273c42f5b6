package resource_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

type tree = map[string]any

// adopt returns the differences, and checks that nothing is left to do afterwards.
func adopt(t *testing.T, resources ...engine.Resource) (found []string) {
	t.Helper()
	for _, wanted := range resources {
		differences, err := api.Differences(t.Context(), wanted)
		if err == nil {
			_, err = resourcetest.Converge(t, api.Adopted(wanted))
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, d := range differences {
			found = append(found, fmt.Sprint(d.Path, d.Live, " ", d.Want))
		}
	}
	if changes, err := resourcetest.Converge(t, resources...); len(changes) > 0 || err != nil {
		t.Errorf("after the adoption: %q, %v", changes, err)
	}
	return found
}

func TestAdoptedFilesStayUntilTheInventoryChanges(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("config", "size: 4\nnames: [b, a]\nbindPassword: hush\nkept: 1\n", 0o600)
	m.Write("script", "theirs", 0o600)
	m.Write("kubeconfig", "their spelling", 0o600)
	m.Write("users", "ann:hash\n", 0o600)
	files := func(kept, key string) []resource.Item {
		return items(
			resource.File{
				Path: m.Path("config"), Mode: 0o600, Content: []byte("size: 5\nnames: [a, b]\nkept: " + kept + "\n"), Format: merge.YAML,
				SecretKeys: []string{"bindPassword"},
			},
			resource.File{Path: m.Path("script"), Mode: 0o600, Content: []byte("ours"), Format: merge.Text},
			resource.File{Path: m.Path("kubeconfig"), Mode: 0o600, Content: []byte(key), Secret: true},
			resource.File{Path: m.Path("users"), Mode: 0o600, Format: merge.Htpasswd, Secret: true},
		)
	}
	want := []string{"[bindPassword]******** (absent)", "[size]4 5", "[] ", "[ann]******** (absent)"}
	if found := adopt(t, m.Host().Place(files("1", "key")...)...); !slices.Equal(found, want) {
		t.Errorf("the differences are %q, want %q", found, want)
	}
	wantChanges(t, m, files("2", "new key"), "update config", "update kubeconfig")
	if got := m.Read("config") + m.Read("script") +
		m.Read("users"); got != "size: 4\nnames: [b, a]\nbindPassword: hush\nkept: 2\ntheirsann:hash\n" {
		t.Errorf("the files hold %q", got)
	}
}

func TestAnAdoptedWorkloadGetsANewImageAndKeepsTheRest(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	workload := func(replicas int, container tree) tree {
		return tree{
			"kind": "Deployment", "metadata": tree{"namespace": "a", "name": "b"},
			"spec": tree{"replicas": replicas, "template": tree{"spec": tree{"containers": []any{container}}}},
		}
	}
	live := workload(3, tree{"name": "c", "image": "router:v1", "args": []any{"theirs", "-tag=v1"}, "workingDir": "/x"})
	store.Objects["/apis/apps/v1/namespaces/a/deployments/b"] = live
	store.Objects["/api/v1/namespaces/a/secrets/s"] = tree{"metadata": tree{}, "data": tree{"key": "dGhlaXJz"}}
	wanted := func(tag string) engine.Resource {
		want := workload(2, tree{"name": "c", "image": "router:" + tag, "args": []any{"-tag=" + tag, "ours"}})
		resourcetest.Patch(want, tree{
			"spec": tree{"template": tree{"metadata": tree{"annotations": tree{"shiftctl.io/template-sum": "of-" + tag}}}},
		})
		return api.Object{API: apiClient, Want: want}
	}
	secret := api.Secret{API: apiClient, Namespace: "a", Name: "s", Given: api.Data{"key": []byte("ours")}}
	if found := adopt(t, wanted("v1"), secret); !slices.Equal(found, []string{"[replicas]3 2"}) {
		t.Errorf("the differences are %q", found)
	}
	if _, err := resourcetest.Converge(t, wanted("v2")); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(live["spec"]), "map[replicas:3 template:map[metadata:map[annotations:map[shiftctl.io/template-sum:of-v2]] "+
		"spec:map[containers:[map[args:[theirs -tag=v2] image:router:v2 name:c workingDir:/x]]]]]"; got != want {
		t.Errorf("the workload is %s", got)
	}
}

func TestAnAdoptedSecretNeedsNoCAAndKeepsItsValues(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	live := tree{"metadata": tree{}, "data": tree{"cert": "dGhlaXJz"}}
	store.Objects["/api/v1/namespaces/a/secrets/s"] = live
	made, failure := api.Data(nil), engine.Pending(errors.New("there is no signer"))
	secret := api.Secret{
		API: apiClient, Namespace: "a", Name: "s", Labels: map[string]string{api.AddOnLabel: "logging"},
		Made: func(context.Context, api.Data) (api.Data, error) { return made, failure },
	}
	adopt(t, secret)
	made, failure = api.Data{"cert": []byte("ours")}, nil
	if changes, err := resourcetest.Converge(t, secret); len(changes) > 0 || err != nil ||
		live["metadata"].(tree)["labels"].(tree)[api.AddOnLabel] != "logging" {
		t.Errorf("%q, %v; the secret is %v", changes, err, live)
	}
}

func TestAnAdoptedRouteKeepsItsOwnKey(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	route := kube.Ref{Kind: "Route", Namespace: "a", Name: "r"}
	store.Objects[route.Path()] = tree{"metadata": tree{}, "spec": tree{"tls": tree{"key": "theirs"}}}
	adopt(t, api.SecretFields{
		API: apiClient, Of: route, Under: []string{"spec", "tls"}, Keys: []string{"key"},
		Values: func(context.Context, api.Data) (api.Data, error) { return api.Data{"key": []byte("ours")}, nil },
	})
	if got := fmt.Sprint(store.Objects[route.Path()]["spec"]); got != "map[tls:map[key:theirs]]" {
		t.Errorf("the route has %s", got)
	}
}

func TestAFailedDeploymentIsTriedAgainUnaskedOnlyIfNothingServes(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	router := kube.Ref{Kind: "DeploymentConfig", Namespace: "default", Name: "router"}
	for ready := range 2 {
		store.Objects[router.Path()] = tree{
			"kind":   router.Kind,
			"status": tree{"readyReplicas": ready, "conditions": []any{tree{"type": "Progressing", "status": "False", "message": "it failed"}}},
		}
		if change, err := (api.Rollout{API: apiClient, Workload: router}).Observe(t.Context()); change == nil ||
			change.Disruptive != (ready > 0) {
			t.Errorf("with %d ready pods: %+v, %v", ready, change, err)
		}
	}
}

func TestARewriteReachesEachWebhook(t *testing.T) {
	apiClient, store := resourcetest.NewAPI(t)
	ref := kube.Ref{Kind: "ValidatingWebhookConfiguration", Name: "policy"}
	hook := func(name, bundle string) tree {
		return tree{"name": name, "clientConfig": tree{"caBundle": bundle}}
	}
	store.Objects[ref.Path()] = tree{"metadata": tree{}, "webhooks": []any{hook("a.example", "old CA"), hook("b.example", "another CA")}}
	_, err := resourcetest.Converge(t, api.RewriteObject{API: apiClient, Of: ref, Transform: func(text []byte, _ [][]byte) ([]byte, error) {
		return bytes.ReplaceAll(text, []byte("old CA"), []byte("new CA")), nil
	}})
	if got, want := fmt.Sprint(store.Objects[ref.Path()]["webhooks"]),
		fmt.Sprint([]any{hook("a.example", "new CA"), hook("b.example", "another CA")}); got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestAnAdoptionTightensModesAndCopiesOnlyCAs(t *testing.T) {
	m := resourcetest.New(t)
	m.Write("key", "theirs", 0o644)
	m.Write("strict", "theirs", 0o600)
	var secured []engine.Resource
	for _, wanted := range m.Host().Place(
		resource.File{Path: m.Path("key"), Mode: 0o600, Content: []byte("ours")},
		resource.File{Path: m.Path("strict"), Mode: 0o644, Content: []byte("ours")},
		resource.File{Path: m.Path("absent"), Mode: 0o600, Content: []byte("ours")},
		resource.File{Path: m.Path("ca"), Mode: 0o600, Content: []byte("copy"), Irreplaceable: true},
		resource.Directory{Path: m.Path("absent-directory"), Mode: 0o700},
	) {
		secured = append(secured, resource.Secured(wanted))
	}
	changes, err := resourcetest.Converge(t, secured...)
	said := strings.ReplaceAll(strings.Join(changes, "; "), m.Path("")+"/", "")
	if want := "set the mode of key from 0644 to 0600; create ca"; said != want || err != nil {
		t.Errorf("%s, %v", said, err)
	}
	if got := m.Read("key") + m.Read("ca"); got != "theirscopy" {
		t.Errorf("the files hold %q", got)
	}
}
