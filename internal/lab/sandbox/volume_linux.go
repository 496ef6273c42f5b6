package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"

	"golang.org/x/sys/unix"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// volumeSize is what a disk in memory reports. What it holds counts towards the host's cap on memory.
const volumeSize = 4 * gib

// createVolume mounts in the bastion's namespace, so that a disk in memory outlasts a reboot.
func (b *bastion) createVolume(host site.Host) error {
	if !b.MemoryDisks {
		return os.MkdirAll(volume(b.RunDir, host), 0o755)
	}
	dir := volume(b.RunDir, host)
	kept := dir + ".kept"
	renamed := os.Rename(dir, kept)
	if err := mountNew("tmpfs", dir, 0, fmt.Sprintf("mode=755,size=%d", volumeSize)); err != nil || errors.Is(renamed, fs.ErrNotExist) {
		return err
	}
	// Only cp keeps the overlay's whiteouts, attributes and hard links.
	if out, err := exec.Command("cp", "--archive", kept+"/.", dir).CombinedOutput(); err != nil {
		return fmt.Errorf("copying the kept disk: %w: %s", errors.Join(renamed, err), out)
	}
	return nil
}

func (b *bastion) resizeVolume(host site.Host, size uint64) error {
	if !b.MemoryDisks {
		return errors.New("the disk is part of the machine's: boot the lab with MemoryDisks")
	}
	return mount("", volume(b.RunDir, host), "", unix.MS_REMOUNT, fmt.Sprintf("size=%d", size))
}

// fillVolume shrinks the disk to what it holds, which takes no room and loses nothing.
func (b *bastion) fillVolume(host site.Host, spare uint64) (err error) {
	// The kernel refuses a size that a writer has passed in the meantime.
	for range 1000 {
		var disk unix.Statfs_t
		if err := unix.Statfs(volume(b.RunDir, host), &disk); err != nil {
			return err
		}
		// A size of 0 would mean no limit.
		used := max(disk.Blocks-disk.Bfree, 1) * uint64(disk.Bsize)
		if err = b.resizeVolume(host, min(used+spare, volumeSize)); !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return err
}
