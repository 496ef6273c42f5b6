package preflight

import (
	"context"
	"strconv"
	"time"
)

const (
	// The bastion backdates its certificates by an hour, and the controllers theirs by five minutes.
	bastionAllowance = time.Hour
	masterAllowance  = 5 * time.Minute
)

// clockOffset bounds how far a host's clock is ahead of the bastion's.
type clockOffset struct{ least, most time.Duration }

// measureClockOffset returns nil if the host does not tell the time.
func measureClockOffset(ctx context.Context, s Subject) (*clockOffset, error) {
	asked := time.Now()
	out, err := s.read(ctx, `date +%s`)
	if seconds, unreadable := strconv.ParseInt(out, 10, 64); unreadable == nil {
		return &clockOffset{least: time.Until(time.Unix(seconds, 0)), most: time.Unix(seconds+1, 0).Sub(asked)}, err
	}
	return nil, err
}

// clocksAgree refuses a host to which a new certificate would not be valid yet.
func clocksAgree(ctx context.Context, s Subject) error {
	own, err := measureClockOffset(ctx, s)
	if own == nil {
		return err
	}
	for _, master := range s.otherMasters() {
		theirs, err := measureClockOffset(ctx, master)
		switch {
		case err != nil:
			return err
		case theirs == nil:
		case theirs.least-own.most > masterAllowance:
			return lagging(s, theirs.least-own.most, master.Host.Name, clockAboutToBeSet(s) || clockAboutToBeSet(master))
		case own.least-theirs.most > masterAllowance:
			s.notice("the host's clock is %s ahead of the clock on %s", (own.least - theirs.most).Round(time.Minute), master.Host.Name)
		}
	}
	// A cluster that has its certificates does not depend on the bastion's clock.
	if -own.most > bastionAllowance && (len(s.Masters) == 0 || !s.Masters[0].Found.HasEtcdData && !s.Masters[0].Found.HasAPIPod) {
		return lagging(s, -own.most, "the machine running shiftctl", clockAboutToBeSet(s))
	}
	return nil
}

// clockAboutToBeSet is true where the install starts a time service.
func clockAboutToBeSet(s Subject) bool { return s.Host.ManageClock && !s.Found.KeepsTime }

func lagging(s Subject, by time.Duration, issuer string, mayFix bool) error {
	problem := Refusal("Correct whichever clock is wrong, and configure a reachable NTP server on that host.",
		"the host's clock is %s behind the clock on %s, so certificates issued there would not be valid yet", by.Round(time.Minute), issuer)
	if !mayFix {
		return problem
	}
	s.notice("%s, unless the time service that the install starts corrects the clock", problem.Cause)
	return nil
}
