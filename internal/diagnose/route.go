package diagnose

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/tcpprobe"
)

// obstacle says why a host cannot connect to an address, or is empty if it can.
func obstacle(ctx context.Context, from *resource.Host, address string) (string, error) {
	host, port, _ := net.SplitHostPort(address)
	const seconds = 3
	answers, err := tcpprobe.Try(ctx, from, seconds, port, host)
	if len(answers) == 0 {
		return "", err
	}
	return strings.ToLower(string(answers[0])), err
}

// unresolved reports an obstacle that lies in the name, and not on the way.
func unresolved(obstacle string) bool { return strings.Contains(obstacle, "name") }

// listens reports whether a server on the host accepts connections to an address.
func listens(ctx context.Context, on *resource.Host, address string) (bool, error) {
	host, port, _ := net.SplitHostPort(address)
	out, err := on.Run(ctx, `ss -ltn | awk '{ print $4 }'`)
	return slices.ContainsFunc(strings.Fields(out), func(local string) bool {
		bound, onPort := strings.CutSuffix(local, ":"+port)
		return onPort && slices.Contains([]string{host, "*", "0.0.0.0", "::", "[::]"}, bound)
	}), err
}

// Even asking iptables would load its kernel modules, so it is asked only if it has rules.
const rulesScript = `# list the firewall's rules against a port
grep -qs filter /proc/net/ip_tables_names || exit 0
iptables -w -S | grep -E -e "-j (REJECT|DROP)" | grep -E -e "--dports? ([0-9:]+,)*$1[ ,]" | head -n 3`

// blockingRules quotes the rules of a host's firewall that name an address's port.
func blockingRules(ctx context.Context, on *resource.Host, where, address string) ([]string, error) {
	_, port, _ := net.SplitHostPort(address)
	out, err := on.Run(ctx, rulesScript, port)
	var rules []string
	for line := range strings.Lines(out) {
		rules = append(rules, "iptables on "+where+": "+strings.TrimSpace(line))
	}
	return rules, err
}
