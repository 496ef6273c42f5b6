package resource_test

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAMountFormatsOnlyAnEmptyDisk(t *testing.T) {
	for _, test := range []struct {
		name, signature, parts, file string
		force                        bool
		want                         string
	}{
		{name: "an empty disk", want: "mkfs -t xfs /dev/vdc\nmount\n"},
		{name: "the same file system", signature: "xfs", force: true, want: "mount\n"},
		{name: "another", signature: "ext4", want: "contains ext4"},
		{name: "another, by force", signature: "ext4", force: true, want: "mkfs -t xfs /dev/vdc\nmount\n"},
		{name: "a physical volume, by force", signature: "LVM2_member", force: true, want: "contains LVM2_member"},
		{name: "partitions", parts: "vdc1", force: true, want: "has partitions"},
		{name: "a directory in use", file: "data/kept", want: "would hide"},
	} {
		t.Run(test.name, func(t *testing.T) {
			m := resourcetest.New(t)
			m.Program("lsblk", "echo vdc "+test.parts)
			m.Program("findmnt", `! grep -qs mount $ROOT/did || echo /dev/vdc`)
			m.Program("wipefs", `[ -z "`+test.signature+`" ] || echo 0x0,uuid,,`+test.signature)
			m.Program("mkfs", `echo mkfs "$@" >> $ROOT/did`)
			m.Program("mount", `echo mount >> $ROOT/did`)
			if test.file != "" {
				m.Write(test.file, "", 0o600)
			}
			mount := m.Host().Place(resource.Mount{Device: "/dev/vdc", Path: m.Path("data"), FileSystem: "xfs", Force: test.force})[0]
			change, err := mount.Observe(t.Context())
			if err != nil {
				if !strings.Contains(err.Error(), test.want) {
					t.Errorf("got %v, want %q", err, test.want)
				}
				return
			}
			if err := change.Apply(t.Context()); err != nil || m.Read("did") != test.want {
				t.Errorf("got %q and %v, want %q", m.Read("did"), err, test.want)
			}
			if change, err := mount.Observe(t.Context()); change != nil || err != nil {
				t.Errorf("afterwards: %v, %v", change, err)
			}
		})
	}
}
