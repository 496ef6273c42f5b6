package shell

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/excerpt"
)

// Only DNS is asked: the hosts file and the like do not depend on resolv.conf.
const resolvesScript = `# print the names that resolve
for name; do timeout 6 getent -s dns ahostsv4 "$name" > /dev/null && echo "$name" & done
wait`

// Resolves returns the names that the host's programs can look up in DNS.
func (h *Runner) Resolves(ctx context.Context, names []string) ([]string, error) {
	out, err := h.Run(ctx, resolvesScript, names...)
	return strings.Fields(out), err
}

// JournalQuery selects recent lines of a unit's journal.
type JournalQuery struct {
	Unit   string
	Within time.Duration
	// NotBefore, if set, is a time on the host, as date(1) reads it.
	NotBefore string
	// Pattern, if set, is an extended regular expression.
	Pattern string
}

// With --since, the --lines of systemd 219 gives the first lines and not the last.
const journalScript = `# read a unit's journal
from=$(($(date +%s) - $2))
if [ -n "$3" ] && limit=$(date -d "$3" +%s) && [ "$limit" -gt "$from" ]; then from=$limit; fi
journalctl --no-pager --quiet --all --output=cat --unit="$1" --since="$(date -d "@$from" '+%F %T')" |
  grep -aE -e "$4" | grep -avE -e "$5" | tail -n 300`

// Journal returns the last lines that a query selects, less those that are noise.
func (h *Runner) Journal(ctx context.Context, q JournalQuery) (string, error) {
	return h.Run(ctx, journalScript, q.Unit, strconv.Itoa(int(q.Within.Seconds())), q.NotBefore, q.Pattern, excerpt.Noise)
}

// HoldsData reports whether a directory exists and has more in it than a new file system has.
func (h *Runner) HoldsData(ctx context.Context, dir string) (bool, error) {
	out, err := h.Run(ctx, `[ ! -d "$1" ] || find "$1/" -mindepth 1 -maxdepth 1 ! -name lost+found -print -quit`, dir)
	return out != "", err
}
