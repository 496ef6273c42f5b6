package teardown

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// NoKeys is a host without any private key, token or archive in the cluster's directories. Those that no host which
// stays has are first saved on the first of those, so that no CA of an add-on is lost with the master that made it.
type NoKeys struct {
	Name string
	On   *resource.Host
	// Kubeconfigs are those in the administrators' homes.
	Kubeconfigs []string
	Stay        []*resource.Host
}

func (NoKeys) ID() string { return "the cluster's keys" }

// Keys go by their content, since both installers leave copies under other names, in JSON and in archives.
// A file outside the host's own disks gets no sum: another host's "copy" may be the very same file.
const listKeysScript = `# list the keys and credentials
set -e -o pipefail
for place; do
  [ -e "$place" ] || continue
  find -H "$place" -ignore_readdir_race -type f \
    \( -name '*.tgz*' -o -name '*.tar' -o -name '*.tar.gz*' -o -name '*.jks' -o -name '*.p12' -o -size +0 -size -1024k \
    \( -name 'session-secrets.yaml*' \
      -o -exec grep -qsE -e '-----BEGIN [A-Z ]*PRIVATE KEY-----|client-key-data"?:|^ *token: *eyJ' {} \; \) \) -print0 |
    while IFS= read -r -d '' file; do
      sum=
      case $(stat -f -c %T -- "$file") in
        xfs | ext[234]* | btrfs | zfs | overlayfs | tmpfs) sum=$(sha256sum < "$file") || [ ! -e "$file" ] ;;
      esac
      printf '%s %s\0' "${sum%% *}" "$file"
    done
done`

// keysIn gives each file's checksum, by its path.
func keysIn(ctx context.Context, h *resource.Host, places ...string) (map[string]string, error) {
	out, err := h.Run(ctx, listKeysScript, places...)
	sums := map[string]string{}
	for entry := range strings.SplitSeq(out, "\x00") {
		if sum, file, found := strings.Cut(entry, " "); found {
			sums[file] = sum
		}
	}
	return sums, err
}

// list tells the files on the host's own disks from those on shared ones.
func (k NoKeys) list(ctx context.Context) (own map[string]string, shared []string, err error) {
	own, err = keysIn(ctx, k.On, append([]string{pki.EtcdDir, layout.OriginDir, k.On.StateDir}, k.Kubeconfigs...)...)
	for _, file := range slices.Sorted(maps.Keys(own)) {
		if own[file] == "" {
			shared = append(shared, file)
			delete(own, file)
		}
	}
	return own, shared, err
}

// OnSharedStorage lists the files that stay, because other hosts may be using them.
func (k NoKeys) OnSharedStorage(ctx context.Context) ([]string, error) {
	_, shared, err := k.list(ctx)
	return shared, err
}

func (k NoKeys) Observe(ctx context.Context) (*engine.Change, error) {
	own, _, err := k.list(ctx)
	if len(own) == 0 {
		return nil, err
	}
	return &engine.Change{
		Summary: "delete the host's keys and credentials", Diff: "-" + strings.Join(slices.Sorted(maps.Keys(own)), "\n-") + "\n",
		Disruptive: true,
		Apply:      k.apply,
	}, nil
}

// apply looks again, since a question may have waited for hours.
func (k NoKeys) apply(ctx context.Context) error {
	own, _, err := k.list(ctx)
	if err != nil {
		return err
	}
	sole := maps.Clone(own)
	for _, other := range k.Stay {
		// A copy among another's old backups does not count.
		theirs, err := keysIn(ctx, other, pki.EtcdDir, layout.OriginDir)
		if err != nil {
			return err
		}
		sums := slices.Collect(maps.Values(theirs))
		maps.DeleteFunc(sole, func(_, sum string) bool { return slices.Contains(sums, sum) })
	}
	if err := k.handOver(ctx, slices.Sorted(maps.Keys(sole))); err != nil {
		return err
	}
	_, err = k.On.Run(ctx, `rm -f -- "$@"`, slices.Collect(maps.Keys(own))...)
	return err
}

func (k NoKeys) handOver(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	// The output must stay out of the log.
	packed, err := k.On.Transport.Run(ctx, remote.Command{Script: `tar -czhf - -- "$@"`, Args: files, Timeout: 10 * time.Minute})
	if err != nil {
		return shell.Classify(err)
	} else if packed.Exit != 0 || packed.TimedOut {
		return shell.CommandFailure(remote.Result{Exit: packed.Exit, TimedOut: packed.TimedOut, Stderr: packed.Stderr})
	}
	saved := k.Stay[0].Saved("removed-"+k.Name+".tar.gz", packed.Stdout)
	change, err := k.Stay[0].Place(saved)[0].Observe(ctx)
	if change != nil {
		err = change.Apply(ctx)
	}
	if err == nil {
		k.On.Events.Notify("keys that only this host had were saved on the first remaining master, as " + saved.Path)
	}
	return err
}
