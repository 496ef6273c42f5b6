package kube

import (
	"encoding/json"
	"testing"
)

func TestADaemonSetIsNotReadyBetweenTwoPodsOfARollout(t *testing.T) {
	for spec, ready := range map[string]bool{
		`{"updateStrategy": {"type": "RollingUpdate"}}`:                         false,
		`{"updateStrategy": {"type": "RollingUpdate"}, "minReadySeconds": 600}`: true,
		`{"updateStrategy": {"type": "OnDelete"}}`:                              true,
	} {
		var w Workload
		if err := json.Unmarshal([]byte(`{"kind": "DaemonSet", "spec": `+spec+
			`, "status": {"desiredNumberScheduled": 3, "numberReady": 3, "updatedNumberScheduled": 1}}`), &w); err != nil {
			t.Fatal(err)
		}
		if err := w.Ready(); (err == nil) != ready {
			t.Errorf("%s: %v", spec, err)
		}
	}
}
