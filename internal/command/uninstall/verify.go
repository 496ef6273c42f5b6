package uninstall

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/session"
)

// verifyClear looks at everything once more, since a later step or a service may have
// brought something back, and then asks the host as the next install will.
func verifyClear(ctx context.Context, h *session.Host, wanted []engine.Resource) error {
	var left []string
	for _, part := range wanted {
		change, err := part.Observe(ctx)
		if err != nil {
			return err
		}
		if change != nil {
			left = append(left, "it is still necessary to "+change.Summary)
		}
	}
	found, err := facts.Gather(ctx, h.Exec, h.Facts.Login.User)
	if err != nil {
		return err
	}
	for what, present := range map[string]bool{
		"a kubelet": found.IsNode(), "a master's configuration": found.HasMasterConfig, "etcd's data": found.HasEtcdData && wasMember(h),
		"a cluster's CA": len(found.NodeCA) > 0, "a resolv.conf that points at dnsmasq": found.ResolverSwitched,
	} {
		if present {
			left = append(left, "it still has "+what)
		}
	}
	if slices.Sort(left); len(left) > 0 {
		return engine.Permanent(&engine.Problem{
			Cause: "something of the cluster is left", Details: left, Fix: "Look for what puts it back, and run the command again.",
		})
	}
	return nil
}

func (u *Cluster) reportWhatStays(ctx context.Context, h *session.Host) error {
	for _, directory := range u.directories(h) {
		others, err := directory.Others(ctx, h.Exec)
		if err != nil {
			return err
		}
		if len(others) > 0 {
			h.Notify("kept, as no installer's; it may hold the cluster's secrets: " + strings.Join(others, ", "))
		}
	}
	rules, err := u.rules(h).Others(ctx, h.Exec)
	if err != nil {
		return err
	}
	if len(rules) > 0 {
		h.Notify("kept in the firewall, as not known to be the cluster's: " + strings.Join(rules, "; "))
	}
	_, needed, err := packagesToRemove(h).Installed(ctx)
	if err != nil {
		return err
	}
	if len(needed) > 0 {
		h.Notify("kept, as other packages need them: " + strings.Join(needed, ", "))
	}
	out, err := h.Exec.Run(ctx, `[ ! -e /sys/class/net/tun0 ] || [ ! -e /sys/class/net/ovs-system ] || echo present`)
	if out != "" {
		h.Notify("the SDN's bridge and its routes stay in the kernel until the host is rebooted")
	}
	return err
}
