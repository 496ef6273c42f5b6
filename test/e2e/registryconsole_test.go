package e2e

import (
	"strings"
	"testing"
)

func TestImitatedRegistryConsoleAndNFS(t *testing.T) {
	options := imitatedHosts
	options.Hosts = []string{"master1"}
	b := newBastion(t, options)
	b.requireRealServers(t)
	image := b.placeholderImage("v3.11")
	b.arrange(t, roles{"masters": "master1", "etcd": "master1"},
		// Servers that were built without their version would name the deployer's image without a tag.
		"oreg_url="+strings.Replace(image, "placeholder", "${component}", 1),
		"openshift_hosted_manage_registry=true", "openshift_hosted_manage_registry_console=true", "openshift_cockpit_deployer_image="+image,
		"openshift_hosted_registry_storage_kind=nfs", "[nfs]", "master1.lab.example")
	b.on(t, "master1", mockNFSServer)
	b.install(t, 0, withoutVerify).wantAmongStatuses(t, "nfs:Complete", "hosted:Complete")
	b.wantOn(t, "master1", `oc get pods -n default -l name=registry-console -o jsonpath='{.items[*].metadata.annotations.openshift\.io/scc} '
		oc get oauthclient cockpit-oauth-client -o jsonpath='{.secret}' | wc -c`, "restricted 32")
	b.wantOn(t, "master1", `oc get pv registry-volume -o jsonpath='{.status.phase} {.spec.nfs.server}:{.spec.nfs.path} '; grep registry /etc/exports.d/*`,
		`Bound master1.lab.example:/exports/registry "/exports/registry" *(rw,root_squash)`)
	b.install(t, 0, withoutVerify).wantNoChange(t)
}
