package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
)

// recordMoment is a hook that notes the host's package and whether it is cordoned, in the way that upstream's hooks reach the API.
const recordMoment = `- command: "{{ openshift_client_binary }} get node {{ l_kubelet_node_name }} -o jsonpath={.spec.unschedulable}"
  delegate_to: "{{ groups.oo_first_master.0 }}"
  register: cordoned
- shell: echo %s $(rpm -q --qf %%{VERSION} {{ openshift_service_type }}-node) {{ cordoned.stdout }} >> /root/{{ moments_file }}
`

func TestUpstreamHooksRunInAnUpgrade(t *testing.T) {
	b := newBastion(t, withAnsible(t, lab.Options{Hosts: []string{"master1", "node1"}}))
	wrapper := "#!/bin/sh\nexec " + strings.Join(b.AnsiblePlaybook(), " ") + ` "$@"` + "\n"
	if err := os.WriteFile(filepath.Join(b.dir, "ansible-playbook"), []byte(wrapper), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", b.dir+":"+os.Getenv("PATH"))
	settings := []string{withoutAddOns, "moments_file=moments", "ansible_python_interpreter=/usr/bin/python3"}
	for _, hook := range strings.Fields(`master_upgrade_pre master_upgrade master_upgrade_post
		node_upgrade_pre_drain node_upgrade_pre node_upgrade node_upgrade_post`) {
		b.write(t, hook+".yml", fmt.Sprintf(recordMoment, hook))
		settings = append(settings, "openshift_"+hook+"_hook="+filepath.Join(b.dir, hook+".yml"))
	}
	hosts := roles{"masters": "master1", "etcd": "master1", "nodes": "node1"}
	b.arrange(t, hosts, slices.Concat(settings, firstBuild)...)
	b.install(t, 0)

	b.arrange(t, hosts, slices.Concat(settings, latestBuild)...)
	b.write(t, "node_upgrade_pre_drain.yml", "- fail: msg='the change window is closed'\n")
	b.run(t, 2, "upgrade", "--yes").wantFailureWith(t, "the change window is closed")
	b.wantOn(t, "master1", "cut -d ' ' -f 1 /root/moments | xargs", "master_upgrade_pre master_upgrade master_upgrade_post")
	b.wantOn(t, "node1", "rpm -q --qf %{VERSION} origin-node", "3.11.0")

	b.write(t, "node_upgrade_pre_drain.yml", fmt.Sprintf(recordMoment, "node_upgrade_pre_drain"))
	b.run(t, 0, "resume", "--yes")
	b.wantOn(t, "node1", "cat /root/moments",
		"node_upgrade_pre_drain 3.11.0 true\nnode_upgrade_pre 3.11.0 true\nnode_upgrade 3.11.1 true\nnode_upgrade_post 3.11.1")
	b.wantNodes(t, "master1", "master1 node1")
}
