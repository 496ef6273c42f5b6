package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// firstLogin is what `init` says.
type firstLogin struct{ Server, User, Password string }

// ofInit matches the lab's variables that `init` writes too.
var ofInit = regexp.MustCompile(`(?s)^.*\[OSEv3:vars\]|(?m-s)^(ansible_user|openshift_deployment_type|openshift_master_\w+)=.*`)

// init writes the inventory, and adds what only the lab's site needs: its key, its mirrors and its small hosts.
func (b *bastion) init(t *testing.T, more string) (login firstLogin) {
	t.Helper()
	out, err := b.Command(t.Context(), b.shiftctl, "init", "--masters", "master1.lab.example", "--nodes",
		"node1.lab.example,node2.lab.example",
		"--domain", site.AppsDomain, "--out", filepath.Join(b.dir, "first"), "-o", "json").Output()
	if err != nil || json.Unmarshal(out, &login) != nil {
		t.Fatalf("init: %v\n%s", err, out)
	}
	b.write(t, "hosts", read(t, b.dir, "first")+ofInit.ReplaceAllString(b.Inventory(), "")+more)
	return login
}

func TestClusterOfANewcomer(t *testing.T) {
	b := newDefaultBastion(t)
	login := b.init(t, "")
	b.defaultInstall(t)
	oc := func(args ...string) string {
		t.Helper()
		cmd := b.Command(t.Context(), append([]string{filepath.Join(os.Getenv("OPENSHIFT_BIN"), "oc")}, args...)...)
		cmd.Env = append(cmd.Environ(), "KUBECONFIG="+filepath.Join(b.dir, "kubeconfig"))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("oc %s: %v\n%s", args[0], err, out)
		}
		return string(out)
	}
	oc("login", login.Server, "-u", login.User, "-p", login.Password,
		"--certificate-authority", b.write(t, "ca.crt", b.on(t, "master1", "cat /etc/origin/master/ca.crt")))
	if said := oc("auth", "can-i", "*", "*", "--all-namespaces"); said != "yes\n" {
		t.Errorf("the administrator may do everything: %s", said)
	}
	b.wantOn(t, "master1", "oc get -n default pvc -o jsonpath={.items[*].status.phase}", "Bound")

	b.write(t, "hosts", read(t, b.dir, "hosts")+"shiftctl_cluster_admins=other\n")
	b.install(t, 0, "--phase=master-additional")
	b.wantOn(t, "master1", "oc get clusterrolebinding.rbac shiftctl-cluster-admins -o jsonpath={.subjects[*].name}", "other")
}

func TestUpstreamReadsAFirstInventory(t *testing.T) {
	b := newBastion(t, withAnsible(t, lab.Options{}))
	b.init(t, "openshift_disable_check=docker_image_availability\noreg_test_login=false\n")
	b.playbook(t, "prerequisites.yml")
	b.on(t, "node2", "systemctl is-active docker")
}
