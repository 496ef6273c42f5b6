package phases

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/md5"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

// waitingRun is a run past init, whose hosts are one directory and whose API is a store.
type waitingRun struct {
	*run
	t       *testing.T
	machine *resourcetest.Machine
	store   *resourcetest.Store
}

// rooted moves the paths that a script is given into a folder.
type rooted struct {
	resource.Transport
	root string
}

func (r rooted) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	command.Args = slices.Clone(command.Args)
	for i, arg := range command.Args {
		if strings.HasPrefix(arg, "/") {
			command.Args[i] = r.root + arg
		}
	}
	return r.Transport.Run(ctx, command)
}

func newWaitingRun(t *testing.T) waitingRun {
	i := waitingRun{run: (&Plan{cluster: clustertest.Cluster(t)}).newRun(selection{}, RunOptions{}), t: t, machine: resourcetest.New(t)}
	i.api, i.store = resourcetest.NewAPI(t)
	i.bootstrapToken = i.readBootstrapToken
	for _, s := range i.sites {
		s.api, s.on = i.api, i.machine.Host()
		s.on.Transport = rooted{s.on.Transport, i.machine.Root}
	}
	i.machine.Program("systemctl", `[ $1 != show ] || echo ActiveState=active`)
	i.machine.Program("journalctl", "")
	i.machine.Program("timeout", "")
	i.machine.Program("docker", "echo c0 Up 1 second")
	i.store.Texts["/healthz/ready"] = "ok"
	return i
}

func (i waitingRun) put(ref kube.Ref, text string) {
	var object map[string]any
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		i.t.Fatal(err)
	}
	i.store.Objects[ref.Path()] = object
}

// waitOf finds a step's condition on the last host that has the step.
func (i waitingRun) waitOf(g stage) (until *engine.Condition) {
	for _, phase := range installPhases(i.run) {
		for _, step := range phase.Steps {
			if phase.Name == g.phase && step.Name == g.step {
				parts := step.Parts()
				until = parts[slices.IndexFunc(parts, func(part engine.Part) bool { return part.Until != nil })].Until
			}
		}
	}
	return until
}

// wantReason asks as the engine does, and wants the phrase in the diagnosis.
func (i waitingRun) wantReason(until *engine.Condition, phrase string) {
	i.t.Helper()
	why := until.Holds(i.t.Context())
	if why == nil {
		i.t.Fatalf("the wait for %s is over", until.What)
	}
	if got := fmt.Sprint(engine.Problems(until.Diagnose(i.t.Context(), why))); !strings.Contains(got, phrase) {
		i.t.Errorf("the wait for %s: %v: no %q in %s", until.What, why, phrase, got)
	}
}

func (i waitingRun) wantOver(until *engine.Condition) {
	i.t.Helper()
	if why := until.Holds(i.t.Context()); why != nil {
		i.t.Errorf("the wait for %s goes on: %v", until.What, why)
	}
}

func TestEveryWaitOnTheClusterBlamesAMissingEtcd(t *testing.T) {
	i := newWaitingRun(t)
	i.machine.Program("docker", "")
	i.machine.Program("timeout", "echo Connection refused; exit 1")
	for _, g := range []stage{etcdHealthy, apiHealthy, controllersHealthy, syncAllowed, kubeletJoined, nodeReady, podRan} {
		i.wantReason(i.waitOf(g), "has not yet made the container etcd")
	}
}

func TestTheWaitsOfANodeEndAsItComesUp(t *testing.T) {
	i := newWaitingRun(t)
	const name, config = "n1.example.com", "kind: NodeConfig"
	node := kube.Ref{Kind: "Node", Name: name}
	report := func(ready, synced string) {
		i.put(node, fmt.Sprintf(`{"metadata": {"name": %q, "uid": "u", "annotations": {%q: "%x"}}, "status": {"conditions": [{"type": "Ready", "status": %q, "message": "PLEG"}]}}`,
			name, render.SyncAnnotation, md5.Sum([]byte(synced)), ready))
	}

	joined := i.waitOf(kubeletJoined)
	i.wantReason(joined, "has sent no request for a client certificate")
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: pki.NodeUser(name)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	i.machine.Program("openssl", "")
	for _, next := range [][2]string{{"client", "no request for a server certificate"}, {"server", "has not registered"}} {
		i.machine.Write(render.CertificatesDir+"/kubelet-"+next[0]+"-current.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), 0o600)
		i.wantReason(joined, next[1])
	}
	report("False", "")
	i.wantReason(joined, "the API cannot reach the kubelet at n1.example.com:10250")
	i.store.Texts[node.Path("proxy", "healthz")] = "ok"
	i.wantOver(joined)

	ready := i.waitOf(nodeReady)
	i.wantReason(ready, "PLEG")
	report("True", "")
	i.put(kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: "node-config-compute"}, fmt.Sprintf(`{"data": {%q: %q}}`, render.NodeConfigKey, config))
	sync := kube.Ref{Kind: "Pod", Namespace: render.NodeNamespace, Name: "sync-1"}
	i.put(sync, `{"metadata": {"name": "sync-1"}, "spec": {"nodeName": "`+name+`"}, "status": {"phase": "Running"}}`)
	i.wantReason(ready, "oc logs -n openshift-node sync-1")
	report("True", config)
	i.wantOver(ready)
	delete(i.store.Objects, sync.Path())

	ran := i.waitOf(podRan)
	if ran.Holds(t.Context()) == nil {
		t.Fatal("a pod that has only been made counts as having run")
	}
	// The store makes up no names.
	delete(i.store.Objects, (kube.Ref{Kind: "Pod", Namespace: render.NodeNamespace}).Path()+"/")
	probe := kube.Ref{Kind: "Pod", Namespace: render.NodeNamespace, Name: "probe"}
	i.put(probe, `{"metadata": {"name": "probe"}, "status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": "too many pods"}]}}`)
	i.wantReason(ran, "cannot be scheduled [too many pods]")
	i.put(probe, `{"metadata": {"name": "probe"}, "status": {"phase": "Running", "podIP": "10.128.0.2"}}`)
	i.store.Texts[probe.Path("log")] = ""
	i.wantOver(ran)
}
