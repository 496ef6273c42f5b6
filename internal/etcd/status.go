package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/parallel"
)

// Member is an etcd member as the cluster knows it.
type Member struct {
	ID                   uint64
	Name                 string
	PeerURLs, ClientURLs []string
	// Down is why it takes no part in a quorum, or nil.
	Down error `json:"-"`
}

// Started is false for a member that has been added and has never joined.
func (m Member) Started() bool { return len(m.ClientURLs) > 0 }

// Address is the host of its peer URL.
func (m Member) Address() string {
	if len(m.PeerURLs) == 0 {
		return ""
	}
	parsed, err := url.Parse(m.PeerURLs[0])
	if err != nil {
		return ""
	}
	return parsed.Hostname()
}

func (m Member) String() string { return cmp.Or(m.Name, m.Address()) }

// ClusterStatus is the cluster at one moment.
type ClusterStatus struct {
	Members []Member
	// Client reaches a member that answered, and a healthy one if there is any.
	Client Client
}

// Status asks along all the ways at once. A healthy member's list counts first, since another's may be out of date.
func Status(ctx context.Context, clients []Client) (ClusterStatus, error) {
	type answer struct {
		members    []Member
		lost, down error
	}
	answers := make([]answer, len(clients))
	parallel.Each(parallel.All, clients, func(i int, client Client) error {
		failures := parallel.Do(func() (err error) {
			answers[i].members, err = client.members(ctx)
			return err
		}, func() error { return client.Health(ctx) })
		answers[i].lost, answers[i].down = failures[0], failures[1]
		return nil
	})
	best := slices.IndexFunc(answers, func(a answer) bool { return a.lost == nil && a.down == nil })
	if best < 0 {
		best = slices.IndexFunc(answers, func(a answer) bool { return a.lost == nil })
	}
	if best < 0 {
		reasons := []error{errors.New("no etcd member responds")}
		for i, a := range answers {
			reasons = append(reasons, fmt.Errorf("%s: %w", clients[i].PeerURL, a.lost))
		}
		return ClusterStatus{}, errors.New(strings.ReplaceAll(errors.Join(reasons...).Error(), "\n", "; "))
	}
	survey := ClusterStatus{Members: answers[best].members, Client: clients[best]}
	slices.SortFunc(survey.Members, func(a, b Member) int { return strings.Compare(a.String(), b.String()) })
	down := parallel.Each(parallel.All, survey.Members, func(_ int, member Member) error {
		switch own := slices.IndexFunc(clients, func(w Client) bool { return slices.Contains(member.PeerURLs, w.PeerURL) }); {
		case !member.Started():
			return errors.New("the member was added, but has never started")
		case own >= 0:
			return answers[own].down
		default:
			return survey.Client.health(ctx, member.ClientURLs[0])
		}
	})
	for i := range survey.Members {
		survey.Members[i].Down = down[i]
	}
	return survey, nil
}

// Member finds a member by its peer URL.
func (s ClusterStatus) Member(peerURL string) (Member, bool) {
	if i := slices.IndexFunc(s.Members, func(m Member) bool { return slices.Contains(m.PeerURLs, peerURL) }); i >= 0 {
		return s.Members[i], true
	}
	return Member{}, false
}

// IsURL reports whether a member could be reached at an address from its configuration.
func IsURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Scheme == "https" && len(parsed.Port()) >= 4 && parsed.Hostname() != "0.0.0.0"
}
