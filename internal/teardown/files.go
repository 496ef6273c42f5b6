// Package teardown takes off a host what either installer has put there. Each
// part can tell that it is gone, so an uninstall can be repeated, and can check itself.
package teardown

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// volumesDir is often a file system of its own, for quotas. It is emptied, and stays mounted.
const volumesDir = render.DataDir + "/openshift.local.volumes"

// The folders that are emptied, by role.
var (
	NodeFolders   = []string{volumesDir, render.DataDir, render.OriginDir, "/var/lib/cni", "/var/lib/dockershim", "/run/openshift-sdn"}
	MemberFolders = []string{render.EtcdDataDir, pki.EtcdDir}
)

// mountFunctions take folders as arguments. A bind mount of the same file
// system gets past rm's --one-file-system, so the kernel's table is what counts.
const mountFunctions = `
set -e -o pipefail
table=$(findmnt -rn -o TARGET)
mounts_beneath() {
  local folder line mount
  for folder; do
    folder=$(readlink -e -- "$folder") || continue
    while read -r line; do
      printf -v mount %b "$line"
      [[ $mount != "$folder"/* || $mount == "$folder/openshift.local.volumes" ]] || printf '%s\n' "$mount"
    done <<< "$table"
  done | sort -ru
}
kubelets='/(pods|plugins|plugins_registry)/|/openshift-sdn/'
contents() {
  local folder
  for folder; do
    folder=$(readlink -e -- "$folder") || continue
    if grep -qxF -- "$folder/openshift.local.volumes" <<< "$table"; then spared=openshift.local.volumes; else spared=lost+found; fi
    find "$folder" -mindepth 1 -maxdepth 1 ! -name lost+found ! -name "$spared" -print0
  done
}
`

// OtherMounts lists the file systems beneath the folders that are not the kubelet's, and whose data must not go with them.
func OtherMounts(ctx context.Context, h *resource.Host, folders []string) ([]string, error) {
	out, err := h.Run(ctx, "# list other mounts"+mountFunctions+`mounts_beneath "$@" | { grep -Ev "$kubelets" || :; }`, folders...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// Unmounted detaches the pods' volumes. Their servers may be gone already, so none is waited for long.
func Unmounted(folders ...string) resource.Setting {
	return resource.Setting{
		Summary: "unmount the pods' volumes", Args: folders, Timeout: 30 * time.Minute,
		Test: "# look for the pods' volumes" + mountFunctions + `[ -z "$(mounts_beneath "$@" | { grep -E "$kubelets" || :; })" ]`,
		Set: "# unmount the pods' volumes" + mountFunctions + `for round in 1 2 3; do
  mounts_beneath "$@" | { grep -E "$kubelets" || :; } | while IFS= read -r mount; do
    timeout -s KILL 20 umount --no-canonicalize -- "$mount" || umount --no-canonicalize --lazy -- "$mount" || :
  done
  table=$(findmnt -rn -o TARGET)
done`,
	}
}

// Emptied deletes what is in the folders, unless something is mounted there, and then those that are no mount or link.
func Emptied(what string, folders ...string) resource.Setting {
	return resource.Setting{
		Summary: "delete " + what, Args: folders, Timeout: time.Hour,
		Test: "# look into folders" + mountFunctions + `[ "$(contents "$@" | wc -c)" = 0 ]`,
		Set: "# empty folders" + mountFunctions + `mounted=$(mounts_beneath "$@")
[ -z "$mounted" ] || { echo "nothing is deleted while this is mounted: $mounted" >&2; exit 1; }
for folder; do
  contents "$folder" | xargs -0 -r rm -rf --one-file-system --
  rmdir -- "$folder" 2>/dev/null || :
done`,
	}
}

// removed deletes paths, and then runs a script that lets the system know.
func removed(what, then string, paths ...string) resource.Setting {
	return resource.Setting{
		Summary: "remove " + what, Args: paths,
		Test: `for path; do [ ! -e "$path" ] && [ ! -L "$path" ] || exit; done`,
		Set:  "# remove " + what + "\nset -e\n" + `rm -rf --one-file-system -- "$@"` + "\n" + then,
	}
}

// OwnDataFolder is for a member whose etcd.conf names another place than the usual one, which may hold more than etcd's.
func OwnDataFolder(folder string) resource.Setting {
	const list = `shopt -s nullglob; cd -- "$1" 2>/dev/null || exit 0; set -- membe[r] replaced-* removed-* snapshot-*.db .shiftctl-* *.wal; `
	return resource.Setting{Summary: "delete etcd's data in " + folder, Args: []string{folder}, Test: list + `[ $# = 0 ]`, Set: list + `rm -rf --one-file-system -- "$@"`}
}

// KubeletUnits are its names under both products.
var KubeletUnits = []string{"origin-node", "atomic-openshift-node"}

const reloadUnits = "systemctl daemon-reload"

// NodeFiles are those outside NodeFolders. The kubelet's unit goes last, as it is what a node is recognised by.
func NodeFiles() []resource.Item {
	const anchors = "/etc/pki/ca-trust/source/anchors/"
	units := []string{"/etc/systemd/system/docker.service.d/custom.conf"}
	files := []string{
		render.NodeWrapperPath, "/usr/local/bin/master-exec", "/usr/local/bin/master-logs", "/usr/local/bin/master-restart",
		"/etc/docker/certs.d/" + render.InternalRegistry, "/etc/cni/net.d/80-openshift-network.conf", "/etc/cni/net.d/openshift-sdn.conf",
		"/etc/sysctl.d/99-openshift.conf", "/etc/tmpfiles.d/cleanup-cni.conf", "/root/openshift_bootstrap",
	}
	for _, unit := range KubeletUnits {
		files = append(files, "/etc/sysconfig/"+unit, "/etc/sysconfig/"+unit+".rpmsave")
		units = append(units, "/etc/systemd/system/"+unit+".service.d", "/etc/systemd/system/"+unit+".service")
	}
	return []resource.Item{
		removed("the cluster's CA from the system's trust", "update-ca-trust extract", anchors+"node-client-ca.crt", anchors+"openshift-ca.crt"),
		removed("OpenShift's profiles for tuned", `rm -f /etc/tuned/active_profile /etc/tuned/profile_mode; ! systemctl -q is-active tuned || systemctl --no-block restart tuned`,
			"/etc/tuned/recommend.conf", "/etc/tuned/openshift", "/etc/tuned/openshift-control-plane", "/etc/tuned/openshift-node"),
		removed("the node's scripts and settings", "", files...),
		removed("the kubelet's unit", reloadUnits, units...),
	}
}

// MemberFiles are those outside MemberFolders.
func MemberFiles() resource.Item {
	return removed("etcd's settings", reloadUnits, "/etc/profile.d/etcdctl.sh", "/etc/systemd/system/etcd.service.d")
}

// BalancerFiles ends with the one that a balancer is recognised by.
func BalancerFiles() resource.Item {
	return removed("haproxy's configuration", reloadUnits, render.BalancerConfigPath, render.BalancerConfigPath+".rpmsave", render.BalancerLimitsPath)
}

// Exports are withdrawn. What is in them stays.
func Exports() resource.Item {
	return removed("the cluster's exports", `! systemctl -q is-active nfs-server || exportfs -r`, render.ExportsPath)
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
			Test: list + `[ ! -d baseline ] && [ -z "$(left -print -quit)" ]`, Set: list + `left -delete && find . -mindepth 1 -type d -empty -delete`,
		},
	}
}
