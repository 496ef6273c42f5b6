package diagnose

import (
	"context"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const addAPIName = "Add the name to DNS, or to /etc/hosts on every host."

// Resolver follows a node's dnsmasq until it resolves what the site's name servers do.
type Resolver struct {
	Host *resource.Host
	// Unit is dnsmasq's, and Address is where it listens.
	Unit, Address string
	// Upstream are the site's name servers.
	Upstream []string
	// APIName must resolve. Names must if they do without dnsmasq.
	APIName string
	Names   []string

	units resource.UnitWatch
	fault Streak
}

// All are asked at once, so that a dead server costs one timeout.
const askScript = `# print the names that any of the servers resolves
# An Atomic Host has no dig. dd makes one datagram of the question, and takes one for the answer.
answers() (
  question='\x73\x63\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00'
  for label in ${2//./ }; do printf -v question '%s\\x%02x%s' "$question" "${#label}" "$label"; done
  exec 3<> "/dev/udp/$1/53" || exit
  printf %b "$question" '\x00\x00\x01\x00\x01' | dd bs=512 iflag=fullblock >&3
  header=($(timeout 3 dd bs=512 count=1 <&3 | od -An -tu1 -N8))
  (( ${#header[@]} == 8 && header[3] % 16 == 0 && header[7] > 0 ))
) 2> /dev/null
for server in $1; do
  for name in "${@:2}"; do
    if type -P dig > /dev/null; then
      dig +short +search +time=3 +tries=1 "@$server" -q "$name" -t A | grep -qE '^[0-9.]+$' && echo "$name" &
    else
      for domain in '' $(awk '$1 == "search" || $1 == "domain" { $1 = ""; list = $0 } END { print list }' /etc/resolv.conf); do
        answers "$server" "$name.$domain" && echo "$name" &
      done
    fi
  done
done
wait`

// ask splits names into those that one of the servers resolves, and the others.
func (r *Resolver) ask(ctx context.Context, servers, names []string) (resolved, unresolved []string, err error) {
	out, err := r.Host.Run(ctx, askScript, append([]string{strings.Join(servers, " ")}, names...)...)
	resolved = strings.Fields(out)
	return resolved, without(names, resolved), err
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

// Resolves says which names the node cannot look up.
func (r *Resolver) Resolves(ctx context.Context) error {
	var problem *engine.Problem
	err := r.units.Running(ctx, r.Host, r.Unit)
	if err == nil {
		problem, err = r.look(ctx)
	}
	if err != nil || problem == nil {
		r.fault.Reset()
		return err
	}
	servers := strings.Join(r.Upstream, ", ")
	if servers == "" {
		servers = "none; a name server on a loopback address is not passed to dnsmasq"
	}
	problem.Details = append(problem.Details, "upstream name servers: "+servers)
	return r.fault.Evaluate(problem, settled)
}

func (r *Resolver) look(ctx context.Context) (*engine.Problem, error) {
	names := slices.Compact(slices.Sorted(slices.Values(append([]string{r.APIName}, r.Names...))))
	_, missing, err := r.ask(ctx, []string{r.Address}, names)
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	byHost, err := r.Host.Resolves(ctx, missing)
	if err != nil {
		return nil, err
	}
	// Once dnsmasq is in use, the site's servers stand for what resolved before.
	byUpstream, _, err := r.ask(ctx, r.Upstream, missing)
	if err != nil {
		return nil, err
	}
	unknown := without(missing, slices.Concat(byHost, byUpstream))
	if lost := without(missing, unknown); len(lost) > 0 {
		return &engine.Problem{
			Cause: "dnsmasq on " + r.Address + " does not resolve " + strings.Join(lost, ", ") + ", although the host resolves it without dnsmasq",
			Fix:   "Check the servers in /etc/dnsmasq.conf and /etc/dnsmasq.d, and restart dnsmasq.",
		}, nil
	}
	if slices.Contains(missing, r.APIName) {
		return &engine.Problem{Cause: "the API hostname " + r.APIName + " does not resolve on this host", Fix: addAPIName}, nil
	}
	return nil, nil
}
