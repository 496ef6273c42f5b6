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
	const own = "masters"
	// Like docker, it lists the newest first. Like RHEL's on a busy host, it fails on a filter by name.
	const docker = `#!/usr/bin/env bash
[ "$1" = ps ] || { echo "$*" >&2; exit; }
found='users io.kubernetes.container.name=etcd io.kubernetes.pod.namespace=shop
masters io.kubernetes.container.name=etcd io.kubernetes.pod.namespace=kube-system'
for filter; do
  case $filter in name=*) exit 1 ;; label=*) found=$(grep -wF "${filter#label=}" <<< "$found") ;; esac
done
cut -d ' ' -f 1 <<< "$found"`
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
