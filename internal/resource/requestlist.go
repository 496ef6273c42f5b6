package resource

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
)

// requestList is the one list of certificate requests that all of a run's nodes
// read. Each would otherwise fetch, and check the signatures of, all the others'.
type requestList struct {
	mu sync.Mutex
	// fetching is held by the one who fetches a long list for all.
	fetching  sync.Mutex
	byPurpose map[string][]Request
	// contents are by the request's text, and nil for one that is malformed.
	contents  map[string]*x509.CertificateRequest
	keepUntil time.Time
	long      bool
}

const (
	// longList is where it begins to pay to share one.
	longList = 20
	// A long list is kept for a second, or for so many times as long as it took.
	restsPerFetch = 4
)

// requests lists those for a purpose, oldest first. The list must not be changed. If shared, it may be a moment old.
func (a *API) requests(ctx context.Context, purpose string) (requests []Request, shared bool, err error) {
	l := &a.requestList
	l.mu.Lock()
	long := l.long
	l.mu.Unlock()
	if long {
		l.fetching.Lock()
		defer l.fetching.Unlock()
	}
	l.mu.Lock()
	requests, shared = l.byPurpose[purpose], l.long && time.Now().Before(l.keepUntil)
	l.mu.Unlock()
	if shared {
		return requests, true, nil
	}
	began := time.Now()
	var list kube.List[kube.SigningRequest]
	if err := a.Get(ctx, kube.Ref{Kind: "CertificateSigningRequest"}, &list); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		// Nobody should queue for an API that does not answer.
		l.long = false
		return nil, false, fmt.Errorf("listing certificate requests: %w", Unobservable(err))
	}
	return l.keep(list.Items, time.Since(began))[purpose], false, nil
}

func (l *requestList) keep(items []kube.SigningRequest, took time.Duration) map[string][]Request {
	slices.SortStableFunc(items, func(a, b kube.SigningRequest) int {
		return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	byPurpose, contents := map[string][]Request{}, map[string]*x509.CertificateRequest{}
	for _, item := range items {
		content, known := l.contents[string(item.Spec.Request)]
		if !known {
			if parsed, err := pki.ParseRequest(item.Spec.Request); err == nil {
				content = parsed
			}
		}
		contents[string(item.Spec.Request)] = content
		for _, purpose := range []string{ClientCertificate, ServingCertificate} {
			if content != nil && slices.Contains(item.Spec.Usages, purpose+" auth") {
				byPurpose[purpose] = append(byPurpose[purpose], Request{item, content})
			}
		}
	}
	l.byPurpose, l.contents = byPurpose, contents
	l.long, l.keepUntil = len(items) >= longList, time.Now().Add(max(time.Second, restsPerFetch*took))
	return byPurpose
}

// stillPending asks after one request of a shared list. Its content cannot change while it is the same object.
func (a *API) stillPending(ctx context.Context, request Request) (bool, error) {
	var live kube.SigningRequest
	err := a.Get(ctx, kube.Ref{Kind: "CertificateSigningRequest", Name: request.Metadata.Name}, &live)
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil && live.Metadata.UID == request.Metadata.UID && len(live.Status.Conditions) == 0, Unobservable(err)
}
