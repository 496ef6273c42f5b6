package phases_test

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/phases"

	apps "github.com/openshift/api/apps/v1"

	oauth "github.com/openshift/api/oauth/v1"

	route "github.com/openshift/api/route/v1"

	kubeapps "k8s.io/api/apps/v1"

	batch "k8s.io/api/batch/v1"

	core "k8s.io/api/core/v1"

	rbac "k8s.io/api/rbac/v1"

	scheduling "k8s.io/api/scheduling/v1"

	strict "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
)

// The API drops a field that it does not know without a word.
func TestTheObjectsOfCatalogMetricsAndLoggingHaveOnlyKnownFields(t *testing.T) {
	const onInfra = "{'node-role.kubernetes.io/infra': 'true'}"
	plan, err := phases.Install(clustertest.Inventory(t,
		"openshift_enable_service_catalog=true", "ansible_service_broker_registry_user=reader",
		"ansible_service_broker_registry_password=opensesame",
		"openshift_https_proxy=http://user:opensesame@proxy.example.com:3128",
		"openshift_metrics_install_metrics=true", "openshift_metrics_storage_kind=hostpath", "openshift_metrics_cassandra_replicas=2",
		"openshift_metrics_cassandra_nodeselector="+onInfra, "openshift_logging_es_ops_pvc_size=1Gi",
		"openshift_logging_install_logging=true", "openshift_logging_use_ops=true", "openshift_logging_install_eventrouter=true",
		"openshift_logging_es_pvc_dynamic=true",
		"openshift_logging_es_nodeselector="+onInfra, "openshift_logging_es_ops_nodeselector="+onInfra,
	), phases.Options{})
	if err != nil {
		t.Fatal(err)
	}
	files, decoded := clustertest.Rendered(t, plan), 0
	for path, content := range files {
		if strings.Contains(content, "opensesame") {
			t.Errorf("%s shows the password", path)
		}
		var head struct{ Kind string }
		_ = yaml.Unmarshal([]byte(content), &head)
		into := map[string]any{
			"ClusterRole": new(rbac.ClusterRole), "ClusterRoleBinding": new(rbac.ClusterRoleBinding), "Role": new(rbac.Role),
			"RoleBinding": new(rbac.RoleBinding),
			"ConfigMap":   new(core.ConfigMap), "Service": new(core.Service), "Secret": new(core.Secret),
			"ReplicationController": new(core.ReplicationController),
			"PersistentVolume":      new(core.PersistentVolume), "PersistentVolumeClaim": new(core.PersistentVolumeClaim),
			"PriorityClass": new(scheduling.PriorityClass),
			"DaemonSet":     new(kubeapps.DaemonSet), "Job": new(batch.Job), "CronJob": new(batch.CronJob),
			"DeploymentConfig": new(apps.DeploymentConfig), "Route": new(route.Route), "OAuthClient": new(oauth.OAuthClient),
		}[head.Kind]
		if into == nil || !strings.HasPrefix(path, "objects/") {
			continue
		}
		decoded++
		asJSON, _ := yaml.YAMLToJSON([]byte(content))
		if unknown, err := strict.UnmarshalStrict(asJSON, into); err != nil || len(unknown) > 0 {
			t.Errorf("%s: %v %v", path, err, unknown)
		}
	}
	if decoded < 100 {
		t.Errorf("only %d objects were decoded", decoded)
	}
	for path, want := range map[string]string{
		"objects/openshift-ansible-service-broker/deploymentconfig/asb.yaml":     "name: site-proxy",
		"objects/openshift-logging/secret/site-proxy.yaml":                       "HTTPS_PROXY",
		"objects/persistentvolume/metrics-volume.yaml":                           "name: metrics-cassandra-1\n    namespace: openshift-infra",
		"objects/openshift-infra/persistentvolumeclaim/metrics-cassandra-1.yaml": `storageClassName: ""`,
		"objects/openshift-infra/persistentvolumeclaim/metrics-cassandra-2.yaml": "shiftctl.io/add-on: metrics",
	} {
		if !strings.Contains(files[path], want) {
			t.Errorf("no %q in %s:\n%s", want, path, files[path])
		}
	}
}
