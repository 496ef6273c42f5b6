package logging

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/session"
)

// RecoveryTimeout allows for the recovery of a large store.
const RecoveryTimeout = time.Hour

// absenceTimeout is for a member that an interrupted run has restarted. After it, that member counts as broken anyway.
const absenceTimeout = 15 * time.Minute

// ShardWatch keeps a run from taking a member of Elasticsearch while the shards of the last are still recovering.
type ShardWatch struct {
	mu sync.Mutex
	// best is what each store has been seen with in this run, by its name.
	best  map[string]storeHealth
	began time.Time
	// draining is the node with a member that is out of service.
	draining *session.Host
}

// Shards returns the run's watch. There is one, since the health before a drain still counts when the members are redeployed.
func Shards(l *session.Live) *ShardWatch { return session.Shared[ShardWatch](l) }

// storeHealth is the answer to _cluster/health.
type storeHealth struct {
	Name         string `json:"cluster_name"`
	Status       string `json:"status"`
	Members      int    `json:"number_of_nodes"`
	Initializing int    `json:"initializing_shards"`
	Delayed      int    `json:"delayed_unassigned_shards"`
	Fetching     int    `json:"number_of_in_flight_fetch"`
}

func (h storeHealth) rank() int { return slices.Index([]string{"red", "yellow", "green"}, h.Status) }

// settled asks for the health that the store has had, and not for green, which one without replicas to spare never is.
func (w *ShardWatch) settled(now storeHealth, pods int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began.IsZero() {
		w.began = time.Now()
	}
	best, seen := w.best[now.Name]
	switch recovering := now.Initializing + now.Delayed + now.Fetching; {
	case seen && (now.rank() < best.rank() || now.Members < best.Members):
		return fmt.Errorf("%s is %s with %d members, but was %s with %d", now.Name, now.Status, now.Members, best.Status, best.Members)
	case !seen && now.Members < pods && time.Since(w.began) < absenceTimeout:
		return fmt.Errorf("%s has %d of its %d members", now.Name, now.Members, pods)
	case recovering > 0:
		return fmt.Errorf("%s is recovering %d shards", now.Name, recovering)
	}
	if w.best == nil {
		w.best = map[string]storeHealth{}
	}
	w.best[now.Name] = now
	return nil
}

// CanSpare returns why Elasticsearch cannot do without a pod just now.
// It is nil for any other pod, for a member that does not work anyway, and for a store's only one.
func (w *ShardWatch) CanSpare(ctx context.Context, l *session.Live, pod kube.Pod) error {
	if !pod.IsElasticsearch() || !pod.Ready() {
		return nil
	}
	members, err := l.API.Pods(ctx, kube.PodSelector{
		Namespace: pod.Metadata.Namespace, Labels: "component=" + pod.Metadata.Labels["component"],
	})
	if err != nil || len(members) < 2 && !w.hasSeenAny() {
		return err
	}
	health, err := askHealth(ctx, l, pod)
	if err != nil {
		return fmt.Errorf("asking %s for Elasticsearch's health: %w", pod.Metadata.Name, err)
	}
	return w.settled(health, len(slices.DeleteFunc(members, kube.Pod.Ended)))
}

// hasSeenAny tells a store whose other member has no pod just now from one of a single member.
func (w *ShardWatch) hasSeenAny() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.best) > 0
}

func askHealth(ctx context.Context, l *session.Live, pod kube.Pod) (health storeHealth, _ error) {
	secret, err := l.API.SecretData(ctx, pod.Metadata.Namespace, elasticsearchSecret)
	if err != nil {
		return health, err
	}
	admin, err := tls.X509KeyPair(secret["admin-cert"], secret["admin-key"])
	if err != nil {
		return health, err
	}
	trust := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{admin}}
	trust.RootCAs.AppendCertsFromPEM(secret["admin-ca"])
	client := http.Client{Timeout: 20 * time.Second, Transport: &http.Transport{
		TLSClientConfig: trust, DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return l.Primary.Exec.Dial(ctx, net.JoinHostPort(pod.Status.PodIP, "9200"))
		},
	}}
	// That name is in the server's certificate under both installers.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://localhost/_cluster/health", nil)
	if err != nil {
		return health, err
	}
	response, err := client.Do(request)
	if err != nil {
		return health, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return health, fmt.Errorf("the Elasticsearch API returned %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&health)
	return health, err
}

// wait waits until the members among some pods can be spared. pods may return none.
func (w *ShardWatch) wait(l *session.Live, pods func(context.Context) ([]kube.Pod, error)) *engine.Condition {
	return &engine.Condition{What: "Elasticsearch to be healthy again", Timeout: RecoveryTimeout, Check: func(ctx context.Context) error {
		found, err := pods(ctx)
		for _, pod := range found {
			if err := w.CanSpare(ctx, l, pod); err != nil {
				return err
			}
		}
		return err
	}}
}

// AroundDrain returns the parts that go before and after the drain of a node.
// They let only one node with a member be drained at a time, however many others are.
func (w *ShardWatch) AroundDrain(h *session.Host) (before, after engine.Part) {
	take := func(next *session.Host) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		if other := w.draining; other != nil && other != h {
			return fmt.Errorf("the Elasticsearch member on %s is out of service", other.Name)
		}
		w.draining = next
		return nil
	}
	before.Until = w.wait(h.Live, func(ctx context.Context) ([]kube.Pod, error) {
		pods, err := h.Live.API.Pods(ctx, kube.PodSelector{NodeName: h.Facts.NodeName})
		if pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.IsElasticsearch() }); len(pods) > 0 {
			err = take(h)
		}
		return pods, err
	})
	after.Want = func(context.Context) ([]engine.Resource, error) {
		_ = take(nil) // Another node's turn stays its own.
		return nil, nil
	}
	return before, after
}
