package preflight

import (
	"context"
	"errors"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/version"
)

const atomicTreeScript = `# list what the Atomic Host's tree has
! version=$(atomic --version 2>&1) || echo "atomic=$version"
! version=$(rpm -q --qf '%{VERSION}' docker) || echo "docker=$version"
for unit in "$@"; do [ ! -e "/usr/lib/systemd/system/$unit.service" ] || echo "$unit=yes"; done`

// AtomicHostFit refuses what an Atomic Host cannot be, or lacks: no package can be added to it.
// The units are those that the install will start.
func AtomicHostFit(ctx context.Context, s Subject, units []string) error {
	h := s.Host
	var problems []error
	refuse := func(when bool, cause, fix string) {
		if when {
			problem := Refusal(fix, "this is an Atomic Host, %s", cause)
			problem.Host, problems = h.Name, append(problems, problem)
		}
	}
	const ordinary = "Use a regular RHEL 7 or CentOS 7 host instead."
	refuse(h.RunsEtcdService(), "where etcd runs only on a master", ordinary)
	refuse(h.Balancer != nil, "which cannot be the load balancer", ordinary)
	refuse(h.Gluster == cluster.GlusterInstalled, "where GlusterFS runs only in pods", ordinary)
	refuse(h.CRIO, "which cannot run CRI-O", ordinary)
	refuse(h.Firewall.Kind == cluster.Firewalld && h.IsNode && !h.AtomicHost.AllowsFirewalld,
		"where 3.11 does not support firewalld", "Use iptables, or set "+cluster.UnsupportedWaiver+"=true.")
	if !h.IsNode {
		return errors.Join(problems...)
	}
	out, err := s.Exec.Run(ctx, atomicTreeScript, units...)
	if err != nil {
		return err
	}
	tree := assignments(out)
	var lacking []string
	for _, least := range [][2]string{{"atomic", "1.17.2"}, {"docker", "1.13"}} {
		if version.Compare(tree[least[0]], least[1]) < 0 {
			lacking = append(lacking, least[0]+" "+least[1]+" or later")
		}
	}
	for _, unit := range units {
		if tree[unit] == "" {
			lacking = append(lacking, unit+".service")
		}
	}
	refuse(len(lacking) > 0, "and lacks "+strings.Join(lacking, ", "),
		"Run `atomic host upgrade`, or add the package with `rpm-ostree install`, and reboot.")
	return errors.Join(problems...)
}
