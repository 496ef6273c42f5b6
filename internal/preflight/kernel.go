package preflight

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
)

func kernelFit(ctx context.Context, s Subject) error {
	return errors.Join(hasControlGroups(ctx, s), modulesAllowed(ctx, s), keepsForwarding(ctx, s))
}

// hasControlGroups asks for the controllers without which docker or the kubelet does not start.
func hasControlGroups(ctx context.Context, s Subject) error {
	mounts, err := s.read(ctx, `findmnt -rn -t cgroup,cgroup2 -o FSTYPE,OPTIONS`)
	if mounts == "" {
		return err
	}
	missing := []string{"cpu", "cpuacct", "cpuset", "devices", "memory"}
	all := len(missing)
	for _, row := range rows(mounts) {
		missing = slices.DeleteFunc(missing, func(controller string) bool {
			return row[0] == "cgroup" && slices.Contains(strings.Split(row[len(row)-1], ","), controller)
		})
	}
	switch len(missing) {
	case 0:
		return nil
	case all:
		return Refusal("Boot with systemd.unified_cgroup_hierarchy=0.", "the host has only cgroup v2, but the kubelet needs cgroup v1")
	default:
		return Refusal("Remove cgroup_disable from the kernel command line, and reboot.",
			"the kubelet needs cgroup controllers that are not mounted: %s", strings.Join(missing, ", "))
	}
}

// modulesScript loads nothing: -n only prints what modprobe would do, which for a loaded module is nothing.
const modulesScript = `# list the modules that are forbidden
for module; do
  ! modprobe -n -v "$module" 2>/dev/null | grep -Eq '^install +(/usr)?/bin/(true|false) *$' || echo "$module"
done`

func modulesAllowed(ctx context.Context, s Subject) error {
	forbidden, err := s.read(ctx, modulesScript, "bridge", "veth", "ip_tables", "iptable_nat", "nf_conntrack")
	if forbidden == "" {
		return err
	}
	return Refusal("Remove the `install` lines for these modules, or for their dependencies, from /etc/modprobe.d.",
		"docker needs kernel modules that are blocked from loading: %s", strings.Join(strings.Fields(forbidden), ", "))
}

// keepsForwarding finds a setting, common on hardened hosts, that would win over the install's.
func keepsForwarding(ctx context.Context, s Subject) error {
	const ours = "99-openshift.conf"
	byName := map[string]hostFile{}
	for _, directory := range []string{"/usr/lib/sysctl.d", "/etc/sysctl.d"} {
		files, err := s.readDirectory(ctx, directory, "*.conf")
		if err != nil {
			return err
		}
		for _, file := range files {
			byName[path.Base(file.path)] = file
		}
	}
	last, err := s.readFiles(ctx, "/etc/sysctl.conf")
	if err != nil {
		return err
	}
	var later []hostFile
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if name > ours {
			later = append(later, byName[name])
		}
	}
	culprit := ""
	for _, file := range append(later, last...) {
		switch assignments(file.text)["net.ipv4.ip_forward"] {
		case "0":
			culprit = file.path
		case "1":
			culprit = ""
		}
	}
	if culprit == "" {
		return nil
	}
	return s.unlessServing(Refusal("Remove that line.",
		"%s sets net.ipv4.ip_forward to 0, which would break pod networking whenever sysctl settings are reloaded", culprit))
}
