package api_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/step"
)

type tree = map[string]any

func TestAnObjectIsComparedByTheFieldsThatAreSet(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	daemonSet := func(image string) api.Object {
		return api.Object{API: apiClient, Want: resourcetest.Parse(`{"kind": "DaemonSet", "metadata": {"namespace": "n", "name": "d"},
			"spec": {"minReadySeconds": 1, "containers": [{"name": "c", "image": "` + image + `"}]}}`)}
	}
	resourcetest.WantChanges(t, daemonSet("one"), "create DaemonSet n/d")
	live := s.Objects[kube.RefOf(daemonSet("").Want).Path()]
	// The server's defaults, and a hand edit.
	resourcetest.Patch(live,
		resourcetest.Parse(`{"status": {"ready": 1}, "spec": {"minReadySeconds": 5, "containers": [{"name": "c", "image": "one", `+
			`"imagePullPolicy": "Always"}]}}`))
	resourcetest.WantChanges(t, daemonSet("one"))
	resourcetest.WantChanges(t, daemonSet("two"), "update DaemonSet n/d")
	if got := fmt.Sprint(live["spec"]); got != "map[containers:[map[image:two name:c]] minReadySeconds:5]" {
		t.Error(got)
	}
}

func TestANodeLosesOnlyTheLabelsThatItWasGiven(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	node := func(labels, spec string) api.Object {
		return api.Object{
			API: apiClient, MadeElsewhere: true,
			Want: resourcetest.Parse(`{"kind": "Node", "metadata": {"name": "n", "labels": ` + labels + `}, "spec": ` + spec + `}`),
		}
	}
	if got, err := resourcetest.Converge(t, node("{}", "{}")); err == nil {
		t.Fatalf("a Node was made: %q", got)
	}
	live := resourcetest.Parse(`{"kind": "Node", "metadata": {"name": "n", "labels": {"own": "x"}}, "spec": {"podCIDR": "p"}}`)
	s.Objects["/api/v1/nodes/n"] = live
	resourcetest.WantChanges(t, node(`{"zone": "a"}`, `{"unschedulable": true}`), "update Node n")
	resourcetest.WantChanges(t, node(`{"rack": "1"}`, `{}`), "update Node n")
	if got := fmt.Sprint(live["metadata"].(tree)["labels"], live["spec"]); got != "map[own:x rack:1] map[podCIDR:p]" {
		t.Error(got)
	}
	resourcetest.Patch(live, resourcetest.Parse(`{"spec": {"unschedulable": true}}`))
	resourcetest.WantChanges(t, node(`{"rack": "2"}`, `{}`), "update Node n")
	if live["spec"].(tree)["unschedulable"] != true {
		t.Error("a node that was cordoned by hand was uncordoned")
	}
}

func TestAConfigMapsDocumentIsMergedByKey(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	group := func(text string) api.Object {
		return api.Object{
			API: apiClient, Document: "doc",
			Want: tree{"kind": "ConfigMap", "metadata": tree{"namespace": "n", "name": "g"}, "data": tree{"doc": text}},
		}
	}
	resourcetest.WantChanges(t, group("a: 1\nb: 1\n"), "create ConfigMap n/g")
	data := s.Objects["/api/v1/namespaces/n/configmaps/g"]["data"].(tree)
	data["doc"] = "a: 9\nb: 1\n"
	resourcetest.WantChanges(t, group("a: 1\nb: 2\n"), "update ConfigMap n/g")
	if _, err := resourcetest.Converge(t, group("a: 3\nb: 2\n")); err == nil ||
		!strings.HasPrefix(err.Error(), "a in ConfigMap n/g was edited by hand") || data["doc"] != "a: 9\nb: 2\n" {
		t.Errorf("%v; %q", err, data["doc"])
	}
}

func TestAGrantKeepsOtherUsers(t *testing.T) {
	apiClient, s := resourcetest.NewAPI(t)
	live := resourcetest.Parse(`{"metadata": {"resourceVersion": "1"}, "users": ["other"]}`)
	s.Objects[kube.Ref{Kind: "SecurityContextConstraints", Name: "p"}.Path()] = live
	resourcetest.WantChanges(t, api.Grant{API: apiClient, Constraint: "p", Namespace: "n", Account: "a"},
		"add system:serviceaccount:n:a to SecurityContextConstraints p")
	if got := fmt.Sprint(live["users"]); got != "[other system:serviceaccount:n:a]" {
		t.Error(got)
	}
}

func TestCheckModeListsObjectsOfAnAPIThatIsNotThere(t *testing.T) {
	apiClient, server := resourcetest.NewAPI(t)
	server.Close()
	want := api.Object{API: apiClient, Want: resourcetest.Parse(`{"kind": "Namespace", "metadata": {"name": "n"}}`)}
	for check, status := range map[bool]engine.Status{true: engine.Skipped, false: engine.Failed} {
		summary, _ := engine.Run(t.Context(), []engine.Phase{
			{Name: "p", Steps: []engine.Step{{Name: "s", Work: func() engine.Work { return step.Apply(want) }}}},
		}, engine.Options{Check: check})
		if got := summary.Phases[0].Status; got != status {
			t.Errorf("check %v: %s", check, got)
		}
	}
}

func TestOnlyRequestsThatTheHostBearsOutAreApproved(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	subject := func(node string) pkix.Name {
		return pkix.Name{CommonName: "system:node:" + node, Organization: []string{"system:nodes"}}
	}
	const client, serving, own = api.ClientCertificate, api.ServingCertificate, "system:node:n1"
	for name, test := range map[string]struct {
		purpose, node, requester, address string
		joined, approved                  bool
	}{
		"a first request":                     {client, "n1", "bootstrapper", "", false, true},
		"a renewal":                           {client, "n1", own, "", true, true},
		"a serving certificate":               {serving, "n1", own, "192.0.2.21", true, true},
		"the token, for a node that joined":   {client, "n1", "bootstrapper", "", true, false},
		"the token, for a serving one":        {serving, "n1", "bootstrapper", "192.0.2.21", false, false},
		"a host outside the inventory":        {client, "n9", "bootstrapper", "", false, false},
		"another node, in this one's name":    {client, "n1", "system:node:n2", "", false, false},
		"an address that the host lacks":      {serving, "n1", own, "192.0.2.11", true, false},
		"an address in a client certificate ": {client, "n1", own, "192.0.2.21", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			apiClient, s := resourcetest.NewAPI(t)
			m := resourcetest.New(t)
			m.Program("ip", `echo '2: eth0 inet 192.0.2.21/24 scope global eth0'`)
			m.Program("openssl", "")
			if test.joined {
				template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: subject("n1"), NotAfter: time.Now().Add(time.Hour)}
				der, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
				m.Write("kubelet-client-current.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), 0o600)
			}
			template := &x509.CertificateRequest{Subject: subject(test.node)}
			if test.address != "" {
				template.IPAddresses = []net.IP{net.ParseIP(test.address)}
			}
			der, _ := x509.CreateCertificateRequest(rand.Reader, template, key)
			request := tree{"metadata": tree{"name": "r", "uid": "u"}, "spec": tree{
				"request": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der}), "username": test.requester,
				"usages": []string{"digital signature", "key encipherment", test.purpose + " auth"},
			}}
			s.Objects[kube.Ref{Kind: "CertificateSigningRequest", Name: "r"}.Path()] = request

			_, err := resourcetest.Converge(t, &api.CSRApproval{
				API: apiClient, Host: m.Host(), Purpose: test.purpose, NodeName: "n1", Bootstrapper: "bootstrapper", CertificatesDir: m.Root,
			})
			if approved := request["status"] != nil; err != nil || approved != test.approved {
				t.Errorf("approved: %v (%v)", approved, err)
			}
		})
	}
}
