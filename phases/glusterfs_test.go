package phases

import (
	"context"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi/heketitest"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

var threeGlusterNodes = []string{
	"glusterfs_devices=/dev/sdb", "[nodes]", "n[2:3].example.com openshift_node_group_name=node-config-compute", "[glusterfs]", "n[1:3].example.com",
}

// diskHost says one thing of every disk, and leads every address to one server.
type diskHost struct {
	resource.Transport
	says, heketi string
}

func (d *diskHost) Run(context.Context, remote.Command) (remote.Result, error) {
	return remote.Result{Stdout: []byte(d.says)}, nil
}

func (d *diskHost) Dial(ctx context.Context, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", d.heketi)
}

type glusterRun struct {
	*run
	store *resourcetest.Store
	host  *diskHost
}

func newGlusterRun(t *testing.T, variables ...string) glusterRun {
	lines := slices.Concat(variables, threeGlusterNodes)
	plan, err := Install(clustertest.Inventory(t, lines...), Options{})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(new(heketitest.Server))
	t.Cleanup(server.Close)
	g := glusterRun{run: plan.newRun(selection{}, RunOptions{}), host: &diskHost{heketi: server.Listener.Addr().String()}}
	g.setCluster(clustertest.Cluster(t, lines...))
	g.api, g.store = resourcetest.NewAPI(t)
	g.material = pki.Material{}
	for _, s := range g.sites {
		s.on.Transport = g.host
	}
	return g
}

// converge makes the changes in the API and in heketi, without their waits, and stops after the most.
func (g glusterRun) converge(t *testing.T, most int) (changes []string) {
	t.Helper()
	g.store.Objects[kube.Ref{Kind: "SecurityContextConstraints", Name: "privileged"}.Path()] = map[string]any{}
	for _, step := range g.glusterFS().Steps {
		if strings.HasPrefix(step.Name, "the host") {
			continue
		}
		resources, err := step.Want(t.Context())
		for _, wanted := range resources {
			var change *engine.Change
			if change, err = wanted.Observe(t.Context()); change != nil {
				if err = change.Apply(t.Context()); !strings.Contains(change.Summary, "privileged") {
					changes = append(changes, change.Summary)
				}
			}
			if err != nil || len(changes) == most {
				break
			}
		}
		if err != nil {
			t.Fatalf("%s, after %q: %v", step.Name, changes, err)
		}
		if len(changes) == most {
			break
		}
	}
	return changes
}

func TestHeketisDatabaseReachesItsVolumeWhereverARunIsCutOff(t *testing.T) {
	whole := newGlusterRun(t).converge(t, -1)
	at := -1
	for _, want := range []string{
		"create DeploymentConfig glusterfs/deploy-heketi-storage", "give /dev/sdb of n3.example.com to heketi", "create the GlusterFS volume heketidbstorage, of 2 GiB",
		"create Secret glusterfs/heketi-storage-database-copy", "create Job glusterfs/heketi-storage-database-copy", "create DeploymentConfig glusterfs/heketi-storage",
		"delete DeploymentConfig glusterfs/deploy-heketi-storage", "delete Secret glusterfs/heketi-storage-database-copy", "create StorageClass glusterfs-storage",
	} {
		if next := slices.Index(whole, want); next <= at {
			t.Fatalf("%q is absent or early in %q", want, whole)
		} else {
			at = next
		}
	}
	// Each run is cut off after one change.
	g := newGlusterRun(t)
	for _, want := range whole {
		if got := g.converge(t, 1); !slices.Equal(got, []string{want}) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	if left := g.converge(t, -1); left != nil {
		t.Errorf("a further run does %q", left)
	}
	delete(g.store.Objects, kube.Ref{Kind: "DeploymentConfig", Namespace: "glusterfs", Name: "heketi-storage"}.Path())
	if got := g.converge(t, -1); !slices.Equal(got, []string{"create DeploymentConfig glusterfs/heketi-storage"}) {
		t.Errorf("for a heketi that was deleted: %q", got)
	}
}

func TestAHeketiOfOpenshiftAnsibleKeepsItsKeyAndDatabase(t *testing.T) {
	type tree = map[string]any
	g := newGlusterRun(t)
	g.store.Objects[kube.Ref{Kind: "DeploymentConfig", Namespace: "glusterfs", Name: "heketi-storage"}.Path()] = tree{"spec": tree{"template": tree{"spec": tree{
		"containers": []tree{{"env": []tree{{"name": "HEKETI_ADMIN_KEY", "value": "inherited"}}}},
	}}}}
	if changes := strings.Join(g.converge(t, -1), "\n"); strings.Contains(changes, "deploy-heketi") || strings.Contains(changes, "database-copy") {
		t.Errorf("heketi began afresh:\n%s", changes)
	}
	if key, err := g.glusters()[0].adminKey(t.Context()); key != "inherited" {
		t.Errorf("the key is %q: %v", key, err)
	}
}

func TestGlusterDevicesAreJudgedBeforeAnyChange(t *testing.T) {
	const ofHeketi = "holds LVM2_member\ngroup vg_0123456789abcdef0123456789abcdef\nbusy GlusterFS has bricks\n"
	for _, test := range []struct {
		says, wipe, want string
		agreed, live     bool
	}{
		{says: "", wipe: "false"},
		{says: "absent", wipe: "true", agreed: true, want: "does not exist"},
		{says: "holds xfs", wipe: "false", agreed: true, want: "holds data"},
		{says: "holds xfs", wipe: "false", agreed: true, live: true, want: "holds data"},
		{says: "holds xfs", wipe: "true", want: "this would wipe devices"},
		{says: "holds xfs", wipe: "true", agreed: true},
		{says: "holds xfs\nbusy /dev/sdb is in use as /srv", wipe: "true", agreed: true, want: "is in use"},
		{says: ofHeketi, wipe: "true", agreed: true, want: "is in use"},
		{says: ofHeketi, wipe: "true", live: true},
	} {
		g := newGlusterRun(t, "openshift_storage_glusterfs_wipe="+test.wipe)
		g.host.says, g.options.ConfirmWipe = test.says, func([]string) bool { return test.agreed }
		g.holders, g.control.found.HasAPIPod = []*site{g.control}, test.live
		if err := g.guardGlusterDisks(t.Context()); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: %v", test, err)
		}
	}
}

func TestAYesToRestartsWipesNothing(t *testing.T) {
	g := newGlusterRun(t, "openshift_storage_glusterfs_wipe=true")
	g.host.says, g.options.Confirm = "holds xfs", func([]string) bool { return true }
	wantRefusal(t, "--yes", g.guardGlusterDisks(t.Context()), "--wipe n1.example.com:/dev/sdb --wipe n2.example.com:/dev/sdb --wipe n3.example.com:/dev/sdb")
	g.options.Wipe = []string{"n1.example.com:/dev/sdb", "n2.example.com:/dev/sdc", "n3.example.com:/dev/sdb"}
	wantRefusal(t, "another disk", g.guardGlusterDisks(t.Context()), "add --wipe n2.example.com:/dev/sdb.")
	g.options.Wipe = append(g.options.Wipe, "n2.example.com:/dev/sdb")
	wantRefusal(t, "each disk", g.guardGlusterDisks(t.Context()), "")

	options := g.options
	g = newGlusterRun(t)
	g.host.says, g.options = "holds xfs", options
	wantRefusal(t, "without the variable", g.guardGlusterDisks(t.Context()), "holds data")
}

func TestClaimsWaitForTheGlusterFSThatServesThem(t *testing.T) {
	const classes, volume = "the storage classes of [glusterfs]", "the registry's volume"
	for _, test := range []struct{ variables, step, needs string }{
		{"openshift_hosted_registry_storage_kind=glusterfs", registryReady.step, volume},
		{"openshift_metrics_cassandra_pvc_storage_class_name=glusterfs-storage", metricsPrepared.step, classes},
		{"openshift_metrics_cassandra_pvc_storage_class_name=other", metricsPrepared.step, ""},
		{"openshift_storage_glusterfs_storageclass_default=true", metricsPrepared.step, classes},
		{"openshift_storage_glusterfs_storageclass_default=true", monitoringRuns.step, classes},
	} {
		g := newGlusterRun(t, test.variables, "openshift_hosted_manage_registry=true", "openshift_metrics_install_metrics=true", "openshift_metrics_cassandra_storage_type=dynamic",
			"openshift_cluster_monitoring_operator_install=true", "openshift_cluster_monitoring_operator_prometheus_storage_enabled=true")
		steps, got := slices.Concat(g.hosted().Steps, g.metrics().Steps, g.monitoring().Steps), ""
		for _, need := range steps[slices.IndexFunc(steps, func(s engine.Step) bool { return s.Name == test.step })].Needs {
			if need.Phase == glusterPhase {
				got += need.Step
			}
		}
		if got != test.needs {
			t.Errorf("%+v: needs %q", test, got)
		}
	}
}

func TestASelectorIsLookedForBeforeItsCronJobIsMade(t *testing.T) {
	g := newGlusterRun(t, "openshift_logging_install_logging=true", "openshift_logging_es_nodeselector=node-role.kubernetes.io/infra=true",
		"openshift_logging_elasticsearch_storage_type=emptydir", "openshift_logging_curator_nodeselector=kubernetes.io/hostname=absent")
	g.store.Texts[kube.Ref{Kind: "Node"}.Path()] = `{"items": []}`
	steps := g.logging().Steps
	resources, _ := steps[slices.IndexFunc(steps, func(s engine.Step) bool { return s.Name == curatorScheduled.step })].Want(t.Context())
	if _, err := resources[0].Observe(t.Context()); err == nil || !strings.Contains(err.Error(), "logging-curator has the node selector kubernetes.io/hostname=absent, which matches no node") {
		t.Error(err)
	}
}
