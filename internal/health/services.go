package health

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/vars"
)

// Units waits for systemd units that a step has started.
func Units(h *session.Host, what string, units ...string) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: what, Timeout: 5 * time.Minute, Check: func(ctx context.Context) error {
		return watch.Running(ctx, h.Exec, units...)
	}}
}

// KubeletUnit waits for the kubelet's unit. It looks at the runtime first, since a kubelet without one only keeps starting.
func KubeletUnit(h *session.Host) *engine.Condition {
	return Units(h, "the kubelet", h.Exec.Runtime().Unit, h.Kubelet().Unit)
}

// Runtime waits for a container runtime to answer its client.
func Runtime(h *session.Host, runtime *resource.Runtime) *engine.Condition {
	var watch resource.UnitWatch
	var failing diagnose.Streak
	return &engine.Condition{What: runtime.Unit + " to answer", Timeout: 10 * time.Minute, Check: func(ctx context.Context) error {
		var result remote.Result
		err := watch.Running(ctx, h.Exec, runtime.Unit)
		if err == nil {
			result, err = h.Exec.Try(ctx, remote.Command{Script: runtime.Version})
		}
		if err != nil || result.Exit == 0 {
			failing.Reset()
			return err
		}
		// A runtime tells systemd that it has started only once it serves. A client that hangs is only slow, and the gap ends the streak.
		problem := shell.CommandFailure(result)
		problem.Cause = runtime.Unit + " is running, but does not respond to its client"
		problem.Fix = "See `journalctl -u " + runtime.Unit + "` on the host."
		return failing.Evaluate(problem, 20*time.Second)
	}}
}

// Dnsmasq waits for a node's dnsmasq to resolve the names that the node needs.
func Dnsmasq(h *session.Host) *engine.Condition {
	apiName := h.Live.Cluster.APIHost()
	if vars.IsAddress(apiName) {
		apiName = "localhost"
	}
	resolver := &diagnose.Resolver{
		Host: h.Exec, Unit: "dnsmasq", Address: h.Facts.IP, Upstream: h.Facts.Nameservers, APIName: apiName, Names: NamesInUse(h),
	}
	return &engine.Condition{What: "dnsmasq to answer", Timeout: 2 * time.Minute, Check: resolver.Resolves}
}

// NamesInUse lists the names that a node looks up: the API's, its own and its registries'.
func NamesInUse(h *session.Host) []string {
	c := h.Live.Cluster
	names := []string{c.APIHost(), h.Facts.Hostname}
	for _, image := range c.RequiredImages(h.Host) {
		if cluster.NamesRegistry(image) {
			name, _, _ := strings.Cut(cluster.RegistryOf(image), ":")
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), vars.IsAddress)
}

// HAProxy waits for a load balancer to listen on the API's port.
func HAProxy(h *session.Host) *engine.Condition {
	var watch resource.UnitWatch
	return &engine.Condition{What: "haproxy to listen", Timeout: time.Minute, Check: func(ctx context.Context) error {
		if err := watch.Running(ctx, h.Exec, "haproxy"); err != nil {
			return err
		}
		conn, err := h.Exec.Dial(ctx, session.HostPort(h.Facts.IP, h.Live.Cluster.Master.APIPort))
		if err != nil {
			return err
		}
		_ = conn.Close() // That it was made is all that counts.
		return nil
	}}
}
