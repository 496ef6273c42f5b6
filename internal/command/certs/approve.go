package certs

import (
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// ApprovalInit lays out the first phase of an approval.
func ApprovalInit(s *session.Session) engine.Phase {
	w := new(renewer)
	return s.Init(requireAsInventoried, w.readRotation, w.findCAs, requireAPI)
}

// Approval approves the pending CSRs of the inventory's kubelets, and names those that stay pending, of which it sets leftPending.
func Approval(s *session.Session, leftPending *bool) engine.Phase {
	order := layers{session: s, phase: "approve"}
	watch := new(health.SharedWatch)
	approve := func(h *session.Host) engine.Work {
		return approveFor(health.WatchJoiningNode(h, watch.ControlPlane(h.Live)))
	}
	report := func(ctx context.Context, l *session.Live) error { return reportPending(ctx, l, leftPending) }
	steps := slices.Concat(order.layer("requests", isNode, approve), order.once("others", session.Inspecting(report)))
	return engine.Phase{Name: order.phase, Title: "Approval", Steps: steps}
}

// approveFor waits only for a kubelet that has had a CSR approved, since its second follows from the first.
func approveFor(node health.Node) engine.Work {
	approved := false
	var resources []engine.Resource
	for _, approval := range node.Approvals() {
		resources = append(resources, step.OnChange(approval, func(*engine.Change) { approved = true }))
	}
	until := node.Joined()
	joined := until.Check
	until.Check = func(ctx context.Context) error {
		if !approved {
			return nil
		}
		return joined(ctx)
	}
	return step.Do(step.Want(resources...).WaitFor(until))
}

// reportPending names the CSRs that stay pending, once for each reason.
func reportPending(ctx context.Context, l *session.Live, anyLeft *bool) error {
	said := map[string]bool{}
	for _, purpose := range []string{api.ClientCertificate, api.ServingCertificate} {
		requests, err := health.Approval(l.Primary, purpose).Requests(ctx)
		if err != nil {
			return err
		}
		for _, request := range requests {
			if len(request.Status.Conditions) > 0 {
				continue
			}
			why, err := whyPending(ctx, l, request, purpose)
			if err != nil {
				return err
			}
			if news := fmt.Sprintf("the %s certificate of %s: %s", purpose, request.Content.Subject.CommonName, why); why != "" && !said[news] {
				said[news], *anyLeft = true, true
				l.Notify("CSR left pending: " + request.Metadata.Name + ", for " + news)
			}
		}
	}
	return nil
}

// whyPending returns "" for a valid CSR, which check mode leaves.
func whyPending(ctx context.Context, l *session.Live, request api.CSR, purpose string) (string, error) {
	for _, h := range joinedHosts(l).Nodes() {
		if !request.From(h.Facts.NodeName) {
			continue
		}
		approval := health.Approval(h, purpose)
		if _, err := approval.Observe(ctx); err != nil || approval.Refusal(request) == nil {
			return "", err
		}
		return approval.Refusal(request).Error(), nil
	}
	return "that node is not in the inventory, or is outside --limit", nil
}
