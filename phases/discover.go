package phases

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/discovery"
	"github.com/shiftctl/shiftctl/inventory"
)

// Discovered is an inventory that was read from a cluster.
type Discovered = discovery.Inventory

var hostArgument = regexp.MustCompile(`^\w[-\w.]*$`)

// Discover writes a cluster's inventory from what one master knows. It takes no lock, changes nothing and keeps no journal.
func Discover(ctx context.Context, master string, options Options, how RunOptions) (Discovered, error) {
	if !hostArgument.MatchString(master) {
		return Discovered{}, fmt.Errorf("%q is not a host's name or IPv4 address; give a user with --user, and a port with --ssh-common-args '-p PORT'", master)
	}
	inv, err := inventory.ParseINI("--from-cluster", "[masters]\n"+master)
	if err != nil {
		return Discovered{}, err
	}
	request := options.forRoles(cluster.Growth{})
	plan, err := newPlan("inventory", conduct{readsOnly: true}, nil, inv, request)
	if err != nil {
		return Discovered{}, err
	}
	r := plan.openReadOnly(ctx, how)
	defer r.dialer.Close()
	s := r.sites[master]
	if err := r.readMaster(ctx, s); err != nil {
		return Discovered{}, err
	}
	asked := discovery.Master{On: s.on, Facts: s.found, Config: *s.config, Connection: request.Defaults, Resolves: resolves}
	asked.Connection.Address = master
	if asked.APIDown = r.servesAsFound(ctx, s); asked.APIDown == nil {
		asked.API, asked.APIDown = r.clientAsFound(s)
	} else if file := s.expiredFile(); file != "" {
		asked.APIDown = errors.New(file + " has expired")
	}
	found, err := discovery.Discover(ctx, asked)
	return found, ofHost(ctx, s, err)
}

func resolves(ctx context.Context, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, name)
	return err == nil
}
