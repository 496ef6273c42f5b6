package teardown

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// NoSharedKeys is a host without any private key that a host which stays has too, byte for byte.
type NoSharedKeys struct {
	On   *resource.Host
	Stay []*resource.Host
}

func (NoSharedKeys) ID() string { return "the keys that other hosts have" }

// Keys go by their content, since both installers leave copies under other names.
// openshift-ansible packs some into archives, which get no sum and so never count as shared. Nor does a
// file outside the host's own disks: the other host's "copy" may be the very same file.
const listKeysScript = `# list the private keys
set -e -o pipefail
for folder; do
  [ -d "$folder" ] || continue
  find -H "$folder" -ignore_readdir_race -type f \( -name '*.tgz' -o -size +0 -size -1024k \
    \( -name 'session-secrets.yaml*' -o -exec grep -qs -e '^-----BEGIN .*PRIVATE KEY-----' {} \; \) \) -print0 |
    while IFS= read -r -d '' file; do
      sum=
      case $(stat -f -c %T -- "$file"):$file in
        *.tgz) ;;
        xfs:* | ext[234]*:* | btrfs:* | zfs:* | overlayfs:* | tmpfs:*) sum=$(sha256sum < "$file") || [ ! -e "$file" ] ;;
      esac
      printf '%s %s\0' "${sum%% *}" "$file"
    done
done`

// keysIn gives each file's checksum, by its path. No key leaves the host.
func keysIn(ctx context.Context, h *resource.Host, folders ...string) (map[string]string, error) {
	out, err := h.Run(ctx, listKeysScript, folders...)
	sums := map[string]string{}
	for entry := range strings.SplitSeq(out, "\x00") {
		if sum, file, found := strings.Cut(entry, " "); found {
			sums[file] = sum
		}
	}
	return sums, err
}

// sorted tells the files that another host has from those that none has. A copy among another's old backups does not count.
func (k NoSharedKeys) sorted(ctx context.Context) (shared, sole []string, err error) {
	own, err := keysIn(ctx, k.On, pki.EtcdDir, render.OriginDir, k.On.StateDir)
	if err != nil {
		return nil, nil, err
	}
	elsewhere := map[string]bool{}
	for _, other := range k.Stay {
		theirs, err := keysIn(ctx, other, pki.EtcdDir, render.OriginDir)
		if err != nil {
			return nil, nil, err
		}
		for _, sum := range theirs {
			elsewhere[sum] = sum != ""
		}
	}
	for _, file := range slices.Sorted(maps.Keys(own)) {
		if elsewhere[own[file]] {
			shared = append(shared, file)
		} else {
			sole = append(sole, file)
		}
	}
	return shared, sole, nil
}

func (k NoSharedKeys) Observe(ctx context.Context) (*engine.Change, error) {
	shared, _, err := k.sorted(ctx)
	if len(shared) == 0 {
		return nil, err
	}
	return &engine.Change{
		Summary: "delete its copies of the keys that a host which stays has too", Diff: "-" + strings.Join(shared, "\n-") + "\n", Disruptive: true,
		Apply: func(ctx context.Context) error {
			// A question may have waited for hours since.
			shared, _, err := k.sorted(ctx)
			if err == nil {
				_, err = k.On.Run(ctx, `rm -f -- "$@"`, shared...)
			}
			return err
		},
	}, nil
}

// SoleSigners lists the signing keys that no host which stays has, and the archives that may hold some.
func (k NoSharedKeys) SoleSigners(ctx context.Context) ([]string, error) {
	_, sole, err := k.sorted(ctx)
	return slices.DeleteFunc(sole, func(file string) bool {
		return !slices.ContainsFunc([]string{"ca.key", "signer.key", "serviceaccounts.private.key", "session-secrets.yaml", ".tgz"}, func(name string) bool {
			return strings.Contains(path.Base(file), name)
		})
	}), err
}
