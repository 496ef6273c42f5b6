package etcd

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
)

// Alarms lists the alarms that have been raised, such as NOSPACE. The health check of 3.2 does not mind them.
func (w Client) Alarms(ctx context.Context) ([]string, error) {
	// The action that an empty request stands for only reads.
	answer, err := w.ask(ctx, statusTimeout, http.MethodPost, w.ClientURL+"/v3alpha/maintenance/alarm", []byte("{}"))
	if err != nil {
		return nil, err
	}
	var list struct{ Alarms []struct{ Alarm string } }
	if err := json.Unmarshal(answer, &list); err != nil {
		return nil, err
	}
	var raised []string
	for _, alarm := range list.Alarms {
		raised = append(raised, alarm.Alarm)
	}
	slices.Sort(raised)
	return slices.Compact(raised), nil
}
