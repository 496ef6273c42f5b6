package remote

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
)

// newHostKeys holds the keys that known_hosts lacks, each as "HOST TYPE FINGERPRINT".
type newHostKeys struct {
	mu sync.Mutex
	// trusted is false for a key that has been seen, and true once the operator has accepted it.
	trusted map[string]bool
}

// isTrusted also notes the key as seen.
func (n *newHostKeys) isTrusted(key string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if _, seen := n.trusted[key]; !seen {
		n.trusted[key] = false
	}
	return n.trusted[key]
}

func (n *newHostKeys) untrusted() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n.trusted)), func(key string) bool { return n.trusted[key] })
}

func (n *newHostKeys) trust(keys []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, key := range keys {
		n.trusted[key] = true
	}
}

// scansAtOnce is high because a host that is down holds its turn until the timeout.
const scansAtOnce = 100

var errKeyScanned = errors.New("only the host key was wanted")

// AskAboutHostKeys shows all unknown keys of the targets in one question, and later connections trust those that were accepted.
// Hosts behind an unknown jump host take a second question, since they can be reached only through it.
func (d *Dialer) AskAboutHostKeys(ctx context.Context, targets []Target, confirm func(keys []string) bool) {
	for {
		var scans errgroup.Group
		scans.SetLimit(scansAtOnce)
		behindJump := make([]bool, len(targets))
		for i, t := range targets {
			scans.Go(func() error {
				behindJump[i] = d.scanHostKey(ctx, t)
				return nil
			})
		}
		_ = scans.Wait() // connecting reports each host's failure
		keys := d.newKeys.untrusted()
		if len(keys) == 0 || ctx.Err() != nil || !confirm(keys) {
			return
		}
		d.newKeys.trust(keys)
		if !slices.Contains(behindJump, true) {
			return
		}
	}
}

// scanHostKey makes no connection where nothing on the route needs a question, and never logs in to the target.
func (d *Dialer) scanHostKey(ctx context.Context, t Target) (throughJump bool) {
	if t.Local {
		return false
	}
	e, err := d.resolve(ctx, t.named())
	if err != nil {
		return false
	}
	for hop := e; hop != nil; hop = hop.jump {
		if check, err := d.newHostKeyCheck(hop); err == nil && hop.hostKeyPolicy == askAboutNewKeys && !check.hasRecordedKey() {
			e.keyOnly = true
			_, _ = d.logIn(ctx, e) // it ends at the key
			return e.jump != nil
		}
	}
	return false
}
