package chaos

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

// site is the lab of one round, with what has been seen of it.
type site struct {
	*lab.Lab
	t              *testing.T
	shiftctl, home string
	command        *command
	round          *round
	dice           *rand.Rand
	history        history
	watch          *watch
	runs           int
	// begun has the phases that some run has begun.
	begun map[string]bool
	// lockLapses is until when a host may rightly keep the lock of a run whose end it has not heard of.
	lockLapses time.Time
}

// newSite boots a copy of the cluster's disks, which the first round makes.
func newSite(t *testing.T, shiftctl string, c *command, r *round) *site {
	s := &site{
		t: t, shiftctl: shiftctl, home: t.TempDir(), command: c, round: r, dice: rand.New(rand.NewPCG(r.Seed, 0)), begun: map[string]bool{},
	}
	options := lab.Options{Hosts: clusterHosts, OpenShiftBin: os.Getenv("OPENSHIFT_BIN")}
	if !c.bare {
		// Another build may leave the hosts otherwise.
		program, err := os.ReadFile(shiftctl)
		s.must(err)
		options.Disks = lab.Disks{Name: "chaos", Recipe: string(program)}
		if s.Lab = labtest.Start(t, options); !s.FromKeptDisks() {
			s.writeInventory(nil, firstBuild)
			s.succeed("install")
			s.must(s.Keep())
		}
		s.must(s.Down())
	}
	options.Hosts, options.MemoryDisks = slices.Concat(clusterHosts, strings.Fields(c.newHost)), true
	s.Lab = labtest.Start(t, options)
	t.Cleanup(s.keepEvidence)
	s.writeInventory(nil, firstBuild)
	if !c.bare {
		s.on(master, probePrelude+`soon eval '[ "$(oc get nodes | grep -cw Ready)" = 3 ] &&
			oc --server https://master2.lab.example:8443 get nodes'`)
		s.succeed("verify")
	}
	return s
}

func (s *site) inventory() string { return filepath.Join(s.home, "hosts") }
func (s *site) stateDir() string  { return filepath.Join(s.home, ".local/state/shiftctl") }

func (s *site) writeInventory(changes roles, build string) {
	groups := clusterRoles(changes)
	var text strings.Builder
	text.WriteString("[OSEv3:children]\nnew_nodes\n" + strings.Join(slices.Sorted(maps.Keys(groups)), "\n") + "\n")
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		for _, host := range strings.Fields(groups[group]) {
			switch prefix, areMasters := strings.CutSuffix(group, "masters"); {
			case areMasters:
				fmt.Fprintf(&text, "[%snodes]\n%s.lab.example openshift_node_group_name=node-config-master-infra\n", prefix, host)
			case strings.HasSuffix(group, "nodes"):
				fmt.Fprintf(&text, "[%s]\n%s.lab.example openshift_node_group_name=node-config-compute\n", group, host)
			}
			fmt.Fprintf(&text, "[%s]\n%s.lab.example\n", group, host)
		}
	}
	_, common, _ := strings.Cut(s.Inventory(), "[OSEv3:vars]")
	s.must(os.WriteFile(s.inventory(), []byte(text.String()+"[new_nodes]\n[OSEv3:vars]"+common+build+"\n"), 0o600))
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// play strikes the command until it has succeeded, and then judges the cluster.
func (s *site) play() {
	c := s.command
	// All is drawn first, so that the seed gives the same faults however the runs go.
	faults := drawFaults(s.dice, c, *faultsFlag)
	args := c.args
	if c.prepare != nil {
		args = slices.Concat(args, c.prepare(s))
	}
	build := c.build
	if build == "" {
		build = firstBuild
	}
	s.writeInventory(c.during, build)
	s.onAll("touch /root/began; cp /etc/origin/node/client-ca.crt /root/former-ca.crt 2> /dev/null; :")
	s.history = history{settled: s.readDisks(), inOneGo: c.bare, replacesKeys: c.replacesKeys}
	s.watch = s.startWatch()
	s.pursue(args, faults)
	s.watch.stop()
	// A resume that did nothing would call the rest Skipped.
	var allDone string
	for phase, truth := range c.truths {
		allDone += scriptFor("at the end, "+phase+" must be done", truth.done)
	}
	s.expectOnAll("the command's work to be done", probePrelude+allDone)

	s.writeInventory(c.after, build)
	for _, complaint := range s.history.complaints(s.readDisks(), s.packagedSums()) {
		s.t.Error(complaint)
	}
	s.expectOnAll("nothing to be left half done, and no restart to be lost", probePrelude+nothingLeftOver)
	s.watch.expectWritesKept()
	before, files := s.onAll(serviceStarts), s.readDisks()
	// An install ends with verify.
	if again := s.succeed("install"); again.summary.Changes != 0 {
		s.t.Errorf("one more run must change nothing, and %s\n%s", again, again.progress.changes())
	}
	if after := s.onAll(serviceStarts); after != before {
		s.t.Errorf("one more run must restart nothing.\nBefore it:\n%s\nAfter it:\n%s", before, after)
	}
	for f, content := range s.readDisks() {
		if content != files[f] {
			s.t.Errorf("one more run has changed %s on %s", f.path, f.host)
		}
	}
	s.expectNoSecretTold()
}

// pursue runs a command, and continues it after each interruption until it succeeds.
func (s *site) pursue(first []string, pending *schedule) {
	var earlier summary
	for args := first; ; {
		before := s.readDisks()
		r := s.run(pending, args)
		s.checkEnding(r)
		when := "run " + strconv.Itoa(r.number)
		s.history.noteDenials(when, r.summary, earlier, before, s.judge(r.summary, when))
		if earlier = r.summary; s.t.Failed() {
			s.t.FailNow()
		} else if r.exit == 0 {
			return
		}
		if r.exit == exitLocked {
			time.Sleep(5 * time.Second)
		}
		args = []string{"resume", "--yes"}
		if stateLost := s.dice.IntN(5) == 0 && !s.command.beginsAnew; stateLost {
			s.expectNoSecretTold()
			s.must(os.RemoveAll(s.stateDir()))
			args = first
		} else if s.command.goesBack && !s.begun["backup"] {
			// `resume --yes` never begins a restore.
			args = first
		}
	}
}
