package diagnose

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/resource"
)

// The looks here are single ones, for a caller that waits for nothing and checks for itself.

// Route is the outcome of one attempt to connect.
type Route struct {
	Address string
	// Obstacle is why it failed, or empty.
	Obstacle string
	// Listening is true if it failed although the server accepts connections there.
	Listening bool
	// Rules are those of the two firewalls that name the port.
	Rules []string
}

// Unresolved reports an obstacle that lies in the name.
func (r Route) Unresolved() bool { return unresolved(r.Obstacle) }

// End is a host at one end of a route.
type End struct {
	Name string
	Host *resource.Host
}

// TryRoute connects from one host to a server on another, whose Host may be nil.
func TryRoute(ctx context.Context, from, to End, address string) (route Route, err error) {
	route.Address = address
	if route.Obstacle, err = obstacle(ctx, from.Host, address); err != nil || route.Obstacle == "" || route.Unresolved() {
		return route, err
	}
	// What follows only adds to a failure that is certain.
	route.Rules, _ = blockingRules(ctx, from.Host, from.Name, address)
	if to.Host == nil {
		return route, nil
	}
	route.Listening, _ = listens(ctx, to.Host, address)
	if to.Host != from.Host {
		theirs, _ := blockingRules(ctx, to.Host, to.Name, address)
		route.Rules = append(route.Rules, theirs...)
	}
	return route, nil
}

// ContainerLog is the end of a container's log, less the noise.
func ContainerLog(ctx context.Context, on *resource.Host, id string) (string, error) {
	return (&StaticPod{Host: on}).log(ctx, id)
}
