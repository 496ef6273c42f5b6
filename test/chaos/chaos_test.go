// Package chaos strikes whole runs on lab clusters with faults drawn from a seed, and judges what the runs say and leave
// by the hosts and the API. It shares no code with the product. docs/dev/testing.md describes it.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

var (
	seedFlag   = flag.Uint64("chaos.seed", 0, "run the one round of this seed; by default, rounds of the commands with the fewest faults")
	faultsFlag = flag.Int("chaos.faults", 8, "the faults of a round")
	timeFlag   = flag.Duration("chaos.time", 8*time.Minute, "begin no round after this long")
	tallyFlag  = flag.String("chaos.tally", "", "the file that batches add their rounds to")
)

func TestChaos(t *testing.T) {
	labtest.RequireFaults(t)
	labtest.Require(t, lab.Options{Hosts: clusterHosts, MemoryDisks: true})
	shiftctl := labtest.BuildShiftctl(t)
	all, err := readTally(*tallyFlag)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { t.Log("\n" + all.String()) }()
	for began := time.Now(); ; {
		r := round{Seed: *seedFlag, Real: os.Getenv("OPENSHIFT_BIN") != ""}
		if r.Seed == 0 {
			r.Seed = (1+rand.Uint64N(1e8))*uint64(len(commands)) + uint64(all.leastStruck(r.Real))
		}
		c := &commands[r.Seed%uint64(len(commands))]
		if r.Command = c.name; c.needsOpenShift && !r.Real {
			t.Fatalf("the seed %d picks %s, which needs the real servers: set OPENSHIFT_BIN", r.Seed, c.name)
		}
		r.Survived = t.Run(fmt.Sprint("seed-", r.Seed), func(t *testing.T) { newSite(t, shiftctl, c, &r).play() })
		if err := all.add(*tallyFlag, r); err != nil {
			t.Fatal(err)
		}
		if !r.Survived {
			t.Fatalf("%s has failed; repeat the round with `make chaos SEED=%d FAULTS=%d`", c.name, r.Seed, *faultsFlag)
		}
		if *seedFlag != 0 || time.Since(began) > *timeFlag {
			return
		}
	}
}
