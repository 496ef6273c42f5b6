package preflight

import (
	"testing"

	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
)

func TestAnAtomicHostIsRefusedWhatItCannotHave(t *testing.T) {
	m := newHost(t)
	m.Program("atomic", `echo 1.22.1 >&2`)
	m.Program("rpm", `printf 1.13.1`)
	resourcetest.WantProblems(t, AtomicHostFit(t.Context(), worker(t, m), nil))
	resourcetest.WantProblems(t, AtomicHostFit(t.Context(), worker(t, m, "os_firewall_use_firewalld=true"), nil), "does not support firewalld")
	resourcetest.WantProblems(t, AtomicHostFit(t.Context(),
		worker(t, m, "os_firewall_use_firewalld=true", "openshift_enable_unsupported_configurations=true"), nil))

	member := worker(t, m)
	member.Host.IsEtcd, member.Host.CRIO = true, true
	resourcetest.WantProblems(t, AtomicHostFit(t.Context(), member, nil), "etcd runs only on a master", "cannot run CRI-O")

	m.Program("atomic", `echo 1.9 >&2`)
	m.Program("rpm", `echo package docker is not installed; exit 1`)
	resourcetest.WantProblems(t, AtomicHostFit(t.Context(), worker(t, m), []string{"no-such"}),
		"lacks atomic 1.17.2 or later, docker 1.13 or later, no-such.service")
}

func TestPackagesAreNotCheckedBeforeAHostIsSubscribed(t *testing.T) {
	s := worker(t, newHost(t), "openshift_deployment_type=openshift-enterprise", "oreg_url=m.example.com/ose-${component}:${version}",
		"rhsub_ak=a-key", "rhsub_orgid=7")
	s.Host.Facts.Distribution = "rhel"
	base := repository{id: "rhel-7-server-rpms", file: reposDir + "/redhat.repo"}
	if !awaitsSubscription(s, []repository{base}) ||
		awaitsSubscription(s, []repository{base, {id: "rhel-7-server-ose-3.11-rpms", file: base.file}}) {
		t.Error("the product's repository does not decide")
	}
	if s.Host.Facts.Distribution = "centos"; awaitsSubscription(s, nil) {
		t.Error("CentOS awaits a subscription")
	}
}
