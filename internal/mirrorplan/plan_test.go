package mirrorplan_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/addons"
	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/internal/mirrorplan"
)

var withEveryImage = []string{
	"openshift_hosted_manage_router=true", "openshift_hosted_manage_registry=true", "openshift_hosted_manage_registry_console=true",
	"openshift_web_console_install=true", "openshift_console_install=true", "openshift_cluster_monitoring_operator_install=true",
	"openshift_enable_service_catalog=true", "openshift_metrics_install_metrics=true", "openshift_logging_install_logging=true",
	"openshift_metrics_cassandra_storage_type=emptydir", "openshift_logging_elasticsearch_storage_type=emptydir",
	"openshift_logging_es_nodeselector={'node-role.kubernetes.io/infra': 'true'}", "openshift_enable_olm=true",
	"openshift_node_problem_detector_install=true",
}

var asEnterprise = []string{
	"openshift_deployment_type=openshift-enterprise", "oreg_auth_user=u", "oreg_auth_password=secret", "openshift_pkg_version=-3.11.117",
}

func planMirror(t *testing.T, request mirrorplan.Request, lines ...string) *mirrorplan.Plan {
	t.Helper()
	plan, err := mirrorplan.New(addons.Schema, clustertest.Inventory(t, lines...), request)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func withSettings(lines []string, plan *mirrorplan.Plan) []string {
	lines = append(slices.Clone(lines), "[OSEv3:vars]")
	for _, setting := range plan.Settings {
		lines = append(lines, setting.Variable+"="+setting.Value)
	}
	return lines
}

func TestAnInstallAsksForTheNamesInTheMirror(t *testing.T) {
	for name, lines := range map[string][]string{
		"minimal":        nil,
		"origin":         withEveryImage,
		"enterprise":     slices.Concat(withEveryImage, asEnterprise),
		"another mirror": append(slices.Clone(withEveryImage), "oreg_url=old.example.com/a/b/okd/origin-${component}:${version}"),
		"no namespace":   append(slices.Clone(withEveryImage), "oreg_url=old.example.com/origin-${component}:v3.11.0"),
		"no registry":    append(slices.Clone(withEveryImage), "oreg_url=openshift/origin-${component}:${version}"),
		"a pinned etcd":  {"osm_etcd_image=r.example.com/x/etcd@sha256:" + strings.Repeat("a", 64)},
		"images of yours": append(slices.Clone(withEveryImage), "openshift_hosted_router_registryurl=r.example.com/x/my-${component}:1",
			"openshift_web_console_image=r.example.com:444/a/b/c:2", "openshift_cluster_monitoring_operator_grafana_image=r.example.com/g"),
	} {
		for _, to := range []mirrorplan.Mirror{"m.example.com", "mirror:5000/sub/path"} {
			t.Run(name+" to "+string(to), func(t *testing.T) {
				plan := planMirror(t, mirrorplan.Request{To: to}, lines...)
				var sources, promised []string
				for _, image := range plan.Images {
					sources, promised = append(sources, image.Source), append(promised, image.Mirror)
					if !strings.HasPrefix(image.Mirror, string(to)+"/") || image.Elsewhere != "" {
						t.Errorf("%+v is not in the mirror", image)
					}
				}
				asked := func(lines []string) (names []string) {
					for _, image := range clustertest.ClusterOf(t, addons.Schema, lines...).AllImages {
						names = append(names, image.Name)
					}
					return names
				}
				if diff := cmp.Diff(asked(lines), sources) + cmp.Diff(asked(withSettings(lines, plan)), promised); diff != "" {
					t.Error(diff)
				}
				if again := planMirror(t, mirrorplan.Request{To: to}, withSettings(lines, plan)...); len(again.Settings) > 0 {
					t.Errorf("with the lines added it still wants %v", again.Settings)
				}
			})
		}
	}
}

func TestAnInventoryThatPointsAtTheMirrorFindsThePublishers(t *testing.T) {
	const to = "m.example.com/sub"
	for _, lines := range [][]string{withEveryImage, slices.Concat(withEveryImage, asEnterprise)} {
		before := planMirror(t, mirrorplan.Request{To: to}, lines...)
		after := planMirror(t, mirrorplan.Request{To: to, FromPublishers: true}, withSettings(lines, before)...)
		for i := range before.Images {
			before.Images[i].Name = before.Images[i].Mirror
		}
		if diff := cmp.Diff(before.Images, after.Images); diff != "" {
			t.Error(diff)
		}
	}
}

func TestSourcesKeepTheInventorysVersion(t *testing.T) {
	lines := []string{"oreg_url=m.example.com/sub/okd/origin-${component}:${version}", "osm_etcd_image=m.example.com/sub/mine/etcd:v3.2.22"}
	for want, request := range map[string]mirrorplan.Request{
		"quay.io/coreos/etcd:v3.2.22":         {FromPublishers: true},
		"other.example.com/mine/etcd:v3.2.22": {From: "other.example.com"},
	} {
		if plan := planMirror(t, request, lines...); !slices.ContainsFunc(plan.Images,
			func(image mirrorplan.Image) bool { return image.Source == want }) {
			t.Errorf("%s is not among %+v", want, plan.Images)
		}
	}
}

func TestMirrorCaveats(t *testing.T) {
	for want, lines := range map[string][]string{
		"would still pull r.example.com/x/haproxy-router:1; write m.example.com/x/haproxy-router:1": {
			"openshift_hosted_manage_router=true", "openshift_hosted_routers=[{'name': 'a', 'images': 'r.example.com/x/${component}:1'}]",
		},
		"would still pull r.example.com/x/pause:1": {
			"openshift_use_crio=true", "[nodes]", "m1.example.com openshift_node_group_name=node-config-master-infra-crio",
			"n1.example.com openshift_node_group_name=node-config-compute-crio openshift_crio_pause_image=r.example.com/x/pause:1",
		},
		"set them to the mirror's credentials": asEnterprise,
		"blocks m.example.com":                 {"openshift_docker_blocked_registries=all", "openshift_docker_additional_registries=quay.io"},
		"give their source with --from":        {"oreg_url=m.example.com/okd/origin-${component}:${version}"},
		"is pulled from Docker Hub":            {"oreg_url=okd/origin-${component}:${version}"},
	} {
		if got := strings.Join(planMirror(t, mirrorplan.Request{To: "m.example.com"}, lines...).Caveats, "\n"); !strings.Contains(got, want) {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}

func TestParseMirror(t *testing.T) {
	for text, want := range map[string]mirrorplan.Mirror{
		"m.example.com/": "m.example.com", "mirror:5000/a/b-c": "mirror:5000/a/b-c", "localhost": "localhost",
		"": "", "mirror": "", "https://m.example.com": "", "me:secret@m.example.com": "", "m.example.com/A": "", "m.example.com//a": "",
		"m.example.com/a:1": "",
	} {
		if got, err := mirrorplan.Parse(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
