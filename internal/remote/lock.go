package remote

import (
	"context"
	"fmt"
	"time"
)

// The statuses of take_lock in shell.bash.
const (
	lockTaken             = 0
	lockHeldByOther       = 1
	lockBehindTransaction = 2
)

const transactionPoll = 200 * time.Millisecond

// Lock takes the host's lock until the connection ends, or returns a *LockedError. Holder is what
// other runs are told. If an earlier run left a NoTimeout command running, Lock waits for it.
func (c *Conn) Lock(ctx context.Context, holder string) error {
	for told := false; ; told = true {
		result, err := c.call(ctx, request{verb: "lock", words: []string{holder}})
		if err != nil {
			return err
		}
		switch result.Exit {
		case lockTaken:
			return nil
		case lockHeldByOther:
			return &LockedError{Host: c.host, Holder: lastLines(string(result.Stdout))}
		case lockBehindTransaction:
			if !told {
				c.dialer.notice(c.host, "waiting for a package transaction or file write from an earlier connection to finish")
			}
		default:
			return fmt.Errorf("cannot take the lock: %s", lastLines(string(result.Stderr)))
		}
		if err := pause(ctx, transactionPoll); err != nil {
			return err
		}
	}
}
