package cluster

import "github.com/shiftctl/shiftctl/inventory"

// AllSecrets are those of the whole inventory, whatever its problems. A Cluster
// that was read for its roles alone knows only some.
func AllSecrets(inv *inventory.Inventory) []string {
	c, _ := Load(inv, Request{Growth: AllGrowth, MayBeLive: true, supposed: map[string]any{}})
	if c == nil {
		return inv.Secrets()
	}
	return c.Secrets
}
