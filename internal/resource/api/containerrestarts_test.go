package api_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestContainersRestartInTurnAndTheirPodsStay(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	m := resourcetest.New(t)
	m.Program("docker", `echo "$4" >> $ROOT/stopped`)
	m.Write("tls.crt", "old", 0o600)
	put := func(name, container, ready string, started time.Time) {
		s.Objects["/api/v1/namespaces/n/pods/"+
			name] = resourcetest.Parse(
			fmt.Sprintf(`{"metadata": {"name": %[1]q, "uid": %[1]q, "ownerReferences": [{"kind": "ReplicationController", "name": "router"}]},
			"spec": {"nodeName": "n1"}, "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q}],
			"containerStatuses": [{"containerID": "docker://%s", "state": {"running": {"startedAt": %q}}}]}}`, name, ready, container,
				started.Format(time.RFC3339)))
	}
	earlier, later := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	put("a", "a1", "True", earlier)
	put("b", "b1", "True", earlier)
	put("c", "c1", "True", later)
	pods, err := apiClient.Pods(t.Context(), kube.PodSelector{Namespace: "n"})
	if err != nil {
		t.Fatal(err)
	}
	r := &api.ContainerRestarts{
		API: apiClient, Namespace: "n", Spare: func(context.Context, kube.Pod) error { return nil },
		Files: func(context.Context, kube.Pod) ([]api.MountedFile, error) {
			return []api.MountedFile{{Path: m.Path("tls.crt"), Want: []byte("new")}}, nil
		},
	}
	for _, pod := range pods {
		r.Pods = append(r.Pods, api.PodOnHost{Pod: pod, On: m.Host()})
	}
	wantWaiting := func(phrase string) {
		t.Helper()
		if err := r.Finished(t.Context()); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want %q", err, phrase)
		}
	}
	resourcetest.WantChanges(t, r)
	wantWaiting("has not yet updated the secrets of the pod a")
	m.Write("tls.crt", "new", 0o600)
	resourcetest.WantChanges(t, r, "restart the containers of a in n")
	wantWaiting("has not yet restarted the pod a")
	put("a", "a2", "False", later)
	wantWaiting("pod a is running, but is not Ready")
	resourcetest.WantChanges(t, r)
	put("a", "a2", "True", later)
	wantWaiting("have not restarted yet")
	resourcetest.WantChanges(t, r, "restart the containers of b in n")
	put("b", "b2", "True", later)
	wantWaiting("have not restarted yet")
	resourcetest.WantChanges(t, r)
	if err := r.Finished(t.Context()); err != nil || m.Read("stopped") != "a1\nb1\n" || len(s.Objects) != 3 {
		t.Errorf("%v; stopped %q, and %d pods are left", err, m.Read("stopped"), len(s.Objects))
	}
}
