// Package bench measures the real command. `make bench` runs its benchmarks: see docs/performance.md.
package bench

import (
	"bytes"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	runs     = flag.Int("bench.runs", 3, "how often to measure each thing")
	shiftctl = flag.String("bench.shiftctl", "", "the `program` to measure; by default it is built")
)

func TestMain(m *testing.M) {
	if spec := os.Getenv(relayVariable); spec != "" {
		relay(spec)
		return
	}
	os.Exit(m.Run())
}

// figures collects the runs of one benchmark, and prints them when it ends.
type figures struct {
	b       *testing.B
	names   []string
	samples map[string][]float64
	ratios  []string
}

func newFigures(b *testing.B) *figures {
	f := &figures{b: b, samples: map[string][]float64{}}
	b.ReportMetric(0, "ns/op")
	b.Cleanup(f.print)
	return f
}

func (f *figures) add(name string, value float64) {
	if f.samples[name] == nil {
		f.names = append(f.names, name)
	}
	f.samples[name] = append(f.samples[name], value)
}

// addTime also prints the figure at once, since a lab's benchmark runs for long.
func (f *figures) addTime(name string, seconds float64) {
	fmt.Printf("%s: %.1f s\n", name, seconds)
	f.add(name+": s", seconds)
}

func (f *figures) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(f.samples[name]))
	if len(sorted) == 0 {
		f.b.Fatalf("%q is none of %q", name, slices.Sorted(maps.Keys(f.samples)))
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// derive records what follows from the medians.
func (f *figures) derive(name string, value float64, target string) {
	f.ratios = append(f.ratios, fmt.Sprintf("%s\t%.2f\t%s\n", name, value, target))
}

func (f *figures) print() {
	load, _ := os.ReadFile("/proc/loadavg")
	fmt.Printf("\n%s: %d runs on %d cores, load average %.4s\n", f.b.Name(), *runs, runtime.NumCPU(), load)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tmedian\tleast to most")
	for _, name := range f.names {
		fmt.Fprintf(table, "%s\t%.4g\t%.4g to %.4g\n", name, f.median(name), slices.Min(f.samples[name]), slices.Max(f.samples[name]))
	}
	fmt.Fprintln(table, strings.Join(f.ratios, ""))
	table.Flush()
}

// cost is what one run of the command took. The memory is its peak, in MiB.
type cost struct {
	wall, cpu, memory float64
	progress          string
}

// measure fails the benchmark unless the command succeeds.
func measure(b testing.TB, cmd *exec.Cmd, home string) cost {
	b.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Env = append(cmd.Environ(), "HOME="+home, "XDG_STATE_HOME=", "SSH_AUTH_SOCK=")
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	peak := watchMemory(cmd.Process.Pid)
	if err := cmd.Wait(); err != nil {
		b.Fatalf("%q: %v\n%s\n%s", cmd.Args, err, stderr.Bytes()[max(0, stderr.Len()-3000):], &stdout)
	}
	usage := cmd.ProcessState.SysUsage().(*syscall.Rusage)
	return cost{
		wall: time.Since(began).Seconds(), cpu: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds(),
		memory: peak(), progress: stderr.String(),
	}
}

// watchMemory asks /proc, since the peak that a child's usage reports is never below that of its parent.
func watchMemory(pid int) (peak func() float64) {
	stop, found := make(chan struct{}), make(chan float64)
	go func() {
		var kib float64
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
				_, _ = fmt.Sscan(rest, &kib)
			}
			select {
			case <-time.After(20 * time.Millisecond):
			case <-stop:
				found <- kib / 1024
				return
			}
		}
	}()
	return func() float64 {
		close(stop)
		return <-found
	}
}

func write(b testing.TB, dir, name, text string) string {
	b.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		b.Fatal(err)
	}
	return path
}
