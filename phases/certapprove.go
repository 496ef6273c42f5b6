package phases

import (
	"context"
	"fmt"
	"sync"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// ApproveRequests plans the approval of the pending requests of the inventory's
// kubelets, each once its names and addresses have been compared with its host's.
func ApproveRequests(inv *inventory.Inventory, options Options) (*Plan, error) {
	return certsPlan("certs approve", conduct{}, func(r *run) []engine.Phase {
		w := &renewer{run: r}
		p := &pass{renewer: w, phase: "approve"}
		plane := sync.OnceValue(r.watchControlPlane)
		steps := p.layer("requests", nodeHost, func(s *site) engine.Step { return r.approveFor(s, plane) })
		steps = append(steps, p.once(engine.Step{Name: "others", Inspect: w.tellOfOtherRequests}))
		return []engine.Phase{r.initialize(w.requireAsInventoried, w.knowRotation, w.findCAs, w.requireAPI), {Name: p.phase, Title: "Approval", Steps: steps}}
	}, inv, options.forRoles(cluster.AllGrowth))
}

// knowRotation is for a command that reads only, and so can work in the middle of one.
func (w *renewer) knowRotation(ctx context.Context) (err error) {
	w.rotation, err = w.readRotation(ctx)
	return err
}

// requireAPI takes any master that answers to the run's own certificate.
func (w *renewer) requireAPI(ctx context.Context) error {
	reasons := map[*site]error{}
	for _, s := range w.masters() {
		if reasons[s] = s.apiAnswers(ctx); reasons[s] == nil {
			w.control, w.api.Client = s, s.api.Client
			return nil
		}
	}
	if reasons[w.control] == nil {
		w.control = w.masters()[0]
	}
	return w.explainNoAPI(ctx, reasons[w.control])
}

// approveFor waits only for a kubelet that has had a request approved, since its second follows from the first.
func (r *run) approveFor(s *site, plane func() *diagnose.ControlPlane) engine.Step {
	node := r.joiningNode(s, plane)
	approved := false
	step := unless(func() bool { return !approved }, engine.Step{Until: r.kubeletServes(s, node)})
	step.Want = func(context.Context) (resources []engine.Resource, _ error) {
		for _, approval := range node().Approvals {
			resources = append(resources, onChange(approval, func(*engine.Change) { approved = true }))
		}
		return resources, nil
	}
	return step
}

// tellOfOtherRequests names those that stay pending, once for each reason.
func (w *renewer) tellOfOtherRequests(ctx context.Context) error {
	said := map[string]bool{}
	for _, purpose := range []string{resource.ClientCertificate, resource.ServingCertificate} {
		requests, err := w.approval(w.control, purpose).Requests(ctx)
		if err != nil {
			return err
		}
		for _, request := range requests {
			if len(request.Status.Conditions) > 0 {
				continue
			}
			why, err := w.whyPending(ctx, request, purpose)
			if err != nil {
				return err
			}
			if news := fmt.Sprintf("the %s certificate of %s: %s", purpose, request.Content.Subject.CommonName, why); why != "" && !said[news] {
				said[news] = true
				engine.Notify(ctx, "left pending: "+request.Metadata.Name+", for "+news)
			}
		}
	}
	return nil
}

// whyPending is empty for a sound request, which check mode leaves.
func (w *renewer) whyPending(ctx context.Context, request resource.Request, purpose string) (string, error) {
	for _, s := range w.clusterSites() {
		if !s.IsNode || s.awaited() || !w.visits(s.Host) || !request.From(s.Facts.NodeName) {
			continue
		}
		approval := w.approval(s, purpose)
		if _, err := approval.Observe(ctx); err != nil || approval.Refusal(request) == nil {
			return "", err
		}
		return approval.Refusal(request).Error(), nil
	}
	return "that is no node of this run", nil
}
