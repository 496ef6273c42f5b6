package e2e

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/pki"
)

// damages are shell commands for the file $f. A link keeps its target, as with the kubelet's pairs.
var damages = []struct{ name, script string }{
	{"missing", `rm -f "$f"`},
	{"empty", `: > "$f"`},
	{
		"cut short",
		`n=$(($(wc -c < "$f") / 2)); while [ -z "$(head -c $((n + 1)) "$f" | tail -c 2 | tr -d '\n' | cut -c 2)" ]; do n=$((n + 1)); done; ` +
			`truncate -s $n "$f"`,
	},
	{"unparsable", `printf '{{{ \0 garbage\n' > "$f"`},
}

const managedFiles = `cd /var/lib/shiftctl/baseline && find . -type f ! -path './etc/yum.repos.d/*' | cut -c 2-
	ls /etc/origin/master/{*.{crt,key,kubeconfig},session-secrets.yaml} /etc/etcd/{,ca/}*.{crt,key} \
		/etc/origin/node/{*.crt,*.kubeconfig,node-config.yaml,certificates/*-current.pem} 2> /dev/null || :`

// onlyInABackup is true of what a single master has once, and cannot make again.
func onlyInABackup(file string) bool {
	return file != pki.ClusterCA.Cert() && file != pki.EtcdCA.Cert() &&
		slices.ContainsFunc(pki.Files(pki.Roles{Master: true}), func(f pki.File) bool { return f.Path == file && f.Irreplaceable })
}

// TestClusterRepairsDamage takes each managed file in turn, each with the next kind of damage.
func TestClusterRepairsDamage(t *testing.T) {
	c := newBudgeted(t)
	turn := 0
	seen := map[string]bool{}
	for _, host := range []string{"node1", "lb", "master1"} {
		for _, file := range slices.Compact(slices.Sorted(strings.FieldsSeq(c.on(t, host, managedFiles)))) {
			// A master's kubelet has its credentials in another way than a worker's.
			if seen[file] && path.Ext(file) != ".kubeconfig" && path.Ext(file) != ".pem" ||
				path.Base(file) == "htpasswd" && damages[turn%len(damages)].name == "empty" {
				continue
			}
			damage := damages[turn%len(damages)]
			seen[file], turn = true, turn+1
			t.Run(host+" "+path.Base(file)+" "+damage.name, func(t *testing.T) {
				c.on(t, host, "f="+file+`; cp -aL "$f" /tmp/whole; `+damage.script)
				if _, said := c.diagnosis(t); !strings.Contains(said, "file-damaged") || !strings.Contains(said, file) {
					t.Errorf("doctor does not name it:\n%s", said)
				}
				if onlyInABackup(file) {
					o := c.install(t, 2, "--yes", "--skip-phase=verify")
					o.wantFailures(t, 1, file, "from a backup")
					o.wantNoChange(t)
					c.on(t, host, "cp -a /tmp/whole "+file)
					return
				}
				c.install(t, 0, "--yes", "--skip-phase=verify")
				if _, said := c.diagnosis(t); strings.Contains(said, "file-damaged") {
					t.Errorf("it is not repaired:\n%s", said)
				}
			})
		}
	}
	c.install(t, 0).wantNoChange(t)
	c.wantAnswered(t)
}
