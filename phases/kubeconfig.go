package phases

import (
	"context"
	"errors"
	"time"

	"github.com/shiftctl/shiftctl/internal/command/inspect"
	"github.com/shiftctl/shiftctl/inventory"
)

// Kubeconfig is an administrator's access to a cluster's public address.
type Kubeconfig = inspect.Kubeconfig

// IssueKubeconfig has the first master that answers sign a new key. It takes no lock, changes nothing and keeps no journal.
func IssueKubeconfig(
	ctx context.Context, inv *inventory.Inventory, ttl time.Duration, options Options, how RunOptions,
) (Kubeconfig, error) {
	s, err := newInspection(inv, options, inspect.KubeconfigPolicy(), how)
	if err != nil {
		return Kubeconfig{}, err
	}
	issued, failures := inspect.IssueKubeconfig(ctx, s, ttl)
	for i, failure := range failures {
		failures[i] = withKind(ctx, failure)
	}
	return issued, errors.Join(failures...)
}
