package recovery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Snapshot is a file on a member's host, until it is discarded.
type Snapshot struct {
	archive.Snapshot
	on   *resource.Host
	path string
}

// ErrNoData is the reason why there is nothing to back up.
var ErrNoData = errors.New("no etcd member has any data")

// candidate is a member with data.
type candidate struct {
	Member
	healthy bool
	written int64
	applied uint64
}

// TakeSnapshot asks a member that has a quorum. Where none can be asked, as when
// the certificates have expired, it copies the database that has come furthest.
func TakeSnapshot(ctx context.Context, members []Member) (*Snapshot, error) {
	candidates, err := withData(ctx, members)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, copied := range []bool{false, true} {
		for _, c := range candidates {
			if !copied && !c.healthy {
				continue
			}
			snapshot, err := c.take(ctx, copied)
			if err == nil || shell.IsUnreachable(err) || ctx.Err() != nil {
				return snapshot, err
			}
			problem := engine.Problems(err)[0]
			problem.Host, problem.Cause = c.Host, "saving etcd's data: "+problem.Cause
			failures = append(failures, &problem)
			if copied {
				// The next may be months behind, which is not for a backup to pass off as the present.
				return nil, errors.Join(failures...)
			}
		}
	}
	return nil, ErrNoData
}

// withData puts the healthy first, and then those that have come furthest. A file's time is the last
// resort: etcd writes at every start, so a member that has been crashing for months has the newest.
func withData(ctx context.Context, members []Member) ([]candidate, error) {
	candidates := make([]candidate, len(members))
	failures := parallel.Each(parallel.All, members, func(i int, m Member) error {
		out, err := m.On.Run(ctx, `[ ! -s "$1" ] || stat -c %Y -- "$1"`, m.database())
		written, _ := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
		client, unusable := m.Client()
		candidates[i] = candidate{Member: m, healthy: written > 0 && unusable == nil && client.Health(ctx) == nil, written: written}
		if written > 0 {
			candidates[i].applied, _ = m.applied(ctx) // One bad disk must not stop the backup.
		}
		return err
	})
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return c.written == 0 })
	told := !slices.ContainsFunc(candidates, func(c candidate) bool { return c.applied == 0 })
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		switch {
		case a.healthy && !b.healthy:
			return -1
		case b.healthy && !a.healthy:
			return 1
		case told && a.applied != b.applied:
			return cmp.Compare(b.applied, a.applied)
		default:
			return cmp.Compare(b.written, a.written)
		}
	})
	return candidates, errors.Join(failures...)
}

// The data directory is the one that a member's pod shares with its host. A member dies if its disk fills.
// A copy is whole if the database is still the same afterwards.
const takeScript = `# save etcd's data
set -e
umask 077
db=$1 file=$2
rm -f -- "$file" "$file.part"
trap '[ $? = 0 ] || rm -f -- "$file" "$file.part"' EXIT
size=$(du -k -- "$db" | cut -f 1) free=$(df -k --output=avail -- "$db" | tail -n 1)
[ "$free" -gt $((2 * size)) ] || { echo "${file%/*} has $((free / 1024)) MiB free, but a snapshot needs $((size / 512)) MiB" >&2; exit 1; }
if [ $# -gt 2 ]; then
  "${@:3}" snapshot save "$file" >&2
else
  for ((try = 1; ; try++)); do
    cp -- "$db" "$file"
    ! cmp -s -- "$db" "$file" || break
    [ $try -lt 20 ] || { echo "$db keeps changing; stop this etcd member so that it can be copied" >&2; exit 1; }
  done
fi
chmod 600 -- "$file"
stat -c %s -- "$file"
sha256sum < "$file"`

func (c candidate) take(ctx context.Context, copied bool) (*Snapshot, error) {
	s := &Snapshot{Snapshot: archive.Snapshot{Host: c.Host, Copied: copied}, on: c.On, path: path.Join(c.DataDir, ".shiftctl-snapshot.db")}
	args := []string{c.database(), s.path}
	if !copied {
		etcdctl, err := c.etcdctl(ctx)
		if err != nil {
			return nil, err
		}
		args = append(args, etcdctl...)
	}
	out, err := c.On.Do(ctx, remote.Command{Script: takeScript, Args: args, Timeout: 30 * time.Minute})
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Sscan(out, &s.Size, &s.SHA256); err != nil {
		return nil, fmt.Errorf("unexpected output %q", out)
	}
	return s, nil
}

// etcdctl does without master-exec, which succeeds when there is no container.
func (m Member) etcdctl(ctx context.Context) ([]string, error) {
	command := []string{
		"env", "ETCDCTL_API=3", "etcdctl", "--endpoints", m.ClientURL,
		"--cacert", pki.MemberEtcdCA, "--cert", pki.EtcdPeer.Cert(), "--key", pki.EtcdPeer.Key(),
	}
	if m.Pod == nil {
		return command, nil
	}
	containers, err := m.On.Containers(ctx, layout.Etcd)
	if err != nil || len(containers) == 0 || !containers[0].Running {
		return nil, cmp.Or(err, errors.New("etcd's container is not running"))
	}
	return append([]string{m.On.Runtime().Client, "exec", containers[0].ID}, command...), nil
}

// pieceSize bounds what a transfer of gigabytes holds in memory, here and on the host.
const pieceSize = 8 << 20

const pieceScript = `dd if="$1" bs="$2" skip="$3" count=1 iflag=fullblock status=none`

// Reader downloads the snapshot as it is read.
func (s *Snapshot) Reader(ctx context.Context) io.Reader {
	next := 0
	return &pieceReader{fetch: func() ([]byte, error) {
		next++
		return unlogged(ctx, s.on, remote.Command{
			Script: pieceScript, Args: []string{s.path, strconv.Itoa(pieceSize), strconv.Itoa(next - 1)},
		})
	}}
}

type pieceReader struct {
	fetch func() ([]byte, error)
	piece []byte
}

func (r *pieceReader) Read(into []byte) (n int, err error) {
	if len(r.piece) == 0 {
		if r.piece, err = r.fetch(); err != nil || len(r.piece) == 0 {
			return 0, cmp.Or(err, io.EOF)
		}
	}
	n = copy(into, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}

// Discard removes the file, even for a run that is being stopped. The next snapshot would do so too.
func (s *Snapshot) Discard(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	if _, err := s.on.Run(ctx, `rm -f -- "$1"`, s.path); err != nil {
		s.on.Events.Notify(s.path + " could not be deleted on " + s.Host + ": " + err.Error())
	}
}

// Database downloads the member's own file as it is read. That is whole only if etcd writes nothing meanwhile.
func (m Member) Database(ctx context.Context) io.Reader {
	return (&Snapshot{on: m.On, path: m.database()}).Reader(ctx)
}
