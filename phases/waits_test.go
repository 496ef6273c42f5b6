package phases_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/md5"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// waitOf finds a step's first condition on the last host that has the step.
func (c *fakeCluster) waitOf(prefix string) *engine.Condition {
	parts := c.work(prefix).Parts
	return parts[slices.IndexFunc(parts, func(part engine.Part) bool { return part.Until != nil })].Until
}

// wantReason asks as the engine does, and wants the phrase in the diagnosis.
func (c *fakeCluster) wantReason(until *engine.Condition, phrase string) {
	c.t.Helper()
	why := until.Check(c.t.Context())
	if why == nil {
		c.t.Fatalf("the wait for %s is over", until.What)
	}
	if got := fmt.Sprint(engine.Problems(until.Diagnose(c.t.Context(), why))); !strings.Contains(got, phrase) {
		c.t.Errorf("the wait for %s: %v: no %q in %s", until.What, why, phrase, got)
	}
}

func (c *fakeCluster) wantOver(until *engine.Condition) {
	c.t.Helper()
	if why := until.Check(c.t.Context()); why != nil {
		c.t.Errorf("the wait for %s goes on: %v", until.What, why)
	}
}

func TestEveryWaitOnTheClusterBlamesAMissingEtcd(t *testing.T) {
	t.Parallel()
	c := newBareCluster(t)
	c.succeed(install, onlyInit)
	for _, h := range c.hosts {
		h.Program("docker", "")
		h.Program("timeout", "echo Connection refused; exit 1")
	}
	for _, name := range []string{
		"etcd/member", "master/api@m1", "master/controllers@m1", "master/sync-account", "node-join/kubelet", "node-join/node", "verify/pod",
	} {
		c.wantReason(c.waitOf(name), "has not yet created the container etcd")
	}
}

func TestTheWaitsOfANodeEndAsItComesUp(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	worker := c.hosts[firstNode]
	c.bash(worker, "rm $ROOT"+layout.CertificatesDir+"/*")
	delete(c.store.Objects, nodeRef(firstNode).Path())
	delete(c.store.Texts, nodeRef(firstNode).Path("proxy", "healthz"))
	c.succeed(install, onlyInit)
	const name, config = "n1.example.com", "kind: NodeConfig"
	node := kube.Ref{Kind: "Node", Name: name}
	report := func(ready, synced string) {
		c.put(node,
			fmt.Sprintf(`{"metadata": {"name": %q, "uid": "u", "annotations": {%q: "%x"}}, "status": {"conditions": [{"type": "Ready", "status": `+
				`%q, "message": "PLEG"}]}}`,
				name, render.SyncAnnotation, md5.Sum([]byte(synced)), ready))
	}

	joined := c.waitOf("node-join/kubelet@n1")
	c.wantReason(joined, "has not sent a CSR for a client certificate")
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: pki.NodeUser(name)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	worker.Program("openssl", "")
	for _, next := range [][2]string{{"client", "not sent a CSR for a server certificate"}, {"server", "has not registered"}} {
		worker.Write(layout.CertificatesDir+"/kubelet-"+next[0]+"-current.pem",
			string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), 0o600)
		c.wantReason(joined, next[1])
	}
	report("False", "")
	c.wantReason(joined, "the API cannot reach the kubelet at n1.example.com:10250")
	c.store.Texts[node.Path("proxy", "healthz")] = "ok"
	c.wantOver(joined)

	ready := c.waitOf("node-join/node@n1")
	c.wantReason(ready, "PLEG")
	report("True", "")
	c.put(kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: "node-config-compute"},
		fmt.Sprintf(`{"data": {%q: %q}}`, layout.NodeConfigKey, config))
	sync := kube.Ref{Kind: "Pod", Namespace: layout.NodeNamespace, Name: "sync-1"}
	c.put(sync, `{"metadata": {"name": "sync-1"}, "spec": {"nodeName": "`+name+`"}, "status": {"phase": "Running"}}`)
	c.wantReason(ready, "oc logs -n openshift-node sync-1")
	report("True", config)
	c.wantOver(ready)
	delete(c.store.Objects, sync.Path())

	ran := c.waitOf("verify/pod@n1")
	if ran.Check(t.Context()) == nil {
		t.Fatal("a pod that has only been made counts as having run")
	}
	// The store makes up no names.
	delete(c.store.Objects, (kube.Ref{Kind: "Pod", Namespace: layout.NodeNamespace}).Path()+"/")
	probe := kube.Ref{Kind: "Pod", Namespace: layout.NodeNamespace, Name: "probe"}
	c.put(probe,
		`{"metadata": {"name": "probe"}, "status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable", "message": `+
			`"too many pods"}]}}`)
	c.wantReason(ran, "cannot be scheduled [too many pods]")
	c.put(probe, `{"metadata": {"name": "probe"}, "status": {"phase": "Running", "podIP": "10.128.0.2"}}`)
	c.store.Texts[probe.Path("log")] = ""
	c.wantOver(ran)
}
