package maintenance

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/shell"
	"github.com/shiftctl/shiftctl/internal/step"
)

// rebootScript has a delay, which lets the command's answer get out first.
const rebootScript = `systemd-run --on-active=2 --timer-property=AccuracySec=100ms systemctl reboot`

// Reboot returns the parts that reboot a host and wait for all that runs on it.
// They lean on the engine, which restores the lost connection and looks at the condition again.
func Reboot(h *session.Host) []engine.Part {
	reboot := &step.Action{Summary: "reboot", Disruptive: true, Do: func(ctx context.Context) error {
		h.Link().ExpectReboot(true)
		_, err := h.Exec.Run(ctx, rebootScript)
		if err != nil && !shell.IsUnreachable(err) {
			h.Link().ExpectReboot(false)
		}
		return err
	}}
	rebooted := &engine.Condition{What: "the host to reboot", Timeout: 20 * time.Minute, Check: func(ctx context.Context) error {
		if !h.Link().Rebooting() {
			return nil
		}
		_, err := h.Exec.Run(ctx, ":")
		return cmp.Or(err, errors.New("the host has not shut down yet"))
	}}
	return append([]engine.Part{step.Want(reboot).WaitFor(rebooted)}, health.HostServes(h)...)
}

// CheckReboots refuses a run that could not reboot all of the hosts.
func CheckReboots(ctx context.Context, hosts session.Hosts) error {
	for _, h := range hosts {
		if here, err := isThisMachine(ctx, h); err != nil {
			return h.Named(err)
		} else if here {
			return &engine.Problem{
				Host: h.Name, Cause: "shiftctl is running on this host, and the reboot would kill it", Fix: "Run shiftctl from another machine.",
			}
		}
	}
	return glusterfs.RefuseOutages(hosts)
}

// isThisMachine does not go by the connection alone: the bastion is often a master, which reaches itself by SSH.
func isThisMachine(ctx context.Context, h *session.Host) (bool, error) {
	const boot, processes = "/proc/sys/kernel/random/boot_id", "/proc/self/ns/pid"
	if h.Connection.Local {
		return true, nil
	}
	// A bastion without these files is no Linux, and so none of the hosts.
	id, _ := os.ReadFile(boot)
	namespace, _ := os.Readlink(processes)
	theirs, err := h.Exec.Run(ctx, "cat "+boot+"; readlink "+processes+" || :")
	return len(id) > 0 && theirs == string(id)+namespace+"\n", err
}
