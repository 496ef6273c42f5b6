// Package chaos interrupts installs on light lab hosts at random, and checks what they say and leave
// by looking at the hosts. It shares no code with the product. docs/dev/testing.md describes it.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

var (
	seedFlag   = flag.Uint64("chaos.seed", 0, "the first install's seed; by default 1 for the short run, and random for a long one")
	timeFlag   = flag.Duration("chaos.time", 0, "make a long run, with no fault after this much time in the lab")
	faultsFlag = flag.Int("chaos.faults", 0, "make a long run, with no more faults than this")
)

var hosts = lab.Options{Light: true, MemoryDisks: true}

// campaign is what the installs of one test share.
type campaign struct {
	shiftctl string
	long     bool
	// earlier is the time that finished installs had the lab. Building it and waiting for it do not count.
	earlier time.Duration
	// booted is when the present install's lab was up, and zero between installs.
	booted time.Time
	tally  tally
}

func (c *campaign) elapsed() time.Duration {
	if c.booted.IsZero() {
		return c.earlier
	}
	return c.earlier + time.Since(c.booted)
}

func (c *campaign) spent() bool {
	return *timeFlag > 0 && c.elapsed() > *timeFlag || *faultsFlag > 0 && len(c.tally.struck) >= *faultsFlag
}

func TestChaos(t *testing.T) {
	labtest.RequireFaults(t)
	labtest.Require(t, hosts)
	c := &campaign{shiftctl: labtest.BuildShiftctl(t), long: *timeFlag > 0 || *faultsFlag > 0}
	first := max(*seedFlag, 1)
	if c.long && *seedFlag == 0 {
		first += rand.Uint64N(1e9)
	}
	seed := first
	for ; ; seed++ {
		before := len(c.tally.struck)
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { c.install(t, seed) })
		c.earlier, c.booted = c.elapsed(), time.Time{}
		if !c.long || c.spent() {
			break
		}
		if len(c.tally.struck) == before {
			t.Fatalf("no fault struck with seed %d", seed)
		}
		// Whoever waits for the lab polls for it, and would never find it free.
		time.Sleep(time.Second)
	}
	if len(c.tally.struck) == 0 {
		t.Error("no fault struck")
	}
	t.Logf("seeds %d to %d, in %s:\n%s", first, seed, c.earlier.Round(time.Second), &c.tally)
}

// install prepares bare hosts, and then takes them through changes that owe restarts.
func (c *campaign) install(t *testing.T, seed uint64) {
	s := &site{campaign: c, t: t, Lab: labtest.Start(t, hosts), home: t.TempDir(), dice: rand.New(rand.NewPCG(seed, 0))}
	c.booted = time.Now()
	t.Cleanup(s.keepEvidence)

	// All is drawn first, so that the seed gives the same faults however the runs go.
	installFaults, changeFaults := drawInstallFaults(s.dice, c.long), drawChangeFaults(s.dice, c.long)

	s.writeInventory("")
	s.pursue(installFaults)
	for i, faults := range changeFaults {
		burst := 20000 + i
		// journald has a restart pending from the inventory, and dnsmasq by a file that has to be put back.
		s.writeInventory(fmt.Sprintf("journald_vars_to_replace=[{'var': 'RateLimitBurst', 'val': %d}]", burst))
		s.onAll("rm /etc/dnsmasq.d/origin-dns.conf")
		s.pursue(faults)
		s.expectOnAll("the changes to be made",
			fmt.Sprintf("grep -x RateLimitBurst=%d /etc/systemd/journald.conf && [ -s /etc/dnsmasq.d/origin-dns.conf ]", burst))
	}

	before := s.onAll(serviceStarts)
	if again := s.run(nil, install); again.exit != 0 || again.summary.Changes != 0 {
		t.Errorf("one more run must change nothing, and %s", again)
	}
	if after := s.onAll(serviceStarts); after != before {
		t.Errorf("one more run must restart nothing.\nBefore it:\n%s\nAfter it:\n%s", before, after)
	}
	c.tally.installs++
}
