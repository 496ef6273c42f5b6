package resource

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
)

// Heketi finds the way to one. It is asked anew each time, since earlier steps make its service and its key.
type Heketi func(context.Context) (heketi.Client, error)

// look counts every failure as one that earlier steps may yet mend, so that a heketi that is down blocks no other phase.
func (h Heketi) look(ctx context.Context) (heketi.Client, heketi.Topology, error) {
	client, err := h(ctx)
	if err != nil {
		return client, nil, err
	}
	topology, err := client.Topology(ctx)
	if err != nil && !IsUnreachable(err) {
		err = engine.NotYet(fmt.Errorf("asking heketi at %s: %w", client.Address, err))
	}
	return client, topology, err
}

func unknownToHeketi(names heketi.Hostnames) error {
	return engine.NotYet(fmt.Errorf("heketi does not have the server %s", names.Manage[0]))
}

// GlusterNode is a server that heketi manages. One that it has is never changed.
type GlusterNode struct {
	Heketi Heketi
	Node   heketi.Node
	// Peers are the servers of its pool.
	Peers []heketi.Hostnames
}

func (n GlusterNode) ID() string { return n.Node.Hostnames.Manage[0] + " in heketi" }

func (n GlusterNode) Observe(ctx context.Context) (*engine.Change, error) {
	client, topology, err := n.Heketi.look(ctx)
	if _, node := topology.Find(n.Node.Hostnames); err != nil || node != nil {
		return nil, err
	}
	return &engine.Change{Summary: "add the server " + n.Node.Hostnames.Manage[0] + " to heketi", Apply: func(ctx context.Context) (err error) {
		node := n.Node
		if node.Pool = n.pool(topology); node.Pool == "" {
			if node.Pool, err = client.AddPool(ctx); err != nil {
				return err
			}
		}
		return client.AddNode(ctx, node)
	}}, nil
}

// pool is that of its peers, or else an empty one that a failed run has left.
func (n GlusterNode) pool(topology heketi.Topology) string {
	for _, peer := range n.Peers {
		if pool, _ := topology.Find(peer); pool != nil {
			return pool.ID
		}
	}
	if i := slices.IndexFunc(topology, func(pool heketi.Pool) bool { return len(pool.Nodes) == 0 }); i >= 0 {
		return topology[i].ID
	}
	return ""
}

// GlusterDevice is a disk that heketi has. It is never wiped once heketi does.
type GlusterDevice struct {
	Heketi Heketi
	Node   heketi.Hostnames
	On     *Host
	Path   string
	// State is GlusterState.
	State string
	// Judge refuses a disk that may not be taken, and MayWipe asks for consent.
	Judge   func(Disk) error
	MayWipe func(context.Context, Disk) error
}

func (d GlusterDevice) ID() string { return d.Path + " of " + d.Node.Manage[0] + " in heketi" }

func (d GlusterDevice) Observe(ctx context.Context) (*engine.Change, error) {
	client, topology, err := d.Heketi.look(ctx)
	if err != nil {
		return nil, err
	}
	_, node := topology.Find(d.Node)
	has := func(is func(heketi.Device) bool) bool { return node != nil && slices.ContainsFunc(node.Devices, is) }
	if has(func(device heketi.Device) bool { return device.Name == d.Path }) {
		return nil, nil
	}
	disk, err := d.On.Disk(ctx, d.Path, d.State)
	if err != nil || has(func(device heketi.Device) bool { return slices.Contains(disk.VolumeGroups, device.VolumeGroup()) }) {
		return nil, err
	}
	if err := d.Judge(disk); err != nil {
		return nil, err
	}
	if node == nil {
		return nil, unknownToHeketi(d.Node)
	}
	summary, used := fmt.Sprintf("give %s of %s to heketi", d.Path, d.Node.Manage[0]), len(disk.Holds) > 0
	if used {
		summary = fmt.Sprintf("wipe %s of %s, which holds %s, and give it to heketi", d.Path, d.Node.Manage[0], strings.Join(disk.Holds, ", "))
	}
	return &engine.Change{Summary: summary, Apply: func(ctx context.Context) error {
		if used {
			if err := d.MayWipe(ctx, disk); err != nil {
				return err
			}
			if err := d.On.Wipe(ctx, disk); err != nil {
				return err
			}
		}
		return client.AddDevice(ctx, node.ID, d.Path)
	}}, nil
}

// GlusterVolume exists in the pool of a server. One that exists is never changed.
type GlusterVolume struct {
	Heketi Heketi
	Beside heketi.Hostnames
	heketi.Volume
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
		return nil, engine.NotYet(err)
	} else if found {
		return nil, nil
	}
	return &engine.Change{Summary: fmt.Sprintf("create %s, of %d GiB", v.ID(), v.GiB), Apply: func(ctx context.Context) error {
		return client.AddVolume(ctx, pool.ID, v.Volume)
	}}, nil
}
