package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Check tells every reason why this machine cannot boot so many hosts with their disks under dir.
// It changes nothing.
func Check(dir string, hosts int, memoryDisks bool) error {
	var problems []error
	if runtime.GOARCH != "amd64" {
		problems = append(problems, fmt.Errorf("the payloads are built for amd64, and this is %s", runtime.GOARCH))
	}
	problems = append(problems, checkPrivileges(), checkOverlay(), checkDisk(dir, hosts))
	own, err := ownCgroups()
	if err == nil {
		err = checkCgroups(own)
	}
	if err == nil {
		err = checkMemory(own, hosts, memoryDisks)
	}
	return errors.Join(append(problems, err)...)
}

func checkPrivileges() error {
	if os.Geteuid() != 0 {
		return errors.New("the lab needs root, to make namespaces and cgroups")
	}
	held, err := numberAfter("/proc/self/status", "CapEff:", 16)
	if err != nil {
		return err
	}
	const needed = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN | 1<<unix.CAP_MKNOD | 1<<unix.CAP_SETPCAP
	if held&needed != needed {
		return errors.New("root lacks CAP_SYS_ADMIN, CAP_NET_ADMIN, CAP_MKNOD or CAP_SETPCAP here, as in an unprivileged container")
	}
	return nil
}

func checkOverlay() error {
	filesystems, err := table("/proc/filesystems")
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(filesystems, func(row []string) bool { return slices.Contains(row, "overlay") }) {
		return errors.New("the kernel has no overlay file system: try modprobe overlay")
	}
	return nil
}

func checkCgroups(own cgroups) error {
	needed := []string{"blkio", "cpu", "cpuacct", "cpuset", "devices", "freezer", "memory", "pids", "name=systemd"}
	missing := slices.DeleteFunc(slices.Clone(needed), func(controller string) bool { return own.dir(controller) != "" })
	switch {
	case len(missing) == len(needed):
		return errors.New("this machine has cgroup v2 only, and kubelets of this age need v1: boot it with systemd.unified_cgroup_hierarchy=0")
	case len(missing) > 0:
		return fmt.Errorf("these cgroup v1 hierarchies are not mounted: %s", strings.Join(missing, ", "))
	case os.Geteuid() == 0 && unix.Access(own.dir("memory"), unix.W_OK) != nil:
		return fmt.Errorf("the cgroup %s is read-only", own.dir("memory"))
	}
	return nil
}

func checkMemory(own cgroups, hosts int, memoryDisks bool) error {
	available, err := availableMemory(own)
	if err != nil {
		return err
	}
	needed := uint64(hosts+1) * gib
	if memoryDisks {
		needed += uint64(hosts) * gib
	}
	if available < needed {
		return fmt.Errorf("%d hosts need %d GiB of free memory, and there is %.1f GiB", hosts, needed/gib, float64(available)/gib)
	}
	return nil
}

// availableMemory is what the machine has free, or what the caller's cgroup allows if that is less.
func availableMemory(own cgroups) (uint64, error) {
	freeKiB, err := numberAfter("/proc/meminfo", "MemAvailable:", 10)
	if err != nil {
		return 0, err
	}
	limit, err := numberAfter(filepath.Join(own.dir("memory"), "memory.stat"), "hierarchical_memory_limit", 10)
	return min(freeKiB<<10, limit), err
}

func checkDisk(dir string, hosts int) error {
	var disk unix.Statfs_t
	for existing := dir; unix.Statfs(existing, &disk) != nil; existing = filepath.Dir(existing) {
		if existing == filepath.Dir(existing) {
			return fmt.Errorf("cannot tell which file system holds %s", dir)
		}
	}
	if disk.Type == unix.OVERLAYFS_SUPER_MAGIC {
		return fmt.Errorf("%s is on an overlay, which cannot hold the hosts' own overlays: set SHIFTCTL_LAB_DIR to a directory on a disk", dir)
	}
	const cacheSize, hostSize, evictionPercent = 3 * gib, gib, 15
	free, size := disk.Bavail*uint64(disk.Bsize), disk.Blocks*uint64(disk.Bsize)
	if needed := cacheSize + uint64(hosts)*hostSize + size/100*evictionPercent; free < needed {
		return fmt.Errorf("%s has %d GiB free and the lab needs %d GiB, as kubelets evict pods once less than %d%% of a disk is free: "+
			"make room or set SHIFTCTL_LAB_DIR",
			dir, free/gib, needed/gib+1, evictionPercent)
	}
	return nil
}
