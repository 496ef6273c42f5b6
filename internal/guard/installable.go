package guard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/preflight"
	"github.com/shiftctl/shiftctl/internal/render"
)

// The checks here cannot be turned off: nothing could be installed past them.

// Installable checks one host by its facts alone.
func Installable(product cluster.Product, asNode bool, host facts.Report) error {
	enterpriseLinux := slices.Contains([]string{"centos", "rhel", "ol", "scientific"}, host.Distribution) &&
		(host.Version == "7" || strings.HasPrefix(host.Version, "7."))
	if !enterpriseLinux && host.Distribution != "fedora" {
		return &engine.Problem{
			Cause: fmt.Sprintf("the host runs %s, which 3.11 does not support", strings.TrimSpace(host.Distribution+" "+host.Version)),
			Fix:   "Use RHEL 7, CentOS 7 or Fedora.",
		}
	}
	var problems []error
	refuse := func(when bool, cause, fix string) {
		if when {
			problems = append(problems, &engine.Problem{Cause: cause, Fix: fix})
		}
	}
	refuse(host.IP == "", "the host has no default IPv4 route, which 3.11 uses to choose the node's IP address",
		"Add a default route; its gateway does not have to work.")
	refuse(strings.HasPrefix(host.NodeName, "localhost"), "the hostname is "+host.NodeName,
		"Set a unique hostname with `hostnamectl set-hostname`.")
	refuse(host.DNSSilent, "`hostname -f` gets no answer from the name servers ("+strings.Join(host.Nameservers, ", ")+")",
		"Check /etc/resolv.conf, and that the host can reach those name servers.")
	// It is started only on a host that has no pods to lose.
	refuse(asNode && host.KubeletRunning && !host.NetworkManager, "NetworkManager is stopped, and the node's DNS depends on it",
		"Start it with `systemctl enable --now NetworkManager`.")
	refuse(asNode && host.KubeletNamed && !host.IsNode(), "a file left by an earlier install overrides the node name with "+host.NodeName,
		"Remove /etc/sysconfig/KUBELET_HOSTNAME_OVERRIDE and /etc/origin/node/node-config.yaml. A new node uses its hostname.")
	for _, unit := range host.NodeUnits {
		refuse(unit != product.NodeUnit(), "the host was installed with the other deployment type, and has the unit "+unit,
			"Set openshift_deployment_type to the type that the host was installed with.")
	}
	return errors.Join(problems...)
}

// Distinct refuses hosts that the cluster could not tell apart.
func Distinct(c *cluster.Cluster) error {
	var problems []error
	owners := map[string]string{}
	for _, host := range c.Hosts {
		for _, identity := range []string{"node name " + host.Facts.NodeName, "address " + host.Facts.IP} {
			if other, taken := owners[identity]; taken {
				problems = append(problems, &engine.Problem{
					Host: host.Name, Cause: "this host has the same " + identity + " as " + other, Fix: "Give each host a unique hostname and IP address.",
				})
			} else {
				owners[identity] = host.Name
			}
		}
	}
	return errors.Join(problems...)
}

// MemberFit refuses an etcd member that lacks the address that the inventory gives it.
func MemberFit(h *cluster.Host) error {
	if ip := h.EtcdIP(); ip != h.Facts.IP && !slices.ContainsFunc(h.Facts.Addresses, func(a cluster.Address) bool { return a.IP == ip }) {
		return &engine.Problem{
			Host: h.Name, Cause: "etcd is configured to listen on " + ip + ", which is not an address of the host", Fix: cluster.EtcdIPFix,
		}
	}
	return nil
}

// NamedCertificatesFit refuses a named certificate that the cluster's own parts would be shown, and that is not in the bundle that they
// trust.
func NamedCertificatesFit(c *cluster.Cluster, bundle []byte) error {
	var problems []error
	for _, named := range c.Certificates.Named {
		if at := slices.IndexFunc(c.InternalNames(), named.Covers); at >= 0 && !pki.Trusts(bundle, c.Certificates.Files[named.Cert]) {
			problems = append(problems, preflight.Refusal("Use different internal and public API hostnames. "+
				"Nodes trust only the CAs that they had when they joined.",
				"the named certificate %s covers the internal API hostname %s, but the cluster does not trust its issuer",
				path.Base(named.Cert), c.InternalNames()[at]))
		}
	}
	return errors.Join(problems...)
}

// MasterFit refuses a master that lacks what the inventory says it has.
func MasterFit(ctx context.Context, s preflight.Subject) error {
	var problems []error
	for _, file := range s.Cluster.Master.Files {
		if file.Content != nil {
			continue
		}
		out, err := s.Exec.Run(ctx, `[ -f "$1" ] || echo absent`, file.Path)
		if err != nil {
			return err
		}
		if out == "" {
			continue
		}
		if replaced, err := replacedByHand(ctx, s, file.Path); err != nil {
			return err
		} else if !replaced {
			problems = append(problems, &engine.Problem{
				Host: s.Host.Name, Cause: file.Path + " is missing, and the API cannot start without it",
				Fix: "Copy the file to this master, or correct " + file.Setting + ".",
			})
		}
	}
	return errors.Join(problems...)
}

// replacedByHand reports whether a hand edit, which the run keeps, has taken a file's name out of the master's configuration.
func replacedByHand(ctx context.Context, s preflight.Subject, file string) (bool, error) {
	live, baselines, err := s.Exec.ReadWithBaselines(ctx, layout.MasterConfigPath)
	if err != nil || live[0] == nil || baselines[0] == nil {
		return false, err
	}
	name, wanted := []byte(path.Base(file)), render.MasterConfig(s.Cluster, s.Host)
	merged, _, err := merge.Merge(merge.YAML, baselines[0], live[0], wanted, s.Exec.Overwrite)
	return err == nil && bytes.Contains(wanted, name) && !bytes.Contains(merged, name), nil
}
