package recovery

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"time"

	"github.com/shiftctl/shiftctl/internal/resource"
)

// What a host keeps of a restore. The facts look for the record's stage too.
const (
	restoreDir = resource.StateDir + "/restore"
	recordPath = restoreDir + "/record.json"
	// rebuiltPath exists from the moment that a restore begins to set a bare host up, until it has finished.
	rebuiltPath = restoreDir + "/rebuilt"
	// refreshedPath names the attempt since which a node has dropped what it had cached.
	refreshedPath = restoreDir + "/refreshed"
)

const recordFormat = 1

// Stage is how far a master or a member has come.
type Stage string

const (
	// Begun hosts may be stopped, and have a mixture of files.
	Begun Stage = "begun"
	// Replaced hosts have the archive's files and data. None starts before all are.
	Replaced Stage = "replaced"
	// Finished hosts have been seen to serve.
	Finished Stage = "finished"
)

// Attempt is one founding of etcd from an archive. Members work together only if they come from the same.
type Attempt struct {
	Archive string    `json:"archive"`
	Began   time.Time `json:"began"`
	// Token gives the cluster an ID of its own, so that a member with other data cannot join it.
	Token string `json:"token"`
	// Peers is etcd's initial cluster.
	Peers    string `json:"peers"`
	DataOnly bool   `json:"dataOnly,omitempty"`
}

// Record is a host's part in an attempt. The zero value is none.
type Record struct {
	Format int `json:"format"`
	Attempt
	Stage Stage `json:"stage"`
}

// ReadRecord takes a record that is damaged for none, since beginning anew is always safe.
func ReadRecord(ctx context.Context, h *resource.Host) (record Record, rebuilt bool, err error) {
	marker, err := h.ReadFile(ctx, rebuiltPath)
	if err != nil {
		return Record{}, false, err
	}
	content, err := h.ReadFile(ctx, recordPath)
	if json.Unmarshal(content, &record) != nil {
		record = Record{}
	}
	if record.Format > recordFormat {
		err = fmt.Errorf("%s has format %d, which needs a newer shiftctl", recordPath, record.Format)
	}
	return record, marker != nil, err
}

// Continued is the attempt that the records of all masters and members bear out, if it is one at the same thing.
func (a Attempt) Continued(records []Record) (_ Attempt, ok bool) {
	first := records[0].Attempt
	for _, record := range records {
		if record.Token != first.Token || record.Archive != a.Archive || record.Peers != a.Peers || record.DataOnly != a.DataOnly {
			return a, false
		}
	}
	return first, true
}

func (a Attempt) record(stage Stage) string {
	text, _ := json.Marshal(Record{recordFormat, a, stage}) // These always encode.
	return string(text)
}

// noteFunction writes a line so that a loss of power leaves the old one or the new.
const noteFunction = `
note() {
  (umask 077; mkdir -p -- "${1%/*}")
  printf '%s\n' "$2" | dd of="$1.new" conv=fsync status=none
  mv -fT -- "$1.new" "$1"
}
`

const noted = `[ "$(cat -- "$1" 2>/dev/null)" = "$2" ]`

// Reached records a stage.
func (a Attempt) Reached(stage Stage) resource.Setting {
	return resource.Setting{
		Summary: "record the restore as " + string(stage), Args: []string{recordPath, a.record(stage)},
		Test: noted, Set: "# record a stage\nset -e" + noteFunction + `note "$1" "$2"`,
	}
}

// NotRebuilt ends what Rebuild began.
func NotRebuilt() resource.Setting { return resource.Absent(rebuiltPath) }

// A program that watches the API resumes at the revision that it saw last, which
// now lies in the future, and would hear of no change until etcd has got there again.
const refreshScript = `# restart what watches the API
set -e` + noteFunction + `
mapfile -t watchers
for watcher in "${watchers[@]}"; do
  read -r namespace name pod <<< "$watcher"
  if systemctl -q is-active docker; then
    docker ps --quiet --filter "label=io.kubernetes.pod.namespace=$namespace" --filter "label=io.kubernetes.container.name=$name" \
      ${pod:+--filter "label=io.kubernetes.pod.name=$pod"} |
      xargs -r docker stop --time 10
  fi
  if systemctl -q is-active crio; then
    crictl ps --quiet --label "io.kubernetes.pod.namespace=$namespace" --label "io.kubernetes.container.name=$name" \
      ${pod:+--label "io.kubernetes.pod.name=$pod"} |
      xargs -r crictl stop --timeout 10
  fi
done
for unit in "${@:3}"; do systemctl --no-block restart -- "$unit"; done
note "$1" "$2"`

// Watcher is a container that watches the API. Without a Pod it is that of any pod in the namespace.
type Watcher struct{ Namespace, Container, Pod string }

// Refreshed restarts a node's watchers and the units, once in an attempt.
func (a Attempt) Refreshed(watchers []Watcher, units ...string) resource.Setting {
	var lines []byte
	for _, w := range watchers {
		lines = fmt.Appendln(lines, w.Namespace, w.Container, w.Pod)
	}
	return resource.Setting{
		Summary: "restart the components that cached the replaced data",
		Args:    append([]string{refreshedPath, a.Token}, units...), Stdin: lines, Test: noted,
		Set: refreshScript,
	}
}

// HeldPath is where a static pod's manifest waits. The kubelet passes over hidden files.
func HeldPath(manifest string) string {
	return path.Join(path.Dir(manifest), ".held-"+path.Base(manifest)+".shiftctl")
}

// Held keeps a pod from starting, after a boot too.
func Held(manifest string) resource.Setting {
	return resource.Setting{
		Summary: "stop the static pod of " +
			manifest, Args: []string{manifest, HeldPath(manifest)}, Test: `[ ! -e "$1" ]`, Set: `mv -fT -- "$1" "$2"`,
	}
}

// Released undoes Held.
func Released(manifest string) resource.Setting {
	return resource.Setting{
		Summary: "start the pod of " + manifest, Args: []string{manifest, HeldPath(manifest)}, Test: `[ -e "$1" ]`, Set: `mv -T -- "$2" "$1"`,
	}
}
