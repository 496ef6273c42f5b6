package recovery

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// flannelKey has flannel's network and its nodes' leases. Nothing else of 3.11 uses etcd's older store.
const flannelKey = "/openshift.com/network"

// ReadV2Keys asks the first member that answers. If none does, there are none to be had.
func ReadV2Keys(ctx context.Context, members []Member) []etcd.V2Key {
	for _, member := range members {
		if client, err := member.Client(); err == nil {
			if keys, err := client.V2Keys(ctx, flannelKey); err == nil {
				return keys
			}
		}
	}
	return nil
}

// V2Keys puts back those that etcd lacks.
func V2Keys(client etcd.Client, keys []etcd.V2Key) (resources []engine.Resource) {
	for _, key := range keys {
		resources = append(resources, v2Key{client, key})
	}
	return resources
}

// PendingV2KeysPath is on a master whose restore could not reach etcd, for its certificates had expired.
const PendingV2KeysPath = restoreDir + "/v2-keys.json"

// PendingV2Keys leaves the keys to the renewal.
func PendingV2Keys(keys []etcd.V2Key) resource.File {
	content, _ := json.Marshal(keys) // Text always encodes.
	return resource.File{Path: PendingV2KeysPath, Mode: 0o600, Content: content}
}

// ParseV2Keys has none for a file that is damaged. The archive still has them.
func ParseV2Keys(content []byte) (keys []etcd.V2Key) {
	_ = json.Unmarshal(content, &keys)
	return keys
}

type v2Key struct {
	client etcd.Client
	etcd.V2Key
}

func (k v2Key) ID() string { return "etcd's key " + k.Key }

func (k v2Key) Observe(ctx context.Context) (*engine.Change, error) {
	if found, err := k.client.V2Keys(ctx, k.Key); err != nil {
		return nil, engine.Pending(fmt.Errorf("reading %s: %w", k.ID(), err))
	} else if len(found) > 0 {
		return nil, nil
	}
	return &engine.Change{Summary: "restore " + k.ID(), Apply: func(ctx context.Context) error {
		return k.client.PutV2Key(ctx, k.V2Key)
	}}, nil
}
