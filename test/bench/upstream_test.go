package bench

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

// repeatWithin is the longest round of openshift-ansible's that is worth repeating.
const repeatWithin = 20 * time.Minute

// forBoth pins what openshift-ansible would otherwise ask the public registries for.
const forBoth = `openshift_disable_check=docker_image_availability
oreg_test_login=false
openshift_pkg_version=-3.11.0
openshift_image_tag=v3.11.0
`

// contests are done in this order on one set of hosts.
var contests = []struct {
	name, verb string
	playbooks  []string
	members    groups
	target     string
}{
	{"install", "install", []string{"prerequisites.yml", "deploy_cluster.yml"}, firstThree, "target: 10"},
	{"re-run", "install", []string{"prerequisites.yml", "deploy_cluster.yml"}, firstThree, "target: 100"},
	{"add a node", "scaleup", []string{"openshift-node/scaleup.yml"}, withNewNode, "target: 5"},
	{"add a master", "scaleup", []string{"openshift-master/scaleup.yml"}, withNewMaster, "target: 5"},
}

// BenchmarkUpstream gives both installers the same fresh hosts and the same inventory.
func BenchmarkUpstream(b *testing.B) {
	options := labOptions(fiveHosts...)
	if options.OpenShiftAnsible = os.Getenv("OPENSHIFT_ANSIBLE"); options.OpenShiftAnsible == "" || options.OpenShiftBin == "" {
		b.Skip("it needs OPENSHIFT_BIN and OPENSHIFT_ANSIBLE")
	}
	labtest.Require(b, options)
	all, command := newFigures(b), program(b)
	var lastRound time.Duration
	for range *runs {
		inLab(b, command, options, func(l *bastion) {
			for _, contest := range contests {
				all.addTime(contest.name+", shiftctl", l.run(l.inventory(contest.members, forBoth), contest.verb).wall)
			}
		})
		if lastRound > repeatWithin {
			continue
		}
		began := time.Now()
		inLab(b, command, options, func(l *bastion) {
			for _, contest := range contests {
				all.addTime(contest.name+", openshift-ansible", l.play(l.inventory(contest.members, forBoth), contest.playbooks).Seconds())
			}
		})
		lastRound = time.Since(began)
	}
	for _, contest := range contests {
		all.derive(contest.name+": times as fast", all.median(contest.name+", openshift-ansible: s")/all.median(contest.name+", shiftctl: s"),
			contest.target)
	}
}

func (l *bastion) play(inventory string, playbooks []string) time.Duration {
	began := time.Now()
	for _, playbook := range playbooks {
		var log strings.Builder
		if err := l.Playbook(l.b.Context(), &log, inventory, playbook); err != nil {
			l.b.Fatalf("%s: %v\n%s", playbook, err, log.String()[max(0, log.Len()-8000):])
		}
	}
	return time.Since(began)
}
