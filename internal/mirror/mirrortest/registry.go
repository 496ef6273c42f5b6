// Package mirrortest runs registries on loopback, inside a test.
package mirrortest

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// User is the one that a registry with a password knows.
const User = "builder"

// Config says what a registry asks of its clients.
type Config struct {
	Password string
	// Tokens has the login exchanged for a token, as the large registries do.
	Tokens    bool
	PlainHTTP bool
}

// Registry keeps its images in memory.
type Registry struct {
	Host string
	// CAFile has its certificate, which no system trusts.
	CAFile string

	t     *testing.T
	store http.Handler
	hook  atomic.Pointer[Hook]
}

// Hook sees each request that has logged in, and says whether it has answered it.
type Hook func(http.ResponseWriter, *http.Request) bool

// Start runs a registry until the test ends.
func Start(t *testing.T, config Config) *Registry {
	quiet := log.New(io.Discard, "", 0)
	r := &Registry{t: t, store: registry.New(registry.Logger(quiet)), CAFile: filepath.Join(t.TempDir(), "ca.crt")}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !config.admits(w, request) {
			return
		}
		if hook := r.hook.Load(); hook == nil || *hook == nil || !(*hook)(w, request) {
			r.store.ServeHTTP(w, request)
		}
	}))
	server.Config.ErrorLog, r.Host = quiet, server.Listener.Addr().String()
	t.Cleanup(server.Close)
	if config.PlainHTTP {
		server.Start()
		return r
	}
	server.StartTLS()
	if err := os.WriteFile(r.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return r
}

func (c Config) admits(w http.ResponseWriter, request *http.Request) bool {
	user, password, _ := request.BasicAuth()
	known := user == User && password == c.Password
	switch {
	case c.Password == "", known && !c.Tokens, c.Tokens && request.Header.Get("Authorization") == "Bearer granted":
		return true
	case known && request.URL.Path == "/token":
		fmt.Fprint(w, `{"token": "granted"}`)
		return false
	case c.Tokens:
		w.Header().Set("WWW-Authenticate", `Bearer realm="https://`+request.Host+`/token",service="test"`)
	default:
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
	}
	w.WriteHeader(http.StatusUnauthorized)
	return false
}

// SetHook replaces the hook; nil removes it.
func (r *Registry) SetHook(hook Hook) { r.hook.Store(&hook) }

func (r *Registry) ask(method, path string, mediaType types.MediaType, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "/v2/"+path, strings.NewReader(body))
	answer := httptest.NewRecorder()
	request.Header.Set("Content-Type", string(mediaType))
	r.store.ServeHTTP(answer, request)
	if method != http.MethodGet && answer.Code != http.StatusCreated {
		r.t.Fatalf("%s %s: %d %s", method, path, answer.Code, answer.Body)
	}
	return answer
}

// Get gives what is at a path below /v2/ after its media type, or nothing.
func (r *Registry) Get(path string) string {
	answer := r.ask(http.MethodGet, path, "", "")
	switch {
	case answer.Code != http.StatusOK:
		return ""
	case strings.Contains(path, "/manifests/"):
		return answer.Header().Get("Content-Type") + "\n" + answer.Body.String()
	default:
		return answer.Body.String()
	}
}

// Image is an image that a registry was given.
type Image struct {
	Digest   string
	Blobs    []string
	Children []string
	size     int
}

const blobSize = 200_000

func digestOf(content string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))) }

func (r *Registry) addBlobs(repository string, count int) (digests []string) {
	for range count {
		content := make([]byte, blobSize)
		_, _ = rand.Read(content)
		digests = append(digests, digestOf(string(content)))
		r.ask(http.MethodPost, repository+"/blobs/uploads/?digest="+digestOf(string(content)), "", string(content))
	}
	return digests
}

// AddManifest stores any text as a manifest.
func (r *Registry) AddManifest(repository, tag string, mediaType types.MediaType, text string) Image {
	r.ask(http.MethodPut, repository+"/manifests/"+tag, mediaType, text)
	return Image{Digest: digestOf(text), size: len(text)}
}

// AddSchema2 stores an image of random blobs: a configuration and two layers.
func (r *Registry) AddSchema2(repository, tag string) Image {
	blobs := r.addBlobs(repository, 3)
	part := func(mediaType types.MediaType, digest string) string {
		return fmt.Sprintf(`{"mediaType": %q, "size": %d, "digest": %q}`, mediaType, blobSize, digest)
	}
	image := r.AddManifest(repository, tag, types.DockerManifestSchema2,
		fmt.Sprintf(`{"schemaVersion": 2,  "mediaType": %q, "config": %s, "layers": [%s, %s]}`,
			types.DockerManifestSchema2, part(types.DockerConfigJSON, blobs[0]), part(types.DockerLayer, blobs[1]),
			part(types.DockerLayer, blobs[2])))
	image.Blobs = blobs
	return image
}

// AddSchema1 stores a signed manifest, whose digest is that of its payload. The signature proves nothing.
func (r *Registry) AddSchema1(repository, tag string) Image {
	blobs := r.addBlobs(repository, 2)
	head := fmt.Sprintf(`{"schemaVersion": 1, "name": %q, "tag": %q, "fsLayers": [{"blobSum": %q}, {"blobSum": %q}, {"blobSum": %[3]q}]`,
		repository, tag, blobs[0], blobs[1])
	encode := base64.RawURLEncoding.EncodeToString
	protected := encode(fmt.Appendf(nil, `{"formatLength": %d, "formatTail": %q}`, len(head), encode([]byte("\n}"))))
	r.AddManifest(repository, tag, types.DockerManifestSchema1Signed,
		fmt.Sprintf("%s, \"signatures\": [{\"protected\": %q}]\n}", head, protected))
	return Image{Digest: digestOf(head + "\n}"), Blobs: blobs}
}

// AddList stores a manifest list of two architectures.
func (r *Registry) AddList(repository, tag string) Image {
	var blobs, children, entries []string
	for _, architecture := range []string{"amd64", "ppc64le"} {
		child := r.AddSchema2(repository, tag+"-"+architecture)
		blobs, children = append(blobs, child.Blobs...), append(children, child.Digest)
		entries = append(entries, fmt.Sprintf(`{"mediaType": %q, "size": %d, "digest": %q, "platform": {"os": "linux", "architecture": %q}}`,
			types.DockerManifestSchema2, child.size, child.Digest, architecture))
	}
	image := r.AddManifest(repository, tag, types.DockerManifestList,
		fmt.Sprintf(`{"schemaVersion": 2, "mediaType": %q, "manifests": [%s]}`, types.DockerManifestList, strings.Join(entries, ", ")))
	image.Blobs, image.Children = blobs, children
	return image
}
