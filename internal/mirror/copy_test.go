package mirror_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/shiftctl/shiftctl/internal/mirror"
	"github.com/shiftctl/shiftctl/internal/mirror/mirrortest"
)

func TestEveryKindOfManifestKeepsItsDigest(t *testing.T) {
	for _, way := range []string{"direct", "archive"} {
		t.Run(way, func(t *testing.T) {
			w, dir := newWorld(t), t.TempDir()
			images := []mirrortest.Image{
				w.source.AddSchema1("okd/one", "v1"), w.source.AddSchema2("okd/two", "v1"), w.source.AddList("okd/list", "v1"),
				w.source.AddSchema2("okd/pinned", "v1"),
			}
			paths := []string{"okd/one:v1", "okd/two:v1", "okd/list:v1", "okd/pinned@" + images[3].Digest}
			run := func(status string) (results []mirror.Result) {
				if way == "archive" {
					w.expect(w.pack(t.Context(), dir, paths...), status, status, status, status)
					results = w.unpack(dir)
				} else {
					results = w.direct(paths...)
				}
				w.expect(results, status, status, status, status)
				return results
			}
			for i, result := range run("copied") {
				if result.Digest != images[i].Digest {
					t.Errorf("%s has %s, want %s", paths[i], result.Digest, images[i].Digest)
				}
				repository, version, _ := strings.Cut(strings.Replace(paths[i], "@", ":", 1), ":")
				w.expectMirrored(repository, version, images[i])
			}

			w.source.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
				if strings.Contains(r.URL.Path, "/blobs/") {
					t.Errorf("a second run fetches %s", r.URL.Path)
				}
				return false
			})
			w.target.SetHook(func(_ http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodGet && r.Method != http.MethodHead {
					t.Errorf("a second run sends %s %s", r.Method, r.URL.Path)
				}
				return false
			})
			run("present")
		})
	}
}

func TestATagThatHasMovedIsCopiedAgain(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	for range 2 {
		image := w.source.AddSchema2("okd/pod", "v1")
		w.expect(w.pack(t.Context(), dir, "okd/pod:v1"), "copied")
		w.expect(w.unpack(dir), "copied")
		w.expectMirrored("okd/pod", "v1", image)
	}
}

// cutShort sends half of a blob, and then drops the connection.
func cutShort(registry *mirrortest.Registry, digest string, meanwhile func()) mirrortest.Hook {
	content := registry.Get("okd/pod/blobs/" + digest)
	return func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, digest) {
			return false
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = io.WriteString(w, content[:len(content)/2])
		meanwhile()
		panic(http.ErrAbortHandler)
	}
}

func TestABrokenCopyContinuesWithWhatIsMissing(t *testing.T) {
	w := newWorld(t)
	image := w.source.AddSchema2("okd/pod", "v1")
	w.source.AddSchema2("okd/node", "v1")
	w.source.SetHook(cutShort(w.source, image.Blobs[1], func() {}))
	w.expect(w.direct("okd/pod:v1", "okd/node:v1"), "unreachable: reading the blob "+image.Blobs[1], "copied")
	if w.retries != 2 || w.target.Get("sub/path/okd/pod/manifests/v1")+w.target.Get("sub/path/okd/pod/blobs/"+image.Blobs[1]) != "" {
		t.Fatalf("after %d retries the mirror shows a part of the image, or there were not 2", w.retries)
	}

	w.source.SetHook(nil)
	results := w.direct("okd/pod:v1", "okd/node:v1")
	w.expect(results, "copied", "present")
	if want := len(w.source.Get("okd/pod/blobs/" + image.Blobs[1])); results[0].Bytes != int64(want) {
		t.Errorf("%d bytes were read, want the %d of one blob", results[0].Bytes, want)
	}
	w.expectMirrored("okd/pod", "v1", image)
}

func TestAPassingFailureOfTheMirrorIsRiddenOut(t *testing.T) {
	w := newWorld(t)
	image := w.source.AddSchema2("okd/pod", "v1")
	var dropped, refused atomic.Bool
	w.target.SetHook(func(answer http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPatch && !dropped.Swap(true) {
			panic(http.ErrAbortHandler)
		}
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") && !refused.Swap(true) {
			answer.WriteHeader(http.StatusServiceUnavailable)
			return true
		}
		return false
	})
	w.expect(w.direct("okd/pod:v1"), "copied")
	w.expectMirrored("okd/pod", "v1", image)
	if w.retries != 2 {
		t.Errorf("%d retries, want 2", w.retries)
	}
}

func TestAnInterruptedArchiveSaysWhatItLacks(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	w.source.AddSchema2("okd/node", "v1")
	image := w.source.AddSchema1("okd/pod", "v1")
	w.source.AddSchema2("okd/last", "v1")
	paths := []string{"okd/node:v1", "okd/pod:v1", "okd/last:v1"}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	w.source.SetHook(cutShort(w.source, image.Blobs[0], interrupt))
	w.expect(w.pack(ctx, dir, paths...), "copied", "interrupted", "interrupted")
	file := blobFile(dir, image.Blobs[0])
	if _, err := os.Stat(file); err == nil {
		t.Fatal("half a blob has the name of the whole")
	}
	w.expect(w.unpack(dir), "copied", "not found: the image was not completely copied into the archive", "not found")

	// This is what a killed run leaves.
	w.must(os.WriteFile(file+".partial", []byte("half"), 0o600))
	w.source.SetHook(nil)
	w.expect(w.pack(t.Context(), dir, paths...), "present", "copied", "copied")
	w.expect(w.unpack(dir), "present", "copied", "copied")
	w.expectMirrored("okd/pod", "v1", image)
	if left, _ := filepath.Glob(dir + "/*/*.partial"); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func blobFile(dir, digest string) string {
	return filepath.Join(dir, "blobs", strings.TrimPrefix(digest, "sha256:"))
}

func TestADamagedArchiveIsNoticedAndFixed(t *testing.T) {
	for name, damage := range map[string]func(file string, content []byte) error{
		"a flipped bit": func(file string, content []byte) error {
			content[20] ^= 1
			return os.WriteFile(file, content, 0o600)
		},
		"cut short": func(file string, content []byte) error { return os.WriteFile(file, content[:50], 0o600) },
		"missing":   func(file string, _ []byte) error { return os.Remove(file) },
	} {
		t.Run(name, func(t *testing.T) {
			w, dir := newWorld(t), t.TempDir()
			one := w.source.AddSchema1("okd/one", "v1")
			two := w.source.AddSchema2("okd/two", "v1")
			three := w.source.AddSchema2("okd/three", "v1")
			w.source.AddSchema2("okd/sound", "v1")
			paths := []string{"okd/one:v1", "okd/two:v1", "okd/three:v1", "okd/sound:v1"}
			w.expect(w.pack(t.Context(), dir, paths...), "copied", "copied", "copied", "copied")
			for _, file := range []string{
				blobFile(dir, one.Blobs[0]), blobFile(dir, two.Blobs[1]), filepath.Join(dir, "manifests", strings.TrimPrefix(three.Digest, "sha256:")),
			} {
				content, err := os.ReadFile(file)
				w.must(errors.Join(err, damage(file, content)))
			}
			w.expect(w.unpack(dir), "corrupt", "corrupt", "corrupt", "copied")
			if w.target.Get("sub/path/okd/two/manifests/v1")+w.target.Get("sub/path/okd/two/blobs/"+two.Blobs[1]) != "" {
				t.Error("the damaged image reached the mirror")
			}
			w.expect(w.pack(t.Context(), dir, paths...), "copied", "copied", "copied", "present")
			w.expect(w.unpack(dir), "copied", "copied", "copied", "present")
			w.expectMirrored("okd/two", "v1", two)
		})
	}
}

func TestAnArchiveHasOneWriter(t *testing.T) {
	dir := t.TempDir()
	first, err := mirror.CreateArchive(dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := mirror.CreateArchive(dir, nil); !errors.Is(err, mirror.ErrBusy) {
		t.Errorf("got %v, want %v", err, mirror.ErrBusy)
	}
}

func TestWhatARegistryAltersIsNoticed(t *testing.T) {
	w := newWorld(t)
	image := w.source.AddSchema2("okd/pod", "v1")
	w.source.AddSchema2("okd/node", "v1")
	w.source.SetHook(func(answer http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, image.Blobs[0]) {
			fmt.Fprint(answer, strings.ToUpper(w.source.Get("okd/pod/blobs/"+image.Blobs[0])))
			return true
		}
		return false
	})
	w.expect(w.pack(t.Context(), t.TempDir(), "okd/pod:v1"), "corrupt")

	w.target.SetHook(func(answer http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") {
			fmt.Fprint(answer, `{"schemaVersion": 1}`)
			return true
		}
		return false
	})
	w.expect(w.direct("okd/node:v1"), "corrupt: the destination accepted the manifest")
}

func TestAnImageThatOldDockerCannotPullFails(t *testing.T) {
	w := newWorld(t)
	w.source.AddManifest("okd/pod", "v1", types.OCIManifestSchema1,
		`{"schemaVersion": 2, "mediaType": "`+string(types.OCIManifestSchema1)+`"}`)
	w.expect(w.direct("okd/pod:v1"), "unusable: the manifest is not in Docker's format")
}
