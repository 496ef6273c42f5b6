package resource

import (
	"context"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// Setting is a piece of a host's state that one script tests and another sets.
// A test whose program is not installed yet simply fails.
type Setting struct {
	Summary   string
	Test, Set string
	Args      []string
	// Stdin goes to both scripts, and is the place for a secret.
	Stdin []byte
	// Timeout bounds Set; 0 is the transport's default.
	Timeout time.Duration
	// Disruptive is for one that stops something.
	Disruptive bool
	// alone is for a Test that takes a lock or writes a cache, and so must not run beside its neighbours'.
	alone bool
}

func (s Setting) ID() string { return s.Summary }

func (s Setting) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	result, err := h.Try(ctx, remote.Command{Script: s.Test, Args: s.Args, Stdin: s.Stdin})
	switch {
	case err != nil:
		return nil, err
	case result.TimedOut:
		return nil, &engine.Problem{Cause: "timed out while checking whether to " + s.Summary}
	case result.Exit == 0:
		return nil, nil
	}
	return &engine.Change{Summary: s.Summary, Disruptive: s.Disruptive, Apply: func(ctx context.Context) error {
		_, err := h.Do(ctx, remote.Command{Script: s.Set, Args: s.Args, Stdin: s.Stdin, Timeout: s.Timeout})
		return err
	}}, nil
}

// KernelModule is loaded now.
func KernelModule(name string) Setting {
	return Setting{Summary: "load the kernel module " + name, Args: []string{name}, Test: `[ -d "/sys/module/$1" ]`, Set: `modprobe -- "$1"`}
}

// Absent is a file that a package brings and that must go.
func Absent(path string) Setting {
	return Setting{Summary: "remove " + path, Args: []string{path}, Test: `[ ! -e "$1" ]`, Set: `rm -f -- "$1"`}
}

// PodDirectory is a host path for pods that run as one user. The group may write, as a subPath that the kubelet makes belongs to root.
// What is in a directory that exists keeps its owners.
func PodDirectory(path, user string) Setting {
	return Setting{
		Summary: "change the owner of " + path + " to the pods' UID " + user, Args: []string{path, user},
		// One that someone else has prepared, and that the pods write to already, stays as it is. Their group is root's.
		Test: `[ "$(stat -L -c %u -- "$1")" = "$2" ] || [ -n "$(find "$1/" -maxdepth 0 ! -empty \( -perm -o=wx -o -gid 0 -perm -g=wx \))" ]`,
		Set: `mkdir -p -- "$1" && chmod 2770 -- "$1" && { ! selinuxenabled 2> /dev/null || chcon -t svirt_sandbox_file_t -- "$1"; ` +
			`} && chown -- "$2:$2" "$1"`,
	}
}

// ContainerLabel lets containers use a directory where SELinux is on.
func ContainerLabel(path string) Setting {
	return Setting{
		Summary: "label " + path + " for containers", Args: []string{path},
		Test: `[[ $(stat -c %C -- "$1") =~ :(container_file_t|svirt_sandbox_file_t): ]]`, Set: `chcon -t svirt_sandbox_file_t -- "$1"`,
	}
}

// Sysctl is a kernel parameter's present value.
func Sysctl(name, value string) Setting {
	return Setting{
		Summary: "set " + name + " to " + value, Args: []string{name, value},
		Test: `[ "$(sysctl -n "$1")" = "$2" ]`, Set: `sysctl -q -w "$1=$2"`,
	}
}

// SysctlAtLeast raises a kernel parameter, and keeps a higher value.
func SysctlAtLeast(name, value string) Setting {
	setting := Sysctl(name, value)
	setting.Test = `[ "$(sysctl -n "$1")" -ge "$2" ]`
	return setting
}

// NoSwap turns off the swap in use.
func NoSwap() Setting {
	return Setting{
		Summary: "turn swap off", Timeout: 10 * time.Minute,
		Test: `[ ! -e /proc/swaps ] || [ "$(wc -l < /proc/swaps)" -le 1 ]`, Set: `swapoff -a`,
	}
}

// SELinuxBooleans turns on, for good, those of the booleans that the policy
// has. They are set together because each call rebuilds the policy.
func SELinuxBooleans(purpose string, names ...string) Setting {
	const off = `off=$(for name; do getsebool "$name" 2>/dev/null; done | sed -n 's/ --> off.*/=on/p'); `
	return Setting{
		Summary: "turn on the SELinux booleans for " + purpose, Args: names, Timeout: 10 * time.Minute,
		Test: off + `[ -z "$off" ]`, Set: off + `setsebool -P $off`,
	}
}

// Excluder is on when its command says so, which it does in words alone.
func Excluder(command string) Setting {
	return Setting{
		Summary: "turn on " + command, Args: []string{command},
		Test: `[[ $("$1" status 2>&1) == exclude* ]]`, Set: `"$1" exclude`,
	}
}

// Masked is a unit that is stopped and cannot be started.
func Masked(unit string) Setting {
	return Setting{
		Summary: "stop and mask " + unit, Args: []string{unit + ".service"},
		Test: `[ "$(readlink "/etc/systemd/system/$1")" = /dev/null ] && ! systemctl -q is-active "$1"`,
		Set:  `if systemctl -q is-active "$1"; then systemctl stop "$1" || exit; fi; systemctl mask "$1"`,
	}
}

// IPTablesRules are live rules, each a chain and its words, none of them the
// operator's text. They go before their chain's REJECT or DROP, and may jump to ownChain.
func IPTablesRules(ownChain string, rules []string) Setting {
	return Setting{
		Summary: "open the cluster's ports in the running firewall", Args: append([]string{ownChain}, rules...),
		Test: `# test iptables rules
# Even asking iptables would load its kernel modules.
systemctl -q is-active iptables || exit
for rule in "${@:2}"; do iptables -w -C $rule || exit; done`,
		Set: `# add the missing iptables rules
set -e
iptables -w -S "$1" > /dev/null 2>&1 || iptables -w -N "$1"
for rule in "${@:2}"; do
  iptables -w -C $rule 2>/dev/null && continue
  at=$(iptables -w -S "${rule%% *}" |
    awk '/^-A/ { n++ } $3 == "-j" && $4 ~ /^(REJECT|DROP)$/ && !at { at = n } END { print at ? at : n + 1 }')
  iptables -w -I "${rule%% *}" "$at" ${rule#* }
done`,
	}
}

// FirewalldPorts are open now and after a boot. Nothing is reloaded, which
// would drop docker's rules.
func FirewalldPorts(ports []string) Setting {
	return Setting{
		Summary: "open the cluster's ports in firewalld", Args: ports,
		Test: `# test ports in firewalld
now=" $(firewall-cmd --list-ports) " && saved=" $(firewall-cmd --permanent --list-ports) " || exit
for port; do [[ $now == *" $port "* && $saved == *" $port "* ]] || exit; done`,
		Set: `firewall-cmd --permanent "${@/#/--add-port=}" && firewall-cmd "${@/#/--add-port=}"`,
	}
}
