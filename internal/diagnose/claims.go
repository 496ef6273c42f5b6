package diagnose

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/kube"
)

// unboundClaims quotes the last event of each of a pod's claims that has no volume, and says how long such a pod may wait.
// A provisioner may take minutes, where a volume that exists is bound at once.
func (p *Pods) unboundClaims(ctx context.Context, pod kube.Pod) (details []string, timeLimit time.Duration) {
	timeLimit = lasting
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		ref := kube.Ref{Kind: "PersistentVolumeClaim", Namespace: p.Selector.Namespace, Name: volume.PersistentVolumeClaim.ClaimName}
		var claim struct {
			Metadata kube.Metadata
			Status   struct{ Phase string }
		}
		if p.API.Get(ctx, ref, &claim) != nil {
			continue
		}
		// Also once it is bound: the scheduler may be slow to try again.
		if claim.Metadata.Annotations["volume.beta.kubernetes.io/storage-provisioner"] != "" {
			timeLimit = stalled
		}
		if events, _ := p.API.Events(ctx, ref); claim.Status.Phase != "Bound" && len(events) > 0 {
			details = append(details, ref.String()+": "+events[len(events)-1].Message)
		}
	}
	return details, timeLimit
}
