package heketi

import (
	"context"
	"slices"
)

// Pool is a set of servers that are each other's peers, which heketi calls a cluster.
type Pool struct {
	ID string
	// Volumes are IDs.
	Volumes []string
	Nodes   []Node `json:"-"`
}

// Node is a server.
type Node struct {
	ID        string            `json:"id,omitempty"`
	Pool      string            `json:"cluster"`
	Zone      int               `json:"zone"`
	Hostnames Hostnames         `json:"hostnames"`
	Tags      map[string]string `json:"tags,omitempty"`
	Devices   []Device          `json:"devices,omitempty"`
}

// Hostnames are a node's: the one by which heketi reaches it, and the one for its data.
type Hostnames struct {
	Manage  []string `json:"manage"`
	Storage []string `json:"storage"`
}

// Device is a disk, under the name that it had when it was added.
type Device struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// VolumeGroup is what heketi has made of it, by which it is known under any name.
func (d Device) VolumeGroup() string { return "vg_" + d.ID }

// Topology is all of a heketi's pools.
type Topology []Pool

// Topology reads the pools with their nodes and devices.
func (c Client) Topology(ctx context.Context) (Topology, error) {
	var list struct{ Clusters []string }
	if err := c.get(ctx, "/clusters", &list); err != nil {
		return nil, err
	}
	pools := make(Topology, len(list.Clusters))
	for i, id := range list.Clusters {
		var pool struct{ Nodes, Volumes []string }
		if err := c.get(ctx, "/clusters/"+id, &pool); err != nil {
			return nil, err
		}
		pools[i] = Pool{ID: id, Volumes: pool.Volumes, Nodes: make([]Node, len(pool.Nodes))}
		for n, id := range pool.Nodes {
			if err := c.get(ctx, "/nodes/"+id, &pools[i].Nodes[n]); err != nil {
				return nil, err
			}
		}
	}
	return pools, nil
}

// Find gives the node that is managed under that name, or else the one with that address, with its pool; or nil.
func (t Topology) Find(names Hostnames) (*Pool, *Node) {
	if pool, node := t.first(func(n Node) bool { return slices.Equal(n.Hostnames.Manage, names.Manage) }); node != nil {
		return pool, node
	}
	return t.first(func(n Node) bool { return slices.Equal(n.Hostnames.Storage, names.Storage) })
}

// Owner gives the node whose device one of the volume groups is, or nil.
func (t Topology) Owner(volumeGroups []string) *Node {
	_, node := t.first(func(n Node) bool {
		return slices.ContainsFunc(n.Devices, func(d Device) bool { return slices.Contains(volumeGroups, d.VolumeGroup()) })
	})
	return node
}

func (t Topology) first(is func(Node) bool) (*Pool, *Node) {
	for p, pool := range t {
		if n := slices.IndexFunc(pool.Nodes, is); n >= 0 {
			return &t[p], &pool.Nodes[n]
		}
	}
	return nil, nil
}

// AddPool makes an empty one, for files and for blocks.
func (c Client) AddPool(ctx context.Context) (id string, err error) {
	var made struct{ ID string }
	err = c.post(ctx, "/clusters", map[string]bool{"file": true, "block": true}, &made)
	return made.ID, err
}

// AddNode makes a server a peer of the others in its pool.
func (c Client) AddNode(ctx context.Context, node Node) error {
	return c.post(ctx, "/nodes", node, nil)
}

// AddDevice hands over a disk, which must be empty.
func (c Client) AddDevice(ctx context.Context, node, name string) error {
	return c.post(ctx, "/devices", map[string]string{"node": node, "name": name}, nil)
}

// Volume is a GlusterFS volume with three copies.
type Volume struct {
	Name string
	GiB  int
	// Group, unless it is 0, may write to the volume.
	Group   int64
	Options []string
}

// DatabaseOptions turn off a client's caches, under which heketi's database would be corrupted.
var DatabaseOptions = []string{
	"performance.io-cache off", "performance.open-behind off", "performance.quick-read off", "performance.read-ahead off",
	"performance.readdir-ahead off",
	"performance.stat-prefetch off", "performance.write-behind off", "performance.strict-o-direct on", "user.heketi.dbstoragelevel 1",
}

// HasVolume looks through a pool's volumes for a name.
func (c Client) HasVolume(ctx context.Context, pool Pool, name string) (bool, error) {
	for _, id := range pool.Volumes {
		var volume struct{ Name string }
		if err := c.get(ctx, "/volumes/"+id, &volume); err != nil || volume.Name == name {
			return err == nil, err
		}
	}
	return false, nil
}

// AddVolume makes and starts one.
func (c Client) AddVolume(ctx context.Context, pool string, v Volume) error {
	return c.post(ctx, "/volumes", map[string]any{
		"name": v.Name, "size": v.GiB, "gid": v.Group, "clusters": []string{pool}, "glustervolumeoptions": v.Options,
		"durability": map[string]any{"type": "replicate", "replicate": map[string]int{"replica": 3}},
	}, nil)
}
