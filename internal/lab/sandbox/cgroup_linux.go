package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// cgroupRecord lists a lab's cgroups. Whoever sweeps may sit in other cgroups than the lab's maker.
	cgroupRecord = "cgroups"

	bastionGroup  = "bastion"
	commandsGroup = "commands"
	// A host sees and may write to this group. Its limits are set one level up, out of its reach.
	insideGroup = "inside"

	// /dev/net/tun makes interfaces in the caller's own network namespace.
	miscMajor, tunMinor = 10, 200
)

// hierarchy is one cgroup tree, and a group within it.
type hierarchy struct {
	// Controllers is empty for the unified hierarchy.
	Controllers []string
	// MountName is the directory under /sys/fs/cgroup.
	MountName string
	Dir       string
}

type cgroups []hierarchy

// ownCgroups finds the caller's group in each mounted hierarchy.
func ownCgroups() (cgroups, error) {
	mounts, err := mountTable()
	if err != nil {
		return nil, err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var own cgroups
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		controllers := strings.FieldsFunc(fields[1], func(r rune) bool { return r == ',' })
		for _, m := range mounts {
			matches := m.fsType == "cgroup2"
			if len(controllers) > 0 {
				matches = m.fsType == "cgroup" && slices.Contains(m.superOptions, controllers[0])
			}
			if below, visible := strings.CutPrefix(fields[2], m.root); matches && visible {
				own = append(own, hierarchy{controllers, filepath.Base(m.point), filepath.Join(m.point, below)})
				break
			}
		}
	}
	return own, nil
}

// dir is the group in the hierarchy that has the controller, or "" if none has.
func (c cgroups) dir(controller string) string {
	for _, h := range c {
		if slices.Contains(h.Controllers, controller) {
			return h.Dir
		}
	}
	return ""
}

func (c cgroups) dirs() []string {
	var dirs []string
	for _, h := range c {
		dirs = append(dirs, h.Dir)
	}
	return dirs
}

func (c cgroups) child(name string) cgroups {
	children := slices.Clone(c)
	for i := range children {
		children[i].Dir = filepath.Join(children[i].Dir, name)
	}
	return children
}

func (c cgroups) set(controller, file string, value any) error {
	return os.WriteFile(filepath.Join(c.dir(controller), file), fmt.Append(nil, value), 0)
}

func (c cgroups) create() error {
	for _, h := range c {
		if err := os.Mkdir(h.Dir, 0o755); err != nil {
			return err
		}
	}
	// A new cpuset has no processors and no memory, and admits no process until it has both.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(c.dir("cpuset"), "..", file))
		if err != nil {
			return err
		}
		if err := c.set("cpuset", file, string(inherited)); err != nil {
			return err
		}
	}
	return nil
}

func (c cgroups) createLimited(memory uint64, processes int) error {
	if err := c.create(); err != nil {
		return err
	}
	return errors.Join(c.set("memory", "memory.limit_in_bytes", memory), c.set("pids", "pids.max", processes))
}

// limitProcessors leaves the machine a quarter of its processors.
func (c cgroups) limitProcessors() error {
	const period = 100_000
	if err := c.set("cpu", "cpu.cfs_period_us", period); err != nil {
		return err
	}
	err := c.set("cpu", "cpu.cfs_quota_us", runtime.NumCPU()*period*3/4)
	if errors.Is(err, unix.EINVAL) {
		return nil // The caller's own quota is lower, and binds the lab too.
	}
	return err
}

func (c cgroups) join() error {
	for _, h := range c {
		if err := joinCgroup(h.Dir); err != nil {
			return err
		}
	}
	return nil
}

func joinCgroup(dir string) error {
	return os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte("0"), 0)
}

// createCgroups makes the lab's groups beneath the caller's own, so that the caller's limits bind too.
func createCgroups(spec Spec) (cgroups, error) {
	own, err := ownCgroups()
	if err != nil {
		return nil, err
	}
	available, err := availableMemory(own)
	if err != nil {
		return nil, err
	}
	lab := own.child(fmt.Sprintf("shiftctl-lab-%.4x", sha256.Sum256([]byte(spec.RunDir))))
	record := strings.Join(lab.dirs(), "\n") + "\n"
	if err := os.WriteFile(filepath.Join(spec.RunDir, cgroupRecord), []byte(record), 0o600); err != nil {
		return nil, err
	}
	// Groups are still there if the record was deleted after a crash.
	if err := Halt(spec.RunDir); err != nil {
		return nil, err
	}

	members := len(spec.Hosts) + 1
	if err := lab.createLimited(min(uint64(members)*HostMemoryLimit, available/4*3), members*HostProcessLimit); err != nil {
		return nil, err
	}
	if err := lab.limitProcessors(); err != nil {
		return nil, err
	}
	if err := errors.Join(lab.child(bastionGroup).create(), lab.child(commandsGroup).create()); err != nil {
		return nil, err
	}
	for _, host := range spec.Hosts {
		outside := lab.child(string(host.Name))
		err := inOrder(
			func() error { return outside.createLimited(HostMemoryLimit, HostProcessLimit) },
			outside.denyMachineDevices,
			func() error { return outside.child(insideGroup).createLimited(HostMemoryLimit, HostProcessLimit) },
		)
		if err != nil {
			return nil, err
		}
	}
	return lab, nil
}

// denyMachineDevices lists what is denied rather than what is allowed, and leaves mknod alone:
// under a list of allowed devices, runc cannot start a container, privileged or not.
func (c cgroups) denyMachineDevices() error {
	const memoryMajor, ttyMajor, ptyMajor = 1, 5, 136
	// mem, kmem, port, kmsg and the watchdog.
	denied := []string{"b *:*", "c 1:1", "c 1:2", "c 1:4", "c 1:11", "c 10:130"}
	drivers, err := table("/proc/devices")
	if err != nil {
		return err
	}
	for _, row := range drivers {
		if row[0] == "Block" {
			break
		}
		major, err := strconv.Atoi(row[0])
		if err == nil && !slices.Contains([]int{memoryMajor, ttyMajor, miscMajor, ptyMajor}, major) {
			denied = append(denied, fmt.Sprintf("c %d:*", major))
		}
	}
	miscellaneous, err := table("/proc/misc")
	if err != nil {
		return err
	}
	for _, row := range miscellaneous {
		if row[0] != strconv.Itoa(tunMinor) {
			denied = append(denied, fmt.Sprintf("c %d:%s", miscMajor, row[0]))
		}
	}
	for _, devices := range denied {
		if err := c.set("devices", "devices.deny", devices+" rw"); err != nil {
			return err
		}
	}
	return nil
}

// Sweep ends whatever still runs in a lab, and deletes its cgroups and its run directory.
func Sweep(runDir string) error {
	if err := Halt(runDir); err != nil {
		return err
	}
	return os.RemoveAll(runDir)
}

// Halt is Sweep without the removal of the files.
func Halt(runDir string) error {
	record, err := os.ReadFile(filepath.Join(runDir, cgroupRecord))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var tops []string
	for line := range strings.Lines(string(record)) {
		// A record cut short by a crash must not name one of the machine's own groups.
		if top := strings.TrimSpace(line); strings.HasPrefix(filepath.Base(top), "shiftctl-lab-") {
			tops = append(tops, top)
		}
	}
	return removeCgroups(tops)
}

func removeCgroups(dirs []string) error {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		var busy error
		for _, dir := range dirs {
			busy = errors.Join(busy, removeCgroup(dir))
		}
		if busy == nil || time.Now().After(deadline) {
			return busy
		}
	}
}

// removeCgroup kills the members of a tree of groups, and fails until they have all gone.
func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		switch {
		case entry.IsDir():
			_ = removeCgroup(filepath.Join(dir, entry.Name())) // If it stays, removing dir fails below.
		case entry.Name() == "freezer.state":
			// A frozen process does not die.
			_ = os.WriteFile(filepath.Join(dir, entry.Name()), []byte("THAWED"), 0)
		}
	}
	members, _ := table(filepath.Join(dir, "cgroup.procs"))
	for _, member := range members {
		if pid, err := strconv.Atoi(member[0]); err == nil && pid > 1 {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
	return os.Remove(dir)
}
