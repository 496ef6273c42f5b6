package teardown

import (
	"bytes"
	"cmp"
	"context"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/lists"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Rules are the cluster's in iptables.
type Rules struct {
	// Ports are those that an install opens on the host, and Pods the network that may ask it for names.
	Ports []cluster.Port
	Pods  netip.Prefix
	// SSHPorts stay open, even if it was the install that opened them.
	SSHPorts []int
	// OfNode takes the rules of the service proxy and the SDN too.
	OfNode bool
}

// From takes the rules out of the running firewall, and out of the one that is loaded at boot.
func (r Rules) From(h *resource.Host) []engine.Resource {
	return append([]engine.Resource{liveRules{r, h}},
		h.Place(resource.Edit{Path: "/etc/sysconfig/iptables", Mode: 0o600, Transform: r.without})...)
}

func (r Rules) isProxys(chain string) bool {
	return r.OfNode && (strings.HasPrefix(chain, "KUBE-") || strings.HasPrefix(chain, "OPENSHIFT-"))
}

// opening is the one form of rule that either installer puts into the chain.
var opening = regexp.MustCompile(`^-A ` + layout.FirewallChain +
	` (?:-s (\S+) )?-p (tcp|udp) -m (?:state --state|conntrack --ctstate) NEW -m (?:tcp|udp) --dport (\S+) -j ACCEPT$`)

// counters begin each line that `iptables-save -c` prints.
var counters = regexp.MustCompile(`^\[\d+:\d+\] `)

func ruleOf(line string) string { return counters.ReplaceAllString(strings.TrimSpace(line), "") }

// staying lists the rules of the chain that are not the cluster's. Operators add theirs there, often in the same form.
func (r Rules) staying(saved []byte) (others, ofSSH []string) {
	for line := range strings.Lines(string(saved)) {
		rule := ruleOf(line)
		if lists.After(strings.Fields(rule), "-A") != layout.FirewallChain || rule == chainEnd {
			continue
		}
		parts := opening.FindStringSubmatch(rule)
		if parts == nil {
			others = append(others, rule)
			continue
		}
		switch source, protocol, span := parts[1], parts[2], parts[3]; {
		case source == "" && protocol == "tcp" && r.coversSSH(span):
			ofSSH = append(ofSSH, rule)
		case source == "" && slices.ContainsFunc(r.Ports, func(p cluster.Port) bool { return p.Protocol == protocol && p.Span(":") == span }):
		case source == r.Pods.String() && span == "53":
		default:
			others = append(others, rule)
		}
	}
	return others, ofSSH
}

const chainEnd = "-A " + layout.FirewallChain + " -j RETURN"

// without edits the output of iptables-save. The chain stays for as long as it has a rule
// of the operator's, which elsewhere might match other packets, and which their scripts may look for.
func (r Rules) without(saved []byte) []byte {
	others, ofSSH := r.staying(saved)
	goes := func(chain string) bool { return chain == layout.FirewallChain && len(others) == 0 || r.isProxys(chain) }
	var forwarding []string
	// The rule that lets the pods ask for names shows that it was an install which let them through.
	if pods := r.Pods.String(); bytes.Contains(saved, []byte("-A "+layout.FirewallChain+" -s "+pods+" -p udp ")) {
		forwarding = []string{"-A FORWARD -s " + pods + " -j ACCEPT", "-A FORWARD -d " + pods + " -j ACCEPT"}
	}
	var kept []byte
	for line := range strings.Lines(string(saved)) {
		switch rule, fields := ruleOf(line), strings.Fields(line); {
		case len(fields) > 0 && strings.HasPrefix(line, ":") && goes(fields[0][1:]):
		case lists.After(fields, "-A") == "INPUT" && lists.After(fields, "-j") == layout.FirewallChain && len(others) == 0:
			for _, ssh := range ofSSH {
				kept = append(kept, strings.Replace(ssh, layout.FirewallChain, "INPUT", 1)+"\n"...)
			}
			ofSSH = nil
		case goes(lists.After(fields, "-A")), goes(lists.After(fields, "-j")), goes(lists.After(fields, "-g")), slices.Contains(forwarding, rule):
		case opening.MatchString(rule) && !slices.Contains(others, rule) && !slices.Contains(ofSSH, rule):
		default:
			kept = append(kept, line...)
		}
	}
	return kept
}

// Others lists the running firewall's rules for which the chain stays.
func (r Rules) Others(ctx context.Context, h *resource.Host) ([]string, error) {
	out, err := h.Run(ctx, listRules)
	others, _ := r.staying([]byte(out))
	return others, err
}

const listRules = `! hash iptables-save 2>/dev/null || iptables-save`

// coversSSH takes a port, or a range as in "9000:10000".
func (r Rules) coversSSH(span string) bool {
	from, to, _ := strings.Cut(span, ":")
	first, _ := strconv.Atoi(from)
	last, _ := strconv.Atoi(cmp.Or(to, from))
	return slices.ContainsFunc(r.SSHPorts, func(port int) bool { return first <= port && port <= last })
}

type liveRules struct {
	Rules
	on *resource.Host
}

func (liveRules) ID() string { return "the running firewall" }

func (l liveRules) Observe(ctx context.Context) (*engine.Change, error) {
	out, err := l.on.Run(ctx, listRules)
	left := l.without([]byte(out))
	if err != nil || bytes.Equal(left, []byte(out)) {
		return nil, err
	}
	// Each table is replaced at once, so no moment is without the rule that lets SSH in.
	return &engine.Change{Summary: "remove the cluster's rules from the running firewall", Apply: func(ctx context.Context) error {
		_, err := l.on.Do(ctx, remote.Command{Script: "iptables-restore", Stdin: left})
		return err
	}}, nil
}

// ClosedInFirewalld are ports that are shut now and after a boot.
func ClosedInFirewalld(ports []string) resource.Setting {
	const list = `now=" $(firewall-cmd --list-ports) " && saved=" $(firewall-cmd --permanent --list-ports) " || exit
`
	return resource.Setting{
		Summary: "close the cluster's ports in firewalld", Args: ports,
		Test: "# test ports in firewalld\n" + list + `for port; do [[ $now$saved != *" $port "* ]] || exit; done`,
		Set: "# close ports in firewalld\n" + list + `for port; do
  [[ $saved != *" $port "* ]] || firewall-cmd --permanent --remove-port="$port" || exit
  [[ $now != *" $port "* ]] || firewall-cmd --remove-port="$port" || exit
done`,
	}
}

// Unmasked lifts the masks with which an install keeps the other firewall away. The one that runs stays in charge:
// firewalld would start with rules from before the install, drop docker's, and stop iptables and docker with it.
func Unmasked() resource.Setting {
	const list = `masked=$(for pair in firewalld:iptables iptables:firewalld ip6tables:firewalld; do
  if [ "$(readlink "$1/${pair%:*}.service")" = /dev/null ] && systemctl -q is-active "${pair#*:}"; then echo "${pair%:*}"; fi
done)
`
	return resource.Setting{
		Summary: "unmask the firewall service that the install masked, and leave it disabled", Args: []string{"/etc/systemd/system"},
		Test: "# look for masked firewalls\n" + list + `[ -z "$masked" ]`,
		Set: "# unmask the firewalls\nset -e\n" + list + `for unit in $masked; do
  systemctl -q unmask $unit
  ! systemctl -q is-enabled $unit 2>/dev/null || systemctl -q disable $unit
done`,
	}
}
