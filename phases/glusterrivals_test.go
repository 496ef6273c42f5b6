package phases

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/kube"
)

func TestARunningGlusterFSGetsNoRivalAndKeepsItsServers(t *testing.T) {
	type tree = map[string]any
	const prefix = "openshift_storage_glusterfs_"
	for _, test := range []struct {
		variable, says, want string
		// noHeketi leaves out its deployment, and limit is the one host that the run changes.
		noHeketi bool
		limit    string
	}{
		{variable: prefix + "name=storage", says: "volume"},
		{variable: prefix + "nodeselector=disks=many"},
		{variable: prefix + "nodeselector=disks=many", limit: "n1.example.com", want: "n2.example.com does not have the label disks=many"},
		{variable: prefix + "nodeselector=glusterfs=other", want: "glusterfs/server would be deleted"},
		{variable: prefix + "namespace=other", want: "it runs the GlusterFS server glusterfs/server"},
		{variable: prefix + "name=other", want: "it runs the GlusterFS server glusterfs/server"},
		{variable: prefix + "name=storage", says: "installed", want: "it runs glusterd itself"},
		{variable: prefix + "name=storage", says: "volume", noHeketi: true, want: "it has heketi's volume heketidbstorage"},
	} {
		g := newGlusterRun(t, test.variable)
		g.host.says = test.says
		if test.limit != "" {
			g.selection.hosts = map[string]bool{test.limit: true}
		}
		g.store.Objects[kube.Ref{Kind: "Pod"}.Path()+"/server"] = tree{
			"metadata": tree{"namespace": "glusterfs", "name": "server", "labels": tree{"glusterfs": "storage-pod"}}, "spec": tree{"nodeName": "n2.example.com"},
		}
		g.store.Objects[kube.Ref{Kind: "Node", Name: "n2.example.com"}.Path()] = tree{"metadata": tree{"labels": tree{"glusterfs": "storage-host"}}}
		if !test.noHeketi {
			g.store.Objects[kube.Ref{Kind: "DeploymentConfig", Namespace: "glusterfs", Name: "heketi-storage"}.Path()] = tree{}
		}
		var err error
		for _, step := range g.glusterFS().Steps {
			if strings.HasPrefix(step.Name, "the project") {
				_, err = step.Want(t.Context())
			}
		}
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}
