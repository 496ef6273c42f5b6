package preflight

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/layout"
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
	scripts := path.Dir(layout.NodeWrapperPath)
	directories := []string{layout.OriginDir, scripts, layout.DataDir, "/var/lib/docker", s.Exec.StateDir}
	if !s.Host.Facts.Atomic {
		directories = slices.Insert(directories, 1, "/usr/bin")
	}
	mounts, err := s.read(ctx, mountsScript, directories...)
	if err != nil {
		return err
	}
	var problems []error
	readOnly := map[string]bool{}
	for _, row := range rows(mounts) {
		if len(row) < 3 {
			continue
		}
		directory, mount, options := row[0], row[1], strings.Split(row[2], ",")
		if slices.Contains(options, "ro") && !readOnly[mount] {
			readOnly[mount] = true
			problems = append(problems, Refusal("Mount it read-write.", "%s is mounted read-only, but the install writes to %s", mount, directory))
		}
		if slices.Contains(options, "noexec") && directory == scripts {
			problems = append(problems, Refusal("Mount it without noexec.", "%s is mounted noexec, but the kubelet is started from %s", mount,
				directory))
		}
	}
	attributes, err := s.read(ctx, `lsattr -d /etc/resolv.conf`)
	if flags, _, _ := strings.Cut(attributes, " "); strings.Contains(flags, "i") && !s.Found.ResolverSwitched {
		problems = append(problems, Refusal("Run `chattr -i /etc/resolv.conf`.",
			"/etc/resolv.conf is immutable, but the install must point it at the node's dnsmasq"))
	}
	return errors.Join(append(problems, err)...)
}
