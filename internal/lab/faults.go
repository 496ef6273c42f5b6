package lab

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/lab/sandbox"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// Reboot is a loss of power that spares the disk: the host's processes are killed, its connections
// fall silent, and it boots again. It returns once the host admits a login, with units still starting.
func (l *Lab) Reboot(ctx context.Context, host string) error {
	if err := l.cause(ctx, host, sandbox.Fault{Action: sandbox.Reboot}); err != nil {
		return err
	}
	return await(ctx, host+" did not boot again", func(ctx context.Context) error {
		_, err := l.SSH(ctx, host, "[ ! -e /run/nologin ]")
		return err
	})
}

// PowerOff is the first half of Reboot, for good.
func (l *Lab) PowerOff(ctx context.Context, host string) error {
	return l.cause(ctx, host, sandbox.Fault{Action: sandbox.PowerOff})
}

// CutConnections kills the sshd process of each connection to a host. New ones succeed.
func (l *Lab) CutConnections(ctx context.Context, host string) error {
	// The script's parent serves this very connection, and another may end by itself in the meantime.
	_, err := l.SSH(ctx, host, `listener=$(systemctl show -p MainPID --value ssh) && [ "$listener" -gt 1 ] || exit
		for pid in $(pgrep -P "$listener"); do [ "$pid" = "$PPID" ] || kill -KILL "$pid" || :; done`)
	return err
}

// DropPackets silently loses all SSH traffic between the bastion and a host, until PassPackets.
func (l *Lab) DropPackets(ctx context.Context, host string) error {
	return l.cause(ctx, host, sandbox.Fault{Action: sandbox.DropPackets})
}

// PassPackets undoes one DropPackets.
func (l *Lab) PassPackets(ctx context.Context, host string) error {
	return l.cause(ctx, host, sandbox.Fault{Action: sandbox.PassPackets})
}

// FillDisk leaves a host's root file system so many bytes, until FreeDisk. It needs Options.MemoryDisks.
func (l *Lab) FillDisk(ctx context.Context, host string, spare uint64) error {
	return l.cause(ctx, host, sandbox.Fault{Action: sandbox.FillDisk, Spare: spare})
}

// FreeDisk gives a host's root file system its size back.
func (l *Lab) FreeDisk(ctx context.Context, host string) error {
	return l.cause(ctx, host, sandbox.Fault{Action: sandbox.FreeDisk})
}

// StopRegistry kills the registry: downloads break off, and connections are refused until StartRegistry.
func (l *Lab) StopRegistry(ctx context.Context) error {
	return l.state.Door.Cause(ctx, sandbox.Fault{Action: sandbox.StopRegistry})
}

// StartRegistry returns once the registry accepts connections.
func (l *Lab) StartRegistry(ctx context.Context) error {
	if err := l.state.Door.Cause(ctx, sandbox.Fault{Action: sandbox.StartRegistry}); err != nil {
		return err
	}
	return await(ctx, "the registry did not start", func(ctx context.Context) error {
		conn, err := l.state.Door.Dial(ctx, site.BastionAddress+":"+site.RegistryPort)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (l *Lab) cause(ctx context.Context, host string, fault sandbox.Fault) (err error) {
	if fault.Host, err = l.lookup(host); err != nil {
		return err
	}
	return l.state.Door.Cause(ctx, fault)
}
