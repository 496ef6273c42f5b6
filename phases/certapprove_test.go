package phases_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/phases"
)

// pendingRequest is a kubelet's. One with an address is for its serving certificate.
type pendingRequest struct{ name, node, requester, address string }

func (c *fakeCluster) submit(request pendingRequest) render.Object {
	template := x509.CertificateRequest{Subject: pkix.Name{CommonName: pki.NodeUser(request.node), Organization: []string{"system:nodes"}}}
	purpose := api.ClientCertificate
	if request.address != "" {
		template.DNSNames = []string{request.node}
		template.IPAddresses = []net.IP{net.ParseIP(request.address)}
		purpose = api.ServingCertificate
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		c.t.Fatal(err)
	}
	der, err := x509.CreateCertificateRequest(rand.Reader, &template, key)
	if err != nil {
		c.t.Fatal(err)
	}
	object := render.Object{"metadata": render.Object{"name": request.name, "uid": request.name}, "spec": render.Object{
		"request": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), "username": request.requester,
		"usages": []string{"digital signature", "key encipherment", purpose + " auth"},
	}}
	c.store.Objects[kube.Ref{Kind: "CertificateSigningRequest", Name: request.name}.Path()] = object
	return object
}

func TestCertsApproveTakesOnlyWhatAHostBearsOut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, threeMembers)
	const address, bootstrapper = "192.0.2.77", "system:serviceaccount:" + layout.InfraNamespace + ":" + layout.BootstrapAccount
	c.hosts[firstNode].Program("ip", "echo 2: eth0 inet "+address+"/24")
	requests := map[string]render.Object{}
	for _, request := range []pendingRequest{
		{"client", firstNode, pki.NodeUser(firstNode), ""},
		{"serving", firstNode, pki.NodeUser(firstNode), address},
		{"of-a-master", secondMaster, pki.AdminUser, ""},
		{"other-address", firstNode, pki.NodeUser(firstNode), "192.0.2.99"},
		{"for-a-neighbour", secondNode, pki.NodeUser(firstNode), ""},
		{"joined-already", firstNode, bootstrapper, ""},
		{"stranger", "n9.example.com", bootstrapper, ""},
	} {
		requests[request.name] = c.submit(request)
	}
	var changes []string
	c.sees = func(event engine.Event) bool {
		if event.Kind == engine.Changed {
			changes = append(changes, event.Message)
		}
		return false
	}
	for _, wantChanges := range []int{3, 0} {
		changes = nil
		said := c.succeed(plain(phases.ApproveRequests), whole)
		c.wantSaid(said, "left pending: other-address", "192.0.2.99", "left pending: for-a-neighbour", "the CSR was sent by "+
			pki.NodeUser(firstNode),
			"left pending: joined-already", "bootstrap token", "left pending: stranger", "not in the inventory, or is outside --limit")
		var approved []string
		for name, request := range requests {
			if request["status"] != nil {
				approved = append(approved, name)
			}
		}
		if slices.Sort(approved); strings.Join(approved, " ") != "client of-a-master serving" || len(changes) != wantChanges ||
			strings.Count(said, "left pending") != 4 {
			t.Errorf("%q are approved, by %q; it said:\n%s", approved, changes, said)
		}
	}
}
