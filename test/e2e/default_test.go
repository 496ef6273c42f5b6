package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// newDefaultBastion has an inventory that leaves on all that OPENSHIFT_BIN has the programs for.
func newDefaultBastion(t *testing.T, needed ...artifact.Program) *bastion {
	t.Helper()
	options := lab.Options{Defaults: true}
	labtest.Require(t, options)
	labtest.RequirePrograms(t, append(needed, artifact.SDN, artifact.Router, artifact.Registry)...)
	return newBastion(t, options)
}

// TestClusterDefault follows the install that an inventory gets when it turns nothing off.
func TestClusterDefault(t *testing.T) {
	newDefaultBastion(t, artifact.WebConsole, artifact.Console, artifact.Monitoring, artifact.Catalog, artifact.TemplateBroker,
		artifact.AnsibleBroker).steps(t, []step{
		{"every phase that is on completes", (*bastion).defaultInstall},
		{"a second run changes and restarts nothing", (*bastion).quietInstall},
		{"both consoles answer", (*bastion).consolesAnswer},
		{"pods on two nodes talk", func(b *bastion, t *testing.T) {
			b.serve(t, "one", "node1")
			b.serve(t, "two", "node2")
			b.wantTalk(t, "one", "two")
		}},
		{"bug 1615337: a build is pushed, pulled elsewhere, and served", (*bastion).buildAndServe},
		{"the catalog provisions a template", (*bastion).provisionFromCatalog},
		{"all of it survives a reboot of every host", (*bastion).rebootAll},
	})
}

func TestClusterMultitenant(t *testing.T) {
	b := newDefaultBastion(t)
	b.write(t, "hosts", b.Inventory()+"os_sdn_network_plugin_name=redhat/openshift-ovs-multitenant\n")
	b.steps(t, []step{
		{"every phase that is on completes", (*bastion).defaultInstall},
		{"a second run changes and restarts nothing", (*bastion).quietInstall},
		{"two projects cannot talk until they are joined", func(b *bastion, t *testing.T) {
			b.serve(t, "one", "node1")
			b.serve(t, "two", "node2")
			b.serve(t, "default", "node1")
			b.wantTalk(t, "default", "two")
			b.wantTalk(t, "default", "one")
			b.wantOn(t, "master1", request("one", "two")+` 2> /dev/null; echo "curl: $?"`, "curl: 28")
			b.on(t, "master1", "oc adm pod-network join-projects --to=one two")
			b.wantTalk(t, "one", "two")
		}},
		{"the catalog provisions a template", (*bastion).provisionFromCatalog},
	})
}

func (b *bastion) defaultInstall(t *testing.T) {
	statuses := b.install(t, 0).statuses()
	if strings.Count(statuses, ":") != strings.Count(statuses, ":Complete") || !strings.HasSuffix(statuses, " verify:Complete") {
		t.Fatalf("statuses: %s", statuses)
	}
	t.Log(statuses)
	b.wantNodes(t, "master1", "master1 node1 node2")
	// The monitoring operator goes on making pods after the install has ended. These are its last.
	if strings.Contains(statuses, "monitoring:") {
		b.until(t, "oc get -n openshift-monitoring deployment kube-state-metrics -o jsonpath={.status.readyReplicas} | grep -x 1")
	}
	b.awaitFindings(t, nil)
}

func (b *bastion) quietInstall(t *testing.T) {
	// The kubelet removes the containers that have ended, such as the deployers'.
	running := func() []string {
		return slices.DeleteFunc(strings.Split(b.processes(t), "\n"), func(line string) bool { return strings.HasSuffix(line, " Exited") })
	}
	before := running()
	b.install(t, 0).wantNoChange(t)
	if diff := cmp.Diff(before, running()); diff != "" {
		t.Errorf("something has restarted:\n%s", diff)
	}
}

func (b *bastion) consolesAnswer(t *testing.T) {
	labtest.RequirePrograms(t, artifact.WebConsole, artifact.Console)
	const curl = "curl --silent --show-error --fail --cacert /etc/origin/master/ca.crt "
	b.until(t, curl+"https://master1.lab.example:8443/console/config.js | grep -F https://console."+site.AppsDomain)
	// The API shows its login page only to a client that it knows, with an address to return to that it knows.
	b.until(t, curl+"--location https://console."+site.AppsDomain+"/auth/login | grep -F 'name=\"password\"'")
}

// serve runs a pod and a service, both named web, that answer with the pod's name.
func (b *bastion) serve(t *testing.T, project, node string) {
	t.Helper()
	b.on(t, "master1", `oc get namespace `+project+` || oc adm new-project `+project+` --node-selector=
		oc create -n `+project+` service clusterip web --tcp=8080`)
	b.until(t, `oc run -n `+project+` web --labels=app=web --generator=run-pod/v1 --image=`+site.AppBuilder+
		` --overrides='{"apiVersion": "v1", "spec": {"nodeName": "`+site.Host(node).FQDN()+`"}}' -- serve 8080 /etc/hostname`)
	b.until(t, `oc get -n `+project+` endpoints web -o jsonpath='{.subsets[0].addresses[0].ip}' | grep .`)
}

// request is from one project's pod to the address of another's.
func request(from, to string) string {
	return `oc exec -n ` + from + ` web -- curl --silent --max-time 3 "http://$(oc get -n ` + to +
		` pod web -o jsonpath={.status.podIP}):8080/"`
}

func (b *bastion) wantTalk(t *testing.T, from, to string) {
	t.Helper()
	b.until(t, request(from, to)+" | grep -x web")
	b.until(t, `oc exec -n `+from+` web -- curl --silent --max-time 3 http://web.`+to+`.svc:8080/ | grep -x web`)
}

const builtApp = "curl --silent --max-time 3 http://app-built." + site.AppsDomain + "/ | grep -Fx '" + site.AppPage + "'"

// build makes the image built/app, on node1.
func (b *bastion) build(t *testing.T) {
	t.Helper()
	b.on(t, "master1", `oc create namespace built
		oc create secret generic mirror -n built --type=kubernetes.io/dockerconfigjson --from-file=.dockerconfigjson=/root/.docker/config.json
		oc adm cordon node2.lab.example`)
	b.until(t, "oc secrets link -n built builder mirror && oc import-image pages -n built --confirm --from="+site.AppBuilder)
	b.on(t, "master1", "oc new-build -n built --name=app --strategy=source pages~"+site.AppSource)
	b.until(t, "oc get -n built build app-1 -o jsonpath={.status.phase} | grep -xE 'Complete|Failed|Error'")
	if phase := b.on(t, "master1", "oc get -n built build app-1 -o jsonpath={.status.phase}"); phase != "Complete" {
		t.Fatalf("the build is %s:\n%s", phase, b.on(t, "master1", "oc logs -n built build/app-1 | tail"))
	}
	b.wantOn(t, "master1", "oc get -n built pod app-1-build -o jsonpath={.spec.nodeName}", "node1.lab.example")
	b.on(t, "master1", "oc adm uncordon node2.lab.example")
}

// buildAndServe runs the result on node2.
func (b *bastion) buildAndServe(t *testing.T) {
	b.build(t)
	b.on(t, "master1", "oc adm cordon node1.lab.example && oc new-app -n built -i app && oc expose -n built service app")
	defer b.on(t, "master1", "oc adm uncordon node1.lab.example")
	reported := b.on(t, "master1", "oc get -n built imagestreamtag app:latest -o jsonpath={.image.dockerImageReference}")
	if !strings.HasPrefix(reported, "docker-registry.default.svc:5000/built/app@sha256:") {
		t.Errorf("the image stream reports %s", reported)
	}
	b.until(t, builtApp)
	b.wantOn(t, "master1",
		"oc get -n built pod -l deploymentconfig=app -o jsonpath='{.items[*].spec.nodeName} {.items[*].spec.containers[0].image}'",
		"node2.lab.example "+reported)
}

// The template's only object needs no image, which the lab could not import.
const catalogOffer = `
apiVersion: template.openshift.io/v1
kind: Template
metadata: {name: greeting, namespace: openshift}
parameters: [{name: WORD, required: true}]
objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: greeting}, data: {word: "${WORD}"}}]
`

const catalogOrder = `
apiVersion: servicecatalog.k8s.io/v1beta1
kind: ServiceInstance
metadata: {name: greeting, namespace: ordered}
spec: {clusterServiceClassExternalName: greeting, clusterServicePlanExternalName: default, parameters: {WORD: hello}}
`

func offered(class string) string {
	return `oc get clusterserviceclasses -o jsonpath='{range .items[*]}{.spec.clusterServiceBrokerName}/{.spec.externalName} {end}' | grep ` +
		`-w template-service-broker/` + class
}

func (b *bastion) provisionFromCatalog(t *testing.T) {
	labtest.RequirePrograms(t, artifact.Catalog, artifact.TemplateBroker)
	b.until(t, offered("postgresql-persistent"))
	b.provisionOwnTemplate(t)
}

// provisionOwnTemplate needs none of the example templates.
func (b *bastion) provisionOwnTemplate(t *testing.T) {
	b.on(t, "master1", "oc create -f - <<< '"+catalogOffer+
		`' && oc patch clusterservicebroker template-service-broker --type=merge -p '{"spec": {"relistRequests": 1}}'`)
	b.until(t, offered("greeting"))

	const asDeveloper = "oc --config=/tmp/developer.kubeconfig "
	b.on(t, "master1", asDeveloper+"login https://master1.lab.example:8443 --certificate-authority=/etc/origin/master/ca.crt -u "+
		lab.DeveloperUser+" -p "+lab.DeveloperPassword+
		" && "+asDeveloper+"new-project ordered && "+asDeveloper+"create -f - <<< '"+catalogOrder+"'")
	b.until(t, "oc get -n ordered serviceinstance greeting -o jsonpath={.status.provisionStatus} | grep -x Provisioned")
	b.wantOn(t, "master1", "oc get -n ordered configmap greeting -o jsonpath={.data.word}", "hello")
	b.on(t, "master1", asDeveloper+"delete project ordered")
	b.until(t, "oc get namespace ordered 2>&1 | grep NotFound")
}

func (b *bastion) rebootAll(t *testing.T) {
	for _, host := range b.Hosts() {
		if err := b.Reboot(t.Context(), host); err != nil {
			t.Fatal(err)
		}
	}
	b.wantTalk(t, "one", "two")
	b.until(t, `! oc get pods --all-namespaces --no-headers | grep -v Completed | grep -vE ' ([0-9]+)/\1 +Running'`)
	b.awaitFindings(t, nil)
	b.install(t, 0).wantNoChange(t)
}
