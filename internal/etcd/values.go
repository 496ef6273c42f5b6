package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
)

// KeysWhere lists the keys below a directory, which ends in a slash, whose values pass a test. It asks the first member that answers.
func (e *Cluster) KeysWhere(ctx context.Context, directory string, test func(value []byte) bool) (keys []string, err error) {
	err = errors.New("no etcd member is known")
	for _, client := range e.Clients {
		if keys, err = client.keysWhere(ctx, directory, test); err == nil {
			break
		}
	}
	return keys, err
}

type rangeRequest struct {
	Key   []byte `json:"key"`
	End   []byte `json:"range_end"`
	Limit int    `json:"limit"`
}

func (w Client) keysWhere(ctx context.Context, directory string, test func([]byte) bool) (keys []string, _ error) {
	const pageSize = 200
	// A 0 follows the slash in the order of bytes.
	request := rangeRequest{[]byte(directory), []byte(directory[:len(directory)-1] + "0"), pageSize}
	for {
		var page struct {
			Kvs  []struct{ Key, Value []byte }
			More bool
		}
		body, _ := json.Marshal(request)
		answer, err := w.ask(ctx, changeTimeout, http.MethodPost, w.ClientURL+"/v3alpha/kv/range", body)
		if err == nil {
			err = json.Unmarshal(answer, &page)
		}
		// A page of large values is more than etcd's gateway passes on.
		if err != nil && answer != nil && request.Limit > 1 {
			request.Limit = max(1, request.Limit/8)
			continue
		} else if err != nil {
			return nil, err
		}
		for _, pair := range page.Kvs {
			if test(pair.Value) {
				keys = append(keys, string(pair.Key))
			}
			request.Key = append(slices.Clip(pair.Key), 0)
		}
		if !page.More {
			return keys, nil
		}
		request.Limit = min(pageSize, 2*request.Limit)
	}
}
