package chaos

import "strings"

// truth is what a phase's status means on the hosts. Probes are shell commands, one a line, that must succeed on every host.
type truth struct {
	// files are patterns. In a first install, each file that matches must be as it is at the end once the phase is Complete.
	files []string
	// done must hold once it is Complete, and undone until a run has begun it.
	done, undone string
}

// probePrelude has patience with a host that was rebooted. A restart is lost if a process is older than a file that it reads.
const probePrelude = `
patience=180
soon() { for ((end = SECONDS + patience; SECONDS < end;)); do "$@" &> /dev/null && return; sleep 1; done; "$@"; }
on() { [[ $HOSTNAME == $1.* ]]; }
is_master() { on 'master?'; }
is_member() { is_master || on node3; }
is_node() { ! on lb && ! on node3; }
enabled() { for unit; do systemctl -q is-enabled $unit || return; done; }
active() { for unit; do systemctl -q is-active $unit || return; done; }
rewritten() { [ -n "$(find -L $1 -newer /root/began)" ]; }
ready() { curl --silent --insecure --fail --max-time 5 https://localhost:8443/healthz/ready; }
serves() { { [ ! -e /etc/origin/node/pods/apiserver.yaml ] || ready; } && { ! enabled etcd 2> /dev/null || active etcd; }; }
members() { . /etc/profile.d/etcdctl.sh; etcdctl3 member list; }
signed_by() { openssl verify -no-CApath -no-CAstore -CAfile "$@"; }
runs_with() {
  local pid newer
  pid=$(pgrep ${age:---oldest} -f "$1") && [[ $(readlink /proc/$pid/exe) != *deleted* ]] &&
    newer=$(find -L "${@:2}" -newermt @$(($(date +%s) - $(ps -o etimes= -p $pid) + 2))) || return
  [ -z "$newer" ] || { ps -o lstart,args -p $pid; ls -L --full-time $newer; return 1; }
}
api_is_current() {
  runs_with '[o]penshift start master api' /etc/origin/master/{master-config.yaml,master.server.crt,master.etcd-client.crt,ca-bundle.crt}
}
controllers_are_current() {
  runs_with '[o]penshift start master controllers' /etc/origin/master/{master-config.yaml,openshift-master.kubeconfig}
}
haproxy_is_current() { age=--newest runs_with '^/usr/sbin/haproxy' /etc/haproxy/haproxy.cfg; }
etcd_is_current() { runs_with '^(/usr/bin/)?etcd( |$)' /etc/etcd/{server,peer,ca}.crt; }
kubelet_is_current() { runs_with '^[^ ]*hyperkube kubelet' /etc/origin/node/{client-ca.crt,node-config.yaml}; }
`

var installTruths = map[string]truth{
	"prerequisites": {
		files: []string{
			"etc/yum.repos.d/*", "etc/sysctl.d/*", "etc/fstab", "etc/systemd/journald.conf", "etc/sysconfig/iptables", "etc/multipath.conf",
		},
		done: `! is_node || rpm -q origin-node origin-clients origin-hyperkube docker dnsmasq NetworkManager
			! is_node || { origin-excluder status && enabled chronyd rpcbind && [ $(wc -l < /proc/swaps) = 1 ]; }
			! is_node || soon eval "iptables -w -S OS_FIREWALL_ALLOW | grep 'dport 10250'"
			enabled iptables && soon active iptables`,
	},
	"registry-auth": {
		files: []string{"root/.docker/*", "var/lib/origin/.docker/*"},
		done:  `! is_node || grep -q registry.lab.example /var/lib/origin/.docker/config.json`,
	},
	"ca": {
		files: []string{
			"etc/origin/master/*.crt", "etc/origin/master/*.key", "etc/origin/master/[ao]*.kubeconfig", "etc/origin/master/session-secrets.yaml",
			"etc/etcd/*.crt", "etc/etcd/*.key", "etc/etcd/ca/*", "etc/origin/node/client-ca.crt",
		},
		done: `! is_node || signed_by /etc/pki/tls/certs/ca-bundle.crt /etc/origin/node/client-ca.crt
			! is_master || signed_by /etc/origin/master/ca.crt /etc/origin/master/{master.server,admin}.crt
			! is_member || signed_by /etc/etcd/ca.crt /etc/etcd/{server,peer}.crt`,
	},
	"node-config": {
		files: []string{
			"etc/origin/node/*.yaml", "etc/origin/node/resolv.conf", "etc/resolv.conf", "etc/sysconfig/origin-node", "usr/local/bin/openshift-node",
			"etc/systemd/system/origin-node.service", "etc/systemd/system/dnsmasq.service.d/*", "etc/dnsmasq.d/origin*",
			"etc/NetworkManager/dispatcher.d/*", "etc/tuned/*.conf", "etc/tuned/*/*", "etc/tmpfiles.d/*",
		},
		done: `! is_node || { enabled dnsmasq tuned && soon active dnsmasq tuned && runs_with /usr/sbin/dnsmasq /etc/dnsmasq.d/origin-dns.conf; }
			! is_node || { grep "nameserver $(hostname -i)" /etc/resolv.conf && soon getent hosts master1.lab.example; }`,
	},
	"runtime": {
		files: []string{"etc/sysconfig/docker*", "etc/containers/registries.conf"},
		done:  `! is_node || { enabled docker && soon eval 'docker images | grep origin-pod'; }`,
	},
	"etcd": {
		files: []string{"etc/origin/node/pods/etcd.yaml"},
		done:  `! is_member || soon eval 'members | grep "started, $HOSTNAME"'`,
	},
	"load-balancer": {files: []string{"etc/haproxy/*"}, done: `! on lb || { enabled haproxy && soon active haproxy; }`},
	"master": {
		files: []string{"etc/origin/master/master-config.yaml", "etc/origin/master/*.json", "etc/origin/node/pods/[ac]*.yaml"},
		done:  `! is_master || soon ready`,
	},
	"node-join": {
		files: []string{"etc/origin/node/bootstrap.kubeconfig"},
		done:  `! is_node || { ls /etc/origin/node/certificates/kubelet-{client,server}-current.pem && soon active origin-node; }`,
	},
}

var removeTruths = map[string]truth{
	"load-balancer": {done: `! on lb || ! grep master2 /etc/haproxy/haproxy.cfg`, undone: `! on lb || grep master2 /etc/haproxy/haproxy.cfg`},
	"etcd": {
		done: `! on node3 || { soon members && ! members | grep master2; }`, undone: `! on node3 || soon eval 'members | grep master2'`,
	},
	"stop": {done: `! on master2 || { ! enabled origin-node && ! pgrep -f '[o]penshift start master'; }`},
	"keys": {done: `! on master2 || [ ! -e /etc/origin/master/ca.key ]`, undone: `! on master2 || [ -e /etc/origin/master/ca.key ]`},
	"node": {done: `! on master1 || { soon oc get nodes && ! oc get node master2.lab.example; }`},
}

var renewTruths = map[string]truth{
	"certificates": {
		done: `! is_master || rewritten /etc/origin/master/master.server.crt
			! is_member || rewritten /etc/etcd/peer.crt
			! is_node || rewritten /etc/origin/node/certificates/kubelet-server-current.pem`,
		undone: `! is_member || ! rewritten /etc/etcd/peer.crt`,
	},
	"control-plane": {done: "! is_master || soon api_is_current\n! is_member || soon etcd_is_current"},
	"nodes":         {done: `! is_node || soon runs_with '^[^ ]*hyperkube kubelet' /etc/origin/node/certificates/kubelet-server-current.pem`},
}

var rotateTruths = map[string]truth{
	"trust": {done: `! is_node || ! cmp /etc/origin/node/client-ca.crt /root/former-ca.crt`},
	"reissue": {
		done:   `! is_node || ! signed_by /root/former-ca.crt /etc/origin/node/certificates/kubelet-server-current.pem`,
		undone: `! is_master || signed_by /root/former-ca.crt /etc/origin/master/master.server.crt`,
	},
	"drop": {
		done:   `! is_node || ! grep -F "$(sed -n 4p /root/former-ca.crt)" /etc/origin/node/client-ca.crt`,
		undone: `! is_node || grep -F "$(sed -n 4p /root/former-ca.crt)" /etc/origin/node/client-ca.crt`,
	},
}

var upgradeTruths = map[string]truth{
	"master": {
		done:   `! is_master || { grep 'control-plane:v3.11$' /etc/origin/node/pods/apiserver.yaml && soon ready; }`,
		undone: `! is_master || grep control-plane:v3.11.0 /etc/origin/node/pods/apiserver.yaml`,
	},
	"master-nodes": {
		done: `! is_master || { rpm -q origin-node-3.11.1 && soon kubelet_is_current; }`, undone: `! is_master || rpm -q origin-node-3.11.0`,
	},
	"nodes": {
		done: `! on node1 || { rpm -q origin-node-3.11.1 && soon kubelet_is_current; }`, undone: `! on node1 || rpm -q origin-node-3.11.0`,
	},
}

var restoreTruths = map[string]truth{
	"replace": {done: `! is_member || ls -d /var/lib/etcd/replaced-*`, undone: `! ls -d /var/lib/etcd/replaced-*`},
	"start":   {done: `! is_master || soon oc get configmap -n default before-the-backup`},
}

// scriptFor stops at the first probe that fails, and names it.
func scriptFor(claim, probes string) (script string) {
	for probe := range strings.Lines(probes) {
		probe = strings.TrimSpace(probe)
		quoted := "'" + strings.ReplaceAll(claim+": "+probe, "'", `'\''`) + "'"
		script += "out=$({ " + probe + "; } 2>&1) || { echo " + quoted + `; echo "$out" | tail -n 5; exit 1; }` + "\n"
	}
	return script
}

// nothingLeftOver looks for staged files, pending restarts and trials, half-installed packages, and servers that missed a restart.
var nothingLeftOver = scriptFor("at the end", `! find /etc /root /usr/local /var/lib/shiftctl -name '.*.shiftctl' 2> /dev/null | grep .
	! find /var/lib/shiftctl/{restart,trial-v1} -mindepth 1 2> /dev/null | grep . || { on master2 && ! enabled origin-node; }
	! rpm -Va --nodeps --noconfig --nofiledigest --nomtime --nomode | grep -v /$ | grep '^missing.* /usr\|^S'
	! rpm -qa --qf '%{NAME}\n' | sort | uniq -d | grep .
	[ ! -e /etc/origin/node/pods/apiserver.yaml ] || { soon api_is_current && soon controllers_are_current; }
	! on lb || soon haproxy_is_current
	[ ! -e /etc/origin/node/pods/etcd.yaml ] && ! on node3 || soon etcd_is_current
	! enabled origin-node || soon kubelet_is_current
	! on master1 || soon eval 'nodes=$(oc get nodes --no-headers) && ! grep -v " Ready " <<< "$nodes"'`)

// serviceStarts leaves out the services that come and go with each login, and the pods of verify.
const serviceStarts = `hostname
for unit in $(systemctl list-units --type=service --state=active --plain --no-legend | cut -d ' ' -f 1 |
  grep -v '^user\|^lab-\|-dispatcher\|hostnamed'); do
  echo $unit $(systemctl show -p MainPID -p ActiveEnterTimestampMonotonic $unit)
done
! systemctl -q is-active docker || docker ps --format '{{.ID}} {{.Names}}' --filter label=io.kubernetes.pod.namespace=kube-system |
  sed -nE 's/ k8s_(api|etcd)_.*//p' | sort`
