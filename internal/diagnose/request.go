package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// whyNoCertificate follows the newest request of a kubelet that can reach the API.
func (n *Node) whyNoCertificate(ctx context.Context, approval *api.CSRApproval) error {
	requests, err := approval.Requests(ctx)
	if err != nil {
		return err
	}
	earlier, begun := n.seen.earlier[approval.Purpose]
	if !begun {
		// Each node of a large cluster would otherwise keep all the others' too.
		for _, request := range requests {
			if request.From(n.Name) {
				earlier = append(earlier, request)
			}
		}
		n.seen.earlier[approval.Purpose] = earlier
	}
	if err := n.asksUnderItsName(ctx, requests); err != nil {
		return err
	}
	request, found := newest(requests, n.Name)
	// One that has been issued may be from long ago, for a key that is gone.
	if !found || len(request.Status.Certificate) > 0 {
		problem := &engine.Problem{
			Cause: "the kubelet has not sent a CSR for a " + approval.Purpose + " certificate", Fix: seeJournal(n.Kubelet),
		}
		if found {
			problem.Cause = "the kubelet has not stored the certificate issued for CSR " + request.Metadata.Name
		}
		return n.evaluateFailures(ctx, problem, "certificate signing request|signed certificate|cert/key pair")
	}
	timeLimit := settled
	if slices.ContainsFunc(earlier, func(old api.CSR) bool { return old.Metadata.Name == request.Metadata.Name }) {
		// A kubelet that has just been restarted may be about to send a better one.
		timeLimit = time.Minute
	}
	return n.whyNotIssued(ctx, approval, request, timeLimit)
}

func newest(requests []api.CSR, nodeName string) (api.CSR, bool) {
	for _, request := range slices.Backward(requests) {
		if request.From(nodeName) {
			return request, true
		}
	}
	return api.CSR{}, false
}

// The last of a flag's values counts.
const nameScript = `# print the name that the kubelet goes by
pid=$(systemctl show -p MainPID -- "$1.service")
name=$(tr '\0' '\n' < "/proc/${pid#*=}/cmdline" | sed -n 's/^--hostname-override=//p' | tail -n 1)
echo "${name:-$(uname -n)}"`

func (n *Node) asksUnderItsName(ctx context.Context, requests []api.CSR) error {
	out, err := n.Host.Run(ctx, nameScript, n.Kubelet)
	name := strings.ToLower(strings.TrimSpace(out))
	if err != nil || name == n.Name {
		return err
	}
	request, found := newest(requests, name)
	if !found {
		return nil
	}
	return engine.Permanent(&engine.Problem{
		Cause:   fmt.Sprintf("the kubelet is trying to join as %s instead of %s", name, n.Name),
		Details: []string{fmt.Sprintf("CSR %s: %s", request.Metadata.Name, request.Content.Subject)},
		Fix:     "Restore the original hostname, or remove hostname-override from the kubelet's arguments, and restart " + n.Kubelet + ".",
	})
}

func (n *Node) whyNotIssued(ctx context.Context, approval *api.CSRApproval, request api.CSR, timeLimit time.Duration) error {
	name := request.Metadata.Name
	for _, condition := range request.Status.Conditions {
		if condition.Type == "Denied" {
			return n.seen.fault.Evaluate(&engine.Problem{
				Cause: "CSR " + name + " was denied", Details: []string{condition.Reason + ": " + condition.Message},
				Fix: "If the node should join, run `oc delete csr " + name + "` on the master, and restart " + n.Kubelet + " on the node.",
			}, timeLimit)
		}
	}
	if len(request.Status.Conditions) == 0 {
		refusal := approval.Refusal(request)
		if refusal == nil {
			return fmt.Errorf("CSR %s is pending", name)
		}
		return n.seen.fault.Evaluate(&engine.Problem{
			Cause: fmt.Sprintf("CSR %s is pending, and shiftctl did not approve it: %v", name, refusal),
			Fix:   "If the CSR is legitimate, run `oc adm certificate approve " + name + "` on the master.",
		}, timeLimit)
	}
	if err := n.ControlPlane.ControllersRun(ctx); err != nil {
		return err
	}
	said, err := n.ControlPlane.signerComplaint(ctx, name)
	if err != nil {
		return err
	}
	// Controllers that have just started take a minute to be elected, and say nothing meanwhile.
	if timeLimit = lasting; len(said) == 0 {
		timeLimit = stalled
	}
	return n.seen.fault.Evaluate(&engine.Problem{
		Cause: "CSR " + name + " is approved, but the controllers have not issued the certificate", Details: said,
		Fix: "See `master-logs controllers controllers` on " + n.ControlPlane.Master + ".",
	}, timeLimit)
}
