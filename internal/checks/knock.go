package checks

import (
	"context"
	"fmt"
	"net/netip"

	"github.com/shiftctl/shiftctl/internal/knock"
)

// knockSeconds covers a first packet and the two that repeat it.
const knockSeconds = 5

// arrived covers a refusal too: before an install nothing listens.
const arrived = knock.Accepted

var unanswered = knock.Answer(fmt.Sprintf("%s within %d s", knock.Silence, knockSeconds))

// knock tries the addresses at once. One that is reached is enough.
func (s Subject) knock(ctx context.Context, addresses []netip.Addr, port string) (knock.Answer, error) {
	var targets []string
	for _, address := range addresses {
		targets = append(targets, address.String())
	}
	answers, err := knock.Try(ctx, s.On, knockSeconds, port, targets...)
	outcome := arrived
	for _, answer := range answers {
		switch answer {
		case knock.Silence:
			outcome = unanswered
		case knock.NoRoute, knock.NoNetwork, knock.NotPermitted:
			outcome = answer
		default:
			return arrived, err
		}
	}
	return outcome, err
}
