package checks

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/render"
)

func fileSystemsFit(ctx context.Context, s Subject) error {
	return errors.Join(pathsWritable(ctx, s), quotaPossible(ctx, s))
}

const mountsScript = `# show the mounts that hold some folders
for folder; do
  path=$folder
  ` + climbToExisting + `
  echo "$folder $(findmnt -rn -o TARGET,OPTIONS -T "$path" | tail -n 1)"
done`

// pathsWritable finds the mounts and attributes, common on hardened hosts, that stop even root.
func pathsWritable(ctx context.Context, s Subject) error {
	// A node has its files, and may have been locked down since.
	if s.Found.IsNode() && s.Found.ResolverSwitched {
		return nil
	}
	scripts := path.Dir(render.NodeWrapperPath)
	folders := []string{render.OriginDir, scripts, render.DataDir, "/var/lib/docker", s.On.StateDir}
	if !s.Host.Facts.Atomic {
		folders = slices.Insert(folders, 1, "/usr/bin")
	}
	mounts, err := s.look(ctx, mountsScript, folders...)
	if err != nil {
		return err
	}
	var problems []error
	readOnly := map[string]bool{}
	for _, row := range rows(mounts) {
		if len(row) < 3 {
			continue
		}
		folder, mount, options := row[0], row[1], strings.Split(row[2], ",")
		if slices.Contains(options, "ro") && !readOnly[mount] {
			readOnly[mount] = true
			problems = append(problems, refusal("Mount it read-write.", "%s is mounted read-only, and the install writes to %s", mount, folder))
		}
		if slices.Contains(options, "noexec") && folder == scripts {
			problems = append(problems, refusal("Mount it without noexec.", "%s is mounted noexec, and the kubelet starts from %s", mount, folder))
		}
	}
	attributes, err := s.look(ctx, `lsattr -d /etc/resolv.conf`)
	if flags, _, _ := strings.Cut(attributes, " "); strings.Contains(flags, "i") && !s.Found.ResolverSwitched {
		problems = append(problems, refusal("Run `chattr -i /etc/resolv.conf`.", "/etc/resolv.conf is immutable, and must be pointed at the node's dnsmasq"))
	}
	return errors.Join(append(problems, err)...)
}
