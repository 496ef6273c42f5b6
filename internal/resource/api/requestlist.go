package api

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

// csrList is the one list of certificate requests that all of a run's nodes
// read. Each would otherwise fetch, and check the signatures of, all the others'.
type csrList struct {
	mu sync.Mutex
	// fetching is held by the one who fetches a long list for all.
	fetching  sync.Mutex
	byPurpose map[string][]CSR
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

// requests lists the CSRs for a purpose, oldest first. The list must not be changed. If shared, it may be a moment old.
func (a *Client) requests(ctx context.Context, purpose string) (requests []CSR, shared bool, err error) {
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
	var list kube.List[kube.CSR]
	if err := a.Get(ctx, kube.Ref{Kind: "CertificateSigningRequest"}, &list); err != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		// Nobody should queue for an API that does not answer.
		l.long = false
		return nil, false, fmt.Errorf("listing CSRs: %w", Unobservable(err))
	}
	return l.keep(list.Items, time.Since(began))[purpose], false, nil
}

func (l *csrList) keep(items []kube.CSR, took time.Duration) map[string][]CSR {
	slices.SortStableFunc(items, func(a, b kube.CSR) int {
		return a.Metadata.CreationTimestamp.Compare(b.Metadata.CreationTimestamp)
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	byPurpose, contents := map[string][]CSR{}, map[string]*x509.CertificateRequest{}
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
				byPurpose[purpose] = append(byPurpose[purpose], CSR{item, content})
			}
		}
	}
	l.byPurpose, l.contents = byPurpose, contents
	l.long, l.keepUntil = len(items) >= longList, time.Now().Add(max(time.Second, restsPerFetch*took))
	return byPurpose
}

// stillPending asks after one request of a shared list. Its content cannot change while it is the same object.
func (a *Client) stillPending(ctx context.Context, request CSR) (bool, error) {
	var live kube.CSR
	err := a.Get(ctx, kube.Ref{Kind: "CertificateSigningRequest", Name: request.Metadata.Name}, &live)
	if kube.IsNotFound(err) {
		return false, nil
	}
	return err == nil && live.Metadata.UID == request.Metadata.UID && len(live.Status.Conditions) == 0, Unobservable(err)
}
