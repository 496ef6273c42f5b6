package chaos

import "strings"

// truth is what Complete means for a phase on a host.
type truth struct {
	// files are patterns. Each file that matches must already be as it is when the install has finished.
	files []string
	// probes are shell commands, one a line, that must succeed.
	probes string
}

// probePrelude lets a host that was rebooted start its units. A restart is lost if the service is older than a file that it reads.
const probePrelude = `
systemctl is-system-running --wait > /dev/null
is_master() { [[ $HOSTNAME == master* ]]; }
enabled() { for unit; do systemctl -q is-enabled $unit || return; done; }
active() { for unit; do systemctl -q is-active $unit || return; done; }
owed() { for name; do [ -e /var/lib/shiftctl/restart/$name ] || return; done; }
started_after() {
  local started newer
  started=$(systemctl show --timestamp=us+utc -p ExecMainStartTimestamp --value $1) &&
    newer=$(find "${@:2}" -type f ! -name '.*' -newermt "${started#* }") || return
  [ -z "$newer" ] || { echo "$1 started at $started"; ls --full-time $newer; return 1; }
}
`

var truths = map[string]truth{
	"prerequisites": {
		files: []string{
			"etc/yum.repos.d/*", "etc/sysctl.d/*", "etc/fstab", "etc/systemd/journald.conf", "etc/sysconfig/iptables", "etc/multipath.conf",
		},
		probes: `rpm -q origin-node origin-clients origin-hyperkube docker dnsmasq iptables-services
			! rpm -Va --nodeps --noconfig --nofiledigest --nomtime --nomode | grep -v /$ | grep '^missing\|^S'
			origin-excluder status && origin-docker-excluder status
			enabled iptables chronyd rpcbind
			active iptables chronyd rpcbind systemd-journald
			started_after systemd-journald /etc/systemd/journald.conf
			[ $(wc -l < /proc/swaps) = 1 ]
			iptables -w -S OS_FIREWALL_ALLOW | grep 'dport 10250'
			grep -x 1 /proc/sys/net/ipv4/ip_forward`,
	},
	"registry-auth": {
		files:  []string{"root/.docker/*", "var/lib/origin/.docker/*"},
		probes: `grep -q registry.lab.example /root/.docker/config.json && grep -q registry.lab.example /var/lib/origin/.docker/config.json`,
	},
	"ca": {
		files: []string{
			"etc/origin/master/*.crt", "etc/origin/master/*.key", "etc/origin/master/*.kubeconfig", "etc/origin/master/session-secrets.yaml",
			"etc/etcd/*.crt", "etc/etcd/*.key", "etc/etcd/ca/*", "etc/origin/node/client-ca.crt", "etc/origin/node/*.kubeconfig",
		},
		probes: `openssl verify -CAfile /etc/pki/tls/certs/ca-bundle.crt /etc/origin/node/client-ca.crt
			! is_master || openssl verify -CAfile /etc/origin/master/ca.crt /etc/origin/master/{master.server,admin}.crt \
				/etc/origin/node/client-ca.crt
			! is_master || openssl verify -CAfile /etc/etcd/ca.crt /etc/etcd/{server,peer}.crt /etc/origin/master/master.etcd-client.crt
			! is_master || owed api controllers etcd`,
	},
	"node-config": {
		files: []string{
			"etc/origin/node/*.yaml", "etc/origin/node/resolv.conf", "etc/resolv.conf", "etc/sysconfig/origin-node", "usr/local/bin/openshift-node",
			"etc/systemd/system/origin-node.service", "etc/systemd/system/dnsmasq.service.d/*", "etc/dnsmasq.d/*",
			"etc/NetworkManager/*/*", "etc/tuned/*.conf", "etc/tuned/*/*", "etc/tmpfiles.d/*",
		},
		probes: `enabled dnsmasq tuned
			active dnsmasq tuned
			started_after dnsmasq /etc/dnsmasq.d /etc/systemd/system/dnsmasq.service.d
			started_after tuned /etc/tuned
			systemctl show -p DropInPaths dnsmasq | grep override.conf
			owed origin-node
			grep "nameserver $(hostname -i)" /etc/resolv.conf && getent hosts master1.lab.example`,
	},
}

// scriptFor stops at the first probe that fails, and names it with its phase.
func scriptFor(phases []string) string {
	script := probePrelude
	for _, phase := range phases {
		for probe := range strings.Lines(truths[phase].probes) {
			probe = strings.TrimSpace(probe)
			quoted := "'" + strings.ReplaceAll(phase+": "+probe, "'", `'\''`) + "'"
			script += "out=$({ " + probe + "; } 2>&1) || { echo " + quoted + `; echo "$out" | tail -n 5; exit 1; }` + "\n"
		}
	}
	return script
}

// nothingLeftOver looks for staged files, backups that were cut short, and restarts
// that are still pending for anything but what a light host never starts.
const nothingLeftOver = `! {
  find /etc /root /usr/local /var/lib/origin /var/lib/shiftctl -name '.*.shiftctl'
  find /var/lib/shiftctl/backup -type f -empty
  find /var/lib/shiftctl/restart -type f ! -name origin-node ! -name api ! -name controllers ! -name etcd
} 2>&1 | grep .`

// layout leaves out what rpm was unpacking when it was cut off, which has a semicolon in its name.
const layout = `find /etc/{origin,dnsmasq.d,docker,tuned,NetworkManager,systemd/system,yum.repos.d} /root/.docker /usr/local/bin \
  /var/lib/{origin,shiftctl/baseline} \
  ! -name '*;*' -printf '%p %y %m %u:%g %l\n' | sort`

// serviceStarts leaves out the services that come and go with each login.
const serviceStarts = `hostname
for unit in $(systemctl list-units --type=service --state=active --plain --no-legend | cut -d ' ' -f 1 | grep -v ^user); do
  echo $unit $(systemctl show -p MainPID -p ActiveEnterTimestampMonotonic $unit)
done`
