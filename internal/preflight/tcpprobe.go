package preflight

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/shiftctl/shiftctl/internal/tcpprobe"
)

// probeSeconds covers a first packet and the two that repeat it.
const probeSeconds = 5

// arrived covers a refusal too: before an install nothing listens.
const arrived = tcpprobe.Accepted

var unanswered = tcpprobe.Answer(fmt.Sprintf("%s within %d s", tcpprobe.Silence, probeSeconds))

// probe tries the addresses at once. One that is reached is enough.
func (s Subject) probe(ctx context.Context, addresses []netip.Addr, port string) (tcpprobe.Answer, error) {
	var targets []string
	for _, address := range addresses {
		targets = append(targets, address.String())
	}
	answers, err := tcpprobe.Try(ctx, s.Exec, probeSeconds, port, targets...)
	outcome := arrived
	for _, answer := range answers {
		switch answer {
		case tcpprobe.Silence:
			outcome = unanswered
		case tcpprobe.NoRoute, tcpprobe.NoNetwork, tcpprobe.NotPermitted:
			outcome = answer
		default:
			return arrived, err
		}
	}
	return outcome, err
}
