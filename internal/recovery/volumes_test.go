package recovery_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/recovery"
)

func TestARestoredVolumeGoesToNoOtherClaim(t *testing.T) {
	const ofAnn, reserved = `"claimRef": {"namespace": "ann", "name": "db", "uid": "1"}`,
		"map[spec:map[claimRef:map[name:db namespace:bob resourceVersion:<nil> uid:2] persistentVolumeReclaimPolicy:Retain]]"
	ann := &kube.ClaimRef{Namespace: "ann", Name: "db", UID: "1"}
	bob := &kube.ClaimRef{Namespace: "bob", Name: "db", UID: "2"}
	for name, test := range map[string]struct {
		restored string
		owners   map[string]*kube.ClaimRef
		want     string
	}{
		"with the same owner":      {`"spec": {` + ofAnn + `}`, map[string]*kube.ClaimRef{"v": ann}, "map[]"},
		"scrubbed since":           {`"spec": {` + ofAnn + `}`, map[string]*kube.ClaimRef{"v": nil}, "map[]"},
		"with a later owner":       {`"spec": {` + ofAnn + `}`, map[string]*kube.ClaimRef{"v": bob}, reserved},
		"free then, and taken now": {`"spec": {}`, map[string]*kube.ClaimRef{"v": bob}, reserved},
		"unknown, and free":        {`"spec": {}`, nil, "map[spec:map[claimRef:map[name:held-back-by-restore namespace:default]]]"},
		"unknown, and to be erased": {
			`"spec": {"persistentVolumeReclaimPolicy": "Recycle", ` + ofAnn + `}, "status": {"phase": "Released"}`, nil,
			"map[spec:map[persistentVolumeReclaimPolicy:Retain]]",
		},
	} {
		var volume kube.PersistentVolume
		if err := json.Unmarshal([]byte(`{"metadata": {"name": "v"}, `+test.restored+`}`), &volume); err != nil {
			t.Fatal(err)
		}
		if patch, _ := recovery.GuardVolume(volume, test.owners); fmt.Sprint(patch) != test.want {
			t.Errorf("%s: %v", name, patch)
		}
	}
}
