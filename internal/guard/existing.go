// Package guard refuses what would harm a cluster. Unlike the health checks, no variable turns these off.
package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/preflight"
)

// The checks here refuse what a cluster that exists would not survive.

// KeepsItsBalancer refuses to replace the configuration of a haproxy that serves something else.
func KeepsItsBalancer(host facts.Report, overwrite bool) error {
	if !host.HaproxyRunning || host.IsBalancer && host.Managed || overwrite {
		return nil
	}
	return &engine.Problem{
		Cause: "haproxy runs with a configuration that shiftctl did not write", Class: engine.Conflict,
		Fix: "If openshift-ansible wrote it, run `shiftctl adopt`. Otherwise take the host out of [lb] to keep it as an outside " +
			"balancer, or have " + layout.BalancerConfigPath + " replaced with --overwrite.",
	}
}

// KeepsItsKindOfMember refuses to run a pod and a service on the same data.
func KeepsItsKindOfMember(h *cluster.Host, found facts.Report) error {
	problem := &engine.Problem{
		Host: h.Name, Fix: "Keep its roles as they were, or take it out with `shiftctl remove` and add it in the new ones.",
	}
	switch {
	case h.IsMaster && (found.EtcdRunning || found.EtcdEnabled):
		problem.Cause = "its etcd is a service, and on a master it would be a pod"
	case !h.IsMaster && found.HasEtcdPod:
		problem.Cause = "its etcd is a pod, and on a host that is no master it would be a service"
	default:
		return nil
	}
	return problem
}

// KeepsItsFirewall refuses to start a firewall under a running node, which
// would drop the rules of docker and the pod network.
func KeepsItsFirewall(wanted cluster.FirewallKind, host facts.Report) error {
	if wanted == cluster.NoFirewall || !host.IsNode() || !host.DockerRunning || host.Firewall == wanted {
		return nil
	}
	return &engine.Problem{
		Cause: fmt.Sprintf("it is a running node, and starting %s on it would cut off its pods", wanted),
		Fix:   fmt.Sprintf("Keep the inventory's firewall settings as they were, or drain the node, start %s and restart docker.", wanted),
	}
}

// KeepsItsPeers refuses an inventory that lacks masters or members which the
// cluster has, as after a scaleup: an install would drop them from every list.
func KeepsItsPeers(ctx context.Context, master preflight.Subject, tolerance Tolerance) error {
	content, err := master.Exec.ReadBaseline(ctx, layout.MasterConfigPath)
	if content == nil && err == nil && tolerance == AsFound {
		content, err = master.Exec.ReadFile(ctx, layout.MasterConfigPath)
	}
	applied, unreadable := masterconfig.Parse(content)
	if unreadable != nil {
		return err
	}
	const fix = "Move the hosts that have been added from their new_ groups to the ordinary ones. " +
		"Take out one that is lost with `shiftctl remove HOST --dead`."
	var problems []error
	if listed := len(master.Cluster.Masters()); applied.MasterCount() > listed {
		problems = append(problems, preflight.Refusal(fix, "the cluster has %d masters, and [masters] lists %d", applied.MasterCount(), listed))
	}
	for _, name := range applied.EtcdHosts() {
		if !slices.ContainsFunc(master.Cluster.EtcdMembers(), func(h *cluster.Host) bool { return h.Facts.Hostname == name }) {
			problems = append(problems, preflight.Refusal(fix, "the cluster has the etcd member %s, and [etcd] does not list it", name))
		}
	}
	return errors.Join(problems...)
}
