package e2e

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

// newLoneMaster has the real servers on one host, with further variables.
func newLoneMaster(t *testing.T, variables ...string) *bastion {
	t.Helper()
	options := clusterHosts
	options.Hosts = []string{"master1"}
	b := newBastion(t, options)
	b.requireRealServers(t)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1"}, variables...)
	return b
}

// wantAdmitted checks a project's running pods, each as its first container's name and its constraint.
func (b *bastion) wantAdmitted(t *testing.T, project, want string) {
	t.Helper()
	b.until(t, `! oc get pods -n `+project+` --no-headers | grep -q 'Terminating\|-deploy '`)
	b.wantOn(t, "master1", `oc get pods -n `+project+
		` --field-selector status.phase=Running -o jsonpath='{range `+
		`.items[*]}{.spec.containers[0].name}:{.metadata.annotations.openshift\.io/scc}{"\n"}{end}' | sort | xargs`, want)
}

func (o outcome) wantSaid(t *testing.T, phrase string) {
	t.Helper()
	if !strings.Contains(o.progress, phrase) {
		t.Errorf("no %q in:\n%s", phrase, o.progress)
	}
}

func TestClusterServiceCatalog(t *testing.T) {
	b := newLoneMaster(t, "openshift_enable_service_catalog=true", "openshift_web_console_install=true",
		"ansible_service_broker_registry_user=reader", "ansible_service_broker_registry_password=opensesame",
		"openshift_hosted_etcd_storage_kind=hostpath", "openshift_hosted_etcd_storage_create_pvc=true",
	)
	labtest.RequirePrograms(t, artifact.Catalog, artifact.TemplateBroker, artifact.AnsibleBroker, artifact.WebConsole)
	b.steps(t, []step{
		{"its pods run, and a second run changes nothing", (*bastion).catalogInstall},
		{"switched off, it is left running", func(b *bastion, t *testing.T) {
			run := b.install(t, 0, "-e", "openshift_enable_service_catalog=false")
			run.wantNoChange(t)
			run.wantSaid(t, "service-catalog is disabled in the inventory, but is still running")
		}},
		{"an uninstall asks, removes it and keeps its data", (*bastion).catalogUninstall},
		{"an add-on without data goes with its project, and comes back", func(b *bastion, t *testing.T) {
			b.run(t, 0, "uninstall", "--phase", "web-console", "--yes")
			b.on(t, "master1", `! oc get namespace openshift-web-console`)
			b.install(t, 0, "--phase", "web-console")
		}},
	})
}

func (b *bastion) catalogInstall(t *testing.T) {
	b.install(t, 0)
	b.wantAdmitted(t, "kube-service-catalog", "apiserver:hostmount-anyuid controller-manager:restricted")
	b.wantAdmitted(t, "openshift-template-service-broker", "c:restricted")
	b.wantAdmitted(t, "openshift-ansible-service-broker", "asb:restricted")
	b.wantOn(t, "master1", `oc get pvc -n openshift-ansible-service-broker etcd-claim -o jsonpath='{.status.phase}'`, "Bound")
	b.install(t, 0).wantNoChange(t)
}

func (b *bastion) catalogUninstall(t *testing.T) {
	b.run(t, 1, "uninstall", "--phase", "service-catalog").wantFailures(t, 1, "--yes", "delete DaemonSet kube-service-catalog/apiserver")
	b.wantAdmitted(t, "openshift-template-service-broker", "c:restricted")
	b.run(t, 0, "uninstall", "--phase", "service-catalog", "--yes").wantSaid(t, "kept, together with claims")
	b.until(t, `! oc get pods --all-namespaces | grep 'service-catalog\|service-broker'`)
	b.on(t, "master1", `! oc get apiservice v1beta1.servicecatalog.k8s.io && ! oc get scc hostmount-anyuid -o yaml | grep service-catalog &&
		oc get crd bundles.automationbroker.io && oc get pvc -n openshift-ansible-service-broker etcd-claim`)
	b.run(t, 0, "uninstall", "--phase", "service-catalog").wantNoChange(t)
}
