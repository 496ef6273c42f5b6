package e2e

import (
	"os"
	"testing"
)

// TestClusterByPlaybooks installs as a user of openshift-ansible would. SHIFTCTL_PROGRAM names a packaged program to try.
func TestClusterByPlaybooks(t *testing.T) {
	b := newBastion(t, clusterHosts)
	if packaged := os.Getenv("SHIFTCTL_PROGRAM"); packaged != "" {
		b.shiftctl = packaged
	}
	b.steps(t, []step{
		{"the two playbooks make a cluster", (*bastion).installByPlaybooks},
		{"a quota is refused without XFS", (*bastion).quotaNeedsXFS},
	})
}

func TestClusterByTheMastersPlaybooks(t *testing.T) {
	options := clusterHosts
	options.Hosts = []string{"master1"}
	b := newBastion(t, options)
	b.arrange(t, roles{"masters": "master1", "etcd": "master1"})
	b.install(t, 0, withoutVerify)
	b.steps(t, []step{
		{"old named certificates are cleared", (*bastion).clearNamedCertificates},
		{"the approver approves a kubelet, and no user", (*bastion).approverApproves},
	})
}

func (b *bastion) installByPlaybooks(t *testing.T) {
	b.run(t, 0, "playbook", "playbooks/prerequisites.yml").wantAmongStatuses(t, "prerequisites:Complete", "runtime:Complete")
	b.wantOn(t, "master1", `systemctl is-active docker; ls /etc/origin/master/ca.crt 2> /dev/null | wc -l`, "active\n0")
	if got := b.run(t, 0, "playbook", "playbooks/byo/config.yml").statuses(); got != allComplete {
		t.Fatalf("statuses: %s", got)
	}
	b.wantThreeReadyNodes(t)
}

func (b *bastion) quotaNeedsXFS(t *testing.T) {
	const quota = "openshift_node_local_quota_per_fsgroup=512Mi"
	b.run(t, 2, "playbook", "playbooks/openshift-checks/pre-install.yml", "-e", quota).wantFailures(t, 3, "needs XFS")
}

func (b *bastion) clearNamedCertificates(t *testing.T) {
	b.on(t, "master1", `mkdir -m 700 /etc/origin/master/named_certificates && echo old > /etc/origin/master/named_certificates/old.crt`)
	b.run(t, 0, "playbook", "playbooks/openshift-master/config.yml", "-e", "openshift_master_overwrite_named_certificates=true")
	b.wantOn(t, "master1",
		`ls /etc/origin/master/named_certificates; cat /var/lib/shiftctl/backup/*/etc/origin/master/named_certificates/old.crt`, "old")
}

func (b *bastion) approverApproves(t *testing.T) {
	b.requireRealServers(t)
	args := []string{"playbooks/openshift-master/additional_config.yml", "-e", "openshift_master_bootstrap_auto_approve=true"}
	b.run(t, 0, "playbook", args...).wantAmongStatuses(t, "master-additional:Complete")
	b.run(t, 0, "playbook", args...).wantNoChange(t)
	b.until(t,
		`oc get pod -n openshift-infra bootstrap-autoapprover-0 -o jsonpath='{.spec.nodeName} {.status.phase}' | grep -qx `+
			`'master1.lab.example Running'`)

	b.on(t, "master1", `set -e; cd "$(mktemp -d)"
		request=$(openssl req -new -newkey rsa:2048 -nodes -keyout key -subj /O=system:nodes/CN=system:node:new.lab.example 2> /dev/null |
			base64 -w0)
		ask() {
			echo "{apiVersion: certificates.k8s.io/v1beta1, kind: CertificateSigningRequest, metadata: {name: $1}," \
				"spec: {request: $request, usages: [server auth]}}" | sed '1i ---' | oc create -f - "${@:2}" > /dev/null
		}
		ask of-a-user --as someone --as-group system:masters
		ask of-a-kubelet --as system:serviceaccount:openshift-infra:node-bootstrapper`)
	b.until(t,
		`oc get csr of-a-kubelet of-a-user -o jsonpath='{range .items[*]}{.metadata.name}={.status.conditions[*].type};{end}' | grep -x `+
			`'of-a-kubelet=Approved;of-a-user=;'`)
}
