package diagnose

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// joining is a world whose kubelet is starting, and has no certificate.
func joining(t *testing.T) *world {
	w := newWorld(t)
	w.worker.set("origin-node.service", "ActiveState=activating\nJob=7\n")
	w.node.Approvals = []*api.CSRApproval{{
		API: w.node.API, Host: w.node.Host, Purpose: api.ClientCertificate, NodeName: "n1", Bootstrapper: "bootstrapper",
		CertificatesDir: w.worker.Root,
	}}
	return w
}

func (w *world) request(nodeName, requester, conditions string) {
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		w.t.Fatal(err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader,
		&x509.CertificateRequest{Subject: pkix.Name{CommonName: pki.NodeUser(nodeName), Organization: []string{"system:nodes"}}}, key)
	if err != nil {
		w.t.Fatal(err)
	}
	w.put(kube.Ref{Kind: "CertificateSigningRequest", Name: "csr-1"},
		fmt.Sprintf(`{"spec": {"request": %q, "username": %q, "usages": ["client auth"]}, "status": {"conditions": [%s]}}`,
			base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})), requester, conditions))
}

// asking has the request arrive after the first look, and be examined as a step would.
func (w *world) asking(nodeName, requester, conditions string) event {
	return func(second int) {
		if len(w.store.Objects) == 1 && second > 0 {
			w.request(nodeName, requester, conditions)
		}
		if _, err := w.node.Approvals[0].Observe(w.t.Context()); err != nil {
			w.t.Fatal(err)
		}
	}
}

func TestANodeThatDoesNotJoinIsTracedToItsLayer(t *testing.T) {
	t.Run("the control plane", func(t *testing.T) {
		w := joining(t)
		w.stop("api", "8443")
		w.worker.close("8443", "Connection refused")
		w.wantVerdict(w.node.Joined, w.complaining("api", "ErrImagePull: not found"), "{m1 the control plane is down: the kubelet cannot pull")
	})
	t.Run("the route", func(t *testing.T) {
		w := joining(t)
		w.worker.close("8443", "No route to host")
		w.worker.log("E0101 certificate_manager.go:299] dial tcp 192.0.2.11:8443: no route")
		w.wantVerdict(w.node.Joined, nil, "the node cannot reach the API at m1:8443: no route to host", "dial tcp 192.0.2.11:8443")
	})
	t.Run("the name", func(t *testing.T) {
		w := joining(t)
		w.worker.close("8443", "Name or service not known")
		w.wantVerdict(w.node.Joined, nil, "cannot resolve the API hostname m1")
	})
	t.Run("no request", func(t *testing.T) {
		w := joining(t)
		w.wantVerdict(w.node.Joined, func(int) {
			w.worker.log("E0101 cannot create certificate signing request: Unauthorized")
		}, "has not sent a CSR for a client certificate", "Unauthorized")
	})
	t.Run("a request under another name", func(t *testing.T) {
		w := joining(t)
		w.worker.Program("uname", "echo renamed")
		w.wantVerdict(w.node.Joined, w.asking("renamed", "bootstrapper", ""), "is trying to join as renamed instead of n1")
	})
	t.Run("a pending request", func(t *testing.T) {
		w := joining(t)
		w.wantVerdict(w.node.Joined, w.asking("n1", "stranger", ""), "csr-1 is pending, and shiftctl did not approve it", "stranger")
	})
	t.Run("a denied request", func(t *testing.T) {
		w := joining(t)
		w.wantVerdict(w.node.Joined, w.asking("n1", "bootstrapper", `{"type": "Denied", "reason": "Policy"}`), "csr-1 was denied", "Policy")
	})
	t.Run("a request that is approved and not issued", func(t *testing.T) {
		w := joining(t)
		w.master.set("logs/c0", `W0101 controllermanager.go:1] Skipping "csrsigning"`)
		w.wantVerdict(w.node.Joined, w.asking("n1", "bootstrapper", `{"type": "Approved"}`), "have not issued the certificate",
			`Skipping "csrsigning"`)
	})
	t.Run("the registration", func(t *testing.T) {
		w := newWorld(t)
		delete(w.store.Objects, w.node.ref().Path())
		w.wantVerdict(w.node.Joined, func(int) {
			w.worker.log(`E0101 Unable to register node "n1": invalid label`)
		}, "has not registered as n1", "invalid label")
	})
	t.Run("the way back", func(t *testing.T) {
		w := newWorld(t)
		clear(w.store.Texts)
		w.master.close("10250", "No route to host")
		w.worker.listen("10250")
		w.wantVerdict(w.node.Joined, nil, "the API cannot reach the kubelet at n1:10250: no route to host")
	})
}

func TestASlowNodeIsWaitedFor(t *testing.T) {
	t.Run("it has not asked yet", func(t *testing.T) {
		w := joining(t)
		w.wantStillWaiting(w.node.Joined, nil, "has not sent a CSR")
	})
	t.Run("it failed to ask only at first", func(t *testing.T) {
		w := joining(t)
		w.worker.log("E0101 cannot create certificate signing request: connection refused")
		w.wantStillWaiting(w.node.Joined, nil, "has not sent a CSR")
	})
	t.Run("the controllers are being elected", func(t *testing.T) {
		w := joining(t)
		w.wantStillWaiting(w.node.Joined, w.asking("n1", "bootstrapper", `{"type": "Approved"}`), "have not issued")
	})
	t.Run("it does not listen yet", func(t *testing.T) {
		w := newWorld(t)
		clear(w.store.Texts)
		w.master.close("10250", "Connection refused")
		w.wantStillWaiting(w.node.Joined, nil, "cannot reach the kubelet")
	})
}

func TestANodeWithoutANetworkWaitsOnlyForAPlugin(t *testing.T) {
	w := newWorld(t)
	w.node.NetworkDir = w.worker.Path("net.d")
	w.put(w.node.ref(), `{"status": {"conditions": [{"type": "Ready", "status": "False", "message": "cni config uninitialized"}]}}`)
	plugin := kube.Ref{Kind: "Pod", Name: "plugin"}
	w.put(plugin, `{"spec": {"nodeName": "n1", "hostNetwork": true}}`)
	w.wantStillWaiting(w.node.Ready, nil, "Install your network plugin")
	delete(w.store.Objects, plugin.Path())
	w.worker.set("net.d/plugin.conf", "")
	w.wantStillWaiting(w.node.Ready, nil, "Install your network plugin")
	w.node.NetworkDir = w.worker.Path("empty")
	w.wantVerdict(w.node.Ready, nil, "no network plugin pod runs on the node")
}
