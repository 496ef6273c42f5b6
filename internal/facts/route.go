package facts

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/resource"
)

const sourceAddressScript = `# find the source address for a server
to=$(timeout 10 getent ahostsv4 "$1" | awk 'NR == 1 { print $1 }')
[ -z "$to" ] || ip -4 route get "$to" 2> /dev/null | sed -n 's/.* src \([0-9.]*\).*/\1/p'`

// SourceAddress returns the address from which a host connects to a server, or "" if it cannot resolve or route to the name.
func SourceAddress(ctx context.Context, host *resource.Host, server string) (string, error) {
	out, err := host.Run(ctx, sourceAddressScript, server)
	return strings.TrimSpace(out), err
}
