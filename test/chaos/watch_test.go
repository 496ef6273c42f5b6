package chaos

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// watch is a client that writes numbered objects, and an eye on etcd's members.
type watch struct {
	site *site
	stop func()

	// joined is true while the command's new host is in etcd's list of members.
	joined atomic.Bool

	mu           sync.Mutex
	acknowledged []string
	// struck has, by host, when a fault last hit that can take its member down.
	struck map[string]time.Time
}

var members = []string{"master1", "master2", "node3"}

// startWatch has nothing to watch where there is no cluster yet, or etcd is to be replaced.
func (s *site) startWatch() *watch {
	ctx, cancel := context.WithCancel(s.t.Context())
	var workers sync.WaitGroup
	w := &watch{site: s, struck: map[string]time.Time{}, stop: func() {
		cancel()
		workers.Wait()
	}}
	s.t.Cleanup(w.stop)
	if !s.command.bare && !s.command.goesBack {
		workers.Go(func() { w.write(ctx) })
		workers.Go(func() { w.countQuorum(ctx) })
	}
	if s.command.during["new_etcd"] != "" {
		workers.Go(func() { w.followMembers(ctx) })
	}
	return w
}

// createObject reads the master's files each time, which a rotation replaces.
const createObject = `cd /etc/origin/master && curl --silent --fail --max-time 5 --cacert ca-bundle.crt --cert admin.crt --key admin.key \
	-H 'Content-Type: application/json' -d '{"metadata": {"name": "%s"}}' https://lb.lab.example:8443/api/v1/namespaces/default/configmaps`

func (w *watch) write(ctx context.Context) {
	for i := 0; ctx.Err() == nil; i++ {
		name := fmt.Sprint("written-", i)
		brief, cancel := context.WithTimeout(ctx, 8*time.Second)
		if _, err := w.site.SSH(brief, members[i%2], fmt.Sprintf(createObject, name)); err == nil {
			w.mu.Lock()
			w.acknowledged = append(w.acknowledged, name)
			w.mu.Unlock()
		}
		cancel()
		time.Sleep(time.Second)
	}
}

func (w *watch) expectWritesKept() {
	s := w.site
	if s.command.bare || s.command.goesBack {
		return
	}
	kept := strings.Fields(s.on(master, "oc get configmaps -n default -o jsonpath={.items[*].metadata.name}"))
	lost := slices.DeleteFunc(slices.Clone(w.acknowledged), func(name string) bool { return slices.Contains(kept, name) })
	if s.round.Writes = len(w.acknowledged); len(lost) > 0 || len(w.acknowledged) == 0 {
		s.t.Errorf("of %d acknowledged writes, these are lost: %q", len(w.acknowledged), lost)
	}
}

func (w *watch) noteStrike(host string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.struck[host] = time.Now()
}

// decisionTime is how long before a member's stop shiftctl may have last looked at the others. A stop takes that long on a busy host.
const decisionTime = 10 * time.Second

// countQuorum complains of a member that goes down, by no fault, while another has been down for a while or by no fault either.
func (w *watch) countQuorum(ctx context.Context) {
	type outage struct {
		since   time.Time
		byFault bool
	}
	down := map[string]outage{}
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		watched := slices.Clip(members)
		if newHost := w.site.command.newHost; w.joined.Load() {
			watched = append(watched, newHost)
		} else {
			delete(down, newHost)
		}
		for _, host := range watched {
			if w.listens(ctx, host) {
				delete(down, host)
				continue
			}
			if _, known := down[host]; known || ctx.Err() != nil {
				continue
			}
			w.mu.Lock()
			this := outage{time.Now(), time.Since(w.struck[host]) < 30*time.Second}
			w.mu.Unlock()
			for other, earlier := range down {
				// With a fourth member it would be three that must stay, which the same test covers.
				if !this.byFault && (!earlier.byFault || time.Since(earlier.since) > decisionTime) {
					w.site.t.Errorf("the quorum was spent: etcd stopped on %s at %s, and had been down on %s since %s",
						host, this.since.Format(time.TimeOnly), other, earlier.since.Format(time.TimeOnly))
				}
			}
			down[host] = this
		}
	}
}

// followMembers keeps its last answer while etcd gives none.
func (w *watch) followMembers(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(time.Second) {
		brief, cancel := context.WithTimeout(ctx, 5*time.Second)
		if out, err := w.site.SSH(brief, "node3", probePrelude+"members"); err == nil {
			// A member that has yet to start is listed by its address alone.
			w.joined.Store(strings.Count(out, ":2380") > len(members))
		}
		cancel()
	}
}

func (w *watch) listens(ctx context.Context, host string) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	conn, err := w.site.Dial(ctx, host, 2380)
	return err == nil && conn.Close() == nil
}
