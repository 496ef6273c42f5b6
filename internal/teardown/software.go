package teardown

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// NoContainers stops and removes the kubelet's, which outlive it. Others, and all images, stay.
// They are told by name, since a container of the site's own has the labels of any pod that its image was committed from.
func NoContainers() resource.Setting {
	const list = `docker=$(! systemctl -q is-active docker || docker ps --all --format '{{.Names}}') &&
  docker=$(sed -n '/^k8s_/p' <<< "$docker") &&
  crio=$(! systemctl -q is-active crio || crictl pods --quiet) || exit
`
	return resource.Setting{
		Summary: "stop and remove the containers of the node's pods", Disruptive: true, Timeout: time.Hour,
		Test: list + `[ -z "$docker$crio" ]`,
		// The command of a run that was killed may still be removing them too, so only the outcome counts.
		Set: `for round in $(seq 30); do
` + list + `[ -n "$docker$crio" ] || exit 0
[ $round = 1 ] || sleep 1
if [ -n "$docker" ]; then
  docker ps --format '{{.Names}}' | sed -n '/^k8s_/p' | xargs -r docker stop --time 30
  docker rm $docker
fi
[ -z "$crio" ] || crictl ps --quiet | xargs -r crictl stop --timeout 30
for pod in $crio; do crictl stopp "$pod"; crictl rmp "$pod"; done
done
exit 1`,
	}
}

// NoSystemContainer is for an Atomic Host, whose kubelet is no package, and whose clients are copies from it.
func NoSystemContainer(unit string) resource.Setting {
	return resource.Setting{
		Summary: "uninstall the system container " + unit, Args: []string{unit, resource.SystemContainers}, Timeout: 10 * time.Minute,
		Test: `[ ! -e "$2/$1" ]`, Set: `rm -f /usr/local/bin/{oc,openshift,kubectl} && atomic uninstall "$1"`,
	}
}

// AddedPackages are OpenShift's too, and need the usual ones. Clusters have them from earlier releases, or for cockpit.
var AddedPackages = []string{
	"origin-master", "origin-sdn-ovs", "tuned-profiles-origin-node",
	"atomic-openshift-master", "atomic-openshift-sdn-ovs", "tuned-profiles-atomic-openshift-node", "cockpit-kubernetes",
}

// NoPackages are removed in one transaction. One that other software needs stays, since yum would remove that too.
type NoPackages struct {
	On    *resource.Host
	Names []string
}

func (NoPackages) ID() string { return "packages" }

// rpm names the capability that is needed and not its package, so those that can go are found by trying.
const packagesScript = `# sort the installed packages by whether others need them
rpm --version > /dev/null || exit
left=$(rpm -q --qf 'installed %{NAME}\n' "$@" | sed -n 's/^installed //p') free=
needed() { [[ $(rpm -e --test "$@" 2>&1) == *'is needed by'* ]]; }
[ -z "$left" ] || needed $left || { free=$left; left=; }
for round in $left; do
  trying=$left left=
  for name in $trying; do
    if needed $free $name; then left="$left $name"; else free="$free $name"; fi
  done
done
echo $free / $left`

// Installed tells the packages that can go from those that other software needs.
func (p NoPackages) Installed(ctx context.Context) (free, needed []string, err error) {
	if len(p.Names) == 0 {
		return nil, nil, nil
	}
	out, err := p.On.Run(ctx, packagesScript, p.Names...)
	before, after, _ := strings.Cut(out, "/")
	return strings.Fields(before), strings.Fields(after), err
}

func (p NoPackages) Observe(ctx context.Context) (*engine.Change, error) {
	free, _, err := p.Installed(ctx)
	if err != nil || len(free) == 0 {
		return nil, err
	}
	return &engine.Change{Summary: "remove " + strings.Join(free, ", "), Apply: func(ctx context.Context) error {
		// A repository that has gone must not keep a host from being cleared, and dnf would take along all that these brought in.
		_, err := p.On.Do(ctx, remote.Command{
			Script: `yum -y --disablerepo='*' --disableexcludes=all --setopt=clean_requirements_on_remove=0 remove "$@"`, Args: free,
			NoTimeout: true,
		})
		return err
	}}, nil
}
