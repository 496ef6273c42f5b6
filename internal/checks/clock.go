package checks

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

// clockOffset returns nil if the host does not tell the time.
func (s Subject) clockOffset(ctx context.Context) (*clockOffset, error) {
	asked := time.Now()
	out, err := s.look(ctx, `date +%s`)
	if seconds, unreadable := strconv.ParseInt(out, 10, 64); unreadable == nil {
		return &clockOffset{least: time.Until(time.Unix(seconds, 0)), most: time.Unix(seconds+1, 0).Sub(asked)}, err
	}
	return nil, err
}

// clocksAgree refuses a host to which a new certificate would not be valid yet.
func clocksAgree(ctx context.Context, s Subject) error {
	own, err := s.clockOffset(ctx)
	if own == nil {
		return err
	}
	for _, master := range s.otherMasters() {
		theirs, err := master.clockOffset(ctx)
		switch {
		case err != nil:
			return err
		case theirs == nil:
		case theirs.least-own.most > masterAllowance:
			return lagging(ctx, theirs.least-own.most, master.Host.Name, s.clockAboutToBeSet() || master.clockAboutToBeSet())
		case own.least-theirs.most > masterAllowance:
			notice(ctx, "its clock is %s ahead of that of %s", (own.least - theirs.most).Round(time.Minute), master.Host.Name)
		}
	}
	// A cluster that has its certificates does not depend on the bastion's clock.
	if -own.most > bastionAllowance && (len(s.Masters) == 0 || !s.Masters[0].Found.HasEtcdData && !s.Masters[0].Found.HasAPIPod) {
		return lagging(ctx, -own.most, "the bastion", s.clockAboutToBeSet())
	}
	return nil
}

// clockAboutToBeSet is true where the install starts a time service.
func (s Subject) clockAboutToBeSet() bool { return s.Host.ManageClock && !s.Found.KeepsTime }

func lagging(ctx context.Context, by time.Duration, issuer string, mayMend bool) error {
	problem := refusal("Set whichever clock is wrong, and give its host a time server that answers.",
		"its clock is %s behind that of %s, so the certificates made there would not be valid yet", by.Round(time.Minute), issuer)
	if !mayMend {
		return problem
	}
	notice(ctx, "%s, unless the time service that the install starts sets it", problem.Cause)
	return nil
}
