package phases

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// The delay lets the command's answer get out first.
const rebootScript = `systemd-run --on-active=2 --timer-property=AccuracySec=100ms systemctl reboot`

// rebooted leans on the engine, which mends the lost connection and looks at the condition again.
func (r *run) rebooted(s *site) []engine.Part {
	reboot := &act{summary: "reboot", disruptive: true, do: func(ctx context.Context) error {
		s.link.Load().ExpectReboot(true)
		_, err := s.on.Run(ctx, rebootScript)
		if err != nil && !resource.IsUnreachable(err) {
			s.link.Load().ExpectReboot(false)
		}
		return err
	}}
	return append([]engine.Part{reboot.part(&engine.Condition{What: "the host to reboot", Timeout: 20 * time.Minute, Holds: func(ctx context.Context) error {
		if !s.link.Load().Rebooting() {
			return nil
		}
		_, err := s.on.Run(ctx, ":")
		return cmp.Or(err, errors.New("it has not gone down yet"))
	}})}, r.hostServes(s)...)
}

func refuseReboots(ctx context.Context, hosts []*site) error {
	for _, s := range hosts {
		if here, err := s.isThisMachine(ctx); err != nil {
			return blame(s, err)
		} else if here {
			return &engine.Problem{Host: s.Name, Cause: "shiftctl runs on this host, and would not outlive its reboot", Fix: "Run it from another machine."}
		}
	}
	return refuseGlusterOutages(hosts)
}

// isThisMachine does not go by the connection alone: the bastion is often a master, which reaches itself by SSH.
func (s *site) isThisMachine(ctx context.Context) (bool, error) {
	const boot, processes = "/proc/sys/kernel/random/boot_id", "/proc/self/ns/pid"
	if s.Connection.Local {
		return true, nil
	}
	// A bastion without these is no Linux, and so none of the hosts.
	id, _ := os.ReadFile(boot)
	namespace, _ := os.Readlink(processes)
	theirs, err := s.on.Run(ctx, "cat "+boot+"; readlink "+processes+" || :")
	return len(id) > 0 && theirs == string(id)+namespace+"\n", err
}

// refuseGlusterOutages lets a run stop one server at most, since it cannot tell when that one's bricks have healed.
func refuseGlusterOutages(hosts []*site) error {
	var servers []string
	for _, s := range hosts {
		if s.Gluster != cluster.NoGluster {
			servers = append(servers, s.Name)
		}
	}
	if len(servers) < 2 {
		return nil
	}
	return &engine.Problem{
		Cause: "this would stop several GlusterFS servers, one before the last has healed", Details: servers,
		Fix: "Restart them one at a time with `restart --limit`, and between them wait until `gluster volume heal VOLUME info` lists nothing.",
	}
}
