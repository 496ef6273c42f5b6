package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

const monitoringSetting = "openshift_cluster_monitoring_operator_"

func TestClusterConsolesAndOperators(t *testing.T) {
	const image = placeholderImage + ":v3.11"
	b := newLoneMaster(t, "openshift_web_console_install=true", "openshift_console_install=true", "openshift_metrics_server_install=true",
		"openshift_enable_olm=true", "olm_operator_image="+image, "olm_catalog_operator_image="+image,
		"openshift_node_problem_detector_install=true", "openshift_node_problem_detector_image="+image)
	labtest.RequirePrograms(t, artifact.WebConsole, artifact.Console)
	b.steps(t, []step{
		{"an API that does not answer is named, and the rest is installed", (*bastion).installConsolesAndOperators},
		{"pods and secrets fit together", (*bastion).consolesAndOperatorsFit},
		{"with that API out of the way, a re-run changes nothing", (*bastion).consolesAndOperatorsRest},
		{"a change reaches the consoles, and a hand edit survives it", (*bastion).changeConsoles},
		{"a crashing image and a missing class are named", (*bastion).consolesAndOperatorsFail},
	})
}

func (o outcome) wantAmongStatuses(t *testing.T, want ...string) {
	t.Helper()
	for _, status := range want {
		if !slices.Contains(strings.Fields(o.statuses()), status) {
			t.Errorf("no %s in %s: %+v", status, o.statuses(), o.failures())
		}
	}
}

func (b *bastion) installConsolesAndOperators(t *testing.T) {
	b.install(t, 0, "--check")
	o := b.install(t, 2)
	o.wantAmongStatuses(t, "web-console:Complete", "console:Complete", "olm:Complete", "metrics-server:Failed", "node-join:Complete",
		"node-problem-detector:Complete")
	o.wantFailures(t, 1, "metrics-server is running, but the API server cannot reach it", "FailedDiscoveryCheck")
}

func (b *bastion) consolesAndOperatorsFit(t *testing.T) {
	b.wantOn(t, "master1",
		`oc get pods --all-namespaces -o \
			jsonpath='{range .items[*]}{.spec.containers[0].name}:{.status.phase}:{.metadata.annotations.openshift\.io/scc}{"\n"}{end}' |
		grep -E 'console|operator|metrics|detector' | sort | xargs`,
		"catalog-operator:Running:anyuid console:Running:restricted "+
			"metrics-server:Running:restricted node-problem-detector:Running:privileged "+
			"olm-operator:Running:anyuid webconsole:Running:restricted")
	b.on(t, "master1", `set -e
		secret=$(oc get -n openshift-console secret console-oauth-config -o jsonpath='{.data.clientSecret}' | base64 -d)
		[ ${#secret} = 32 ]; [ "$secret" = "$(oc get oauthclient openshift-console -o jsonpath='{.secret}')" ]
		oc get apiservice v1beta1.metrics.k8s.io -o jsonpath='{.spec.caBundle}' | base64 -d > /tmp/ca.crt
		oc get -n openshift-metrics-server secret metrics-server-certs -o jsonpath='{.data.tls\.crt}' | base64 -d |
			openssl verify -CAfile /tmp/ca.crt -purpose sslserver -verify_hostname metrics-server.openshift-metrics-server.svc`)
	// The API redirects only once it has read the web console's configuration.
	b.until(t,
		`curl -sk -H 'Accept: text/html' -o /dev/null -w '%{redirect_url}' https://master1.lab.example:8443/ | grep -x `+
			`https://master1.lab.example:8443/console/`)
	const subscription = `echo '{"apiVersion": "operators.coreos.com/v1alpha1", "kind": "Subscription", "metadata": {"name": "s"}, "spec": ` +
		`{"name": "etcd"SOURCE}}' | oc create -n default -f -`
	b.on(t, "master1", strings.Replace(subscription, "SOURCE", "", 1)+` 2>&1 | grep 'spec.source in body is required'`)
	b.on(t, "master1", strings.Replace(subscription, "SOURCE", `, "source": "own"`, 1))
}

func (b *bastion) consolesAndOperatorsRest(t *testing.T) {
	b.install(t, 0, "--check").wantNoChange(t)
	// An API that has no service counts as available.
	b.on(t, "master1", `oc patch apiservice v1beta1.metrics.k8s.io --type merge -p '{"spec": {"service": null, "caBundle": null}}'`)
	o := b.install(t, 0)
	o.wantAmongStatuses(t, "metrics-server:Complete", "verify:Complete")
	o.wantNoChange(t)
}

func (b *bastion) changeConsoles(t *testing.T) {
	b.on(t, "master1",
		`oc get -n openshift-web-console configmap webconsole-config -o yaml | sed 's/^      inactivityTimeoutMinutes: `+
			`0/      inactivityTimeoutMinutes: 7/' | oc replace -f -`)
	pair := pkitest.Issue(t, pkitest.Issue(t, nil, "root", pkitest.Authority()), "", pkitest.Server("admin.example.com"))
	change := []string{
		"--phase", "web-console,console", "-e", "openshift_console_hostname=admin.example.com",
		"-e", "openshift_console_cert=" + b.write(t, "admin.crt", string(pair.Cert)), "-e",
		"openshift_console_key=" + b.write(t, "admin.key", string(pair.Key)),
	}
	o := b.install(t, 0, append(change, "--yes", "--diff", "-v")...)
	if strings.Contains(o.progress+o.summary, strings.Split(string(pair.Key), "\n")[1]) {
		t.Error("the route's key is shown")
	}
	b.wantOn(t, "master1",
		`oc get -n openshift-web-console configmap webconsole-config -o jsonpath='{.data.*}' | grep -E 'adminConsole|inactivity' | xargs`,
		"adminConsolePublicURL: https://admin.example.com/ inactivityTimeoutMinutes: 7")
	b.wantOn(t, "master1", `oc get -n openshift-console route console -o jsonpath='{.spec.host} {.spec.tls.key}'`,
		"admin.example.com "+strings.TrimSpace(string(pair.Key)))
	b.wantOn(t, "master1", `oc get -n openshift-console replicasets -o name | wc -l`, "2")
	b.install(t, 0, change...).wantNoChange(t)
}

func (b *bastion) consolesAndOperatorsFail(t *testing.T) {
	o := b.install(t, 2, "--yes", "--phase", "monitoring,web-console,olm", "-e", "openshift_web_console_image="+placeholderImage+":crashing",
		"-e", monitoringSetting+"install=true",
		"-e", monitoringSetting+"prometheus_storage_enabled=true", "-e", monitoringSetting+"prometheus_storage_class_name=absent")
	o.wantAmongStatuses(t, "olm:Complete")
	o.wantFailureWith(t, "webconsole", "keeps exiting")
	o.wantFailureWith(t, "there is no storage class absent", "prometheus_storage_class_name")
}
