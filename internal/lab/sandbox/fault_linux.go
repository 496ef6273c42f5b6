package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// serveFaults takes one request at a time, so nothing in the bastion needs a lock.
func (b *bastion) serveFaults(requests net.Listener) error {
	for {
		conn, err := requests.Accept()
		if err != nil {
			return err
		}
		var fault Fault
		_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
		if err = json.NewDecoder(conn).Decode(&fault); err == nil {
			err = b.cause(fault)
		}
		var failure string
		if err != nil {
			failure = err.Error()
		}
		_ = json.NewEncoder(conn).Encode(failure) // Whoever asked may have given up.
		_ = conn.Close()
	}
}

func (b *bastion) cause(fault Fault) error {
	switch {
	case fault.Action == StopRegistry:
		b.stopRegistry()
		return nil
	case fault.Action == StartRegistry:
		return b.startRegistry()
	case b.hosts[fault.Host] == nil:
		return fmt.Errorf("there is no host %q", fault.Host)
	}
	switch fault.Action {
	case Reboot:
		return b.reboot(fault.Host)
	case PowerOff:
		return b.powerOff(fault.Host)
	case DropPackets:
		return b.blackHole("--append", fault.Host)
	case PassPackets:
		return b.blackHole("--delete", fault.Host)
	case FillDisk:
		return b.fillVolume(fault.Host, fault.Spare)
	case FreeDisk:
		return b.resizeVolume(fault.Host, volumeSize)
	default:
		return errors.New("there is no such fault")
	}
}

// powerOff kills a host's first process, which ends its PID namespace.
func (b *bastion) powerOff(host site.Host) error {
	// The cable goes first: a host that loses power closes no connection.
	if err := ip("link delete " + string(host)); err != nil {
		return err
	}
	old, inside := b.hosts[host], b.insideOf(host)
	old.kill()
	// The limits are one level up, and stay. This also thaws a container that was frozen.
	if err := removeCgroups(inside.dirs()); err != nil {
		return err
	}
	<-old.gone
	return nil
}

func (b *bastion) reboot(host site.Host) error {
	if err := b.powerOff(host); err != nil {
		return err
	}
	if err := b.insideOf(host).createLimited(HostMemoryLimit, HostProcessLimit); err != nil {
		return err
	}
	return b.startHost(b.Hosts[slices.IndexFunc(b.Hosts, func(h Host) bool { return h.Name == host })])
}

// blackHole adds or deletes the rules that lose SSH's packets. The host keeps its name server and repositories.
func (b *bastion) blackHole(verb string, host site.Host) error {
	for _, rule := range [][]string{
		{"OUTPUT", "--destination", host.Address(), "--protocol", "tcp", "--destination-port", "22"},
		{"INPUT", "--source", host.Address(), "--protocol", "tcp", "--source-port", "22"},
	} {
		cmd := b.program(slices.Concat([]string{"/usr/sbin/iptables-legacy", verb}, rule, []string{"--jump", "DROP"})...)
		// The root is read-only, and any file will do as a lock.
		cmd.Env = []string{"XTABLES_LOCKFILE=/mnt/names"}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("iptables: %w: %s", err, out)
		}
	}
	return nil
}
