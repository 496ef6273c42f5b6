package etcd

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Report is what a member says of itself.
type Report struct {
	Version          string
	Leads, HasLeader bool
	// Size counts against the quota. It includes the free pages, and the file may be larger still.
	Size, Revision int64
}

// call asks etcd's gateway, which writes its 64-bit numbers as strings.
func (w Client) call(ctx context.Context, timeLimit time.Duration, method string, request, answer any) error {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = w.ask(ctx, timeLimit, http.MethodPost, w.ClientURL+"/v3alpha/"+method, body)
	}
	if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(body, answer)
}

// Report needs no quorum.
func (w Client) Report(ctx context.Context) (Report, error) {
	var status struct {
		Header struct {
			Member   string `json:"member_id"`
			Revision int64  `json:",string"`
		}
		Version, Leader string
		DBSize          int64 `json:",string"`
	}
	err := w.call(ctx, statusTimeout, "maintenance/status", struct{}{}, &status)
	return Report{
		Version: status.Version, HasLeader: status.Leader != "", Leads: status.Leader != "" && status.Leader == status.Header.Member,
		Size: status.DBSize, Revision: status.Header.Revision,
	}, err
}

// maintenanceTimeout is for work on a database of gigabytes.
const maintenanceTimeout = 30 * time.Minute

// Compact drops the history before a revision on all members, and returns once this one has. It works under the alarm NOSPACE.
func (w Client) Compact(ctx context.Context, revision int64) error {
	err := w.call(ctx, maintenanceTimeout, "kv/compaction", map[string]any{"revision": revision, "physical": true}, nil)
	if err != nil && strings.Contains(err.Error(), "has been compacted") {
		return nil
	}
	return err
}

// Defragment rewrites the member's database without its free pages. The member answers nobody meanwhile.
func (w Client) Defragment(ctx context.Context) error {
	return w.call(ctx, maintenanceTimeout, "maintenance/defragment", struct{}{}, nil)
}

var quotaSetting = regexp.MustCompile(`(?m)^ETCD_QUOTA_BACKEND_BYTES=["']?([1-9]\d*)`)

// QuotaOf reads a member's etcd.conf.
func QuotaOf(config []byte) int64 {
	quota := int64(2 << 30) // etcd's default.
	for _, match := range quotaSetting.FindAllSubmatch(config, -1) {
		quota, _ = strconv.ParseInt(string(match[1]), 10, 64)
	}
	return quota
}
