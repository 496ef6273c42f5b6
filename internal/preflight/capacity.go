package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
)

const (
	gibibyte = 1 << 30
	gigabyte = 1e9
)

func enoughMemory(_ context.Context, s Subject) error {
	// Firmware and kernel keep some of what a machine is sold with.
	const slackGiB = 1
	have, want := float64(s.Host.Facts.MemoryBytes)/gibibyte, s.Host.MinimumMemoryGiB()
	if have+slackGiB >= want {
		return nil
	}
	return &engine.Problem{Cause: fmt.Sprintf("%.1f GiB of memory, but %g GiB are required", have, want), Fix: cluster.MemoryFix}
}

// freeSpaceScript prints the file system that holds $1 or will, then the local
// ones that are backed by a device.
const freeSpaceScript = `# show free space
path=$1
` + climbToExisting + `
df -B1 --output=source,avail,target -- "$path" | tail -n +2
df -B1 --output=source,avail,target --local 2>/dev/null | grep '^/dev/' || :`

func enoughDisk(ctx context.Context, s Subject) error {
	wanted := s.Host.MinimumDiskGB()
	var problems []error
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		out, err := s.Exec.Run(ctx, freeSpaceScript, path)
		if err != nil {
			return err
		}
		if free := freeBytes(out, path) / gigabyte; free < wanted[path] {
			problems = append(problems, &engine.Problem{
				Cause: fmt.Sprintf("%.1f GB free in %s, but %g GB are required", free, path, wanted[path]), Fix: cluster.DiskFix,
			})
		}
	}
	return errors.Join(problems...)
}

// freeBytes adds the file systems mounted beneath the path, each device once.
func freeBytes(df, path string) float64 {
	total, counted := 0.0, map[string]bool{}
	for line := range strings.Lines(df) {
		fields := strings.Fields(line)
		if len(fields) < 3 || counted[fields[0]] || len(counted) > 0 && !strings.HasPrefix(fields[2], path+"/") {
			continue
		}
		free, _ := strconv.ParseFloat(fields[1], 64)
		total, counted[fields[0]] = total+free, true
	}
	return total
}
