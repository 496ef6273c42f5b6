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
		Fix: "If openshift-ansible wrote it, run `shiftctl adopt`. Otherwise remove the host from [lb] to keep it as an external load " +
			"balancer, or replace " + layout.BalancerConfigPath + " with --overwrite.",
	}
}

// KeepsItsKindOfMember refuses to run a pod and a service on the same data.
func KeepsItsKindOfMember(h *cluster.Host, found facts.Report) error {
	problem := &engine.Problem{
		Host: h.Name,
		Fix:  "Restore the host's previous roles in the inventory, or remove it with `shiftctl remove` and add it again with the new roles.",
	}
	switch {
	case h.IsMaster && (found.EtcdRunning || found.EtcdEnabled):
		problem.Cause = "etcd runs as a systemd service on this host, but on a master it must run as a static pod"
	case !h.IsMaster && found.HasEtcdPod:
		problem.Cause = "etcd runs as a static pod on this host, but on a host that is not a master it must run as a systemd service"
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
		Cause: fmt.Sprintf("this node is running, and starting %s on it would cut its pods off from the network", wanted),
		Fix:   fmt.Sprintf("Restore the previous firewall settings in the inventory, or drain the node, start %s and restart docker.", wanted),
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
	const fix = "Move hosts that have already been added from their new_* groups to the regular groups. If a host is lost, " +
		"run `shiftctl remove HOST --dead`."
	var problems []error
	if listed := len(master.Cluster.Masters()); applied.MasterCount() > listed {
		problems = append(problems, preflight.Refusal(fix, "the cluster has %d masters, but [masters] lists %d", applied.MasterCount(), listed))
	}
	for _, name := range applied.EtcdHosts() {
		if !slices.ContainsFunc(master.Cluster.EtcdMembers(), func(h *cluster.Host) bool { return h.Facts.Hostname == name }) {
			problems = append(problems, preflight.Refusal(fix, "the cluster has the etcd member %s, but [etcd] does not list it", name))
		}
	}
	return errors.Join(problems...)
}
