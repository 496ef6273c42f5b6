package preflight

import (
	"context"
	"slices"
	"strings"
)

const seLinuxScript = `# show the state of SELinux
echo "mode=$(getenforce)"
echo "policy=$(sestatus | sed -n 's/^Loaded policy name: *//p')"
echo "context=$(id -Z)"`

// seLinuxFit lets a host without enforcement pass, since the install works there.
func seLinuxFit(ctx context.Context, s Subject) error {
	var state map[string]string
	if s.Found.SELinux {
		out, err := s.read(ctx, seLinuxScript)
		if err != nil {
			return err
		}
		state = assignments(out)
	}
	if state["mode"] != "Enforcing" {
		if s.Cluster.Product.Enterprise && !s.Found.IsNode() {
			s.notice("SELinux is not enforcing; Red Hat supports OpenShift only with SELinux enforcing")
		}
		return nil
	}
	if policy := state["policy"]; policy != "" && policy != "targeted" {
		return s.unlessServing(Refusal("Set SELINUXTYPE=targeted in /etc/selinux/config, touch /.autorelabel and reboot.",
			"SELinux enforces the %s policy, but containers need the targeted policy", policy))
	}
	confined := []string{"staff_t", "user_t", "guest_t", "xguest_t"}
	if parts := strings.Split(state["context"], ":"); len(parts) > 2 && slices.Contains(confined, parts[2]) {
		return Refusal("Log in as an unconfined user, or add ROLE=sysadm_r TYPE=sysadm_t to the user's line in sudoers.",
			"root's commands run in the confined SELinux domain %s, which is not allowed to install software", parts[2])
	}
	return nil
}
