package teardown

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Directory is a directory that is emptied. It may be a mount or a link, and then stays.
type Directory struct {
	Path string
	// Own are the patterns of the names that go; nil is all. A directory for data is often on a
	// disk that holds more, such as host volumes, audit logs and the operator's own backups.
	Own []string
}

// NodeDirectories are those of a node, each before the one that it lies in.
var NodeDirectories = []Directory{
	{
		layout.DataDir + "/openshift.local.volumes",
		[]string{"pods", "plugins", "plugins_registry", "plugin-containers", "mountpods", "cpu_manager_state"},
	},
	{layout.DataDir, []string{"openshift.local.config", ".docker", ".kube"}},
	{Path: layout.OriginDir}, {Path: "/var/lib/cni/networks/openshift-sdn"}, {Path: "/var/lib/dockershim"}, {Path: "/run/openshift-sdn"},
	{Path: "/var/log/pods"}, {Path: "/var/log/containers"},
	{"/var/lib/kubelet", []string{"device-plugins", "plugins", "plugins_registry", "pod-resources"}},
}

// MemberKeys has a member's configuration too.
var MemberKeys = Directory{Path: pki.EtcdDir}

// EtcdSigner is what a master that is no member has there. The rest may be another etcd's.
var EtcdSigner = Directory{pki.EtcdDir, []string{"ca", "generated_certs"}}

// MemberData is a directory for etcd's data or its log, with the copies that shiftctl has left there.
func MemberData(path string) Directory {
	const stamp = "????????T??????Z"
	return Directory{
		path, []string{
			"member", "replaced-" + stamp + "*", "removed-" + stamp + "*", "snapshot-" + stamp + ".db*", ".shiftctl-*", "*-????????????????.wal",
		},
	}
}

// MemberDirectories are those of a member's log and data, and the default one. Either path may be empty.
func MemberDirectories(walDir, dataDir string) (directories []Directory) {
	for _, dir := range slices.Compact([]string{path.Clean(walDir), dataDir, layout.EtcdDataDir}) {
		if path.IsAbs(dir) {
			directories = append(directories, MemberData(dir))
		}
	}
	return directories
}

func (f Directory) args() []string {
	if f.Own == nil {
		return []string{f.Path, "*"}
	}
	return append([]string{f.Path}, f.Own...)
}

func pathsOf(directories []Directory) (paths []string) {
	for _, directory := range directories {
		paths = append(paths, directory.Path)
	}
	return paths
}

// mountFunctions take directories as arguments. A bind mount of the same file
// system gets past rm's --one-file-system, so the kernel's table is what counts.
// The directory of the pods' volumes is often a file system of its own, for quotas.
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
kubelets='/openshift\.local\.volumes/(pods|plugins|plugins_registry)/|/pods/[^/]+/(volumes|volume-subpaths|volumeDevices)/'
kubelets+='|/plugins/kubernetes\.io/|/openshift-sdn/'
`

// entriesFunction takes "own" or "other", a directory and its patterns.
const entriesFunction = `
entries() {
  local entry pattern kind
  shopt -s nullglob dotglob
  for entry in "${2:?}"/*; do
    case ${entry##*/} in lost+found | openshift.local.volumes) continue ;; esac
    kind=other
    for pattern in "${@:3}"; do [[ ${entry##*/} != $pattern ]] || kind=own; done
    [ $kind != "$1" ] || printf '%s\0' "$entry"
  done
}
`

// OtherMounts lists the file systems beneath the directories that are not the kubelet's, and whose data must not go with them.
func OtherMounts(ctx context.Context, h *resource.Host, directories []Directory) ([]string, error) {
	out, err := h.Run(ctx, "# list other mounts"+mountFunctions+`mounts_beneath "$@" | { grep -Ev "$kubelets" || :; }`,
		pathsOf(directories)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// Unmounted detaches the pods' volumes. Their servers may be gone already, so none is waited for long.
func Unmounted(directories []Directory) resource.Setting {
	return resource.Setting{
		Summary: "unmount the pods' volumes", Args: pathsOf(directories), Timeout: 30 * time.Minute,
		Test: "# look for the pods' volumes" + mountFunctions + `[ -z "$(mounts_beneath "$@" | { grep -E "$kubelets" || :; })" ]`,
		Set: "# unmount the pods' volumes" + mountFunctions + `for round in 1 2 3; do
  mounts_beneath "$@" | { grep -E "$kubelets" || :; } | while IFS= read -r mount; do
    timeout -s KILL 20 umount --no-canonicalize -- "$mount" || umount --no-canonicalize --lazy -- "$mount" || :
  done
  table=$(findmnt -rn -o TARGET)
done`,
	}
}

// Emptied deletes the cluster's own in the directory, unless something is mounted within it.
func (f Directory) Emptied(what string) resource.Setting {
	return resource.Setting{
		Summary: "delete " + what + " in " + f.Path, Args: f.args(), Timeout: time.Hour,
		Test: "# look into a folder" + entriesFunction + `[ "$(entries own "$@" | wc -c)" = 0 ]`,
		Set: "# empty a folder" + mountFunctions + entriesFunction + `mounted=$(mounts_beneath "$1")
[ -z "$mounted" ] || { echo "nothing was deleted; unmount this first: $mounted" >&2; exit 1; }
entries own "$@" | xargs -0 -r rm -rf --one-file-system --
rmdir -- "$1" 2>/dev/null || :`,
	}
}

// Others lists what Emptied leaves.
func (f Directory) Others(ctx context.Context, h *resource.Host) ([]string, error) {
	if f.Own == nil {
		return nil, nil
	}
	out, err := h.Run(ctx, "# list what stays in a folder"+entriesFunction+`entries other "$@" | tr '\0' '\n'`, f.args()...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}
