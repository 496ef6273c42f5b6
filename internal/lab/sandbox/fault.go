package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// faultAddress is on the bastion's own loopback, which neither the machine nor a host can reach.
const faultAddress = "127.0.0.1:7"

// Action begins or ends a fault.
type Action string

const (
	Reboot        Action = "reboot"
	PowerOff      Action = "power off"
	DropPackets   Action = "drop packets"
	PassPackets   Action = "pass packets"
	FillDisk      Action = "fill the disk"
	FreeDisk      Action = "free the disk"
	StopRegistry  Action = "stop the registry"
	StartRegistry Action = "start the registry"
)

// Fault is a request to the bastion.
type Fault struct {
	Action Action
	// Host is empty for the registry.
	Host site.Host
	// Spare is how many bytes FillDisk leaves free.
	Spare uint64
}

// Cause has the bastion carry a fault out. The answer is an error's text, or empty.
func (d Door) Cause(ctx context.Context, fault Fault) error {
	conn, err := d.Dial(ctx, faultAddress)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var failure string
	if err := errors.Join(json.NewEncoder(conn).Encode(fault), json.NewDecoder(conn).Decode(&failure)); err != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	if failure != "" {
		return fmt.Errorf("cannot %s: %s", fault.Action, failure)
	}
	return nil
}
