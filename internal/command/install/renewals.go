package install

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

func nodeDaemonSet(name string) kube.Ref {
	return kube.Ref{Kind: "DaemonSet", Namespace: layout.NodeNamespace, Name: name}
}

// RenewalApproverRef is the DaemonSet that approves kubelets' renewals.
var RenewalApproverRef = nodeDaemonSet(layout.RenewalApprover)

// KubeletIdentityRef is the ConfigMap with the names and addresses that are approved for a node.
func KubeletIdentityRef(node string) kube.Ref {
	return kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: layout.KubeletIdentity(node)}
}

// approvesRenewals follows the inventory. Where that is silent, a new cluster gets the approver and any other stays as it is.
// The approver is made just before the sync pods, so a first install that was interrupted is still told by their absence.
func approvesRenewals(ctx context.Context, l *session.Live) (bool, error) {
	if asked := l.Cluster.Master.ApprovesRenewals; asked != nil {
		return *asked, nil
	}
	if l.Offline || !l.HadAPIPod() {
		return true, nil
	}
	if err := l.API.Get(ctx, RenewalApproverRef, nil); !kube.IsNotFound(err) {
		return err == nil, api.Unobservable(err)
	}
	if err := l.API.Get(ctx, nodeDaemonSet("sync"), nil); !kube.IsNotFound(err) {
		return false, api.Unobservable(err)
	}
	return true, nil
}

// RenewalApprover installs or removes the approver. It needs no consent, as nothing feels its restart.
func RenewalApprover(l *session.Live) engine.Part {
	return step.Load(func(ctx context.Context) ([]engine.Resource, error) { return approverResources(ctx, l) })
}

func approverResources(ctx context.Context, l *session.Live) (resources []engine.Resource, _ error) {
	switch wanted, err := approvesRenewals(ctx, l); {
	case err != nil:
		return nil, err
	case !wanted:
		return []engine.Resource{api.AbsentObject{API: l.API, Ref: RenewalApproverRef, Spent: true}}, nil
	}
	for _, object := range render.RenewalApprover(l.Cluster) {
		resources = append(resources, api.Object{API: l.API, Want: object})
	}
	return resources, nil
}

// kubeletIdentity is a node's record for the approver. It only gains addresses, since a floating one comes and goes.
type kubeletIdentity struct{ host *session.Host }

func (k kubeletIdentity) ID() string { return "the names and addresses of " + k.host.Facts.NodeName }

func (k kubeletIdentity) Observe(ctx context.Context) (*engine.Change, error) {
	h, l := k.host, k.host.Live
	if wanted, err := approvesRenewals(ctx, l); !wanted {
		return nil, err
	}
	var recorded struct{ Data struct{ Addresses string } }
	if err := l.API.Get(ctx, KubeletIdentityRef(h.Facts.NodeName), &recorded); err != nil && !kube.IsNotFound(err) {
		return nil, api.Unobservable(err)
	}
	// The facts are from before the runtime had made its bridge.
	present, err := h.Exec.Run(ctx, "# list the global addresses\n"+`ip -o address show scope global | awk '{ sub("/.*", "", $4); print $4 }'`)
	if err != nil {
		return nil, err
	}
	names, addresses := []string{h.Facts.NodeName, h.Facts.Hostname}, []string{h.Facts.IP}
	for _, word := range slices.Concat(strings.Fields(present), strings.Fields(recorded.Data.Addresses), h.Instance.Names) {
		if address, err := netip.ParseAddr(word); err != nil {
			names = append(names, word)
		} else if !l.Cluster.Network.Pods.Contains(address) {
			addresses = append(addresses, address.StringExpanded())
		}
	}
	sorted := func(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
	own := &api.Client{Client: l.API.Client, Overwrite: true}
	return api.Object{API: own, Want: render.KubeletIdentity(h.Facts.NodeName, sorted(names), sorted(addresses))}.Observe(ctx)
}
