// Package heketitest is a mock of heketi's API for tests. It checks tokens and
// queues operations as heketi does, and runs no command on any server.
package heketitest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

type tree = map[string]any

// Server is an http.Handler. Its zero value asks for no key.
type Server struct {
	Key string
	// Broken is the name of a device that cannot be set up.
	Broken string

	mu sync.Mutex
	// objects are by collection and ID.
	objects map[string]map[string]tree
	queue   []*operation
}

type operation struct {
	polled bool
	result string
	err    error
}

// All lists a collection in the order of its making: clusters, nodes, devices or volumes.
func (s *Server) All(collection string) []map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.where(collection, "", nil)
}

func (s *Server) where(collection, field string, value any) (found []tree) {
	for _, id := range slices.Sorted(maps.Keys(s.objects[collection])) {
		if object := s.objects[collection][id]; object[field] == value {
			found = append(found, object)
		}
	}
	return found
}

func idsOf(objects []tree) (ids []any) {
	for _, object := range objects {
		ids = append(ids, object["id"])
	}
	return ids
}

func (s *Server) authentic(r *http.Request) bool {
	parts := strings.Split(strings.TrimPrefix(r.Header.Get("Authorization"), "bearer "), ".")
	if s.Key == "" || len(parts) != 3 {
		return s.Key == ""
	}
	mac := hmac.New(sha256.New, []byte(s.Key))
	mac.Write([]byte(parts[0] + "." + parts[1]))
	var claims struct {
		Iss, Qsh string
		Iat, Exp int64
	}
	payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
	now := time.Now().Unix()
	return parts[2] == base64.RawURLEncoding.EncodeToString(mac.Sum(nil)) && json.Unmarshal(payload, &claims) == nil &&
		claims.Iss == "admin" &&
		claims.Iat <= now && now < claims.Exp && claims.Qsh == fmt.Sprintf("%x", sha256.Sum256([]byte(r.Method+"&"+r.URL.Path)))
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	collection, id, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	answer := json.NewEncoder(w)
	switch object := maps.Clone(s.objects[collection][id]); {
	case !s.authentic(r):
		http.Error(w, "Invalid JWT token", http.StatusUnauthorized)
	case r.Method == http.MethodPost:
		s.create(w, r, collection)
	case collection == "queue":
		s.poll(w, r, id)
	case collection == "backup":
		_ = answer.Encode(s.objects)
	case collection == "clusters" && id == "":
		_ = answer.Encode(tree{"clusters": idsOf(s.where("clusters", "", nil))})
	case object == nil:
		http.Error(w, "Id not found", http.StatusNotFound)
	case collection == "clusters":
		object["nodes"] = idsOf(s.where("nodes", "cluster", id))
		object["volumes"] = idsOf(s.where("volumes", "cluster", id))
		_ = answer.Encode(object)
	case collection == "nodes":
		object["devices"] = s.where("devices", "node", id)
		fallthrough
	default:
		_ = answer.Encode(object)
	}
}

func (s *Server) create(w http.ResponseWriter, r *http.Request, collection string) {
	var object tree
	if json.NewDecoder(r.Body).Decode(&object) != nil {
		http.Error(w, "request unable to be parsed", http.StatusUnprocessableEntity)
		return
	}
	id, err := fmt.Sprintf("%032x", len(s.queue)), s.validate(collection, object)
	op := &operation{err: err, result: "/" + collection + "/" + id}
	if s.queue = append(s.queue, op); err == nil {
		if s.objects == nil {
			s.objects = map[string]map[string]tree{"clusters": {}, "nodes": {}, "devices": {}, "volumes": {}}
		}
		object["id"], s.objects[collection][id] = id, object
	}
	if collection == "clusters" {
		w.WriteHeader(http.StatusCreated)
		_ = json.NewEncoder(w).Encode(object)
		return
	}
	if collection == "devices" {
		op.result = ""
	}
	http.Redirect(w, r, fmt.Sprint("/queue/", len(s.queue)-1), http.StatusAccepted)
}

func (s *Server) validate(collection string, object tree) error {
	switch collection {
	case "nodes":
		if zone, _ := object["zone"].(float64); zone < 1 || s.objects["clusters"][fmt.Sprint(object["cluster"])] == nil {
			return errors.New("validation failed")
		}
	case "devices":
		if object["name"] == s.Broken || s.objects["nodes"][fmt.Sprint(object["node"])] == nil {
			return fmt.Errorf("setup of device %s failed", object["name"])
		}
	case "volumes":
		return s.place(object)
	}
	return nil
}

// place puts a volume in the first pool that it may be in, if that has a server with a device for each copy.
func (s *Server) place(volume tree) error {
	pools, _ := volume["clusters"].([]any)
	if pools = append(pools, idsOf(s.where("clusters", "", nil))...); len(pools) == 0 {
		return errors.New("no clusters configured")
	}
	if volume["cluster"] = pools[0]; volume["name"] == "" {
		volume["name"] = fmt.Sprint("vol_", len(s.queue))
	}
	copies := 3
	if durability, _ := volume["durability"].(tree); durability["type"] == "none" {
		copies = 1
	}
	usable := slices.DeleteFunc(s.where("nodes", "cluster", pools[0]), func(node tree) bool {
		return s.where("devices", "node", node["id"]) == nil
	})
	if len(usable) < copies {
		return errors.New("no space")
	}
	return nil
}

// poll has each operation pending once.
func (s *Server) poll(w http.ResponseWriter, r *http.Request, id string) {
	var at int
	_, _ = fmt.Sscan(id, &at)
	switch op := s.queue[at]; {
	case !op.polled:
		op.polled = true
		w.Header().Set("X-Pending", "true")
	case op.err != nil:
		http.Error(w, op.err.Error(), http.StatusInternalServerError)
	case op.result == "":
		w.WriteHeader(http.StatusNoContent)
	default:
		http.Redirect(w, r, op.result, http.StatusSeeOther)
	}
}
