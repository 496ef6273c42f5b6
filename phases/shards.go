package phases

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
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// shardsTime allows for the recovery of a large store.
const shardsTime = time.Hour

// absencePatience is for a member that an interrupted run has restarted. After it, that member counts as broken anyway.
const absencePatience = 15 * time.Minute

// shardWatch keeps a run from taking a member of Elasticsearch while the shards of the last are still recovering.
type shardWatch struct {
	mu sync.Mutex
	// best is what each store has been seen with in this run, by its name.
	best  map[string]storeHealth
	began time.Time
	// draining is the node with a member that is out of service.
	draining *site
}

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
func (w *shardWatch) settled(now storeHealth, pods int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.began.IsZero() {
		w.began = time.Now()
	}
	best, seen := w.best[now.Name]
	switch recovering := now.Initializing + now.Delayed + now.Fetching; {
	case seen && (now.rank() < best.rank() || now.Members < best.Members):
		return fmt.Errorf("%s is %s with %d members, and was %s with %d", now.Name, now.Status, now.Members, best.Status, best.Members)
	case !seen && now.Members < pods && time.Since(w.began) < absencePatience:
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

// elasticsearchSpares is nil for any other pod, for a member that does not work anyway, and for a store's only one.
func (r *run) elasticsearchSpares(ctx context.Context, pod kube.Pod) error {
	if !pod.IsElasticsearch() || !pod.Ready() {
		return nil
	}
	members, err := r.api.Pods(ctx, kube.PodSelector{Namespace: pod.Metadata.Namespace, Labels: "component=" + pod.Metadata.Labels["component"]})
	if err != nil || len(members) < 2 && !r.shards.hasSeenAny() {
		return err
	}
	health, err := r.askElasticsearch(ctx, pod)
	if err != nil {
		return fmt.Errorf("asking %s for Elasticsearch's health: %w", pod.Metadata.Name, err)
	}
	return r.shards.settled(health, len(slices.DeleteFunc(members, kube.Pod.Ended)))
}

// hasSeenAny tells a store whose other member has no pod just now from one of a single member.
func (w *shardWatch) hasSeenAny() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.best) > 0
}

func (r *run) askElasticsearch(ctx context.Context, pod kube.Pod) (health storeHealth, _ error) {
	secret, err := r.api.SecretData(ctx, pod.Metadata.Namespace, render.ElasticsearchSecret)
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
			return r.control.on.Dial(ctx, net.JoinHostPort(pod.Status.PodIP, "9200"))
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
		return health, fmt.Errorf("it answers %s", response.Status)
	}
	err = json.NewDecoder(response.Body).Decode(&health)
	return health, err
}

// shardsSettle waits until the members among some pods can be spared. pods may return none.
func (r *run) shardsSettle(pods func(context.Context) ([]kube.Pod, error)) *engine.Condition {
	return &engine.Condition{What: "Elasticsearch to regain its health", Timeout: shardsTime, Holds: func(ctx context.Context) error {
		found, err := pods(ctx)
		for _, pod := range found {
			if err := r.elasticsearchSpares(ctx, pod); err != nil {
				return err
			}
		}
		return err
	}}
}

// beforeRedeploying waits only where a member that works is about to be replaced.
func (r *run) beforeRedeploying(member func() resource.Deployed) *engine.Condition {
	return r.shardsSettle(func(ctx context.Context) ([]kube.Pod, error) {
		if change, err := member().Observe(ctx); change == nil || !change.Disruptive {
			return nil, err
		}
		return r.api.Pods(ctx, kube.PodSelector{Namespace: member().Config.Namespace, Labels: "deploymentconfig=" + member().Config.Name})
	})
}

// aroundDrain also lets only one node with a member be drained at a time, however many others are.
func (r *run) aroundDrain(s *site) (before, after engine.Part) {
	take := func(next *site) error {
		r.shards.mu.Lock()
		defer r.shards.mu.Unlock()
		if other := r.shards.draining; other != nil && other != s {
			return fmt.Errorf("the member on %s is out of service", other.Name)
		}
		r.shards.draining = next
		return nil
	}
	before.Until = r.shardsSettle(func(ctx context.Context) ([]kube.Pod, error) {
		pods, err := r.api.Pods(ctx, kube.PodSelector{NodeName: s.Facts.NodeName})
		if pods = slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !pod.IsElasticsearch() }); len(pods) > 0 {
			err = take(s)
		}
		return pods, err
	})
	after.Want = func(context.Context) ([]engine.Resource, error) {
		_ = take(nil) // Another node's turn stays its own.
		return nil, nil
	}
	return before, after
}
