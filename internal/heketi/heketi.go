package heketi

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Heketi finds the way to one. It is asked anew each time, since earlier steps make its service and its key.
type Heketi func(context.Context) (Client, error)

// look counts every failure as one that earlier steps may yet repair, so that a heketi that is down blocks no other phase.
func (h Heketi) look(ctx context.Context) (Client, Topology, error) {
	client, err := h(ctx)
	if err != nil {
		return client, nil, err
	}
	topology, err := client.Topology(ctx)
	if err != nil && !shell.IsUnreachable(err) {
		err = engine.Pending(fmt.Errorf("asking heketi at %s: %w", client.Address, err))
	}
	return client, topology, err
}

func unknownToHeketi(names Hostnames) error {
	return engine.Pending(fmt.Errorf("heketi does not have the server %s", names.Manage[0]))
}

// GlusterNode is a server that heketi manages. One that it has is never changed.
type GlusterNode struct {
	Heketi Heketi
	Node   Node
	// Peers are the servers of its pool.
	Peers []Hostnames
}

func (n GlusterNode) ID() string { return n.Node.Hostnames.Manage[0] + " in heketi" }

func (n GlusterNode) Observe(ctx context.Context) (*engine.Change, error) {
	client, topology, err := n.Heketi.look(ctx)
	if _, node := topology.Find(n.Node.Hostnames); err != nil || node != nil {
		return nil, err
	}
	return &engine.Change{Summary: "add the server " + n.Node.Hostnames.Manage[0] + " to heketi",
		Apply: func(ctx context.Context) (err error) {
			node := n.Node
			if node.Pool = n.pool(topology); node.Pool == "" {
				if node.Pool, err = client.AddPool(ctx); err != nil {
					return err
				}
			}
			return client.AddNode(ctx, node)
		}}, nil
}

// pool is the storage pool of its peers, or else an empty one that a failed run has left.
func (n GlusterNode) pool(topology Topology) string {
	for _, peer := range n.Peers {
		if pool, _ := topology.Find(peer); pool != nil {
			return pool.ID
		}
	}
	if i := slices.IndexFunc(topology, func(pool Pool) bool { return len(pool.Nodes) == 0 }); i >= 0 {
		return topology[i].ID
	}
	return ""
}

// GlusterDevice is a disk that heketi has. It is never wiped once heketi does.
type GlusterDevice struct {
	Heketi Heketi
	Node   Hostnames
	On     *resource.Host
	Path   string
	// State is GlusterState.
	State string
	// Check refuses a disk that may not be taken, and MayWipe asks for consent.
	Check   func(Disk) error
	MayWipe func(context.Context, Disk) error
}

func (d GlusterDevice) ID() string { return d.Path + " of " + d.Node.Manage[0] + " in heketi" }

// offer is a disk that heketi lacks and may have.
type offer struct {
	client Client
	node   string
	disk   Disk
}

// look gives nil for a disk that heketi has.
func (d GlusterDevice) look(ctx context.Context) (*offer, error) {
	client, topology, err := d.Heketi.look(ctx)
	if err != nil {
		return nil, err
	}
	_, node := topology.Find(d.Node)
	has := func(is func(Device) bool) bool { return node != nil && slices.ContainsFunc(node.Devices, is) }
	if has(func(device Device) bool { return device.Name == d.Path }) {
		return nil, d.noticeReplacement(ctx, *node)
	}
	disk, err := InspectDisk(ctx, d.On, d.Path, d.State)
	if err != nil || has(func(device Device) bool { return slices.Contains(disk.VolumeGroups, device.VolumeGroup()) }) {
		return nil, err
	}
	// A server that has two names in heketi, or a disk that two servers see.
	if owner := topology.Owner(disk.VolumeGroups); owner != nil {
		disk.Busy = append(disk.Busy, "heketi already uses it as a device of "+strings.Join(owner.Hostnames.Manage, ", "))
	}
	if err := d.Check(disk); err != nil {
		return nil, err
	}
	if node == nil {
		return nil, unknownToHeketi(d.Node)
	}
	return &offer{client, node.ID, disk}, nil
}

// noticeReplacement is for a device that heketi lists. It fails nothing, since the
// disks may only have changed their names, and a volume that lacks one brick still serves.
func (d GlusterDevice) noticeReplacement(ctx context.Context, node Node) error {
	disk, err := InspectDisk(ctx, d.On, d.Path, d.State)
	var found string
	switch {
	case shell.IsUnreachable(err), ctx.Err() != nil:
		return err
	case err != nil:
		found = "it cannot be examined"
	case disk.Absent:
		found = "it does not exist"
	case len(disk.Contents) == 0:
		found = "it is empty"
	case slices.ContainsFunc(node.Devices, func(device Device) bool { return slices.Contains(disk.VolumeGroups, device.VolumeGroup()) }):
		return nil
	case len(disk.VolumeGroups) == 0 && slices.Contains(disk.Contents, "LVM2_member"):
		return nil // The host's LVM need not see what a server's pod has made.
	default:
		found = "it contains " + strings.Join(slices.Concat(disk.Contents, disk.VolumeGroups), ", ")
	}
	d.On.Events.Notify(
		fmt.Sprintf("heketi knows %s on %s, but its volume group was not found there: %s. If the disk has a new name, update the inventory. "+
			"If it was replaced, its bricks are lost: remove it with `heketi-cli device disable`, `remove` and `delete`, and run the install again",
			d.Path,
			d.Node.Manage[0], found))
	return nil
}

func (d GlusterDevice) Observe(ctx context.Context) (*engine.Change, error) {
	o, err := d.look(ctx)
	if o == nil {
		return nil, err
	}
	if len(o.disk.Contents) == 0 {
		return &engine.Change{
			Summary: fmt.Sprintf("add %s on %s to heketi", d.Path, d.Node.Manage[0]),
			Apply:   func(ctx context.Context) error { return o.client.AddDevice(ctx, o.node, d.Path) },
		}, nil
	}
	return &engine.Change{
		Summary: fmt.Sprintf("wipe %s on %s, which contains %s, and add it to heketi", d.Path, d.Node.Manage[0],
			strings.Join(o.disk.Contents, ", ")),
		Apply: func(ctx context.Context) error { return d.wipeAndGive(ctx, o.disk) },
	}, nil
}

// wipeAndGive looks again after the question, which may have waited for hours,
// and since heketi lists a disk only some time after it has written to it.
func (d GlusterDevice) wipeAndGive(ctx context.Context, seen Disk) error {
	if err := d.MayWipe(ctx, seen); err != nil {
		return err
	}
	o, err := d.look(ctx)
	if o == nil {
		return err
	}
	if !slices.Equal(o.disk.Contents, seen.Contents) || !slices.Equal(o.disk.VolumeGroups, seen.VolumeGroups) {
		return &engine.Problem{
			Cause: d.Path + " on " + d.Node.Manage[0] + " changed after it was inspected, so it was not wiped",
			Fix:   "Find out what writes to it, and run the command again.",
		}
	}
	if err := WipeDisk(ctx, d.On, o.disk); err != nil {
		return err
	}
	return o.client.AddDevice(ctx, o.node, d.Path)
}

// GlusterVolume exists in the pool of a server. One that exists is never changed.
type GlusterVolume struct {
	Heketi Heketi
	Beside Hostnames
	Volume
}

func (v GlusterVolume) ID() string { return "the GlusterFS volume " + v.Name }

func (v GlusterVolume) Observe(ctx context.Context) (*engine.Change, error) {
	client, topology, err := v.Heketi.look(ctx)
	if err != nil {
		return nil, err
	}
	pool, _ := topology.Find(v.Beside)
	if pool == nil {
		return nil, unknownToHeketi(v.Beside)
	}
	// A volume may be deleted while the list is gone through.
	if found, err := client.HasVolume(ctx, *pool, v.Name); err != nil {
		return nil, engine.Pending(err)
	} else if found {
		return nil, nil
	}
	return &engine.Change{Summary: fmt.Sprintf("create %s, of %d GiB", v.ID(), v.GiB), Apply: func(ctx context.Context) error {
		return client.AddVolume(ctx, pool.ID, v.Volume)
	}}, nil
}
