// Package certs checks and renews a cluster's certificates, approves its kubelets' CSRs, and rotates its CAs.
// It goes by what is on the hosts, and takes only lifetimes and the operator's certificates from the inventory.
package certs

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Policy returns what all of these commands have in common. Their inventory must take in the hosts of
// the new_* groups, which may have joined long ago.
func Policy() session.Policy {
	return session.Policy{
		Targets:        inCluster,
		Optional:       func(host *cluster.HostSpec) bool { return host.NewRoles.Any() },
		InControlPlane: func(h *session.Host) bool { return !h.NotJoined() },
	}
}

func inCluster(host *cluster.HostSpec) bool { return host.InControlPlane() || host.IsNode }

// joinedHosts are those of the run that are part of the cluster.
func joinedHosts(l *session.Live) session.Hosts {
	return l.Locked().Where(func(h *session.Host) bool { return inCluster(&h.HostSpec) && !h.NotJoined() })
}

// Choose reads the words of a flag.
func Choose[T ~string](what string, words []string, known []T) (chosen []T, _ error) {
	for _, word := range words {
		if !slices.Contains(known, T(word)) {
			var names []string
			for _, name := range known {
				names = append(names, string(name))
			}
			return nil, fmt.Errorf("unknown %s %q; use one of %s", what, word, strings.Join(names, ", "))
		}
		if !slices.Contains(chosen, T(word)) {
			chosen = append(chosen, T(word))
		}
	}
	return chosen, nil
}

// renewer is what the steps of one command share. Its init tasks fill it in.
type renewer struct {
	// parts are those that it may change.
	parts []expiry.Group
	early pki.Early
	// rotation is nil unless CAs are being replaced, and accounts unless the service accounts' key is.
	rotation *pki.Rotation
	accounts *pki.AccountKeyChange
	renewal  *pki.Renewal
	// expired holds, by host name, the places that had expired when the present pass came to them.
	expired sync.Map
}

// readRotation is for a command that only reads, and so can work in the middle of a rotation.
func (w *renewer) readRotation(ctx context.Context, l *session.Live) (err error) {
	w.rotation, err = l.Keys.ReadRotation(ctx)
	return err
}

func (w *renewer) findCAs(_ context.Context, l *session.Live) (err error) {
	w.renewal, err = l.Keys.UseRenewed(w.rotation)
	return err
}

// requireAPI takes any master that answers to the run's own certificate.
func requireAPI(ctx context.Context, l *session.Live) error {
	reasons := map[*session.Host]error{}
	for _, h := range l.Masters() {
		if reasons[h] = h.APIAnswers(ctx); reasons[h] == nil {
			l.Primary = h
			l.API.Client = h.API.Client
			return nil
		}
	}
	if reasons[l.Primary] == nil {
		l.Primary = l.Masters()[0]
	}
	return health.ExplainNoAPI(ctx, l, reasons[l.Primary])
}

func certificatesOn(ctx context.Context, h *session.Host) ([]expiry.Place, error) {
	var homes []string
	for _, account := range h.Administrators() {
		homes = append(homes, account.Home)
	}
	return expiry.OnHost(ctx, h.Name, h.Exec, homes...)
}

// renews reports whether the command may change a place. The operator's own certificates are never signed again.
func (w *renewer) renews(h *session.Host, place expiry.Place) bool {
	// A master's kubelet begins with a copy of the administrator's certificate.
	copied := place.Part == expiry.Node && h.IsMaster && isKubeconfig(place.Path) && slices.Contains(w.parts, expiry.Master)
	return !place.Unused && place.Part != expiry.Named && (copied || slices.Contains(w.parts, place.Part))
}

// scope lets a worker have no certificate renewed but its kubelet's. Whoever has taken the host over could leave any there.
func (w *renewer) scope(h *session.Host, file string, stage pki.Stage) pki.Scope {
	scope := pki.Scope{Stage: stage, Early: w.early, OfClients: file == pki.ClientCABundle || file == layout.NodeCAPath}
	if !h.InControlPlane() {
		scope.May = func(c *x509.Certificate) bool {
			return c.Subject.CommonName == pki.NodeUser(h.Facts.NodeName) && slices.Equal(c.Subject.Organization, []string{"system:nodes"})
		}
	}
	return scope
}
