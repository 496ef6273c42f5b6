// Package mirror copies images between registries and archives, byte for byte.
// It knows no inventory and prints nothing.
package mirror

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strings"
	"sync/atomic"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
)

// Source is *Registries or *Archive. A zero digest stands for the image's own manifest.
type Source interface {
	manifest(ctx context.Context, image string, digest v1.Hash) (*manifest, error)
	blob(ctx context.Context, image string, digest v1.Hash) (io.ReadCloser, error)
}

// Destination is *Registries or *Archive.
type Destination interface {
	// putBlob calls open only if the blob is not there.
	putBlob(ctx context.Context, image string, b blob, open opener) error
	// putManifest gives the image's name to one that is no child.
	putManifest(ctx context.Context, image string, m *manifest, isChild bool) (written bool, err error)
}

type opener func() (io.ReadCloser, error)

// Job is one image. Its name in an archive is its path.
type Job struct {
	Source string `json:"source"`
	Target string `json:"target"`
}

// Status says how a job ended.
type Status string

const (
	Copied      Status = "copied"
	Present     Status = "present"
	Failed      Status = "failed"
	Interrupted Status = "interrupted"
)

// Result is the end of a job.
type Result struct {
	Job
	Status Status `json:"status"`
	Digest string `json:"digest,omitempty"`
	// Bytes were read from the source's blobs.
	Bytes  int64  `json:"bytes"`
	Reason Reason `json:"reason,omitempty"`
	Error  string `json:"error,omitempty"`
}

// Progress is told of one job after another. Moved may be called from several goroutines.
type Progress interface {
	Began(Job)
	Moved(bytes int64)
	Retrying(cause string)
	Ended(Result)
}

// Copier copies from one place to another.
type Copier struct {
	From     Source
	To       Destination
	Progress Progress
	// Redact is applied to errors, which may quote whatever a registry answers.
	Redact func(string) string
	// Pause comes before the second try of an image, and twice that before the third.
	Pause time.Duration
}

const (
	tries       = 3
	blobsAtOnce = 4
)

// Copy gives a result for every job. A manifest is written after all that it
// names, so an image that can be seen at the destination is whole.
func (c *Copier) Copy(ctx context.Context, jobs []Job) []Result {
	results := make([]Result, len(jobs))
	for i, job := range jobs {
		results[i] = Result{Job: job, Status: Interrupted}
		if ctx.Err() == nil {
			c.Progress.Began(job)
			results[i] = (&transfer{Copier: c, Job: job}).run(ctx)
			c.Progress.Ended(results[i])
		}
	}
	return results
}

// transfer is a job under way.
type transfer struct {
	*Copier
	Job
	bytes   atomic.Int64
	written atomic.Bool
}

func (t *transfer) run(ctx context.Context) Result {
	digest, err := t.copyManifest(ctx, v1.Hash{})
	for try := 1; try < tries && err != nil && ctx.Err() == nil && asFailure(err).again; try++ {
		t.Progress.Retrying(t.Redact(err.Error()))
		select {
		case <-time.After(time.Duration(try) * t.Pause):
			digest, err = t.copyManifest(ctx, v1.Hash{})
		case <-ctx.Done():
		}
	}
	result := Result{Job: t.Job, Bytes: t.bytes.Load()}
	switch {
	case err == nil && t.written.Load():
		result.Status, result.Digest = Copied, digest.String()
	case err == nil:
		result.Status, result.Digest = Present, digest.String()
	case ctx.Err() != nil:
		result.Status = Interrupted
	default:
		result.Status, result.Reason, result.Error = Failed, asFailure(err).reason, t.Redact(err.Error())
	}
	return result
}

// copyManifest looks for the blobs even if the manifest is there, so that a second run repairs a destination.
func (t *transfer) copyManifest(ctx context.Context, child v1.Hash) (v1.Hash, error) {
	m, err := t.From.manifest(ctx, t.Source, child)
	if err != nil {
		return child, err
	}
	isChild := child != v1.Hash{}
	_, wanted, _ := strings.Cut(t.Target, "@")
	if isChild {
		wanted = child.String()
	}
	if wanted != "" && wanted != m.digest.String() {
		return child, failf(Corrupt, "the manifest %s came with the digest %s", wanted, m.digest)
	}
	for _, digest := range m.children {
		if _, err := t.copyManifest(ctx, digest); err != nil {
			return child, err
		}
	}
	// One blob's failure does not cancel the others: what they finish is kept for the next try.
	var group errgroup.Group
	group.SetLimit(blobsAtOnce)
	for _, b := range m.blobs {
		group.Go(func() error { return t.copyBlob(ctx, b) })
	}
	if err := group.Wait(); err != nil {
		return child, err
	}
	written, err := t.To.putManifest(ctx, t.Target, m, isChild)
	if written {
		t.written.Store(true)
	}
	return m.digest, err
}

func (t *transfer) copyBlob(ctx context.Context, b blob) error {
	// The destination would report the source's failure as a broken upload of its own.
	var cause atomic.Pointer[failure]
	err := t.To.putBlob(ctx, t.Target, b, func() (io.ReadCloser, error) {
		content, err := t.From.blob(ctx, t.Source, b.digest)
		if err != nil {
			cause.Store(asFailure(err))
			return nil, err
		}
		t.written.Store(true)
		return &checkedReader{ReadCloser: content, ctx: ctx, transfer: t, blob: b, sum: sha256.New(), cause: &cause}, nil
	})
	if f := cause.Load(); err != nil && f != nil {
		return f
	}
	return err
}

// checkedReader ends in an error instead of io.EOF unless it has read the very blob.
type checkedReader struct {
	io.ReadCloser
	ctx      context.Context
	transfer *transfer
	blob     blob
	sum      hash.Hash
	read     int64
	cause    *atomic.Pointer[failure]
}

func (r *checkedReader) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	r.sum.Write(p[:n])
	r.read += int64(n)
	r.transfer.bytes.Add(int64(n))
	r.transfer.Progress.Moved(int64(n))

	var f *failure
	ended := errors.Is(err, io.EOF) || r.blob.size != unknownSize && r.read >= r.blob.size
	switch {
	case ended && hex.EncodeToString(r.sum.Sum(nil)) != r.blob.digest.Hex:
		f = failf(Corrupt,
			"the source's blob %s does not match its digest; if the source is an archive, repeat the command that created it to repair it",
			r.blob.digest)
	case err != nil && !errors.Is(err, io.EOF):
		f = failf(Unreachable, "reading the blob %s was interrupted: %v", r.blob.digest, err).againIf(true)
	default:
		return n, err
	}
	r.cause.CompareAndSwap(nil, f)
	// The last bytes are held back, so that no destination has all that it was promised.
	return 0, f
}
