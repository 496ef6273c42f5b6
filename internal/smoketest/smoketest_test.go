package smoketest

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

type tree = map[string]any

// world is what a cluster answers. Its zero faults are those of one that works.
type world struct {
	probeLog, pushError, pullError string
	repository, reference          string
	routerEnv                      tree
	unadmitted, routerFails        bool
}

const scratch = "scratch"

func (w world) node(t *testing.T) (*Node, *resourcetest.Store, *resourcetest.Machine) {
	apiClient, store := resourcetest.NewAPI(t)
	machine := resourcetest.New(t)
	machine.Program("docker", `echo "$*" >> "$ROOT/docker.log"; [ "$1" != import ] || cat > /dev/null
		[ "$3" != push ] || { cp "$2/config.json" "$ROOT"; ! grep . "$ROOT/push-error" >&2; }`)
	machine.Write("push-error", w.pushError, 0o600)
	router := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if w.routerFails || r.Host != "near.apps.example.com" {
			out.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(out, scratch)
	}))
	t.Cleanup(router.Close)
	address, _ := url.Parse(router.URL)

	put := func(kind, namespace, name string, object tree) {
		object["metadata"] = tree{"name": name}
		store.Objects[kube.Ref{Kind: kind, Namespace: namespace, Name: name}.Path()] = object
	}
	pod := func(node string) tree {
		return tree{
			"spec":   tree{"nodeName": node},
			"status": tree{"phase": "Running", "podIP": "10.128.0.5", "conditions": []tree{{"type": "Ready", "status": "True"}}},
		}
	}
	env := []tree{{"name": "ROUTER_SERVICE_HTTP_PORT", "value": address.Port()}}
	if w.routerEnv != nil {
		env = append(env, w.routerEnv)
	}
	put("DeploymentConfig", "default", "router",
		tree{"spec": tree{"replicas": 1, "template": tree{"spec": tree{"containers": []tree{{"env": env}}}}}})
	put("Pod", "default", "router-1", pod("infra1"))
	put("ServiceAccount", scratch, "default", tree{"imagePullSecrets": []tree{{"name": "login"}}})
	put("ServiceAccount", scratch, "builder", tree{"secrets": []tree{{"name": "token"}}})
	put("Secret", scratch, "token", tree{"data": tree{"token": []byte("t0ken")}})
	put("Pod", scratch, "far", pod("n2"))
	put("Service", scratch, "far", tree{"spec": tree{"clusterIP": "172.30.0.9"}})
	put("Route", scratch, "near", tree{"status": tree{"ingress": []tree{{
		"host": "near.apps.example.com", "routerName": "router",
		"conditions": []tree{{"type": "Admitted", "status": map[bool]string{false: "True", true: "False"}[w.unadmitted]}},
	}}}})
	named := func(registry string) string {
		if registry == "" {
			registry = layout.InternalRegistry
		}
		return registry + "/scratch/probe"
	}
	put("ImageStream", scratch, "probe", tree{"status": tree{
		"dockerImageRepository": named(w.repository),
		"tags":                  []tree{{"items": []tree{{"dockerImageReference": named(w.reference) + "@sha256:1", "image": "sha256:1"}}}},
	}})
	put("Image", "", "sha256:1", tree{})
	pull := tree{"involvedObject": tree{"kind": "Pod", "name": "pull"}, "reason": "Pulled"}
	if w.pullError != "" {
		pull["reason"], pull["message"] = "Failed", "Failed to pull image: "+w.pullError
	}
	put("Event", scratch, "pull.1", pull)
	store.Texts[kube.Ref{Kind: "Pod", Namespace: scratch, Name: "near"}.Path("log")] = "pod: not yet\n" + w.probeLog + "\n"
	store.Texts["/api/v1/namespaces"] = `{"items": [{"metadata": {"name": "scratch"}}]}`
	put("Namespace", "", scratch, tree{})

	n := &Node{
		API: apiClient, Host: machine.Host(), Pusher: machine.Host(), Routers: []cluster.Router{{Name: "router", Namespace: "default"}},
		Hide:    func(...string) {},
		scratch: render.Scratch{Name: scratch, NodeUID: "uid"}, made: map[kube.Ref]bool{}, pods: map[string]*diagnose.Pods{},
	}
	// The store would lose the states that are set above.
	for _, object := range []render.Object{n.scratch.FarPod(false), n.scratch.NearPod("", ""), n.scratch.Service("far"), n.scratch.Route()} {
		n.made[kube.RefOf(object)] = true
	}
	return n, store, machine
}

func TestAClusterThatWorksIsProvenAndLeftClean(t *testing.T) {
	n, store, machine := world{probeLog: "ok"}.node(t)
	if err := n.Check(t.Context()); err != nil {
		t.Fatal(err)
	}
	const image = layout.InternalRegistry + "/scratch/probe"
	if log := machine.Read("docker.log"); !strings.Contains(log, "push "+image+":latest\nrmi "+image+":latest\n") ||
		strings.Contains(log, "t0ken") {
		t.Errorf("docker was asked:\n%s", log)
	}
	if config := machine.Read("config.json"); !strings.Contains(config, "YnVpbGRlcjp0MGtlbg==") {
		t.Errorf("the push had the login %s", config)
	}
	if pulled := fmt.Sprint(store.Objects[n.ref("Pod", "pull").Path()]); !strings.Contains(pulled,
		"image:"+image+"@sha256:1 imagePullPolicy:Always") {
		t.Errorf("the pod that pulls is %s", pulled)
	}
	if err := n.Cleanup(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, ref := range []kube.Ref{{Kind: "Namespace", Name: scratch}, {Kind: "Image", Name: "sha256:1"}} {
		if slices.Contains(slices.Collect(maps.Keys(store.Objects)), ref.Path()) {
			t.Errorf("%s is left", ref)
		}
	}
}

func TestTheLayerThatFailsIsNamed(t *testing.T) {
	for cause, w := range map[string]world{
		"the pod network: a pod on this node cannot reach a pod on n2": {probeLog: "pod: curl: (28) timed out"},
		"the service proxy:":                        {probeLog: "service: curl: (7) No route to host"},
		"the cluster DNS:":                          {probeLog: "name: curl: (6) Could not resolve host"},
		"the router: router does not admit":         {probeLog: "ok", unadmitted: true},
		"the router: its pod on infra1":             {probeLog: "ok", routerFails: true},
		"the node's CA trust: the node cannot push": {probeLog: "ok", pushError: "x509: certificate signed by unknown authority"},
		"the node's CA trust: the node cannot pull": {probeLog: "ok", pullError: "x509: certificate signed by unknown authority"},
		"the registry's certificate:":               {probeLog: "ok", pushError: "x509: certificate is valid for a, not b"},
		"the node's DNS:": {
			probeLog: "ok", pushError: "dial tcp: lookup docker-registry.default.svc on 192.0.2.1:53: no such host",
		},
		"the registry: the node cannot push": {
			probeLog: "ok", pushError: "received unexpected HTTP status: 500 Internal Server Error",
		},
		"the registry hostname: pods would pull 172.30.0.5:50": {probeLog: "ok", reference: "172.30.0.5:5000"},
		"the registry hostname: pods would pull other:5000":    {probeLog: "ok", repository: "other:5000"},
	} {
		t.Run(cause, func(t *testing.T) {
			n, _, _ := w.node(t)
			var err error
			for range 3 {
				err = n.Check(t.Context())
			}
			if problem, ok := errors.AsType[*engine.Problem](err); !ok || !engine.IsPermanent(err) || !strings.HasPrefix(problem.Cause, cause) ||
				problem.Fix == "" {
				t.Errorf("got %v, final: %t", err, engine.IsPermanent(err))
			}
		})
	}
}

func TestAShardIsNotBlamedForARouteThatIsNotItsOwn(t *testing.T) {
	n, _, _ := world{probeLog: "ok", unadmitted: true, routerEnv: tree{"name": "ROUTE_LABELS", "value": "shard=a"}}.node(t)
	if err := n.Check(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestARouterThatWasScaledAwayIsNamed(t *testing.T) {
	n, store, _ := world{probeLog: "ok"}.node(t)
	store.Objects[kube.Ref{Kind: "DeploymentConfig", Namespace: "default", Name: "router"}.Path()]["spec"] = tree{"replicas": 0}
	if err := n.routeAnswers(t.Context()); err != nil {
		t.Errorf("with no replicas in the inventory either: %v", err)
	}
	n.Routers[0].Replicas = 2
	if err := n.routeAnswers(t.Context()); err == nil || !strings.Contains(err.Error(), "the router: default/router is scaled to 0") {
		t.Errorf("got %v", err)
	}
}
