package mirror

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Access says how registries are reached. Proxies and docker's logins come from the environment.
type Access struct {
	Logins []Login
	// CAFiles are trusted beside the system's CAs.
	CAFiles []string
	// Insecure are hosts, with their ports, that may have any certificate or none.
	Insecure []string
	// AddSecrets is told of each password before it is sent.
	AddSecrets func(...string)
}

// Registries reaches whichever registry an image's name has.
type Registries struct {
	transport  *trustingTransport
	logins     []Login
	addSecrets func(...string)

	mu       sync.Mutex
	sessions map[sessionKey][]*session
	// holders knows a repository that has a blob. The images share most of their
	// layers, and a registry links those from there without a second upload.
	holders map[heldBlob]name.Repository
}

type sessionKey struct {
	repository string
	pushes     bool
}

type heldBlob struct {
	registry string
	digest   v1.Hash
}

// session is the use of one repository with one login.
type session struct {
	repository name.Repository
	pushes     bool
	login      credential
	puller     *remote.Puller
	pusher     *remote.Pusher
}

// NewRegistries connects to nothing yet.
func NewRegistries(access Access) (*Registries, error) {
	t, err := newTransport(access.CAFiles, access.Insecure)
	if err != nil {
		return nil, err
	}
	return &Registries{
		transport: t, logins: access.Logins, addSecrets: access.AddSecrets,
		sessions: map[sessionKey][]*session{}, holders: map[heldBlob]name.Repository{},
	}, nil
}

// reference is the image, or with a digest that in the image's repository.
func (r *Registries) reference(image string, digest v1.Hash) (name.Reference, error) {
	ref, err := name.ParseReference(image)
	if err == nil && r.transport.waives(ref.Context().RegistryStr()) {
		ref, err = name.ParseReference(image, name.Insecure)
	}
	if err != nil || digest == (v1.Hash{}) {
		return ref, err
	}
	return ref.Context().Digest(digest.String()), nil
}

func (r *Registries) sessionsFor(ctx context.Context, repository name.Repository, pushes bool) ([]*session, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := sessionKey{repository.Name(), pushes}
	if known := r.sessions[key]; known != nil {
		return known, nil
	}
	logins, err := r.credentials(ctx, repository)
	if err != nil {
		return nil, err
	}
	var sessions []*session
	for _, login := range logins {
		// The Copier tries again, for archives too, and tells the operator.
		options := []remote.Option{
			remote.WithTransport(r.transport), remote.WithAuth(login.Authenticator), remote.WithJobs(2 * blobsAtOnce),
			remote.WithRetryPredicate(func(error) bool { return false }), remote.WithRetryStatusCodes(),
		}
		puller, pullErr := remote.NewPuller(options...)
		pusher, pushErr := remote.NewPusher(options...)
		if err := errors.Join(pullErr, pushErr); err != nil {
			return nil, err
		}
		sessions = append(sessions, &session{repository, pushes, login, puller, pusher})
	}
	r.sessions[key] = sessions
	return sessions, nil
}

// do tries one login after another, and keeps to the first that works.
func (r *Registries) do(ctx context.Context, image string, digest v1.Hash, pushes bool, act func(*session, name.Reference) error) error {
	ref, err := r.reference(image, digest)
	if err != nil {
		return err
	}
	sessions, err := r.sessionsFor(ctx, ref.Context(), pushes)
	if err != nil {
		return err
	}
	key, remaining := sessionKey{ref.Context().Name(), pushes}, []*session(nil)
	defer func() {
		// After a failure the next use starts afresh, as the library remembers a failed greeting.
		r.mu.Lock()
		defer r.mu.Unlock()
		r.sessions[key] = remaining
	}()
	var last *failure
	for i, s := range sessions {
		if err = act(s, ref); err == nil {
			remaining = sessions[i:]
			return nil
		}
		f := s.explain(err)
		if last != nil && last.reason == LoginRejected && f.reason == LoginRejected {
			f.text = last.text + "; and " + f.text
		}
		if last = f; f.reason != LoginRejected && f.reason != NotFound {
			break
		}
	}
	return last
}

func (r *Registries) manifest(ctx context.Context, image string, digest v1.Hash) (*manifest, error) {
	var got *remote.Descriptor
	err := r.do(ctx, image, digest, false, func(s *session, ref name.Reference) (err error) {
		got, err = s.puller.Get(ctx, ref)
		return err
	})
	if err != nil {
		return nil, err
	}
	m, err := parseManifest(got.Manifest)
	// For these the library has only the registry's word, or without that the digest of the signed bytes.
	if err == nil && got.MediaType == types.DockerManifestSchema1Signed && got.Digest != m.digest && !isDigestOf(got.Digest, m.raw) {
		return nil, failf(Corrupt, "the manifest %s came with the digest %s", got.Digest, m.digest)
	}
	return m, err
}

func (r *Registries) blob(ctx context.Context, image string, digest v1.Hash) (content io.ReadCloser, err error) {
	err = r.do(ctx, image, digest, false, func(s *session, _ name.Reference) error {
		layer, err := s.puller.Layer(ctx, s.repository.Digest(digest.String()))
		if err == nil {
			content, err = layer.Compressed()
		}
		return err
	})
	return content, err
}

func (r *Registries) putBlob(ctx context.Context, image string, b blob, open opener) error {
	return r.do(ctx, image, b.digest, true, func(s *session, _ name.Reference) error {
		var layer v1.Layer = upload{blob: b, open: open}
		key := heldBlob{s.repository.RegistryStr(), b.digest}
		r.mu.Lock()
		if holder, held := r.holders[key]; held {
			layer = &remote.MountableLayer{Layer: layer, Reference: holder.Digest(b.digest.String())}
		}
		r.mu.Unlock()
		if err := s.pusher.Upload(ctx, s.repository, layer); err != nil {
			return err
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.holders[key] = s.repository
		return nil
	})
}

func (r *Registries) putManifest(ctx context.Context, image string, m *manifest, isChild bool) (written bool, err error) {
	var digest v1.Hash
	if isChild {
		digest = m.digest
	}
	kept := false
	err = r.do(ctx, image, digest, true, func(s *session, ref name.Reference) (err error) {
		// Whatever keeps it from being read, such as a repository that is yet to be made, the push has the last word.
		if kept, _ = s.serves(ctx, ref, m); kept {
			return nil
		}
		if err := s.pusher.Put(ctx, ref, m); err != nil {
			return explainRefusedManifest(err, m)
		}
		written = true
		kept, err = s.serves(ctx, ref, m)
		return err
	})
	if err == nil && !kept {
		return written, failf(Corrupt, "the destination accepted the manifest %s, but serves a different one", m.digest)
	}
	return written, err
}

func (s *session) serves(ctx context.Context, ref name.Reference, m *manifest) (bool, error) {
	got, err := s.puller.Get(ctx, ref)
	if err != nil {
		return false, err
	}
	there, unusable := parseManifest(got.Manifest)
	return unusable == nil && there.digest == m.digest, nil
}

func explainRefusedManifest(err error, m *manifest) error {
	answer, answered := errors.AsType[*transport.Error](err)
	if answered && m.mediaType.IsSchema1() && answer.StatusCode != http.StatusUnauthorized && answer.StatusCode != http.StatusForbidden {
		return failf(Unusable,
			"the destination rejects this schema 1 manifest: %v; docker-registry 2.7 and 2.8 accept it with compatibility.schema1.enabled", answer).
			againIf(answer.StatusCode > http.StatusInternalServerError)
	}
	return err
}

// upload is as much of a layer as the library needs to push it.
type upload struct {
	v1.Layer
	blob blob
	open opener
}

func (u upload) Digest() (v1.Hash, error)            { return u.blob.digest, nil }
func (u upload) Size() (int64, error)                { return u.blob.size, nil }
func (u upload) MediaType() (types.MediaType, error) { return types.DockerLayer, nil }
func (u upload) Compressed() (io.ReadCloser, error)  { return u.open() }
