package recovery

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// ProductPackages are OpenShift's own, under both of its names.
func ProductPackages() (names []string) {
	for _, product := range []string{"origin", "atomic-openshift"} {
		for _, suffix := range []string{"", "-hyperkube", "-node", "-clients", "-excluder", "-docker-excluder"} {
			names = append(names, product+suffix)
		}
	}
	return names
}

// supportPackages are those that either installer puts on a master, a member or a balancer.
var supportPackages = []string{
	"etcd", "haproxy", "docker", "cri-o", "cri-tools", "skopeo", "dnsmasq", "bind-utils", "iproute", "iptables", "iptables-services",
	"firewalld",
	"conntrack-tools", "openssl", "tuned", "chrony", "ntp", "yum-utils", "logrotate", "bash-completion", "httpd-tools",
	"nfs-utils", "cifs-utils", "samba-common", "samba-client", "ceph-common", "glusterfs-fuse", "iscsi-initiator-utils",
	"device-mapper-multipath",
}

// supportUnits are in the order in which they start.
var supportUnits = []string{
	"iptables", "firewalld", "chronyd", "ntpd", "rpcbind", "iscsid", "multipathd", "tuned", "dnsmasq", "docker", "crio", "haproxy",
}

const softwareScript = `# list the cluster's packages and units
rpm -q --qf 'package %{NAME} %{VERSION}-%{RELEASE}\n' $1
for unit in $2; do [ "$(systemctl is-enabled "$unit" 2>/dev/null)" != enabled ] || echo "unit $unit"; done`

func readSoftware(ctx context.Context, h *resource.Host, saved *archive.Host) error {
	out, err := h.Run(ctx, softwareScript, strings.Join(slices.Concat(ProductPackages(), supportPackages), " "),
		strings.Join(supportUnits, " "))
	if err != nil {
		return fmt.Errorf("listing packages and units: %w", err)
	}
	saved.Packages, saved.Units = map[string]string{}, []string{}
	for line := range strings.Lines(out) {
		switch words := strings.Fields(line); {
		case len(words) == 3 && words[0] == "package":
			saved.Packages[words[1]] = words[2]
		case len(words) == 2 && words[0] == "unit":
			saved.Units = append(saved.Units, words[1])
		}
	}
	return nil
}
