package preflight

import (
	"cmp"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestNames(t *testing.T) {
	const healthy = "192.0.2.11 m1.example.com\n192.0.2.12 n1.example.com\n"
	for name, test := range map[string]struct {
		onMaster, onNode, lines string
		ofMaster, ofNode        []string
	}{
		"sound":                       {onMaster: healthy, onNode: healthy},
		"a node's own loopback entry": {onMaster: healthy, onNode: "127.0.1.1 n1.example.com\n" + healthy},
		"a comment": {
			onMaster: healthy, onNode: "# 192.0.2.11 m1.example.com", ofNode: []string{"cannot resolve the API hostname m1.example.com"},
		},
		"the API on the loopback": {onMaster: healthy, onNode: "127.0.0.1 localhost m1.example.com", ofNode: []string{"a loopback address"}},
		"the API's name on a node": {onMaster: healthy, onNode: "192.0.2.12 m1.example.com", ofNode: []string{"which is the address of " +
			"n1.example.com"}},
		"a balancer on a node": {
			onMaster: healthy + "192.0.2.12 api", onNode: "192.0.2.12 api", lines: "openshift_master_cluster_hostname=api",
		},
		"an unpublished node": {
			onMaster: "192.0.2.11 m1.example.com", onNode: healthy, ofNode: []string{"which m1.example.com cannot resolve"},
		},
		"one that is dialled by address": {
			onMaster: "192.0.2.11 m1.example.com", onNode: healthy, lines: "osm_api_server_args={'kubelet-preferred-address-types': ['InternalIP']}",
		},
		"the master's loopback": {
			onMaster: "\n::1 M1.example.com\n192.0.2.12 n1.example.com", onNode: healthy, ofMaster: []string{"resolves to ::1 (/etc/hosts line 2)"},
		},
		"the master's other card": {
			onMaster: "198.51.100.1 m1.example.com\n192.0.2.12 n1.example.com", onNode: healthy,
			ofMaster: []string{"etcd would listen on 192.0.2.11, but"},
		},
		"etcd on the other card": {
			onMaster: "198.51.100.1 m1.example.com\n192.0.2.12 n1.example.com", onNode: healthy, lines: "etcd_ip=198.51.100.1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onMaster, onNode := newHost(t), newHost(t)
			onMaster.Files["/etc/hosts"] = []byte(test.onMaster)
			onNode.Files["/etc/hosts"] = []byte(test.onNode)
			master, node := pair(t, onMaster, onNode, test.lines)
			resourcetest.WantProblems(t, namesResolve(t.Context(), master), test.ofMaster...)
			resourcetest.WantProblems(t, namesResolve(t.Context(), node), test.ofNode...)
		})
	}
}

func TestAStoppedDnsmasqProvesNothingOfNames(t *testing.T) {
	s := worker(t, newHost(t))
	s.Found.ResolverSwitched = true
	wantNotice(t, namesResolve, s, "was not checked")
	wantNotice(t, imagesPullable, s, "was not checked")
}

func TestOnlyTheSearchListThatCountsIsTriedForWildcards(t *testing.T) {
	m := newHost(t)
	m.Program("getent", `[[ $5 == *.sound.example. ]] || echo 192.0.2.9 STREAM`)
	m.Files["/etc/resolv.conf"] = []byte("search old.example\nsearch cluster.local sound.example wild.example # other.example\n")
	resourcetest.WantProblems(t, noWildcardInSearch(t.Context(), worker(t, m)), "search domain wild.example has a wildcard")
}

func TestAFirewallThatTheInstallOpensIsNoObstacle(t *testing.T) {
	const names = "192.0.2.11 m1.example.com\n192.0.2.12 n1.example.com\n"
	onMaster, onNode := newHost(t), newHost(t)
	onMaster.Files["/etc/hosts"], onNode.Files["/etc/hosts"] = []byte(names), []byte(names)
	onMaster.Program("timeout", "echo bash: connect: Connection refused; exit 1")
	onMaster.Program("grep", `[ "$2" = filter ] || cat`)
	rules := func(text string) Subject {
		onMaster.Program("iptables-save", "echo '"+text+"'")
		_, node := pair(t, onMaster, onNode)
		return node
	}
	const blocked = "n1.example.com cannot reach the API at m1.example.com:8443"
	resourcetest.WantProblems(t, hostsReachable(t.Context(), rules(":INPUT ACCEPT")), blocked)
	wantNotice(t, hostsReachable, rules(":INPUT DROP"), "the firewall on m1.example.com, which the install opens")
	resourcetest.WantProblems(t, hostsReachable(t.Context(),
		rules(":INPUT DROP\n-A INPUT -j OS_FIREWALL_ALLOW\n-A OS_FIREWALL_ALLOW -p tcp --dport 8443 -j ACCEPT")), blocked)
	onNode.Program("timeout", "echo bash: connect: No route to host; exit 1")
	wantNotice(t, hostsReachable, rules("-A INPUT -j REJECT --reject-with icmp-host-prohibited"), "")
}

func TestRanges(t *testing.T) {
	for name, test := range map[string]struct {
		address, route, client, lines string
		node                          bool
		want                          []string
	}{
		"clear": {},
		"a second card": {
			address: "eth1 inet 172.30.1.29/24", want: []string{"172.30.0.0/16 overlaps the host's address 172.30.1.29/24 on eth1"},
		},
		"a plugin's bridge":        {address: "cni0 inet 10.128.0.1/24"},
		"a node's own interface":   {address: "custom0 inet 10.128.0.1/24", node: true},
		"a route":                  {route: "172.30.5.0/24 via 192.0.2.1", want: []string{"the route to 172.30.5.0/24"}},
		"a route to all of a site": {route: "172.16.0.0/12 via 192.0.2.1"},
		"a route by way of a node": {route: "172.30.5.0/24 via 192.0.2.11"},
		"the bastion":              {client: "10.128.7.7", want: []string{"10.128.7.7, from which the host is reached"}},
		"docker's bridge":          {address: "docker0 inet 172.30.0.1/24", want: []string{"docker's bridge 172.30.0.0/24"}},
		"a bridge that will move":  {address: "docker0 inet 172.30.0.1/24", lines: "openshift_docker_options=--bip=192.168.9.1/24"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newHost(t)
			m.Program("ip", `[ $2 = route ] && echo `+test.route+
				` dev eth0 || printf '2: %s scope global\n' 'eth0 inet 192.0.2.12/24' '`+test.address+`'`)
			m.Program("ss", "echo ESTAB 0 0 192.0.2.12:22 "+cmp.Or(test.client, "192.0.2.1")+":40000")
			s := worker(t, m, test.lines)
			if s.Found.SSHPorts = []int{22}; test.node {
				s.Found.NodeUnits = []string{"origin-node"}
			}
			resourcetest.WantProblems(t, rangesFree(t.Context(), s), test.want...)
		})
	}
}

func TestPorts(t *testing.T) {
	m := newHost(t)
	m.Program("ss", `cat <<'END'
Netid State  Recv-Q Send-Q Local Address:Port Peer Address:Port
tcp   UNCONN 0 0   192.168.122.1:53 *:* users:(("dnsmasq",pid=1,fd=5))
udp   UNCONN 0 0   127.0.0.53%lo:53 *:* users:(("systemd-resolve",pid=2,fd=5))
tcp   LISTEN 0 128 :::8443 :::* users:(("httpd",pid=3,fd=4))
tcp   LISTEN 0 128 [::ffff:192.0.2.11]:2379 *:* users:(("etcd",pid=4,fd=4))
END`)
	master, node := pair(t, m, m)
	resourcetest.WantProblems(t, portsFree(t.Context(), node))
	resourcetest.WantProblems(t, portsFree(t.Context(), master), "port 8443/tcp, which the API needs, is in use by httpd", "port 2379/tcp")
	master.Found.HasAPIPod, master.Found.HasEtcdPod = true, true
	resourcetest.WantProblems(t, portsFree(t.Context(), master))
}

func TestAnInterfaceThatRewritesTheResolver(t *testing.T) {
	for settings, want := range map[string][]string{
		"BOOTPROTO=dhcp":                               nil,
		"BOOTPROTO=dhcp\nNM_CONTROLLED=\"no\"":         {"is not managed by NetworkManager"},
		"DNS1=192.0.2.1\nNM_CONTROLLED=no":             {"is not managed by NetworkManager"},
		"BOOTPROTO=dhcp\nNM_CONTROLLED=no\nPEERDNS=no": nil,
	} {
		m := newHost(t)
		m.Program("nmcli", "")
		inDirectory(m, map[string]string{"/etc/sysconfig/network-scripts/ifcfg-eth0": settings})
		resourcetest.WantProblems(t, resolverStaysPut(t.Context(), worker(t, m)), want...)
	}
}
