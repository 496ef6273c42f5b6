package e2e

import (
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/pki/pkitest"
)

func TestClusterHosted(t *testing.T) {
	newDefaultBastion(t).steps(t, []step{
		{"the network, the routers, the registry and the examples are installed", (*bastion).hostedInstall},
		{"bug 1615337: all agree on the registry's name", (*bastion).registryNameAgrees},
		{"every template makes objects that the API admits", (*bastion).templatesInstantiate},
		{"a second run changes nothing, and keeps hand edits", (*bastion).hostedAgain},
		{"the operator's certificates replace the cluster's own", (*bastion).hostedCertificates},
	})
}

const withoutVerify = "--skip-phase=verify"

func (b *bastion) hostedInventory(t *testing.T, more ...string) {
	b.write(t, "hosts", b.Inventory()+"\n[OSEv3:vars]\n"+strings.Join(append([]string{
		"openshift_enable_service_catalog=false", monitoringSetting + "install=false", "openshift_console_install=false",
		"openshift_web_console_install=false",
		"openshift_hosted_manage_registry_console=false", "openshift_use_manageiq=true",
		"openshift_master_default_subdomain=apps.example.com", "openshift_hosted_registry_storage_kind=hostpath",
		"openshift_project_request_template_manage=true", "osm_project_request_template=default/project-request",
		"openshift_additional_projects={'team': {'default_node_selector': 'node-role.kubernetes.io/compute=true'}}",
		"openshift_hosted_routers=[{'name': 'router', 'selector': 'node-role.kubernetes.io/infra=true'}, " +
			"{'name': 'shard', 'namespace': 'edge', 'selector': 'node-role.kubernetes.io/compute=true', 'edits': " +
			"[{'action': 'append', 'key': 'spec.template.spec.containers[0].env', 'value': {'name': 'ROUTE_LABELS', 'value': 'shard=a'}}]}]",
	}, more...), "\n")+"\n")
}

func (b *bastion) hostedInstall(t *testing.T) {
	b.hostedInventory(t)
	b.install(t, 0)
	b.wantOn(t, "master1",
		`oc get dc --all-namespaces -o jsonpath='{range .items[*]}{.metadata.name}:{.status.latestVersion}:{.status.readyReplicas} {end}'`,
		"docker-registry:1:1 router:1:1 shard:1:2")
	b.wantOn(t, "master1", `oc get ds -n openshift-sdn -o jsonpath='{.items[*].status.numberReady}'; echo; oc get hostsubnets -o name | wc -l`,
		"3 3\n3")
	b.wantOn(t, "master1", `oc get pvc -n default -o jsonpath='{.items[*].status.phase}'; echo
		[ "$(stat -c %u /var/lib/openshift_volumes)" = "$(oc get pods -n default -l docker-registry -o jsonpath='{..runAsUser}')" ] &&
			echo writable`, "Bound\nwritable")
}

// served prints a certificate's names if a node's trust accepts it.
const served = `served() { oc get secret -n default "$1" -o "jsonpath={.data.$2}" | base64 -d > /tmp/served.crt
	openssl verify -CAfile "$3" /tmp/served.crt > /dev/null && openssl x509 -in /tmp/served.crt -noout -text | grep -o 'DNS:[^,]*' |
		cut -c 5- | sort | xargs; }; `

func (b *bastion) registryNameAgrees(t *testing.T) {
	address := b.on(t, "master1", `oc get service -n default docker-registry -o jsonpath='{.spec.clusterIP}'`)
	b.wantOn(t, "master1",
		served+`served registry-certificates 'registry\.crt' /etc/docker/certs.d/docker-registry.default.svc:5000/node-client-ca.crt`,
		address+" docker-registry-default.apps.example.com docker-registry.default.svc docker-registry.default.svc.cluster.local")
	b.wantOn(t, "master1",
		`oc get is -n openshift nodejs -o jsonpath='{.status.dockerImageRepository}'; echo; `+
			`oc set env -n default dc/docker-registry --list | grep -c '=docker-registry.default.svc:5000$'`,
		"docker-registry.default.svc:5000/openshift/nodejs\n2")
	b.wantOn(t, "master1", served+`served router-certs 'tls\.crt' /etc/origin/master/ca.crt`, "*.apps.example.com apps.example.com")
}

func (b *bastion) templatesInstantiate(t *testing.T) {
	b.wantOn(t, "master1", `set -e -o pipefail
		for name in $(oc get templates -n openshift -o jsonpath='{.items[*].metadata.name}'); do
			oc new-project "try-$name" --skip-config-write > /dev/null
			oc process "openshift//$name" -n "try-$name" | oc create -n "try-$name" -f - > /dev/null
			oc delete project "try-$name" --wait=false
		done | wc -l`, "12")
}

func (b *bastion) hostedAgain(t *testing.T) {
	b.on(t, "master1", `oc annotate -n default dc/router owner=ops && oc scale -n edge dc/shard --replicas=1`)
	b.install(t, 0, withoutVerify).wantNoChange(t)
	b.install(t, 2, withoutVerify, "--yes", "-e", "openshift_hosted_registry_storage_kind=").wantFailures(t, 1,
		"the registry's images are in the claim registry-claim")
	b.install(t, 0, withoutVerify, "-e", "openshift_examples_load_rhel=true")
	b.wantOn(t, "master1", `oc get is -n openshift postgresql -o jsonpath='{.spec.tags[0].from.name}'`,
		"registry.redhat.io/rhscl/postgresql-10-rhel7:latest")
}

func (b *bastion) hostedCertificates(t *testing.T) {
	ca := pkitest.Issue(t, nil, "site", pkitest.Authority())
	pair := pkitest.Issue(t, ca, "", pkitest.Server("*.apps.example.com"))
	files := "={'certfile': '" + b.write(t, "apps.crt", string(pair.Cert)) + "', 'keyfile': '" + b.write(t, "apps.key", string(pair.Key)) +
		"', 'cafile': '" + b.write(t, "ca.crt", string(ca.Cert)) + "'}"
	b.hostedInventory(t, "openshift_hosted_router_certificate"+files, "openshift_hosted_registry_routecertificates"+files,
		"openshift_hosted_registry_routetermination=reencrypt")
	const api = "docker ps --quiet --filter name=k8s_api"
	before := b.on(t, "master1", api)
	b.install(t, 1, withoutVerify).wantFailures(t, 1, "tls.crt", "--yes")
	if o := b.install(t, 0, withoutVerify, "--yes", "--diff"); strings.Contains(o.progress, "PRIVATE KEY") {
		t.Error("a key is shown")
	}
	b.wantOn(t, "master1", served+`served router-certs 'tls\.crt' /etc/origin/master/named_certificates/router-ca.crt
		oc get -n default dc/router route/docker-registry -o jsonpath='{..latestVersion} {..termination}'`, "*.apps.example.com\n2 reencrypt")
	b.wantOn(t, "master1", api, before)
	b.hostedInventory(t)
	b.install(t, 0, withoutVerify, "--yes")
	b.install(t, 0, withoutVerify, "--check").wantNoChange(t)
	b.registryNameAgrees(t)
}
