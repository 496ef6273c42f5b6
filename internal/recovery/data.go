package recovery

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Builder is the container that makes a member's data on a host that has etcdctl only in an image.
// As a static pod it needs nothing of the runtime but what etcd's own pod does.
const (
	Builder        = "etcd-restore"
	BuilderPodPath = layout.PodsDir + "/" + Builder + ".yaml"
)

// Data takes one member from an archive's snapshot to a data directory: Upload, Build, Swap.
// Until the last, all happens beside the data that the member has.
type Data struct {
	Member
	Archive *archive.Archive
	Attempt Attempt
}

// workshop is on the data's own file system, and within what the member's pod mounts.
func (m Member) workshop() string { return path.Join(m.DataDir, ".shiftctl-restore") }

// HasData is true of a member that has a database.
func (m Member) HasData(ctx context.Context) (bool, error) {
	out, err := m.On.Run(ctx, `[ ! -s "$1" ] || echo present`, m.database())
	return out != "", err
}

// scripted is a Setting whose change is made by Go.
type scripted struct {
	on      *resource.Host
	summary string
	test    remote.Command
	apply   func(context.Context) error
}

func (s scripted) ID() string { return s.summary }

func (s scripted) Observe(ctx context.Context) (*engine.Change, error) {
	if result, err := s.on.Try(ctx, s.test); err != nil || result.Exit == 0 {
		return nil, err
	}
	return &engine.Change{Summary: s.summary, Apply: s.apply}, nil
}

// Besides the snapshot and the database that is made of it, etcd wants room for two files of its log.
const roomScript = `# make room for a snapshot
set -e
umask 077
rm -rf -- "$1"
mkdir -p -- "$1"
free=$(df -k --output=avail -- "$1" | tail -n 1) wanted=$(($2 / 512 + 131072))
[ "$free" -gt $wanted ] || { echo "${1%/*} has $((free / 1024)) MiB free, but a restore needs $((wanted / 1024)) MiB" >&2; exit 1; }`

// Upload streams the snapshot from the archive, so that it is never on the bastion's disk in plain text.
func (d Data) Upload() engine.Resource {
	file := path.Join(d.workshop(), "snapshot.db")
	return scripted{
		on: d.On, summary: "upload the snapshot",
		test: remote.Command{Script: `[ "$(sha256sum < "$1")" = "$2  -" ]`, Args: []string{file, d.Archive.Snapshot.SHA256}, NoTimeout: true},
		apply: func(ctx context.Context) error {
			if _, err := d.On.Run(ctx, roomScript, d.workshop(), strconv.FormatInt(d.Archive.Snapshot.Size, 10)); err != nil {
				return err
			}
			pieces := bufio.NewWriterSize(appender(func(piece []byte) error {
				_, err := unlogged(ctx, d.On, remote.Command{Script: `umask 077; cat >> "$1"`, Args: []string{file}, Stdin: piece, NoTimeout: true})
				return err
			}), pieceSize)
			if err := d.Archive.CopySnapshot(pieces); err != nil {
				// A failure to write is no fault of the archive's.
				if unwritten := pieces.Flush(); unwritten != nil {
					return unwritten
				}
				return err
			}
			return pieces.Flush()
		},
	}
}

type appender func([]byte) error

func (a appender) Write(piece []byte) (int, error) {
	if err := a(piece); err != nil {
		return 0, err
	}
	return len(piece), nil
}

// buildScript runs in etcd's image too, so it is for any shell, and has nothing that a kubelet would expand.
const buildScript = `# make a member's data from the snapshot
cd "$1" || exit
run=$2
shift 2
rm -rf data result
ETCDCTL_API=3 etcdctl snapshot restore snapshot.db --data-dir data "$@" > log 2>&1
echo "$run $?" > result.new && mv result.new result`

// run tells this run's result from one that an interrupted run has left.
func (d Data) run() string { return strconv.FormatInt(d.On.RunStarted.UnixNano(), 10) }

func (d Data) buildArgs() []string {
	return []string{
		d.workshop(), d.run(), "--name=" + d.Name, "--initial-advertise-peer-urls=" + d.PeerURL, "--initial-cluster=" + d.Attempt.Peers,
		"--initial-cluster-token=" + d.Attempt.Token, "--skip-hash-check=" + strconv.FormatBool(d.Archive.Snapshot.Copied),
	}
}

// Build begins to make the data directory, and Built waits for it. A member that is a pod needs its kubelet running.
func (d Data) Build() engine.Resource {
	if d.Pod != nil {
		return d.On.Place(resource.File{
			Path: BuilderPodPath, Mode: 0o600, Source: func(context.Context) ([]byte, error) { return d.builderPod() },
		})[0]
	}
	return scripted{
		on: d.On, summary: "create an etcd data directory from the snapshot",
		test: remote.Command{Script: `grep -q "^$2 " "$1/result"`, Args: d.buildArgs()},
		apply: func(ctx context.Context) error {
			_, err := d.On.Do(ctx, remote.Command{Script: buildScript, Args: d.buildArgs(), NoTimeout: true})
			return err
		},
	}
}

// Restorable says why the member's data cannot be made.
func (m Member) Restorable() error {
	switch {
	case m.WALDir != "":
		return errors.New("etcd keeps its WAL in a separate directory, " + m.WALDir + ", but etcdctl 3.2 can restore only into a " +
			"single directory")
	case m.PeerURL == "" || m.ClientURL == "":
		return errors.New(layout.EtcdConfigPath + " lacks the member's URLs")
	case m.Pod != nil && render.ImageOf(m.Pod) == "":
		return errors.New(layout.EtcdPodPath + " names no image")
	default:
		return nil
	}
}

// builderPod is the member's own, with another command.
func (d Data) builderPod() ([]byte, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal(d.Pod, &pod); err != nil {
		return nil, fmt.Errorf("%s: %w", layout.EtcdPodPath, err)
	}
	own := pod.Spec.Containers[0]
	pod.Name, pod.Labels, pod.Spec.RestartPolicy = "master-"+Builder, nil, corev1.RestartPolicyNever
	pod.Spec.Containers = []corev1.Container{{
		Name: Builder, Image: own.Image, SecurityContext: own.SecurityContext, VolumeMounts: own.VolumeMounts,
		Command: append([]string{"/bin/sh", "-c", buildScript, "sh"}, d.buildArgs()...),
	}}
	return yaml.Marshal(pod)
}

// Built says why the data directory is not there yet.
func (d Data) Built(ctx context.Context) error {
	result, err := d.On.ReadFile(ctx, path.Join(d.workshop(), "result"))
	switch status, ended := strings.CutPrefix(strings.TrimSpace(string(result)), d.run()+" "); {
	case err != nil:
		return err
	case !ended:
		return errors.New("etcdctl has not finished")
	case status == "0":
		return nil
	}
	log, _ := d.On.ReadFile(ctx, path.Join(d.workshop(), "log")) // It only adds to the failure.
	return engine.Permanent(&engine.Problem{
		Cause: "etcdctl could not restore the snapshot", Details: shell.LastLines(string(log)),
		Fix: "The etcd member's current data was not changed. Fix the cause and repeat the restore, or restore another archive.",
	})
}

const swapScript = `# put the restored data in place, and keep the old
set -e` + noteFunction + `
data=$3 made=$4/data/member kept=$5 owner=$6
[ -s "$made/snap/db" ]
# A member that still ran would go on with the old data, and pass for restored.
[ ! -e "$data/member/snap/db" ] || flock -n "$data/member/snap/db" true ||
  { echo "etcd is still running on $data; stop it, and repeat the restore" >&2; exit 1; }
chmod 700 -- "$data"
if [ -n "$owner" ]; then
  chown -- "$owner" "$data"
  chown -R -- "$owner" "$made"
fi
sync
[ ! -e "$data/member" ] || mv -T --backup=numbered -- "$data/member" "$kept"
mv -T -- "$made" "$data/member"
if [ -n "$owner" ] && [ -e /sys/fs/selinux/enforce ]; then restorecon -R -- "$data/member"; fi
sync
note "$1" "$2"
rm -rf -- "$4"`

// Kept is where Swap leaves the data that it replaces.
func (d Data) Kept() string {
	return path.Join(d.DataDir, "replaced-"+d.Attempt.Began.UTC().Format("20060102T150405Z"))
}

// Swap is for a member that is stopped. It records the host as Replaced.
func (d Data) Swap() engine.Resource {
	owner := ""
	if d.Pod == nil {
		owner = "etcd:etcd"
	}
	args := []string{recordPath, d.Attempt.record(Replaced), d.DataDir, d.workshop(), d.Kept(), owner}
	return scripted{
		on: d.On, summary: "put the restored data in place, and keep any previous data as " + d.Kept(),
		test: remote.Command{Script: noted, Args: args},
		apply: func(ctx context.Context) error {
			_, err := d.On.Do(ctx, remote.Command{Script: swapScript, Args: args, NoTimeout: true})
			return err
		},
	}
}
