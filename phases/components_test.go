package phases_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/shiftctl/shiftctl/internal/addon/catalog"
	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/addon/monitoring"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/step"
)

func objectIn(resources []engine.Resource) api.Object {
	for _, wanted := range resources {
		if object, ok := wanted.(api.Object); ok {
			return object
		}
	}
	return api.Object{}
}

func TestARegistryKeepsItsImages(t *testing.T) {
	t.Parallel()
	const managed, kind = "openshift_hosted_manage_registry=true", "openshift_hosted_registry_storage_kind="
	c := newCluster(t)
	registryRef := kube.Ref{Kind: "DeploymentConfig", Namespace: layout.RegistryNamespace, Name: layout.RegistryName}
	node := func(name string) string {
		return `{"metadata": {"name": "` + name + `", "labels": {"node-role.kubernetes.io/infra": "true", "kubernetes.io/hostname": "` + name +
			`"}}}`
	}
	c.put(kube.Ref{Kind: "Node"}, `{"items": [`+node(firstMaster)+","+node(secondMaster)+`]}`)
	c.put(kube.Ref{Kind: "PersistentVolume"},
		`{"items": [{"metadata": {"name": "registry-node-volume", "annotations": {"shiftctl.io/node": "`+secondMaster+`"}}}]}`)
	learn := func(lines ...string) (api.Object, string) {
		c.succeed(install, onlyInit, append(lines, managed)...)
		d := objectIn(c.wanted("hosted/registry@", registryRef.String()))
		return d, string(render.YAML(d.Want))
	}
	if _, got := learn(); !strings.Contains(got, "claimName: registry-node-claim") ||
		!strings.Contains(got, "kubernetes.io/hostname: "+secondMaster) {
		t.Errorf("a new registry is not pinned to its volume's node:\n%s", got)
	}

	c.put(registryRef, `{"metadata": {"annotations": {"`+render.RegistryStorageAnnotation+`": "no lasting storage"}}}`)
	c.put(kube.Ref{Kind: "Pod", Namespace: "default", Name: "r"},
		`{"metadata": {"namespace": "default", "labels": {"docker-registry": "default"}},
		"spec": {"nodeName": "`+firstMaster+`", "volumes": [{"name": "registry-storage", "emptyDir": {}}]}}`)
	d, got := learn()
	if wantRefusal(t, "by default", d.Frozen, "kubernetes.io/hostname="+firstMaster); !strings.Contains(got, "emptyDir") {
		t.Errorf("an existing registry is given other storage:\n%s", got)
	}
	d, _ = learn(kind + "emptydir")
	wantRefusal(t, "emptydir", d.Frozen, "")
	d, _ = learn(kind+"hostpath", "openshift_hosted_registry_selector=kubernetes.io/hostname="+secondMaster)
	wantRefusal(t, "on another node", d.Frozen, "stores its images inside its pod")
}

func TestMonitoringThatRunsKeepsItsStorage(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.put(kube.Ref{Kind: "StatefulSet", Namespace: monitoring.Namespace, Name: "prometheus-k8s"}, `{"spec": {}}`)
	c.succeed(install, onlyInit, "openshift_cluster_monitoring_operator_install=true")
	data, _ := objectIn(c.wanted("monitoring/the monitoring operator", "cluster-monitoring-config")).Want["data"].(map[string]any)
	var config map[string]struct{ VolumeClaimTemplate any }
	c.must(yaml.Unmarshal(fmt.Append(nil, data["config.yaml"]), &config))
	if config["prometheusK8s"].VolumeClaimTemplate != nil || config["alertmanagerMain"].VolumeClaimTemplate == nil {
		t.Error(data)
	}
}

func TestElasticsearchKeepsItsMembersAndGetsNoRival(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	member := func(name, claim string) string {
		return `{"metadata": {"name": "` + name +
			`"}, "spec": {"template": {"spec": {"volumes": [{}, {"persistentVolumeClaim": {"claimName": "` + claim + `"}}]}}}}`
	}
	begin := func() {
		c.succeed(install, onlyInit, "openshift_logging_install_logging=true", "openshift_logging_es_cluster_size=3",
			"openshift_logging_es_pvc_size=1Gi",
			"openshift_logging_es_nodeselector={'node-role.kubernetes.io/infra': 'true'}")
	}
	rival := func() error {
		_, err := c.wanted("logging/the project", "the existing logging installation")[0].Observe(t.Context())
		return err
	}
	begin()
	c.put(kube.Ref{Kind: "DeploymentConfig", Namespace: logging.Namespace},
		`{"items": [`+member("logging-es-data-master-aq2w3e4r", "logs-1")+","+member("logging-es-data-master-z9x8c7v6", "logs-0")+`]}`)
	wantRefusal(t, "unseen by init", rival(), "logging-es-data-master-z9x8c7v6")

	begin()
	wantRefusal(t, "once they are known", rival(), "")
	for i, want := range [][2]string{{"z9x8c7v6", "logs-0"}, {"aq2w3e4r", "logs-1"}, {"2", "logging-es-2"}} {
		got := string(render.YAML(objectIn(c.wanted("logging/Elasticsearch@",
			"DeploymentConfig openshift-logging/logging-es-data-master-"+want[0])).Want))
		if !strings.Contains(got, "name: logging-es-data-master-"+want[0]+"\n") || !strings.Contains(got, "claimName: "+want[1]+"\n") {
			t.Errorf("member %d is not %q:\n%s", i, want, got)
		}
	}

	c.put(kube.Ref{Kind: "DaemonSet"}, `{"items": [{"metadata": {"namespace": "logging", "name": "logging-fluentd"}}]}`)
	wantRefusal(t, "elsewhere", rival(), "logging runs in the project logging")
}

func TestAnAdoptedBrokerFollowsTheImageTag(t *testing.T) {
	t.Parallel()
	// The first entry has keys that shiftctl leaves out, and the last is the operator's.
	const found = `registry:
- {name: rh, type: rhcc, tag: TAG, url: "https://registry.redhat.io", org: null, white_list: [".*-apb$"],
   black_list: [".*automation-broker-apb$"], auth_type: secret, auth_name: asb-registry-auth}
- {name: localregistry, type: local_openshift, white_list: [], namespaces: [openshift]}
- {name: ours, type: quay, tag: 1.10}
`
	for tag, conflict := range map[string]string{"v3.11.100": "", "pinned": "registry.rh.tag"} {
		c := newBareCluster(t, "openshift_deployment_type=openshift-enterprise", "oreg_auth_user=u", "oreg_auth_password=made-up")
		ref := kube.Ref{Kind: "ConfigMap", Namespace: catalog.AnsibleBrokerNamespace, Name: "broker-config"}
		data := render.Object{"broker-config": strings.Replace(found, "TAG", tag, 1)}
		c.store.Objects[ref.Path()] = render.Object{"metadata": render.Object{"name": ref.Name}, "data": data}
		config := func(lines ...string) engine.Resource {
			c.succeed(install, onlyInit, append(lines, "openshift_enable_service_catalog=true")...)
			c.live.API.Client = c.api.Client
			return c.wanted("service-catalog/the Ansible broker", ref.String())[0]
		}
		if err := step.Ensure(t.Context(), api.Adopted(config("openshift_image_tag=v3.11.100"))); err != nil {
			t.Fatal(err)
		}
		err := step.Ensure(t.Context(), config("openshift_image_tag=v3.11.117", "ansible_service_broker_registry_organization=shop"))
		if wantRefusal(t, tag, err, conflict); conflict == "" {
			text := fmt.Sprint(data["broker-config"])
			c.wantSaid(text, "- {name: rh, type: rhcc, tag: v3.11.117,", "org: shop", "\n- {name: localregistry",
				"{name: ours, type: quay, tag: 1.10}")
		}
	}
}

func TestASelectorIsLookedForBeforeItsCronJobIsMade(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.store.Texts[kube.Ref{Kind: "Node"}.Path()] = `{"items": []}`
	said := c.run(install, steps("logging/Curator"), "openshift_logging_install_logging=true",
		"openshift_logging_elasticsearch_storage_type=emptydir",
		"openshift_logging_es_nodeselector=node-role.kubernetes.io/infra=true",
		"openshift_logging_curator_nodeselector=kubernetes.io/hostname=absent")
	c.wantOutcome(said, "logging-curator has the node selector kubernetes.io/hostname=absent, which matches no node")
}

// Each pair is from the source of the second's program, which does not become ready without the first.
func TestNoPodIsAwaitedBeforeWhatItsReadinessNeeds(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.put(kube.Ref{Kind: "Namespace", Name: layout.InfraNamespace}, `{"metadata": {"annotations": {"openshift.io/sa.scc.uid-range": "1000/10",
		"openshift.io/sa.scc.supplemental-groups": "1000/10", "openshift.io/sa.scc.mcs": "s0:c1,c0"}}}`)
	c.succeed(install, onlyInit, "openshift_enable_service_catalog=true", "openshift_metrics_install_metrics=true",
		"openshift_metrics_cassandra_replicas=3", "openshift_metrics_cassandra_storage_type=emptydir")
	stepOf, needs := map[string]engine.Need{}, map[engine.Need][]engine.Need{}
	for _, phase := range c.laidOut {
		for _, laidOut := range phase.Steps {
			if phase.Name != "service-catalog" && phase.Name != "metrics" {
				continue
			}
			resources, err := step.Resources(t.Context(), laidOut)
			c.must(err)
			id := step.ID{Phase: phase.Name, Name: laidOut.Name}.On(laidOut.Host)
			needs[id] = laidOut.Needs
			for _, wanted := range resources {
				stepOf[wanted.ID()] = id
			}
		}
	}
	const metrics = "ReplicationController openshift-infra/"
	for _, chain := range [][]string{
		{
			"DaemonSet kube-service-catalog/apiserver", "APIService v1beta1.servicecatalog.k8s.io",
			"DaemonSet kube-service-catalog/controller-manager",
		},
		{
			metrics + "hawkular-cassandra-1", metrics + "hawkular-cassandra-2", metrics + "hawkular-cassandra-3", metrics + "hawkular-metrics",
			metrics + "heapster",
		},
	} {
		for i, later := range chain[1:] {
			if !slices.Contains(needs[stepOf[later]], stepOf[chain[i]]) {
				t.Errorf("%s, in %v, does not wait for %s, in %v", later, stepOf[later], chain[i], stepOf[chain[i]])
			}
		}
	}
}
