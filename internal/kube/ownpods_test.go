package kube

import (
	"encoding/json"
	"testing"
)

func TestWhichPodsMustRestartToTrustANewCA(t *testing.T) {
	for metadata, want := range map[string]bool{
		`{"namespace": "storage", "labels": {"glusterfs": "heketi-storage-pod"}}`:            true,
		`{"namespace": "storage", "labels": {"glusterfs": "block-storage-provisioner-pod"}}`: true,
		`{"namespace": "storage", "labels": {"glusterfs": "storage-pod"}}`:                   false,
		`{"namespace": "operator-lifecycle-manager"}`:                                        true,
		`{"namespace": "openshift-sdn", "labels": {"app": "sdn"}}`:                           true,
		`{"namespace": "openshift-sdn", "labels": {"app": "ovs"}}`:                           false,
		`{"namespace": "default", "name": "an-application"}`:                                 false,
	} {
		var pod Pod
		if err := json.Unmarshal([]byte(`{"spec": {"restartPolicy": "Always"}, "metadata": `+metadata+`}`), &pod); err != nil {
			t.Fatal(err)
		}
		if pod.IsClustersClient() != want {
			t.Errorf("%s: want %t", metadata, want)
		}
	}
}
