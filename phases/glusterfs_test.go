package phases_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/addon/glusterfs"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi/heketitest"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/phases"
)

const threeGlusterNodes = "glusterfs_devices=/dev/sdb\n[nodes]\nn3.example.com openshift_node_group_name=node-config-compute\n" +
	"[glusterfs]\nn[1:3].example.com\n[OSEv3:vars]"

// newGlusterCluster has a heketi that answers at every address, and disks that are empty.
func newGlusterCluster(t *testing.T) *fakeCluster {
	c := newCluster(t, threeGlusterNodes)
	c.servers[anyAddress] = httptest.NewServer(new(heketitest.Server))
	t.Cleanup(c.servers[anyAddress].Close)
	c.sayOfGluster("")
	return c
}

func (c *fakeCluster) sayOfDisks(answer string) {
	for _, h := range c.hosts {
		h.answers[diskScript] = answer
	}
}

func (c *fakeCluster) sayOfGluster(answer string) {
	for _, h := range c.hosts {
		h.answers[glusterScript] = answer
	}
}

// converge makes the changes in the API and in heketi, without their waits, and stops after the most.
func (c *fakeCluster) converge(most int, lines ...string) (changes []string) {
	c.t.Helper()
	c.succeed(install, onlyInit, lines...)
	for _, laidOut := range c.laidOut[slices.IndexFunc(c.laidOut, func(p engine.Phase) bool { return p.Name == "glusterfs" })].Steps {
		if strings.HasPrefix(laidOut.Name, "the host") {
			continue
		}
		resources, err := step.Resources(c.t.Context(), laidOut)
		c.must(err)
		for _, wanted := range resources {
			change, err := wanted.Observe(c.t.Context())
			if c.must(err); change == nil {
				continue
			}
			c.must(change.Apply(c.t.Context()))
			if changes = append(changes, change.Summary); len(changes) == most {
				return changes
			}
		}
	}
	return changes
}

func TestHeketisDatabaseReachesItsVolumeWhereverARunIsCutOff(t *testing.T) {
	t.Parallel()
	whole := newGlusterCluster(t).converge(-1)
	at := -1
	for _, want := range []string{
		"create DeploymentConfig glusterfs/deploy-heketi-storage", "add /dev/sdb on n3.example.com to heketi",
		"create the GlusterFS volume heketidbstorage, of 2 GiB",
		"create Secret glusterfs/heketi-storage-database-copy", "create Job glusterfs/heketi-storage-database-copy",
		"create DeploymentConfig glusterfs/heketi-storage",
		"delete DeploymentConfig glusterfs/deploy-heketi-storage", "delete Secret glusterfs/heketi-storage-database-copy",
		"create StorageClass glusterfs-storage",
	} {
		if next := slices.Index(whole, want); next <= at {
			t.Fatalf("%q is absent or early in %q", want, whole)
		} else {
			at = next
		}
	}
	// Each run is cut off after one change.
	g := newGlusterCluster(t)
	for _, want := range whole {
		if got := g.converge(1); !slices.Equal(got, []string{want}) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if left := g.converge(-1); left != nil {
		t.Errorf("a further run does %q", left)
	}
	delete(g.store.Objects, kube.Ref{Kind: "DeploymentConfig", Namespace: "glusterfs", Name: "heketi-storage"}.Path())
	if got := g.converge(-1); !slices.Equal(got, []string{"create DeploymentConfig glusterfs/heketi-storage"}) {
		t.Errorf("for a heketi that was deleted: %q", got)
	}
}

func TestAHeketiOfOpenshiftAnsibleKeepsItsKeyAndDatabase(t *testing.T) {
	t.Parallel()
	type tree = map[string]any
	g := newGlusterCluster(t)
	g.store.Objects[kube.Ref{
		Kind: "DeploymentConfig", Namespace: "glusterfs", Name: "heketi-storage",
	}.Path()] = tree{"spec": tree{"template": tree{"spec": tree{
		"containers": []tree{{"env": []tree{{"name": "HEKETI_ADMIN_KEY", "value": "inherited"}}}},
	}}}}
	if changes := strings.Join(g.converge(-1), "\n"); strings.Contains(changes, "deploy-heketi") ||
		strings.Contains(changes, "database-copy") {
		t.Errorf("heketi began afresh:\n%s", changes)
	}
	data, err := g.api.SecretData(t.Context(), "glusterfs", "heketi-storage-admin-secret")
	if key := string(data["key"]); key != "inherited" {
		t.Errorf("the key is %q: %v", key, err)
	}
}

func TestGlusterDevicesAreCheckedBeforeAnyChange(t *testing.T) {
	t.Parallel()
	live, bare := newGlusterCluster(t), newBareCluster(t, threeGlusterNodes)
	const ofHeketi = "holds LVM2_member\ngroup vg_0123456789abcdef0123456789abcdef\nbusy GlusterFS has bricks\n"
	for _, test := range []struct {
		says, wipe, want string
		agreed, live     bool
	}{
		{says: "", wipe: "false"},
		{says: "absent", wipe: "true", agreed: true, want: "does not exist"},
		{says: "holds xfs", wipe: "false", agreed: true, want: "contains data"},
		{says: "holds xfs", wipe: "false", agreed: true, live: true, want: "contains data"},
		{says: "holds xfs", wipe: "true", want: "this would wipe devices"},
		{says: "holds xfs", wipe: "true", agreed: true},
		{says: "holds xfs\nbusy /dev/sdb is in use as /srv", wipe: "true", agreed: true, want: "is in use"},
		{says: ofHeketi, wipe: "true", agreed: true, want: "is in use"},
		{says: ofHeketi, wipe: "true", live: true},
	} {
		c := map[bool]*fakeCluster{true: live, false: bare}[test.live]
		c.sayOfDisks(test.says)
		c.options.Prompts.ConfirmWipe = func([]string) bool { return test.agreed }
		c.wantOutcome(c.run(install, onlyInit, "openshift_storage_glusterfs_wipe="+test.wipe), test.want)
	}
}

func TestAYesToRestartsWipesNothing(t *testing.T) {
	t.Parallel()
	const wipe = "openshift_storage_glusterfs_wipe=true"
	c := newGlusterCluster(t)
	c.sayOfDisks("holds xfs")
	c.wantOutcome(c.run(install, onlyInit, wipe),
		"--wipe n1.example.com:/dev/sdb --wipe n2.example.com:/dev/sdb --wipe n3.example.com:/dev/sdb")
	c.options.Wipe = []string{"n1.example.com:/dev/sdb", "n2.example.com:/dev/sdc", "n3.example.com:/dev/sdb"}
	c.wantOutcome(c.run(install, onlyInit, wipe), "add --wipe n2.example.com:/dev/sdb.")
	c.options.Wipe = append(c.options.Wipe, "n2.example.com:/dev/sdb")
	c.wantOutcome(c.run(install, onlyInit, wipe), "")
	c.wantOutcome(c.run(install, onlyInit), "contains data")
}

func TestClaimsWaitForTheGlusterFSThatServesThem(t *testing.T) {
	t.Parallel()
	c := newGlusterCluster(t)
	const classes, volume = "the storage classes of [glusterfs]", "the registry's volume"
	for _, test := range []struct{ variables, step, needs string }{
		{"openshift_hosted_registry_storage_kind=glusterfs", "hosted/registry@", volume},
		{"openshift_metrics_cassandra_pvc_storage_class_name=glusterfs-storage", "metrics/the project", classes},
		{"openshift_metrics_cassandra_pvc_storage_class_name=other", "metrics/the project", ""},
		{"openshift_storage_glusterfs_storageclass_default=true", "metrics/the project", classes},
		{"openshift_storage_glusterfs_storageclass_default=true", "monitoring/the monitoring operator", classes},
	} {
		c.succeed(install, onlyInit, test.variables, "openshift_hosted_manage_registry=true", "openshift_metrics_install_metrics=true",
			"openshift_metrics_cassandra_storage_type=dynamic", "openshift_cluster_monitoring_operator_install=true",
			"openshift_cluster_monitoring_operator_prometheus_storage_enabled=true")
		got := ""
		for _, need := range c.step(test.step).Needs {
			if need.Phase == "glusterfs" {
				got += need.Step
			}
		}
		if got != test.needs {
			t.Errorf("%+v: needs %q", test, got)
		}
	}
}

func TestARunningGlusterFSGetsNoRivalAndKeepsItsServers(t *testing.T) {
	t.Parallel()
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
		{variable: prefix + "namespace=other", want: "this host runs the GlusterFS server glusterfs/server"},
		{variable: prefix + "name=other", want: "this host runs the GlusterFS server glusterfs/server"},
		{variable: prefix + "name=storage", says: "installed", want: "this host runs glusterd"},
		{variable: prefix + "name=storage", says: "volume", noHeketi: true, want: "this host has the heketi volume heketidbstorage"},
	} {
		g, command := newGlusterCluster(t), install
		g.sayOfGluster(test.says)
		if test.limit != "" {
			command = install.only(phases.Selection{Hosts: []string{test.limit}})
		}
		g.store.Objects[kube.Ref{Kind: "Pod"}.Path()+"/server"] = tree{
			"metadata": tree{"namespace": "glusterfs", "name": "server", "labels": tree{"glusterfs": "storage-pod"}},
			"spec":     tree{"nodeName": "n2.example.com"},
		}
		g.store.Objects[kube.Ref{Kind: "Node", Name: "n2.example.com"}.Path()] = tree{
			"metadata": tree{"labels": tree{"glusterfs": "storage-host"}},
		}
		if !test.noHeketi {
			g.store.Objects[kube.Ref{Kind: "DeploymentConfig", Namespace: "glusterfs", Name: "heketi-storage"}.Path()] = tree{}
		}
		g.succeed(command, onlyInit, test.variable)
		_, err := step.Resources(t.Context(), g.step("glusterfs/the project"))
		if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func s3Login(password string) []string {
	const prefix = "openshift_storage_glusterfs_s3_"
	return []string{prefix + "account=media", prefix + "user=uploader", prefix + "password=" + password}
}

func TestTheS3GatewayKeepsItsClaimsAndFollowsItsPassword(t *testing.T) {
	t.Parallel()
	const stem = "glusterfs/gluster-s3-storage-media"
	g := newGlusterCluster(t)
	g.lines = append(g.lines, s3Login("opensesame")...)
	changes := g.converge(-1)
	wantInOrder(t, strings.Join(changes, "\n"), "create DeploymentConfig glusterfs/heketi-storage", "create Secret "+stem+"-secret",
		"create StorageClass glusterfs-storage-s3",
		"create PersistentVolumeClaim "+stem+"-claim", "create PersistentVolumeClaim "+stem+"-meta-claim", "create Route "+stem+"-route",
		"create DeploymentConfig "+stem+"-dc")
	if stored, _ := json.Marshal(g.store.Objects); strings.Contains(string(stored), "opensesame") {
		t.Error("an object has the password as plain text")
	}
	if left := g.converge(-1); left != nil {
		t.Errorf("a further run does %q", left)
	}

	if got := g.converge(-1, append(s3Login("another"), "openshift_storage_glusterfs_s3_pvc_size=9Gi")...); len(got) != 2 ||
		got[0] != "update password in Secret "+stem+"-secret" || !strings.Contains(got[1], stem+"-dc") {
		t.Errorf("with another password and size: %q", got)
	}
}

func TestOnlyOthersClaimsKeepGlusterFSInstalled(t *testing.T) {
	t.Parallel()
	volume := func(project, claim string) string {
		return `{"spec": {"glusterfs": {}, "claimRef": {"namespace": "` + project + `", "name": "` + claim + `"}}, "status": {"phase": "Bound"}}`
	}
	g := newGlusterCluster(t)
	volumes := kube.Ref{Kind: "PersistentVolume"}.Path()
	g.store.Texts[kube.Ref{Kind: "PersistentVolumeClaim"}.Path()] = `{"items": [{"metadata": {"namespace": "glusterfs", "name": "objects"}}]}`
	g.store.Texts[volumes] = `{"items": [` + volume("glusterfs", "objects") + `]}`
	if err := glusterfs.AddOn.BeforeUninstall(t.Context(), g.api); err != nil {
		t.Errorf("for the gateway's own claim: %v", err)
	}
	g.store.Texts[volumes] = `{"items": [` + volume("glusterfs", "objects") + "," + volume("shop", "objects") +
		"," + volume("glusterfs", "other") + `]}`
	if problems := engine.Problems(glusterfs.AddOn.BeforeUninstall(t.Context(), g.api)); len(problems) != 1 ||
		!slices.Equal(problems[0].Details, []string{"shop/objects", "glusterfs/other"}) {
		t.Errorf("%+v", problems)
	}
}

func TestARunStopsOneGlusterServerAtMost(t *testing.T) {
	t.Parallel()
	c := newGlusterCluster(t)
	c.hosts[firstNode].answers[glusterScript] = "any"
	c.hosts[secondNode].answers[glusterScript] = "any"
	c.succeed(install, onlyInit)
	guard := glusterfs.RuntimeGuard()
	wantRefusal(t, "one without volumes", guard(t.Context(), c.live.Host("n3.example.com")), "")
	wantRefusal(t, "the first", guard(t.Context(), c.live.Host(firstNode)), "")
	wantRefusal(t, "its other runtime", guard(t.Context(), c.live.Host(firstNode)), "")
	wantRefusal(t, "the second", guard(t.Context(), c.live.Host(secondNode)), "the server on "+firstNode+" may not have healed")
}

func TestUninstallLeavesALivingClusterItsGlusterServers(t *testing.T) {
	t.Parallel()
	c := newGlusterCluster(t)
	c.sayOfGluster("any")
	c.wantOutcome(c.run(uninstallFrom(), onlyInit), "")
	c.wantOutcome(c.run(uninstallFrom(firstNode), onlyInit), "Move its bricks")
}
