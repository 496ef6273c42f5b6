package resourcetest

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

type tree = map[string]any

// Store is an API that keeps objects by path, and patches them as the real one
// does. Its lists heed field selectors, and no label selector.
type Store struct {
	*httptest.Server
	// Objects and Texts may be changed between requests. Texts are health checks and logs.
	Objects map[string]tree
	Texts   map[string]string
	// Refusals are the statuses that paths are answered with.
	Refusals map[string]int

	mu sync.Mutex
}

// NewAPI serves an empty store until the test ends.
func NewAPI(t *testing.T) (*api.Client, *Store) {
	t.Helper()
	s := &Store{Objects: map[string]tree{}, Texts: map[string]string{}}
	s.Server = httptest.NewTLSServer(s)
	t.Cleanup(s.Close)
	client, err := kube.New(kube.Endpoint{
		Address: s.Listener.Addr().String(), ServerName: "example.com",
		CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}),
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", address)
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return &api.Client{Client: client}, s
}

// Patch applies a JSON merge patch.
func Patch(object, with tree) {
	for key, value := range with {
		inner, isMapping := value.(tree)
		existing, wasMapping := object[key].(tree)
		switch {
		case value == nil:
			delete(object, key)
		case isMapping && wasMapping:
			Patch(existing, inner)
		default:
			object[key] = value
		}
	}
}

func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if status := s.Refusals[r.URL.Path]; status != 0 {
		w.WriteHeader(status)
		return
	}
	if text, found := s.Texts[r.URL.Path]; found {
		fmt.Fprint(w, text)
		return
	}
	var body tree
	_ = json.NewDecoder(r.Body).Decode(&body)
	at := strings.TrimSuffix(r.URL.Path, "/approval")
	answer := s.Objects[at]
	switch {
	case r.Method == http.MethodPost:
		s.Objects[at+"/"+kube.RefOf(body).Name], answer = body, body
	case slices.Contains([]string{"certificatesigningrequests", "pods", "poddisruptionbudgets", "events", "namespaces", "secrets"},
		path.Base(at)):
		answer = tree{"items": s.list(at, r.URL.Query().Get("fieldSelector"))}
	case answer == nil:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodDelete:
		delete(s.Objects, at)
	case body != nil:
		Patch(answer, body)
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *Store) list(collection, selector string) []tree {
	var items []tree
	for _, key := range slices.Sorted(maps.Keys(s.Objects)) {
		if path.Dir(key) == collection && selects(selector, s.Objects[key]) {
			items = append(items, s.Objects[key])
		}
	}
	return items
}

// selects knows terms of the form outer.inner=value.
func selects(selector string, object tree) bool {
	for term := range strings.SplitSeq(selector, ",") {
		field, value, _ := strings.Cut(term, "=")
		outer, inner, _ := strings.Cut(field, ".")
		if part, _ := object[outer].(tree); term != "" && part[inner] != value {
			return false
		}
	}
	return true
}
