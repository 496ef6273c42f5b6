package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// roles lists lab hosts by inventory group. Masters are nodes without being listed as such.
type roles map[string]string

// arrange writes the lab's inventory with other groups, and further variables.
func (b *bastion) arrange(t *testing.T, groups roles, variables ...string) {
	t.Helper()
	var text strings.Builder
	text.WriteString("[OSEv3:children]\nmasters\nnodes\netcd\nlb\nnew_masters\nnew_nodes\nnew_etcd\n")
	for _, group := range []string{"masters", "nodes", "etcd", "lb", "new_masters", "new_nodes", "new_etcd"} {
		fmt.Fprintf(&text, "[%s]\n", group)
		var masters []string
		if prefix, areNodes := strings.CutSuffix(group, "nodes"); areNodes {
			masters = strings.Fields(groups[prefix+"masters"])
		}
		for _, name := range append(masters, strings.Fields(groups[group])...) {
			fmt.Fprintf(&text, "%s ansible_host=%s", site.Host(name).FQDN(), site.Host(name).Address())
			if slices.Contains(masters, name) {
				text.WriteString(" openshift_node_group_name=node-config-master-infra")
			} else if strings.HasSuffix(group, "nodes") {
				text.WriteString(" openshift_node_group_name=node-config-compute")
			}
			text.WriteString("\n")
		}
	}
	_, common, _ := strings.Cut(b.Inventory(), "[OSEv3:vars]")
	b.write(t, "hosts", text.String()+"[OSEv3:vars]"+common+strings.Join(variables, "\n")+"\n")
}

// wantNodes asks a master which nodes are Ready.
func (b *bastion) wantNodes(t *testing.T, master, want string) {
	t.Helper()
	b.wantOn(t, master, `oc get nodes --no-headers | awk '{ sub("\\..*", "", $1); print $1 ($2 == "Ready" ? "" : ":" $2) }' | xargs`, want)
}

// wantMembers asks a member which members there are, all of which must be healthy.
func (b *bastion) wantMembers(t *testing.T, member, want string) {
	t.Helper()
	b.wantOn(t, member,
		`. /etc/profile.d/etcdctl.sh; etcdctl2 cluster-health | grep -v ' is healthy'; etcdctl3 member list | cut -d , -f 3 | cut -d . `+
			`-f 1 | sort | xargs`, want)
}

func (b *bastion) wantBalanced(t *testing.T, want string) {
	t.Helper()
	b.wantOn(t, "lb", `for i in $(seq 40); do
		up=$(curl -s 'http://127.0.0.1:9000/;csv' |
			awk -F , '$1 == "atomic-openshift-api" && $2 ~ /^master/ { sub("\\..*", "", $2); print $2 ($18 == "UP" ? "" : ":" $18) }' | xargs)
		[[ $up == *:* ]] || break; sleep 0.25
	done; echo "$up"`, want)
}

func (o outcome) wantEdits(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(o.InventoryEdits, want) {
		t.Errorf("the edits that are due are %q, want %q", o.InventoryEdits, want)
	}
}
