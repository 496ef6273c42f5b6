package phases

import (
	"context"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

var keysTakenOff = stage{"keys", "copies"}

// takeKeysOff follows the stop, so that nothing on the host still reads them.
func (r *run) takeKeysOff() engine.Phase {
	step := engine.Step{Name: keysTakenOff.step, Until: &engine.Condition{What: "a look at the keys that are left", Timeout: 2 * time.Minute, Holds: r.tellOfDeadKeys}}
	if !r.removal.Dead {
		step.Host, step.Until.Holds = r.removal.Host, r.tellOfKeysLeft
		step.Want = func(context.Context) ([]engine.Resource, error) { return []engine.Resource{r.leaversKeys()}, nil }
	}
	return r.ifLeaver((*cluster.Host).HoldsKeys, "the host is no master or member", engine.Phase{Name: keysTakenOff.phase, Title: "Signing Keys", Steps: []engine.Step{step}})
}

func (r *run) leaversKeys() teardown.NoSharedKeys {
	keys := teardown.NoSharedKeys{On: r.sites[r.removal.Host].on}
	for _, s := range r.holders {
		if r.stays(s) {
			keys.Stay = append(keys.Stay, s.on)
		}
	}
	return keys
}

func (r *run) tellOfKeysLeft(ctx context.Context) error {
	sole, err := r.leaversKeys().SoleSigners(ctx)
	if err != nil {
		return err
	}
	if len(sole) > 0 {
		engine.Notify(ctx, "kept, as no host that stays has these signing keys, or archives that may hold some; copy what you need before the host is cleared: "+strings.Join(sole, ", "))
	}
	engine.Notify(ctx, "its own certificates stay valid, and its disk still has their keys and any data of etcd's; "+
		"`shiftctl uninstall --limit "+r.removal.Host+"` deletes those, and the disk should be erased before it leaves your hands")
	return nil
}

func (r *run) tellOfDeadKeys(ctx context.Context) error {
	which := r.removal.Host + " may still have"
	if r.planned.Host(r.removal.Host) == nil && r.leaver.member == nil {
		which = r.removal.Host + ", if it was a master or a member, may still have"
	}
	engine.Notify(ctx, "the disk of "+which+" signing keys of the cluster, and perhaps etcd's data; erase it. "+
		"If others may have read it, `shiftctl certs rotate-ca` replaces the CAs, but not the service accounts' key or any secret")
	return nil
}
