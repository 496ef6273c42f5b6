package maintenance

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/session"
)

// UnhealthyFirst returns a guard that lets the nodes which are out of service have their turns first. A resumed run would
// otherwise take out a second node, or break it as it broke the first. due picks the hosts that have yet to have a turn.
// The guard must be a gate's last, since it takes the host's turn for begun.
func UnhealthyFirst(due func(*session.Host) bool) health.Guard {
	var mu sync.Mutex
	var first session.Hosts
	looked := false
	// A host that has its turn is asked again after a lost connection.
	admitted := map[*session.Host]bool{}
	return func(ctx context.Context, h *session.Host) error {
		mu.Lock()
		defer mu.Unlock()
		if !looked {
			first = h.Live.Locked().Nodes().Where(func(h *session.Host) bool { return due(h) && isOutOfService(ctx, h) })
			looked = true
		}
		if at := slices.Index(first, h); at >= 0 {
			first, admitted[h] = slices.Delete(first, at, at+1), true
		} else if len(first) > 0 && !admitted[h] {
			return errors.New(first[0].Name + " is out of service, so it is handled first")
		}
		return nil
	}
}

func isOutOfService(ctx context.Context, h *session.Host) bool {
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cordoned, _ := h.Cordon().IsLeftOver(brief)
	return cordoned || health.KubeletAnswers(brief, h) != nil
}
