package resource

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// NetworkManager is started on a host whose interface was set up without it. It normally leaves such an interface as it is.
// If the host loses its address or its default route all the same, the script, which outlives the connection, puts them back.
func NetworkManager(device, address string) Item {
	return &triedOnce{Item: Setting{
		Summary: "enable and start NetworkManager", Args: []string{device, address}, Timeout: 5 * time.Minute,
		Test: `systemctl -q is-active NetworkManager`,
		Set: `# start NetworkManager
set -e
saved=$(mktemp -d)
trap 'rm -rf -- "$saved"' EXIT
ip -4 address save dev "$1" > "$saved/addresses"
ip -4 route save dev "$1" > "$saved/routes"
connected() { [[ $(ip -4 -o address show dev "$1") == *" $2/"* && -n $(ip -4 route show default dev "$1") ]]; }

systemctl -q unmask NetworkManager
systemctl -q enable NetworkManager
systemctl start NetworkManager
# It has dealt with every interface by then.
nm-online --quiet --wait-for-startup --timeout=30 || :
for try in {1..15}; do
  ! connected "$@" || exit 0
  sleep 1
done

set +e
systemctl -q disable NetworkManager
systemctl stop NetworkManager
ip link set dev "$1" up
ip -4 address flush dev "$1"
ip -4 address restore < "$saved/addresses" > /dev/null
# A route through a gateway needs the route to the gateway first.
ip -4 route restore < "$saved/routes" 2> /dev/null
ip -4 route restore < "$saved/routes"
echo "NetworkManager removed $2 or the default route from $1, so it was stopped and disabled, and both were restored." \
  "Edit /etc/sysconfig/network-scripts/ifcfg-$1 to match the current settings of the interface." >&2
exit 1`,
	}}
}

// triedOnce is for a change whose failure silences the connection. A step starts over after that, and would cut it again.
type triedOnce struct {
	Item
	failure error
}

func (t *triedOnce) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if t.failure != nil {
		return nil, t.failure
	}
	change, err := t.Item.observe(ctx, h)
	if change != nil {
		apply := change.Apply
		change.Apply = func(ctx context.Context) error {
			err := apply(ctx)
			if !shell.IsUnreachable(err) {
				t.failure = err
			}
			return err
		}
	}
	return change, err
}
