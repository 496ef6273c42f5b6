package bench

import (
	"crypto/ed25519"
	"crypto/md5"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

type tree = map[string]any

// The times that a model's kubelet takes.
const (
	requestTime = time.Second
	readyTime   = 5 * time.Second
)

// modelAPI stands for etcd, the API, the controllers and the kubelets. It serves the certificates that the master was given.
type modelAPI struct {
	fleet *fleet
	conns chan net.Conn
	ended chan struct{}

	mu sync.Mutex
	// objects are kept encoded, by collection and name.
	objects map[string]map[string]json.RawMessage
	// approved holds the requests that are waited for.
	approved map[string]chan struct{}
}

func newModelAPI(f *fleet) (*modelAPI, *http.Server) {
	a := &modelAPI{
		fleet: f, conns: make(chan net.Conn), ended: make(chan struct{}), objects: map[string]map[string]json.RawMessage{},
		approved: map[string]chan struct{}{},
	}
	server := &http.Server{Handler: a, ErrorLog: log.New(io.Discard, "", 0),
		TLSConfig: &tls.Config{GetCertificate: func(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
			// Only etcd is dialled by its address.
			pair := map[bool]pki.Pair{true: pki.EtcdServer, false: pki.APIServer}[hello.ServerName == ""]
			cert, _ := f.hosts[0].read(pair.Cert())
			key, _ := f.hosts[0].read(pair.Key())
			loaded, err := tls.X509KeyPair(cert, key)
			return &loaded, err
		}}}
	go func() { _ = server.ServeTLS(a, "", "") }()
	for _, ref := range []kube.Ref{
		{Kind: "Namespace", Name: layout.NodeNamespace}, {Kind: "Role", Namespace: layout.NodeNamespace, Name: render.NodeConfigReader},
		{Kind: "SecurityContextConstraints", Name: "privileged"},
	} {
		a.put(ref.Path(), tree{"metadata": tree{"name": ref.Name}})
	}
	a.put(kube.Ref{Kind: "ServiceAccount", Namespace: layout.InfraNamespace, Name: "node-bootstrapper"}.Path(),
		tree{"secrets": []tree{{"name": "token"}}})
	for _, project := range []string{layout.InfraNamespace, layout.NodeNamespace} {
		a.put(kube.Ref{Kind: "Secret", Namespace: project, Name: "token"}.Path(), tree{"data": tree{"token": []byte("a-model-token")}})
	}
	return a, server
}

func (a *modelAPI) dial() net.Conn {
	near, far := net.Pipe()
	select {
	case a.conns <- far:
	case <-a.ended:
		far.Close()
	}
	return near
}

func (a *modelAPI) Accept() (net.Conn, error) {
	select {
	case conn := <-a.conns:
		return conn, nil
	case <-a.ended:
		return nil, net.ErrClosed
	}
}

func (a *modelAPI) Close() error {
	close(a.ended)
	return nil
}
func (a *modelAPI) Addr() net.Addr { return new(net.TCPAddr) }

// put patches what is there.
func (a *modelAPI) put(at string, patch tree) {
	a.mu.Lock()
	defer a.mu.Unlock()
	collection, name := path.Split(at)
	if a.objects[collection] == nil {
		a.objects[collection] = map[string]json.RawMessage{}
	}
	object := tree{}
	_ = json.Unmarshal(a.objects[collection][name], &object)
	resourcetest.Patch(object, patch)
	a.objects[collection][name], _ = json.Marshal(object)
}

func (a *modelAPI) get(at string) []byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	collection, name := path.Split(at)
	if items := a.objects[at+"/"]; items != nil || strings.HasSuffix(name, "s") && a.objects[collection] == nil {
		list := []byte(`{"items": [ `)
		for _, item := range items {
			list = append(append(list, item...), ',')
		}
		return append(list[:len(list)-1], "]}"...)
	}
	return a.objects[collection][name]
}

func (a *modelAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.fleet.requests.Add(1)
	var body tree
	_ = json.NewDecoder(r.Body).Decode(&body)
	at := r.URL.Path
	answer := []byte("{}")
	switch {
	case strings.Contains(at, "/health"):
		answer = []byte(`{"health": "true", "status": "ok"}`)
	case at == "/members":
		answer = fmt.Appendf(nil, `[{"id": 1, "name": %q, "peerURLs": ["https://%s:2380"], "clientURLs": ["https://%[2]s:2379"]}]`,
			a.fleet.hosts[0].name, a.fleet.hosts[0].ip)
	case path.Base(at) == "approval":
		a.put(path.Dir(at), tree{"status": body["status"]})
		a.mu.Lock()
		close(a.approved[path.Dir(at)])
		a.mu.Unlock()
	case r.Method == http.MethodPost:
		if path.Base(at) == "serviceaccounts" {
			body["secrets"] = []tree{{"name": "token"}}
		}
		a.put(at+"/"+kube.RefOf(body).Name, body)
	case body != nil:
		a.put(at, body)
	default:
		answer = a.get(at)
	}
	w.Header().Set("Content-Type", "application/json")
	if answer == nil {
		w.WriteHeader(http.StatusNotFound)
	}
	a.fleet.served.Add(int64(len(answer)))
	_, _ = w.Write(answer)
}

// kubeletKey is RSA because a request's signature is checked, which is part of the cost.
var kubeletKey = sync.OnceValue(func() *rsa.PrivateKey { return must(rsa.GenerateKey(rand.Reader, 2048)) })

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runKubelet asks for each certificate in turn, registers, and is Ready with its group's configuration a while later.
func (a *modelAPI) runKubelet(h *modelHost) {
	subject := pkix.Name{CommonName: pki.NodeUser(h.name), Organization: []string{"system:nodes"}}
	node := kube.Ref{Kind: "Node", Name: h.name}.Path()
	for _, purpose := range []string{"client", "server"} {
		time.Sleep(requestTime)
		request := must(x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: subject}, kubeletKey()))
		name := "csr-" + purpose + "-" + h.name
		at, approved := kube.Ref{Kind: "CertificateSigningRequest", Name: name}.Path(), make(chan struct{})
		a.mu.Lock()
		a.approved[at] = approved
		a.mu.Unlock()
		a.put(at, tree{"metadata": tree{"name": name, "uid": name}, "spec": tree{
			"request": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}), "username": subject.CommonName,
			"usages": []string{purpose + " auth"},
		}})
		select {
		case <-approved:
		case <-a.ended:
			return
		}
		template := &x509.Certificate{Subject: subject, NotAfter: time.Now().AddDate(1, 0, 0)}
		issued := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(
			rand.Reader, template, template, kubeletKey().Public(), ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))})
		a.put(at, tree{"status": tree{"certificate": issued}})
		a.put(node, tree{"metadata": tree{"name": h.name}})
		h.mu.Lock()
		h.has["kubelet-"+purpose+"-current.pem"] = string(issued)
		h.mu.Unlock()
	}
	time.Sleep(readyTime)
	config, _ := h.read(layout.NodeDir + "/" + layout.NodeConfigKey)
	a.put(node, tree{
		"metadata": tree{"annotations": tree{render.SyncAnnotation: fmt.Sprintf("%x", md5.Sum(config))}},
		"status":   tree{"conditions": []tree{{"type": "Ready", "status": "True"}}},
	})
	h.mu.Lock()
	h.readyAt = time.Now()
	h.mu.Unlock()
}
