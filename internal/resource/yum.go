package resource

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// Yum works a host's packages and its subscription, through the proxy that the host has for them.
type Yum struct{ *Host }

// Yum returns the host's.
func (h *Host) Yum() Yum { return Yum{h} }

// InstalledVersion is a package's VERSION-RELEASE, or empty.
func (h Yum) InstalledVersion(ctx context.Context, name string) (string, error) {
	out, err := h.Run(ctx, `! version=$(rpm -q --qf '%{VERSION}-%{RELEASE}\n' "$1") || echo "$version"`, name)
	version, _, _ := strings.Cut(out, "\n")
	return version, err
}

const readProxy = `while IFS= read -r -d '' variable && [ -n "$variable" ]; do export "$variable"; done
`

// YumOptions lifts the excluders, which hide the very packages that are
// versioned, but only if one is there to lift. It first reads a YumInput.
const YumOptions = readProxy + `options=()
for excluder in /usr/sbin/{origin,atomic-openshift}-excluder; do
  [ ! -x "$excluder" ] || [[ $* != *-3.11* ]] || options=(--disableexcludes=main)
done
`

// YumInput keeps a proxy's password out of the arguments.
func (h Yum) YumInput() []byte {
	return []byte(strings.Join(append(slices.Clone(h.YumProxy), "", ""), "\x00"))
}

func (h Yum) yumInstall(ctx context.Context, args ...string) error {
	_, err := h.Do(ctx, remote.Command{
		// By default yum 3.4 installs the others, and exits with 0.
		Script: "# yum install\n" + YumOptions + `yum -y "${options[@]}" --setopt=skip_missing_names_on_install=0 install "$@"`,
		Args:   args, Stdin: h.YumInput(), NoTimeout: true,
	})
	if problem := new(engine.Problem); errors.As(err, &problem) && problem.Fix == "" {
		problem.Fix = "Fix the error that yum reports; its full output is in the run's log."
	}
	return err
}
