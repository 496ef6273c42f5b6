package bench

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/shiftctl/shiftctl/internal/lab"
	"github.com/shiftctl/shiftctl/internal/lab/labtest"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

var labParts = flag.String("bench.lab", "far,floor", "what to time in the lab beside an install and a re-run")

var (
	threeHosts = []string{"master1", "node1", "node2"}
	fiveHosts  = []string{"master1", "node1", "node2", "node3", "master2"}
)

// bastion is a freshly booted lab.
type bastion struct {
	*lab.Lab
	b            *testing.B
	dir, command string
	// ports are those of a relay, by host.
	ports map[string]string
}

func labOptions(hosts ...string) lab.Options {
	return lab.Options{Hosts: hosts, OpenShiftBin: os.Getenv("OPENSHIFT_BIN")}
}

// inLab gives each piece of work cold hosts.
func inLab(b *testing.B, command string, options lab.Options, work func(*bastion)) {
	l, err := lab.Up(b.Context(), options)
	if err != nil {
		b.Fatal(err)
	}
	defer func() {
		if err := l.Down(); err != nil {
			b.Error(err)
		}
	}()
	work(&bastion{Lab: l, b: b, dir: b.TempDir(), command: command})
}

// groups have their hosts' short names.
type groups map[string]string

// install leaves out verify, which the floor lacks too.
func (l *bastion) install() cost {
	return l.run(l.inventory(firstThree, ""), "install", "--skip-phase=verify")
}

func (l *bastion) run(inventory, verb string, flags ...string) cost {
	return measure(l.b, l.Command(l.b.Context(), append([]string{l.command, verb, "-i", inventory, "--yes"}, flags...)...), l.dir)
}

// inventory names the API apart from its master's own name, so that a second can be added.
func (l *bastion) inventory(members groups, settings string) (path string) {
	var text strings.Builder
	text.WriteString("[OSEv3:children]\nmasters\netcd\nnodes\nnew_masters\nnew_nodes\n[etcd]\nmaster1.lab.example\n")
	for _, group := range []string{"masters", "nodes", "new_masters", "new_nodes"} {
		fmt.Fprintf(&text, "[%s]\n", group)
		for name := range strings.FieldsSeq(members[group]) {
			way, kind := site.Host(name).Address(), "compute"
			if l.ports != nil {
				way = "127.0.0.1 ansible_port=" + l.ports[name]
			}
			if strings.HasPrefix(name, "master") {
				kind = "master-infra"
			}
			fmt.Fprintf(&text, "%s ansible_host=%s openshift_node_group_name=node-config-%s\n", site.Host(name).FQDN(), way, kind)
		}
	}
	_, variables, _ := strings.Cut(l.Inventory(), "[OSEv3:vars]")
	return write(l.b, l.dir, "hosts",
		text.String()+"[OSEv3:vars]"+variables+settings+"openshift_master_cluster_hostname=master1.lab.example\n")
}

var (
	firstThree    = groups{"masters": "master1", "nodes": "master1 node1 node2"}
	withNewNode   = groups{"masters": "master1", "nodes": "master1 node1 node2", "new_nodes": "node3"}
	withNewMaster = groups{"masters": "master1", "nodes": "master1 node1 node2 node3", "new_masters": "master2", "new_nodes": "master2"}
)

// moveAway puts a relay with a round trip of its own before each host's sshd, until stop is called.
func (l *bastion) moveAway() (stop func()) {
	var addresses []string
	for _, name := range l.Hosts() {
		addresses = append(addresses, site.Host(name).Address()+":22")
	}
	cmd := l.Command(l.b.Context(), must(os.Executable()))
	cmd.Env = append(cmd.Environ(), relayVariable+"="+strings.Join(addresses, " "))
	input, output := must(cmd.StdinPipe()), bufio.NewScanner(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		l.b.Fatal(err)
	}
	l.ports = map[string]string{}
	for _, name := range l.Hosts() {
		if !output.Scan() {
			l.b.Fatal("the relay has ended: ", cmd.Wait())
		}
		l.ports[name] = output.Text()
	}
	return func() {
		input.Close()
		_ = cmd.Wait() // It has served its purpose.
	}
}

// BenchmarkLab lets its measurements take turns, so that a change in the machine's load strikes them all.
func BenchmarkLab(b *testing.B) {
	labtest.Require(b, labOptions())
	all, command := newFigures(b), program(b)
	wants := func(part string) bool { return strings.Contains(*labParts, part) }
	for range *runs {
		var done recipe
		inLab(b, command, labOptions(threeHosts...), func(l *bastion) {
			fmt.Println("payload:", l.Payload())
			install := l.install()
			all.addTime("install", install.wall)
			done = l.recipeOf(install.progress)
			all.addTime("re-run", l.install().wall)
		})
		if wants("floor") {
			inLab(b, command, labOptions(threeHosts...), func(l *bastion) { all.addTime("floor", l.floor(done).Seconds()) })
		}
		if wants("far") {
			inLab(b, command, labOptions(threeHosts...), func(l *bastion) {
				defer l.moveAway()()
				all.addTime("install, 50 ms away", l.install().wall)
			})
		}
	}
	if wants("floor") {
		all.derive("install against the floor", all.median("install: s")/all.median("floor: s"), "target: at most 1.15")
	}
	if wants("far") {
		all.derive("50 ms away against near", all.median("install, 50 ms away: s")/all.median("install: s"), "target: at most 1.15")
	}
}
