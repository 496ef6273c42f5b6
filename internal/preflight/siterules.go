package preflight

import (
	"context"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/shell"
)

const firewalldRulesScript = `# list what the site has added to firewalld
firewall-cmd --list-ports; firewall-cmd --list-rich-rules; firewall-cmd --direct --get-all-rules`

// Even asking iptables would load its kernel modules.
const unsavedRulesScript = `# list the live input rules that the firewall would not load
grep -qsx filter /proc/net/ip_tables_names || exit 0
saved=/dev/null
[ "$1" != iptables ] || [ ! -e /etc/sysconfig/iptables ] || saved=/etc/sysconfig/iptables
iptables -w -S INPUT | grep -e '^-A' | grep -vxFf "$saved"`

// NoticeLostRules names the site's rules that go when the install starts a firewall that is not running yet.
// openshift-ansible drops them too, so inventories count on that not being refused.
func NoticeLostRules(ctx context.Context, s Subject) error {
	wanted := s.Host.Firewall.Kind
	if wanted == cluster.NoFirewall || wanted == s.Found.Firewall {
		return nil
	}
	script, fix := unsavedRulesScript, "Add them to the firewall's saved rules first."
	if s.Found.Firewall == cluster.Firewalld {
		script, fix = firewalldRulesScript, "Set "+cluster.FirewalldSetting+"=true to keep firewalld."
	}
	rules, err := s.read(ctx, script, string(wanted))
	if rules != "" {
		s.notice("starting %s drops your custom firewall rules, such as: %s. %s", wanted, strings.Join(shell.LastLines(rules), "; "), fix)
	}
	return err
}
