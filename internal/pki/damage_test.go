package pki

import (
	"slices"
	"strings"
	"testing"
)

func TestEachDamagedFileIsRepairedAndNoSigningKeyReplaced(t *testing.T) {
	peer := spec
	peer.Name, peer.Stored = "m2", fresh(t)
	for _, file := range Files(onBoth) {
		whole := fresh(t)[file.Path]
		for _, content := range [][]byte{{}, whole[:len(whole)-200], []byte("garbage")} {
			own := spec
			own.Stored = fresh(t)
			own.Stored[file.Path] = content
			holders := []Holder{own}
			if file.Irreplaceable && file.Path != ClusterCA.Cert() && file.Path != EtcdCA.Cert() {
				holders = append(holders, peer)
			}
			all, err := Complete(policy, holders, true, now)
			if err != nil || Damage(file.Path, content) == nil {
				t.Fatalf("%s with %d bytes: %v", file.Path, len(content), err)
			}
			pair := strings.TrimSuffix(file.Path, ".key") + ".crt"
			others := slices.DeleteFunc(changed(fresh(t), all[own.Name]), func(path string) bool {
				return !file.Irreplaceable && (path == file.Path || path == pair)
			})
			if repaired := all[own.Name][file.Path]; repaired == nil || Damage(file.Path, repaired) != nil || len(others) > 0 {
				t.Errorf("%s with %d bytes is not repaired, or these have changed: %q", file.Path, len(content), others)
			}
		}
	}
}
