package diagnose

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// host imitates systemd, docker and the network by files, and connects to nothing. All is well on a new one.
type host struct{ *resourcetest.Machine }

func newHost(t *testing.T) host {
	h := host{resourcetest.New(t)}
	h.Program("systemctl", `case $1 in
		show) cat "$ROOT/${*: -1}" 2> /dev/null || printf 'ActiveState=active\nJob=0\n' ;;
		is-system-running) echo running ;;
	esac`)
	h.Program("journalctl", `cat "$ROOT/journal"`)
	h.Program("docker", `case $1 in
		ps) cat "$ROOT/containers/${7##*=}" 2> /dev/null || echo 'c0 Up 1 second' ;;
		logs) cat "$ROOT/logs/${*: -1}" ;;
	esac`)
	h.Program("timeout", `[ ! -e "$ROOT/closed/${*: -1}" ] || { echo "bash: connect: $(< "$ROOT/closed/${*: -1}")"; exit 1; }`)
	h.Program("ss", `cat "$ROOT/listeners"`)
	h.Program("iptables", "")
	h.Program("uname", "echo n1")
	h.Program("openssl", "")
	h.Program("ip", "")
	h.set("journal", "")
	h.set("listeners", "")
	return h
}

func (h host) set(name, text string) { h.Write(name, text, 0o600) }
func (h host) log(line string)       { h.set("journal", h.Read("journal")+line+"\n") }

// close makes connections to a port fail.
func (h host) close(port, why string) { h.set("closed/"+port, why) }
func (h host) listen(port string)     { h.set("listeners", "LISTEN 0 128 *:"+port+" *:*\n") }

// world is a master and a worker, with a clock that moves only between looks.
type world struct {
	t              *testing.T
	master, worker host
	store          *resourcetest.Store
	plane          *ControlPlane
	node           *Node
	// unhealthy has, by component, the failure of its health check.
	unhealthy map[string]error
	elapsed   time.Duration
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, master: newHost(t), worker: newHost(t), unhealthy: map[string]error{}}
	start := time.Now()
	now = func() time.Time { return start.Add(w.elapsed) }
	t.Cleanup(func() { now = time.Now })

	onMaster := w.master.Host()
	var pod func(component string) *StaticPod
	pod = func(component string) *StaticPod {
		p := &StaticPod{
			Host: onMaster, Runtime: "docker", Kubelet: "origin-node", Component: component, Manifest: w.master.Path(component + ".yaml"),
			Address: "m1:" + map[string]string{"etcd": "2379", "api": "8443", "controllers": "8444"}[component],
			Answers: func(context.Context) error { return w.unhealthy[component] },
		}
		if lower := map[string]string{"api": "etcd", "controllers": "api"}[component]; lower != "" {
			p.Needs = pod(lower)
		}
		return p
	}
	w.plane = &ControlPlane{Master: "m1", API: pod("api"), Controllers: pod("controllers")}
	var apiClient *api.Client
	apiClient, w.store = resourcetest.NewAPI(t)
	w.node = &Node{
		Host: w.worker.Host(), Runtime: "docker", Kubelet: "origin-node", Name: "n1", APIAddress: "m1:8443", Port: "10250", API: apiClient,
		ControlPlane: w.plane,
	}
	w.put(w.node.ref(), `{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}`)
	w.store.Texts[w.node.ref().Path("proxy", "healthz")] = "ok"
	return w
}

// put stores an object under its name.
func (w *world) put(ref kube.Ref, text string) {
	object := map[string]any{"metadata": map[string]any{"name": ref.Name, "uid": ref.Name}}
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		w.t.Fatal(err)
	}
	w.store.Objects[ref.Path()] = object
}

// stop takes a control plane container away.
func (w *world) stop(component, port string) {
	w.master.set("containers/"+component, "")
	w.master.close(port, "Connection refused")
}

// look is a diagnosis, and event what happens before each look, given the seconds so far.
type (
	look  func(context.Context) error
	event func(second int)
)

func (w *world) follow(why look, happens event, step, length time.Duration) (err error) {
	for end := w.elapsed + length; w.elapsed <= end; w.elapsed += step {
		if happens != nil {
			happens(int(w.elapsed.Seconds()))
		}
		if err = why(w.t.Context()); engine.IsPermanent(err) {
			break
		}
	}
	return err
}

func (w *world) wantPhrases(err error, phrases []string) {
	w.t.Helper()
	for _, phrase := range phrases {
		if said := fmt.Sprint(engine.Problems(err)); !strings.Contains(said, phrase) {
			w.t.Errorf("no %q in %s", phrase, said)
		}
	}
}

// wantVerdict wants the wait ended within 26 s of the test's clock, to which the engine adds 3.
func (w *world) wantVerdict(why look, happens event, phrases ...string) {
	w.t.Helper()
	err := w.follow(why, happens, 2*time.Second, 26*time.Second)
	if !engine.IsPermanent(err) {
		w.t.Fatalf("the wait goes on: %v", engine.Problems(err))
	}
	w.wantPhrases(err, phrases)
}

// wantStillWaiting wants it still going after two minutes.
func (w *world) wantStillWaiting(why look, happens event, phrases ...string) {
	w.t.Helper()
	err := w.follow(why, happens, 10*time.Second, 2*time.Minute)
	if engine.IsPermanent(err) {
		w.t.Fatalf("the wait was ended after %s: %v", w.elapsed, engine.Problems(err))
	}
	w.wantPhrases(err, phrases)
}

func TestNothingIsFoundOnAHealthyCluster(t *testing.T) {
	w := newWorld(t)
	for _, why := range []look{w.plane.Controllers.Runs, w.plane.Controllers.Why, w.plane.APIServes, w.node.Joined, w.node.Ready} {
		if err := why(t.Context()); err != nil {
			t.Error(err)
		}
	}
}
