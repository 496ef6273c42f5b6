package phases_test

import (
	"slices"
	"strings"
	"testing"

	openshiftappsv1 "github.com/openshift/api/apps/v1"
	oauthv1 "github.com/openshift/api/oauth/v1"
	routev1 "github.com/openshift/api/route/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
	"github.com/shiftctl/shiftctl/phases"
)

const withRegistry = "openshift_hosted_manage_registry=true"

var consolesAndOperators = []string{
	withRegistry,
	"openshift_web_console_install=true", "openshift_console_install=true", "openshift_cluster_monitoring_operator_install=true",
	"openshift_metrics_server_install=true", "openshift_enable_olm=true", "openshift_hosted_manage_registry_console=true",
	"openshift_hosted_etcd_storage_kind=nfs",
	"openshift_node_problem_detector_install=true",
}

func TestRenderOfConsolesOperatorsAndNFS(t *testing.T) {
	core := clustertest.Rendered(t, planOf(t, withRegistry))
	files := clustertest.Rendered(t, planOf(t, append(consolesAndOperators, "[nfs]", "s1.example.com")...))
	golden(t, "addons.golden", files, func(path string) bool { return core[path] == "" })
}

// The API of 3.11 drops a misspelt field without a word.
func TestConsolesAndOperatorsHaveOnlyKnownFields(t *testing.T) {
	checked := 0
	for path, content := range clustertest.Rendered(t, planOf(t, consolesAndOperators...)) {
		segments := strings.Split(path, "/")
		typed := map[string]any{
			"deployment": new(appsv1.Deployment), "deploymentconfig": new(openshiftappsv1.DeploymentConfig), "service": new(corev1.Service),
			"route": new(routev1.Route), "oauthclient": new(oauthv1.OAuthClient), "clusterrole": new(rbacv1.ClusterRole),
			"clusterrolebinding": new(rbacv1.ClusterRoleBinding), "rolebinding": new(rbacv1.RoleBinding),
		}[segments[len(segments)-2]]
		if typed == nil {
			continue
		}
		checked++
		encoded, _ := yaml.YAMLToJSON([]byte(content))
		if unknown, err := strictjson.UnmarshalStrict(encoded, typed); err != nil || len(unknown) > 0 {
			t.Errorf("%s: %v %v", path, unknown, err)
		}
	}
	if checked < 20 {
		t.Errorf("only %d objects were checked", checked)
	}
}

func TestAlertmanagersConfigurationIsNeverRendered(t *testing.T) {
	files := clustertest.Rendered(t, planOf(t, "openshift_cluster_monitoring_operator_install=true",
		`openshift_cluster_monitoring_operator_alertmanager_config="{route: {receiver: a}, receivers: [{name: a, api_key: hunter2}]}"`))
	if secret := files["objects/openshift-monitoring/secret/alertmanager-main.yaml"]; !strings.Contains(secret, "alertmanager.yaml: ") ||
		strings.Contains(secret, "hunter2") {
		t.Error(secret)
	}
}

func TestCockpitAloneGivesItsPhaseAStepOnTheFirstMaster(t *testing.T) {
	all := planOf(t, "osm_use_cockpit=true", "openshift_deployment_type=openshift-enterprise", "oreg_auth_user=u",
		"oreg_auth_password=p").Phases()
	phase := all[slices.IndexFunc(all, func(p phases.Phase) bool { return p.Name == "master-additional" })]
	if !slices.Equal(phase.Hosts, []string{"m1.example.com"}) {
		t.Errorf("%+v", phase)
	}
}

func TestMonitoringGetsOnlyAProxyWithoutAPassword(t *testing.T) {
	for proxy, given := range map[string]bool{"http://proxy.example.com:3128": true, "http://u:hunter2@proxy.example.com:3128": false} {
		files := clustertest.Rendered(t, planOf(t, "openshift_cluster_monitoring_operator_install=true", "openshift_https_proxy="+proxy))
		if config := files["objects/openshift-monitoring/configmap/cluster-monitoring-config.yaml"]; strings.Contains(config,
			"proxy.example.com") != given {
			t.Errorf("%s gives:\n%s", proxy, config)
		}
	}
}
