package phases

import (
	"context"
	"fmt"
	"regexp"

	"github.com/shiftctl/shiftctl/internal/command/inspect"
	"github.com/shiftctl/shiftctl/internal/discovery"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/inventory"
)

// Discovered is an inventory that was read from a cluster.
type Discovered = discovery.Inventory

var hostArgument = regexp.MustCompile(`^\w[-\w.]*$`)

// Discover writes a cluster's inventory from what one master knows. It takes no lock, changes nothing and keeps no journal.
func Discover(ctx context.Context, master string, options Options, how RunOptions) (Discovered, error) {
	if !hostArgument.MatchString(master) {
		return Discovered{},
			fmt.Errorf("%q is not a hostname or IPv4 address; pass a user with --user, and a port with --ssh-common-args '-p PORT'", master)
	}
	inv, err := inventory.ParseINI("--from-cluster", "[masters]\n"+master)
	if err != nil {
		return Discovered{}, err
	}
	s, err := newInspection(inv, options, session.Policy{}, how)
	if err != nil {
		return Discovered{}, err
	}
	found, err := inspect.Inventory(ctx, s, options.request(allButTheHosts).Defaults)
	return found, withKind(ctx, err)
}
