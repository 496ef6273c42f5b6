package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
)

// V2Key is a value in etcd's older store, which a snapshot does not hold.
type V2Key struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// TTL is in seconds, or 0 for a key that stays.
	TTL int `json:"ttl,omitempty"`
}

type v2Node struct {
	V2Key
	Dir   bool
	Nodes []v2Node
}

func (n v2Node) values() (keys []V2Key) {
	if !n.Dir {
		return []V2Key{n.V2Key}
	}
	for _, child := range n.Nodes {
		keys = append(keys, child.values()...)
	}
	return keys
}

// V2Keys lists the v2 keys beneath a key, as the client's member has them. It needs no quorum.
func (w Client) V2Keys(ctx context.Context, under string) ([]V2Key, error) {
	answer, err := w.ask(ctx, changeTimeout, http.MethodGet, w.ClientURL+"/v2/keys"+under+"?recursive=true&sorted=true", nil)
	if refusal, answered := errors.AsType[statusError](err); answered && refusal.code == http.StatusNotFound {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var tree struct{ Node v2Node }
	if err := json.Unmarshal(answer, &tree); err != nil {
		return nil, err
	}
	return tree.Node.values(), nil
}

// PutV2Key sets a v2 key.
func (w Client) PutV2Key(ctx context.Context, key V2Key) error {
	query := url.Values{"value": {key.Value}}
	if key.TTL > 0 {
		query.Set("ttl", strconv.Itoa(key.TTL))
	}
	return w.change(ctx, http.MethodPut, (&url.URL{Path: "/v2/keys" + key.Key, RawQuery: query.Encode()}).String(), nil)
}
