package render

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/cluster/clustertest"
)

func TestNoMasterScriptOfCRIOCallsDocker(t *testing.T) {
	host := clustertest.Cluster(t).Hosts[0]
	host.CRIO = true
	for _, name := range []string{"master-exec", "master-logs", "master-restart"} {
		if script := string(MasterScript(host, name)); strings.Contains(script, "docker") || strings.Contains(script, "--filter") ||
			!strings.Contains(script, "crictl ps") {
			t.Errorf("%s:\n%s", name, script)
		}
	}
}

func TestMasterScriptsLeaveAUsersPodOfTheSameNameAlone(t *testing.T) {
	const users, own = "k8s_etcd_master-etcd-0_shop_1_0", "k8s_etcd_master-etcd-m1.example.com_kube-system_2_0"
	// Like docker, it lists the newest first, and takes a name as a regular expression.
	const docker = `#!/usr/bin/env bash
filter=${*: -1}
if [ "$1" = ps ]; then printf '%s\n' ` + users + " " + own + ` | grep -E "${filter#name=}"; else echo "$*" >&2; fi`
	programs := t.TempDir()
	if err := os.WriteFile(programs+"/docker", []byte(docker), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", programs+":"+os.Getenv("PATH"))
	host := clustertest.Cluster(t).Hosts[0]
	for name, want := range map[string]string{
		"master-exec": "exec " + own + " last", "master-logs": "logs last " + own, "master-restart": "stop --time 30 " + own,
	} {
		got, err := exec.CommandContext(t.Context(), "bash", "-c", string(MasterScript(host, name)), name, "etcd", "etcd",
			"last").CombinedOutput()
		if err != nil || string(got) != want+"\n" {
			t.Errorf("%s: %v: %s", name, err, got)
		}
	}
}
