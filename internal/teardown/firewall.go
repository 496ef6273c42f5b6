package teardown

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Rules are the cluster's in iptables.
type Rules struct {
	// SSHPorts stay open, even if it was the install that opened them.
	SSHPorts []int
	// OfNode takes those of the service proxy and the SDN too.
	OfNode bool
}

// From takes them out of the running firewall, and out of the one that is loaded at boot.
func (r Rules) From(h *resource.Host) []engine.Resource {
	return append([]engine.Resource{liveRules{r, h}}, h.Place(resource.Edit{Path: "/etc/sysconfig/iptables", Mode: 0o600, Transform: r.without})...)
}

func (r Rules) owns(chain string) bool {
	return chain == render.FirewallChain || r.OfNode && (strings.HasPrefix(chain, "KUBE-") || strings.HasPrefix(chain, "OPENSHIFT-"))
}

// valueOf gives the word after a flag.
func valueOf(fields []string, flag string) string {
	if i := slices.Index(fields, flag); i >= 0 && i+1 < len(fields) {
		return fields[i+1]
	}
	return ""
}

// without edits the output of iptables-save.
func (r Rules) without(saved []byte) []byte {
	var forwarding []string
	var moved []byte
	for line := range strings.Lines(string(saved)) {
		fields := strings.Fields(line)
		if valueOf(fields, "-A") != render.FirewallChain {
			continue
		}
		// The rule that lets the pods ask for names tells their network.
		pods, port := valueOf(fields, "-s"), valueOf(fields, "--dport")
		if pods != "" && port == "53" {
			forwarding = append(forwarding, "-A FORWARD -s "+pods+" -j ACCEPT", "-A FORWARD -d "+pods+" -j ACCEPT")
		}
		// An installer only opens single ports and ranges. Another rule is the operator's, and may be their way in.
		target := valueOf(fields, "-j")
		installers := target == "ACCEPT" && port != "" && (pods == "" || port == "53")
		if !installers && target != "RETURN" || valueOf(fields, "-p") != "udp" && target == "ACCEPT" && r.coversSSH(port) {
			moved = append(moved, strings.Replace(line, render.FirewallChain, "INPUT", 1)...)
		}
	}
	var kept []byte
	for line := range strings.Lines(string(saved)) {
		switch fields := strings.Fields(line); {
		case len(fields) > 0 && strings.HasPrefix(line, ":") && r.owns(fields[0][1:]):
		case valueOf(fields, "-A") == "INPUT" && valueOf(fields, "-j") == render.FirewallChain:
			kept, moved = append(kept, moved...), nil
		case r.owns(valueOf(fields, "-A")), r.owns(valueOf(fields, "-j")), r.owns(valueOf(fields, "-g")), slices.Contains(forwarding, strings.TrimSpace(line)):
		default:
			kept = append(kept, line...)
		}
	}
	return kept
}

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
	out, err := l.on.Run(ctx, `! hash iptables-save 2>/dev/null || iptables-save`)
	left := l.without([]byte(out))
	if err != nil || bytes.Equal(left, []byte(out)) {
		return nil, err
	}
	// Each table is replaced at once, so no moment is without the rule that lets SSH in.
	return &engine.Change{Summary: "take the cluster's rules out of the running firewall", Apply: func(ctx context.Context) error {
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
		Summary: "unmask the firewall that the install put aside, and leave it disabled", Args: []string{"/etc/systemd/system"},
		Test: "# look for masked firewalls\n" + list + `[ -z "$masked" ]`,
		Set: "# unmask the firewalls\nset -e\n" + list + `for unit in $masked; do
  systemctl -q unmask $unit
  ! systemctl -q is-enabled $unit 2>/dev/null || systemctl -q disable $unit
done`,
	}
}
