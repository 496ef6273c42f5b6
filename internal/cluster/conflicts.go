package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/vars"
)

// The checks here find settings that are each valid and do not fit together.

var dockerBridge = netip.MustParsePrefix("172.17.0.0/16")

func checkNetworks(master *Reader, c *Cluster) {
	for _, network := range []struct {
		variable string
		prefix   netip.Prefix
	}{{"openshift_portal_net", c.Network.Services}, {"osm_cluster_network_cidr", c.Network.Pods}} {
		for _, name := range hostsOf(master.Inventory, roleGroups...) {
			if address, inside := addressInside(master.For(name), network.prefix); inside {
				what := fmt.Sprintf("is %s, which contains the address %s of %s", network.prefix, address, name)
				master.RefuseOr(master.Inventory.Host(name).Position(), network.variable, what, "set it to a range that is not used in your network")
				break
			}
		}
		if network.prefix.Overlaps(dockerBridge) && !strings.Contains(c.Hosts[0].Docker.Options, "--bip") {
			master.Refuse(network.variable, "overlaps docker's bridge network, "+dockerBridge.String(),
				"choose another range, or move the bridge with --bip in openshift_docker_options")
		}
		if c.Master.IngressNetwork.IsValid() && c.Master.IngressNetwork.Overlaps(network.prefix) {
			master.Refuse("openshift_master_ingress_ip_network_cidr", "overlaps "+network.variable, "choose a separate range")
		}
	}
	if bits := 32 - c.Network.Pods.Bits() - c.Network.HostSubnetLength; bits >= 0 && len(c.Nodes()) > 1<<bits {
		// Another plugin may share the network out in its own way.
		severity := vars.Warning
		if master.Boolean("openshift_use_openshift_sdn") {
			severity = vars.Error
		}
		master.Report(severity, master.FirstSet("osm_host_subnet_length", "osm_cluster_network_cidr"),
			fmt.Sprintf("leaves room for %d nodes, but there are %d", 1<<bits, len(c.Nodes())), "widen the pod network or shorten the host subnet")
	}

	plugins := slices.DeleteFunc([]string{
		"openshift_use_calico", "openshift_use_contiv", "openshift_use_flannel", "openshift_use_kuryr", "openshift_use_nsx",
		"openshift_use_nuage", "openshift_use_openshift_sdn",
	}, func(name string) bool { return !master.Boolean(name) })
	sdn := slices.Contains(plugins, "openshift_use_openshift_sdn")
	switch {
	case len(plugins) > 1:
		master.Refuse(plugins[0], "is true, and so is "+plugins[1], "set "+plugins[1]+"=false: a cluster has one network plugin")
	case sdn && !slices.Contains(sdnPlugins, c.Network.Plugin):
		master.Refuse(pluginVariable, "is not a mode of openshift-sdn",
			vars.DidYouMean(c.Network.Plugin, sdnPlugins, "use "+strings.Join(sdnPlugins, ", ")+", or set openshift_use_openshift_sdn=false"))
	case !sdn && slices.Contains(sdnPlugins, c.Network.Plugin) && !master.AsksFor("flannel"):
		master.Warn("openshift_use_openshift_sdn",
			"is false, so nothing runs "+c.Network.Plugin+", and no node becomes Ready until you install a network plugin",
			"set "+pluginVariable+"=cni, and install a CNI plugin")
	}
}

const pluginVariable = "os_sdn_network_plugin_name"

var sdnPlugins = []string{"redhat/openshift-ovs-subnet", "redhat/openshift-ovs-multitenant", "redhat/openshift-ovs-networkpolicy"}

// addressInside looks at every address that the inventory gives a host.
func addressInside(r *Reader, network netip.Prefix) (netip.Addr, bool) {
	candidates := []any{r.Host.Name()}
	for _, name := range []string{"ansible_host", "ansible_ssh_host", "openshift_ip", "openshift_public_ip", "etcd_ip"} {
		value, _, _ := r.Host.Lookup(name)
		candidates = append(candidates, value)
	}
	for _, candidate := range candidates {
		// Most are names, and a failed parse allocates.
		if text, _ := candidate.(string); text != "" && text[0] <= '9' {
			if address, err := netip.ParseAddr(text); err == nil && network.Contains(address) {
				return address, true
			}
		}
	}
	return netip.Addr{}, false
}

func checkPorts(master *Reader, c *Cluster) {
	const apiPort = "openshift_master_api_port"
	own := []int{EtcdClientPort, EtcdPeerPort, MasterDNSPort, ControllersPort, KubeletPort}
	if slices.Contains(own, c.Master.APIPort) || c.Master.APIPort == cmp.Or(c.Hosts[0].Connection.Port, 22) {
		master.Refuse(apiPort, "is a port that another component on the master listens on", "choose another, such as 8443 or 443")
	}
	if name := "openshift_master_console_port"; master.IsSet(name) && master.Port(name) != c.Master.APIPort && master.Reliable(apiPort) {
		master.Refuse(name, "differs from the API's port", "give "+apiPort+" the same value")
	}
	if nodePorts, ok := parsePort(c.Network.NodePorts + "/tcp"); ok {
		for _, port := range append(own, c.Master.APIPort, 22) {
			if nodePorts.From <= port && port <= nodePorts.To {
				master.Refuse("openshift_node_port_range", fmt.Sprintf("includes %d, which a service could then take from the hosts", port),
					"choose a higher range")
				break
			}
		}
	}
	if c.Master.APIPort != 443 && c.Master.APIPort != 80 || !master.Boolean("openshift_hosted_manage_router") ||
		master.IsSet("openshift_hosted_routers") {
		return
	}
	_, wanted := routerPlacement.read(master)
	routers := c.hostsMatching(wanted)
	taken := slices.DeleteFunc(slices.Clone(routers), func(h *Host) bool { return !h.IsMaster && h.Balancer == nil })
	if len(taken) > 0 {
		report := master.Warn
		if len(taken) == len(routers) {
			report = master.Refuse
		}
		report(apiPort, fmt.Sprintf("is %d, which the router also needs on %s", c.Master.APIPort, taken[0].Name),
			"use 8443, or run the router on other nodes")
	}
}

func checkNames(master *Reader, c *Cluster) {
	for _, host := range c.Nodes() {
		// A host's own domain is in its search list, where pods look first.
		if _, domain, _ := strings.Cut(strings.ToLower(host.Name), "."); domain == c.Master.Subdomain {
			master.Warn("openshift_master_default_subdomain", "is the domain of "+host.Name+
				" too, so its wildcard DNS record would make pods resolve every external name to the router", "use a subdomain, such as apps."+domain)
			break
		}
	}
	if masters := c.Masters(); len(masters) > 1 &&
		slices.ContainsFunc(masters, func(h *Host) bool { return strings.EqualFold(h.Name, c.Master.ClusterHostname) }) {
		master.Warn("openshift_master_cluster_hostname", "is the name of one master, so the cluster fails if that master does",
			"use the name of a load balancer")
	}
}

func checkRegistries(master *Reader, c *Cluster) {
	registry, etcdRegistry := c.Images.Registry(), RegistryOf(c.Images.Etcd)
	if c.Images.Mirrored() && !master.IsSet("osm_etcd_image") && etcdRegistry != registry && master.Reliable("oreg_url") {
		master.Warn("oreg_url", "does not include a registry host, so the etcd image still comes from "+etcdRegistry,
			"give the host a dot or a port, or set osm_etcd_image")
	}
	if strings.HasPrefix(c.Images.Format, "docker.io/openshift/") {
		master.Warn("oreg_url", "names Docker Hub, from which OKD's images were withdrawn in 2023", "leave it out, to use quay.io")
	}
	for _, host := range c.Nodes() {
		for _, needed := range []string{registry, etcdRegistry} {
			if host.Docker.blocks(needed) && (needed == registry || host.IsEtcd && host.IsMaster) && master.Reliable("oreg_url") {
				master.For(host.Name).Refuse("openshift_docker_blocked_registries", "blocks "+needed+", which has the cluster's images",
					"remove it or, if you block all, add it to openshift_docker_additional_registries")
			}
		}
	}
	allowed := c.Master.allowedForImport()
	for _, insecure := range c.Hosts[0].Docker.Insecure {
		if _, err := netip.ParsePrefix(insecure); err != nil && allowed != nil &&
			!slices.ContainsFunc(allowed, func(pattern string) bool { return registryMatches(pattern, insecure) }) {
			master.Refuse(master.FirstSet(allowedRegistriesVariable, "openshift_master_image_policy_config"),
				"does not allow imports from "+insecure+", one of "+InsecureRegistriesSetting, "add it")
		}
	}
}
