package engine

import (
	"context"
	"slices"
	"sync"
)

// forkPool hands a free fork to a critical step first, since all hosts wait for
// those, and then to the host that holds the fewest. A slow host's steps thus
// get a second fork only when no other host lacks a first.
type forkPool struct {
	mu       sync.Mutex
	free     int
	critical []*claim
	hosts    map[string]*hostForks
	// idle are the hosts that have claims and no fork, in the order of their coming. Busy hold one at least.
	idle, busy []*hostForks
}

type hostForks struct {
	held   int
	claims []*claim
	isIdle bool
}

type claim struct {
	host      *hostForks
	granted   chan struct{}
	withdrawn bool
}

func newForkPool(forks int) *forkPool { return &forkPool{free: forks, hosts: map[string]*hostForks{}} }

// acquire reports whether it got one before the context ended.
func (p *forkPool) acquire(ctx context.Context, host string, critical bool) bool {
	p.mu.Lock()
	if p.hosts[host] == nil {
		p.hosts[host] = new(hostForks)
	}
	c := &claim{host: p.hosts[host], granted: make(chan struct{})}
	if critical {
		p.critical = append(p.critical, c)
	} else {
		c.host.claims = append(c.host.claims, c)
	}
	p.handOut(c.host)
	p.mu.Unlock()

	select {
	case <-c.granted:
		return true
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-c.granted:
		return true
	default:
		c.withdrawn = true
		return false
	}
}

func (p *forkPool) release(host string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[host]
	p.free++
	if h.held--; h.held == 0 {
		p.busy = slices.DeleteFunc(p.busy, func(other *hostForks) bool { return other == h })
	}
	p.handOut(h)
}

// handOut follows a change in what one host holds or claims.
func (p *forkPool) handOut(changed *hostForks) {
	p.queueIfIdle(changed)
	for p.free > 0 {
		c := p.next()
		if c == nil {
			return
		}
		if c.withdrawn {
			p.queueIfIdle(c.host)
			continue
		}
		p.free--
		if c.host.held++; c.host.held == 1 {
			p.busy = append(p.busy, c.host)
		}
		close(c.granted)
	}
}

func (p *forkPool) queueIfIdle(h *hostForks) {
	if h.held == 0 && len(h.claims) > 0 && !h.isIdle {
		h.isIdle, p.idle = true, append(p.idle, h)
	}
}

func (p *forkPool) next() *claim {
	if len(p.critical) > 0 {
		return shift(&p.critical)
	}
	for len(p.idle) > 0 {
		h := shift(&p.idle)
		if h.isIdle = false; len(h.claims) > 0 {
			return shift(&h.claims)
		}
	}
	var fewest *hostForks
	for _, h := range p.busy {
		if len(h.claims) > 0 && (fewest == nil || h.held < fewest.held) {
			fewest = h
		}
	}
	if fewest == nil {
		return nil
	}
	return shift(&fewest.claims)
}

func shift[T any](queue *[]T) T {
	first := (*queue)[0]
	*queue = (*queue)[1:]
	return first
}
