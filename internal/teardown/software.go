package teardown

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// NoContainers removes the kubelet's, once they have been stopped. Others, and all images, stay.
func NoContainers() resource.Setting {
	const list = `docker=$(! systemctl -q is-active docker || docker ps --all --quiet --filter name=k8s_) && crio=$(! systemctl -q is-active crio || crictl pods --quiet) || exit; `
	return resource.Setting{
		Summary: "remove the containers of the node's pods", Timeout: 30 * time.Minute,
		Test: list + `[ -z "$docker$crio" ]`,
		Set:  list + `{ [ -z "$docker" ] || docker rm $docker; } && for pod in $crio; do crictl stopp "$pod"; crictl rmp "$pod" || exit; done`,
	}
}

// NoSystemContainer is for an Atomic Host, whose kubelet is no package, and whose clients are copies from it.
func NoSystemContainer(unit string) resource.Setting {
	return resource.Setting{
		Summary: "uninstall the system container " + unit, Args: []string{unit, resource.SystemContainers}, Timeout: 10 * time.Minute,
		Test: `[ ! -e "$2/$1" ]`, Set: `rm -f /usr/local/bin/{oc,openshift,kubectl} && atomic uninstall "$1"`,
	}
}

// NoPackages are removed in one transaction.
type NoPackages struct {
	On    *resource.Host
	Names []string
}

func (NoPackages) ID() string { return "packages" }

func (p NoPackages) Observe(ctx context.Context) (*engine.Change, error) {
	if len(p.Names) == 0 {
		return nil, nil
	}
	out, err := p.On.Run(ctx, `# list the installed packages
rpm --version > /dev/null || exit
rpm -q --qf 'installed %{NAME}\n' "$@" | sed -n 's/^installed //p'`, p.Names...)
	installed := strings.Fields(out)
	if err != nil || len(installed) == 0 {
		return nil, err
	}
	return &engine.Change{Summary: "remove " + strings.Join(installed, ", "), Apply: func(ctx context.Context) error {
		// A repository that has gone must not keep a host from being cleared.
		_, err := p.On.Do(ctx, remote.Command{Script: `yum -y --disablerepo='*' --disableexcludes=all remove "$@"`, Args: installed, NoTimeout: true})
		return err
	}}, nil
}
