// Package teardown takes off a host what either installer has put there. Each
// part can tell that it is gone, so an uninstall can be repeated, and can check itself.
package teardown

import (
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// removed deletes paths, and then runs a script that lets the system know.
func removed(what, then string, paths ...string) resource.Setting {
	return resource.Setting{
		Summary: "remove " + what, Args: paths,
		Test: `for path; do [ ! -e "$path" ] && [ ! -L "$path" ] || exit; done`,
		Set:  "# remove " + what + "\nset -e\n" + `rm -rf --one-file-system -- "$@"` + "\n" + then,
	}
}

// removedIfItSays is for a file whose name an operator may well have chosen too.
func removedIfItSays(text, what, then, path string) resource.Setting {
	setting := removed(what, then, path)
	setting.Stdin, setting.Test = []byte(text), `! grep -qsF -- "$(cat)" "$1"`
	return setting
}

func dockerDropIn(path string) resource.Setting {
	return removedIfItSays("PartOf=iptables.service", "docker's tie to iptables", reloadUnits, path)
}

// KubeletUnits are its names under both products.
var KubeletUnits = []string{"origin-node", "atomic-openshift-node"}

const reloadUnits = "systemctl daemon-reload"

// NodeFiles are those outside NodeFolders. The kubelet's unit goes last, as it is what a node is recognised by.
func NodeFiles() []resource.Item {
	const anchors = "/etc/pki/ca-trust/source/anchors/"
	var units []string
	files := []string{
		layout.NodeWrapperPath, "/usr/local/bin/master-exec", "/usr/local/bin/master-logs", "/usr/local/bin/master-restart",
		"/etc/docker/certs.d/" + layout.InternalRegistry, "/etc/cni/net.d/80-openshift-network.conf", "/etc/cni/net.d/openshift-sdn.conf",
		"/etc/sysctl.d/99-openshift.conf", "/etc/sysctl.d/99-elasticsearch.conf",
		"/etc/tmpfiles.d/cleanup-cni.conf", "/root/openshift_bootstrap", "/etc/sysconfig/KUBELET_HOSTNAME_OVERRIDE",
	}
	for _, unit := range KubeletUnits {
		files = append(files, "/etc/sysconfig/"+unit, "/etc/sysconfig/"+unit+".rpmsave")
		units = append(units, "/etc/systemd/system/"+unit+".service.d", "/etc/systemd/system/"+unit+".service")
	}
	return []resource.Item{
		removed("the cluster's CA from the system's trust", "update-ca-trust extract", anchors+"node-client-ca.crt", anchors+"openshift-ca.crt"),
		dockerDropIn("/etc/systemd/system/docker.service.d/custom.conf"),
		removed("the node's scripts and settings", "", files...),
		removed("the kubelet's unit", reloadUnits, units...),
	}
}

// TunedProfiles are on nodes, and openshift-ansible puts them on a balancer too.
func TunedProfiles() []resource.Item {
	return []resource.Item{
		removedIfItSays("[openshift-", "the choice of OpenShift's profiles for tuned",
			`rm -f /etc/tuned/active_profile /etc/tuned/profile_mode; ! systemctl -q is-active tuned || systemctl --no-block restart tuned`,
			"/etc/tuned/recommend.conf"),
		removed("OpenShift's profiles for tuned", "", "/etc/tuned/openshift", "/etc/tuned/openshift-control-plane", "/etc/tuned/openshift-node"),
	}
}

// MemberFiles are those outside its directories.
func MemberFiles() resource.Item {
	return removed("etcd's settings", reloadUnits, "/etc/profile.d/etcdctl.sh", "/etc/systemd/system/etcd.service.d")
}

// BalancerFiles ends with the one that a balancer is recognised by.
func BalancerFiles() resource.Item {
	return removed("haproxy's configuration", reloadUnits, layout.BalancerConfigPath, layout.BalancerConfigPath+".rpmsave",
		layout.BalancerLimitsPath)
}

// Exports are withdrawn. What is in them stays.
func Exports() resource.Item {
	return removed("the cluster's exports", `! systemctl -q is-active nfs-server || exportfs -r`, layout.ExportsPath)
}

// Records are what the installers remember, former keys among it. The former resolv.conf and firewall rules stay.
func Records(h *resource.Host) []resource.Item {
	const list = `[ -d "$1" ] || exit 0; cd -- "$1" || exit
left() { find . ! -type d ! -path './backup/*/etc/resolv.conf*' ! -path './backup/*/etc/sysconfig/iptables*' "$@"; }
`
	return []resource.Item{
		removed("openshift-ansible's facts", "", "/etc/ansible/facts.d/openshift.fact"),
		resource.Setting{
			Summary: "delete shiftctl's records", Args: []string{h.StateDir},
			Test: list + `[ ! -d baseline ] && [ -z "$(left -print -quit)" ]`,
			Set:  list + `left -delete && find . -mindepth 1 -type d -empty -delete`,
		},
	}
}
