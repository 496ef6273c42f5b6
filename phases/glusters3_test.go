package phases

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

func s3Login(password string) []string {
	const prefix = "openshift_storage_glusterfs_s3_"
	return []string{prefix + "account=media", prefix + "user=uploader", prefix + "password=" + password}
}

func TestTheS3GatewayKeepsItsClaimsAndFollowsItsPassword(t *testing.T) {
	const stem = "glusterfs/gluster-s3-storage-media"
	g := newGlusterRun(t, s3Login("opensesame")...)
	changes := g.converge(t, -1)
	wantInOrder(t, strings.Join(changes, "\n"), "create DeploymentConfig glusterfs/heketi-storage", "create Secret "+stem+"-secret", "create StorageClass glusterfs-storage-s3",
		"create PersistentVolumeClaim "+stem+"-claim", "create PersistentVolumeClaim "+stem+"-meta-claim", "create Route "+stem+"-route", "create DeploymentConfig "+stem+"-dc")
	if stored, _ := json.Marshal(g.store.Objects); strings.Contains(string(stored), "opensesame") {
		t.Error("an object has the password as plain text")
	}
	if left := g.converge(t, -1); left != nil {
		t.Errorf("a further run does %q", left)
	}

	changed := newGlusterRun(t, append(s3Login("another"), "openshift_storage_glusterfs_s3_pvc_size=9Gi")...)
	changed.api, changed.store, changed.host.heketi = g.api, g.store, g.host.heketi
	if got := changed.converge(t, -1); len(got) != 2 || got[0] != "update password in Secret "+stem+"-secret" || !strings.Contains(got[1], stem+"-dc") {
		t.Errorf("with another password and size: %q", got)
	}
}

func TestOnlyOthersClaimsKeepGlusterFSInstalled(t *testing.T) {
	volume := func(project, claim string) string {
		return `{"spec": {"glusterfs": {}, "claimRef": {"namespace": "` + project + `", "name": "` + claim + `"}}, "status": {"phase": "Bound"}}`
	}
	g := newGlusterRun(t)
	u, volumes := &uninstaller{api: g.api, addOn: glusterPhase}, kube.Ref{Kind: "PersistentVolume"}.Path()
	g.store.Texts[kube.Ref{Kind: "PersistentVolumeClaim"}.Path()] = `{"items": [{"metadata": {"namespace": "glusterfs", "name": "objects"}}]}`
	g.store.Texts[volumes] = `{"items": [` + volume("glusterfs", "objects") + `]}`
	if err := u.refuseClaimedGluster(t.Context()); err != nil {
		t.Errorf("for the gateway's own claim: %v", err)
	}
	g.store.Texts[volumes] = `{"items": [` + volume("glusterfs", "objects") + "," + volume("shop", "objects") + "," + volume("glusterfs", "other") + `]}`
	if problems := engine.Problems(u.refuseClaimedGluster(t.Context())); len(problems) != 1 || !slices.Equal(problems[0].Details, []string{"shop/objects", "glusterfs/other"}) {
		t.Errorf("%+v", problems)
	}
}
