package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
)

// manualLine is a command as the manual shows it.
type manualLine struct {
	text string
	// before, if set, does what the manual's prose asks for first.
	before func(*terminal, *testing.T)
	status int
	// says is a phrase of its output.
	says string
}

// setting appends to the inventory's variables.
func setting(lines ...string) func(*terminal, *testing.T) {
	return func(m *terminal, t *testing.T) {
		m.write(t, "hosts", read(t, m.dir, "hosts")+"\n[OSEv3:vars]\n"+strings.Join(lines, "\n")+"\n")
	}
}

// editing replaces each line of the inventory that begins with a pattern.
func editing(pattern, replacement string) func(*terminal, *testing.T) {
	return func(m *terminal, t *testing.T) {
		m.write(t, "hosts", regexp.MustCompile(`(?m)^`+pattern+`.*\n`).ReplaceAllString(read(t, m.dir, "hosts"), replacement))
	}
}

func onHost(host, script string) func(*terminal, *testing.T) {
	return func(m *terminal, t *testing.T) { m.on(t, host, script) }
}

// finishFirstInventory adds what only the lab's site needs, and spares two cores the add-ons that other tests cover.
func finishFirstInventory(m *terminal, t *testing.T) {
	m.password = regexp.MustCompile(`only this once: (\S+)`).FindStringSubmatch(m.said)[1]
	setting(ofInit.ReplaceAllString(m.Inventory(), ""), strings.Join(firstBuild, "\n"), "openshift_web_console_install=false",
		"openshift_console_install=false", "openshift_cluster_monitoring_operator_install=false", "openshift_enable_service_catalog=false",
		"openshift_install_examples=false")(m, t)
}

func serveMirror(m *terminal, t *testing.T) {
	m.write(t, "ca.crt", m.on(t, "node2", mirrorScript+" "+labAnchor)+"\n")
}

func fetchClusterCA(m *terminal, t *testing.T) {
	m.write(t, "ca.crt", m.on(t, "master1", "cat /etc/origin/master/ca.crt"))
}

var turnLoggingOn = setting(smallLogging([]string{"es", "kibana", "kibana_proxy", "fluentd"}, "elasticsearch_storage_type=emptydir")...)

func moveSecrets(m *terminal, t *testing.T) {
	m.types(t, 0, "mkdir -p group_vars && mv secrets.yml group_vars/OSEv3.yml")
}

const newWorker = "node3.lab.example openshift_node_group_name=node-config-compute\n"

// lifeOfACluster goes from bare hosts to bare hosts. The lab has no image for the recycler, so a mirror is one short.
var lifeOfACluster = []manualLine{
	{text: "shiftctl init --masters m1.example.com --nodes n1.example.com,n2.example.com --domain apps.example.com --out hosts"},
	{text: "shiftctl validate -i hosts", before: finishFirstInventory},
	{text: "shiftctl plan -i hosts", says: "node-join"},
	{text: "shiftctl render -i hosts --out preview"},
	{text: "shiftctl explain openshift_http_proxy"},
	{text: "shiftctl playbook --list", says: "deploy_cluster.yml"},
	{text: "shiftctl playbook -i hosts playbooks/deploy_cluster.yml --print", says: "shiftctl install"},
	{text: "shiftctl packages -i hosts", says: "origin-node"},
	{text: "shiftctl images mirror -i hosts --to m.example.com:5000/okd --ca-file ca.crt", before: serveMirror, status: 2, says: " 1 failed"},
	{text: "shiftctl images -i hosts --mirror m.example.com:5000/okd", says: "oreg_url="},
	{text: "shiftctl images mirror -i hosts --to-archive /mnt/disk", status: 2, says: " 1 failed"},
	{text: "shiftctl images mirror --from-archive /mnt/disk --to m.example.com:5000/okd"},
	{text: "shiftctl check -i hosts"},
	{text: "shiftctl install -i hosts", before: onHost("node2", "mv /usr/bin/yum /usr/bin/away"), status: 2, says: "yum"},
	{text: "shiftctl status", says: "Failed"},
	{text: "shiftctl resume", before: onHost("node2", "mv /usr/bin/away /usr/bin/yum")},
	{text: "oc login https://m1.example.com:8443 -u admin --certificate-authority ca.crt", before: fetchClusterCA, says: "Login successful"},
	{text: "shiftctl verify -i hosts"},
	{text: "shiftctl doctor -i hosts"},
	{text: "shiftctl doctor -i hosts --bundle report.tar.gz"},
	{text: "shiftctl info -i hosts", says: "etcd"},
	{text: "shiftctl etcd defrag -i hosts"},
	{
		text: "shiftctl install -i hosts --check --diff", before: setting("openshift_master_max_requests_inflight=400"),
		says: "maxRequestsInFlight: 400",
	},
	{text: "shiftctl install -i hosts", says: "[y/N]"},
	{text: "shiftctl install -i hosts --check --exit-code"},
	{text: "shiftctl install -i hosts --phase node-config,runtime"},
	{text: "shiftctl install -i hosts --limit node1.example.com"},
	{text: "shiftctl install -i hosts --phase hosted"},
	{text: "shiftctl install -i hosts --phase glusterfs"},
	{text: "shiftctl install -i hosts --phase logging", before: turnLoggingOn},
	{text: "shiftctl uninstall --phase logging -i hosts", says: "[y/N]"},
	{text: "shiftctl certs check -i hosts", before: editing("openshift_logging_", "")},
	{text: "shiftctl certs renew -i hosts"},
	{text: "shiftctl certs approve -i hosts"},
	{text: "shiftctl scaleup -i hosts", before: setting("[OSEv3:children]", "new_nodes", "[new_nodes]", newWorker)},
	{text: "shiftctl remove node2.example.com -i hosts", before: editing(`\[new_nodes\]`, "[new_nodes]\n[nodes]\n"), says: "[y/N]"},
	{text: "shiftctl uninstall --limit node2.example.com -i hosts", says: "type the cluster name"},
	{text: "shiftctl restart -i hosts", before: editing(`node2\.`, "")},
	{text: "shiftctl restart nodes -i hosts --drain --reboot"},
	{text: "mkdir -p /srv/backups"},
	{text: "shiftctl backup -i hosts --out /srv/backups --passphrase-file pass.txt"},
	{text: "shiftctl backup verify ARCHIVE --passphrase-file pass.txt"},
	{text: "age -d ARCHIVE | tar -xz --strip-components 5 hosts/master1.example.com/etc/origin/master/ca.key"},
	{
		text:   "chmod 600 ca.key && scp -p ca.key root@master1.example.com:/etc/origin/master/ && rm ca.key",
		before: onHost("master1", "rm /etc/origin/master/ca.key"),
	},
	{text: "shiftctl restore ARCHIVE -i hosts --passphrase-file pass.txt", says: "[y/N]"},
	{text: "shiftctl certs rotate-ca -i hosts", says: "--phase reissue"},
	{text: "shiftctl certs rotate-ca -i hosts --phase reissue", says: "--phase drop"},
	{text: "shiftctl certs rotate-ca -i hosts --phase drop"},
	{text: "shiftctl upgrade -i hosts --check", before: setting(latestBuild...), says: "update the packages"},
	{text: "shiftctl upgrade -i hosts", says: "[y/N]"},
	{text: "shiftctl inventory --from-cluster master1.example.com > hosts"},
	{text: "shiftctl uninstall -i hosts", says: "type the cluster name"},
}

var deadFirstMaster = []manualLine{
	{text: "shiftctl inventory --from-cluster master2.example.com > hosts"},
	{text: "shiftctl remove master1.example.com --dead -i hosts"},
	{text: "shiftctl inventory --from-cluster master2.example.com > hosts"},
	{text: "shiftctl certs rotate-ca --ca etcd --phase trust,reissue,drop -i hosts"},
	{text: "shiftctl adopt -i hosts", before: moveSecrets},
	{text: "shiftctl scaleup -i hosts", before: setting("[OSEv3:children]", "new_masters", "new_etcd", "new_nodes",
		"[new_masters]", "master4.lab.example", "[new_etcd]", "master4.lab.example",
		"[new_nodes]", "master4.lab.example openshift_node_group_name=node-config-master-infra")},
}

func (m *terminal) follows(t *testing.T, lines []manualLine) {
	for _, line := range lines {
		if line.before != nil {
			line.before(m, t)
		}
		if m.types(t, line.status, line.text); !strings.Contains(m.said, line.says) {
			t.Errorf("%s did not say %q:\n%s", line.text, line.says, m.said[max(0, len(m.said)-3000):])
		}
	}
}

func TestClusterByTheManual(t *testing.T) {
	options := lab.Options{Defaults: true, Hosts: []string{"master1", "node1", "node2", "node3"}}
	labtest.Require(t, options)
	labtest.RequirePrograms(t, artifact.SDN, artifact.Router, artifact.Registry)
	if _, err := exec.LookPath("age"); err != nil {
		t.Skip("skipped: this needs age")
	}
	m := newTerminal(t, newBastion(t, options))
	m.types(t, 0, "rm hosts")
	m.follows(t, lifeOfACluster)
	m.wantClear(t, "master1", "node1", "node3")
}

func TestClusterRescuedByTheManual(t *testing.T) {
	m := newTerminal(t, newBastion(t, lab.Options{Hosts: strings.Fields("lb master4 node1 " + threeMasters)}))
	m.arrange(t, roles{"lb": "lb", "masters": threeMasters, "etcd": threeMasters, "nodes": "node1"})
	m.install(t, 0)
	if err := m.PowerOff(t.Context(), "master1"); err != nil {
		t.Fatal(err)
	}
	m.follows(t, deadFirstMaster)
	m.wantNodes(t, "master4", "master2 master3 master4 node1")
	m.wantMembers(t, "master4", "master2 master3 master4")
}

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```")

func TestEveryCommandOfTheManualIsTyped(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	guides, _ := filepath.Glob("../../docs/guides/*.md")
	typed := slices.Concat(lifeOfACluster, deadFirstMaster)
	for _, page := range slices.Concat(pages, guides, []string{"../../README.md"}) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range shellBlock.FindAllStringSubmatch(string(text), -1) {
			for line := range strings.Lines(block[1]) {
				command, _, _ := strings.Cut(line, " #")
				command = strings.TrimSpace(command)
				if !strings.HasPrefix(command, "make ") && !slices.ContainsFunc(typed, func(l manualLine) bool { return l.text == command }) {
					t.Errorf("%s: no test types %q", page, command)
				}
			}
		}
	}
}
