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
			left = append(left, "still to do: "+change.Summary)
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
			left = append(left, "the host still has "+what)
		}
	}
	if slices.Sort(left); len(left) > 0 {
		return engine.Permanent(&engine.Problem{
			Cause:   "parts of the cluster are still on this host after the uninstall",
			Details: left, Fix: "Find out what restores them, and run the command again.",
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
			h.Notify("kept, because no installer created them; they may contain cluster secrets: " + strings.Join(others, ", "))
		}
	}
	rules, err := u.rules(h).Others(ctx, h.Exec)
	if err != nil {
		return err
	}
	if len(rules) > 0 {
		h.Notify("firewall rules kept, because they may not belong to the cluster: " + strings.Join(rules, "; "))
	}
	_, needed, err := packagesToRemove(h).Installed(ctx)
	if err != nil {
		return err
	}
	if len(needed) > 0 {
		h.Notify("packages kept, because other packages depend on them: " + strings.Join(needed, ", "))
	}
	return nil
}
