package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
)

func checkRestores(j *evaluation) {
	for _, h := range j.Hosts {
		if h.Restoring {
			j.broken[component{name: restorePart}] = j.add(h.Name, Finding{
				Check: "restore-unfinished", Severity: Fault, Layer: Hosts, Cause: "a restore was started on this host and has not finished",
				Fix: "Unless the restore is still running, run `shiftctl restore` again with the same archive. Do not start any service manually.",
			})
		}
	}
}

func checkHostsAnswer(j *evaluation) {
	for _, h := range j.Hosts {
		switch {
		case h.Lost != nil:
			j.fault(component{hostPart, h.Name}, Finding{
				Check: "host-unreachable", Layer: Hosts, Cause: "the host cannot be examined: " + h.Lost.Cause, Details: h.Lost.Details,
				Fix: cmp.Or(h.Lost.Fix, "Log in to the host over SSH, and check that you can run commands as root."),
			})
		case h.Bare && h.Master && j.mastersAreLost():
			j.fault(component{hostPart, h.Name}, Finding{
				Check: "masters-lost", Layer: Hosts, Cause: "no master has a control plane, but the cluster's nodes still exist",
				Fix: "Run `shiftctl restore ARCHIVE` with the latest backup, which rebuilds the masters and keeps the nodes and their pods. " +
					"Do not reinstall the nodes.",
			})
		case h.Detached:
			j.fault(component{hostPart, h.Name}, Finding{
				Check: "host-detached", Layer: Hosts, Cause: "the host is in the inventory, but has no credentials for the cluster",
				Fix: "If the host was removed from the cluster, delete it from the inventory. To join it, run `shiftctl install`.",
			})
		case h.Bare:
			j.fault(component{hostPart, h.Name}, Finding{
				Check: "host-bare", Layer: Hosts, Cause: "the host is in the inventory, but is not installed as a node",
				Fix: "Run `shiftctl install`, or add it with [new_nodes] and `shiftctl scaleup`, or delete it from the inventory.",
			})
		}
	}
}

func (j *evaluation) mastersAreLost() bool {
	return !slices.ContainsFunc(j.Hosts, func(h *Host) bool { return h.Master && (!h.Bare || h.Detached) }) &&
		slices.ContainsFunc(j.Hosts, func(h *Host) bool { return h.Node && h.Lost == nil && !h.Bare })
}

const (
	// crowded is where a kubelet begins to evict pods.
	crowded = 90
	full    = 99
)

func checkDisks(j *evaluation, h *Host) {
	for _, disk := range h.Disks {
		used, what := disk.Space, "space"
		if disk.Inodes > used {
			used, what = disk.Inodes, "inodes"
		}
		f := Finding{
			Check: "disk", Layer: Hosts, Cause: fmt.Sprintf("%s has used %d%% of its %s", disk.Mount, used, what),
			Fix: "Free up space: run `journalctl --vacuum-size=500M`, and delete unused images and logs. Do not delete anything in " +
				layout.EtcdDataDir +
				" or in /var/lib/origin, where pod volumes are mounted.",
		}
		if used >= full {
			j.fault(component{diskPart, h.Name}, f)
		} else if used >= crowded {
			j.warn(h.Name, f)
		}
	}
}

const (
	noticeableSkew = 30 * time.Second
	// harmfulSkew is by how much the controllers backdate a certificate.
	harmfulSkew = 5 * time.Minute
)

func checkClocks(j *evaluation) {
	masters := referenceClock(j.Hosts)
	j.onEach(func(j *evaluation, h *Host) {
		skew, way := h.Clock.Least-masters.Most, "ahead of"
		if behind := masters.Least - h.Clock.Most; behind > skew {
			skew, way = behind, "behind"
		}
		f := Finding{
			Check: "clock", Layer: Hosts, Cause: fmt.Sprintf("the host's clock is %s %s the masters' clocks", skew.Round(time.Second), way),
			Fix: "Configure a reachable NTP server on the host, and run `chronyc makestep`.",
		}
		if skew > harmfulSkew {
			j.fault(component{clockPart, h.Name}, f)
		} else if skew > noticeableSkew {
			j.warn(h.Name, f)
		}
	})
}

// checkUnit checks a systemd unit that should be running. One that somebody has stopped is a cause whatever else is wrong.
func checkUnit(j *evaluation, h *Host, name string, layer Layer, u Unit, beneath ...component) {
	if u.runs() {
		return
	}
	f := Finding{
		Check: "unit-failing", Layer: layer, Cause: u.Name + " has failed", Details: u.Words,
		Fix: fmt.Sprintf("Fix the error shown by `journalctl -u %[1]s`, and run `systemctl restart %[1]s`.", u.Name),
	}
	switch {
	case u.stopped():
		f.Check = "unit-stopped"
		f.Cause = u.Name + " is not running"
		f.Fix = "Run `systemctl start " + u.Name + "`."
		beneath = nil
	case u.starting():
		f.Cause = u.Name + " has not finished starting"
	case u.Sub == "auto-restart":
		f.Cause = u.Name + " keeps exiting"
	}
	j.fault(component{name, h.Name}, f, beneath...)
}

func checkRuntime(j *evaluation, h *Host) {
	checkUnit(j, h, runtimePart, Services, h.Runtime, on(h, diskPart)...)
	if h.RuntimeSilence != "" {
		j.fault(component{runtimePart, h.Name}, Finding{
			Check: "runtime-silent", Layer: Services, Cause: h.Runtime.Name + " is running, but cannot list its containers",
			Details: []string{h.RuntimeSilence},
			Fix: fmt.Sprintf("See `journalctl -u %[1]s`, and run `systemctl restart %[1]s`. That restarts the host's pods, "+
				"so do one host at a time.",
				h.Runtime.Name),
		}, on(h, diskPart)...)
	}
}

// checkMasterKubelet comes early, since the control plane stands on it. One that is starting runs static pods already.
func checkMasterKubelet(j *evaluation, h *Host) {
	if h.Master && !h.Kubelet.starting() {
		checkUnit(j, h, kubeletPart, Services, h.Kubelet, on(h, runtimePart, diskPart, nodeCertsPart)...)
	}
}

// checkKubelet comes late: without a certificate it waits for its request, and exits for as long as it has no API.
func checkKubelet(j *evaluation, h *Host) {
	if h.Master && !h.Kubelet.starting() {
		return
	}
	beneath := on(h, runtimePart, diskPart, nodeCertsPart, clockPart, routePart)
	if h.Kubelet.starting() {
		beneath = append(beneath, component{requestPart, h.Name}, component{name: apiPart})
	}
	checkUnit(j, h, kubeletPart, Services, h.Kubelet, beneath...)
}

func checkBalancer(j *evaluation, h *Host) {
	checkUnit(j, h, balancerPart, Services, h.Haproxy)
	if root := j.broken[component{balancerPart, h.Name}]; root != nil {
		j.broken[component{name: balancerPart}] = root
	}
}

// checkStartsAtBoot leaves out the runtime, which the kubelet's unit pulls in.
func checkStartsAtBoot(j *evaluation, h *Host) {
	for _, u := range []Unit{h.Kubelet, h.Dnsmasq, h.EtcdUnit, h.Haproxy} {
		if u.Disabled {
			j.warn(h.Name, Finding{
				Check: "unit-disabled", Layer: Services, Cause: u.Name + " will not start at the next boot",
				Fix: "Run `systemctl enable " + u.Name + "`.",
			})
		}
	}
}

func checkForwarding(j *evaluation, h *Host) {
	if h.NoForwarding {
		j.fault(component{forwardingPart, h.Name}, Finding{
			Check: "forwarding-off", Layer: Network, Cause: "net.ipv4.ip_forward is 0, so pods cannot reach anything outside the host",
			Fix: "Run `sysctl -w net.ipv4.ip_forward=1`, and remove the line that sets it to 0 from /etc/sysctl.conf and /etc/sysctl.d.",
		})
	}
}

func checkResolver(j *evaluation, h *Host) {
	if !h.Node {
		return
	}
	checkUnit(j, h, resolverPart, DNS, h.Dnsmasq, on(h, diskPart)...)
	r := h.Resolver
	own := len(r.Servers) > 0 && (r.Servers[0] == h.IP || slices.Contains(h.Addresses, r.Servers[0]))
	if !own || !slices.Contains(r.Search, cluster.DNSDomain) {
		f := Finding{
			Check: "resolv-conf", Layer: DNS,
			Cause: "/etc/resolv.conf does not point to the node's dnsmasq, so the host cannot pull from the integrated registry",
			Details: []string{
				"name servers: " + cmp.Or(strings.Join(r.Servers, " "), "none"), "search: " + cmp.Or(strings.Join(r.Search, " "), "none"),
			},
			Fix: "Check that dnsmasq runs and resolves external names. Then make the host's own IP address the only name server, put " +
				cluster.DNSDomain +
				" first in the search list, and stop whatever rewrites the file.",
		}
		broken := component{resolverPart, h.Name}
		if own {
			f.Cause = "/etc/resolv.conf does not search " + cluster.DNSDomain + ", so the host cannot resolve " + cluster.RegistryHost
			broken.name = searchPart
		}
		j.fault(broken, f)
	}
	if r.NoUpstream {
		j.fault(component{upstreamPart, h.Name}, Finding{
			Check: "dns-upstream", Layer: DNS, Cause: "dnsmasq has no upstream server for names outside the cluster",
			Fix: "Add a line `server=ADDRESS` for each upstream name server to /etc/dnsmasq.d/origin-upstream-dns.conf, and restart dnsmasq.",
		})
	}
	if r.NoNodeFile {
		j.fault(component{networkPart, h.Name}, Finding{
			Check: "node-resolv-conf", Layer: DNS, Cause: layout.NodeResolvConf + " is missing, and the node's network cannot start without it",
			Fix: "Create the file, with a line `nameserver ADDRESS` for each upstream name server.",
		})
	}
}

func checkClusterNames(j *evaluation, h *Host) {
	if !h.Resolver.NoClusterNames {
		return
	}
	j.fault(component{clusterNamesPart, h.Name}, Finding{
		Check: "cluster-dns", Layer: Network, Cause: "service names do not resolve", Details: []string{"no address for " + apiService},
		Fix: "The node's SDN pod serves these names, and registers with dnsmasq when it starts. Check its log, " +
			"and delete the pod so that it is recreated.",
	}, append(on(h, resolverPart, runtimePart, kubeletPart, networkPart, routePart, nodePart), component{name: networkPart},
		component{name: apiPart})...)
}
