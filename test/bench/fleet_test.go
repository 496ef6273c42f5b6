package bench

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/shiftctl/shiftctl/internal/remote/sshtest"
)

// fleet is a master and its workers as models, each behind an SSH server on loopback. They
// cost next to nothing, so a run shows the bastion's own work and its round trips.
type fleet struct {
	hosts        []*modelHost
	api          *modelAPI
	dir, command string

	commands, transfers, requests, served atomic.Int64
	pulls                                 gauge
}

// gauge keeps the most that were inside at once.
type gauge struct {
	mu        sync.Mutex
	now, most int
}

func (g *gauge) enter() (leave func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.now++
	g.most = max(g.most, g.now)
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.now--
	}
}

const fleetVariables = `
[OSEv3:children]
masters
etcd
nodes
[masters]
h0.model.example
[etcd]
h0.model.example
[OSEv3:vars]
ansible_user=root
ansible_host=127.0.0.1
openshift_deployment_type=origin
openshift_release="3.11"
oreg_url=registry.model.example/openshift/origin-${component}:${version}
osm_etcd_image=registry.model.example/coreos/etcd:v3.2.32
openshift_enable_origin_repo=false
openshift_disable_check=docker_image_availability,host_names
openshift_use_openshift_sdn=false
os_sdn_network_plugin_name=cni
openshift_install_examples=false
openshift_hosted_manage_router=false
openshift_hosted_manage_registry=false
openshift_hosted_manage_registry_console=false
openshift_web_console_install=false
openshift_console_install=false
openshift_cluster_monitoring_operator_install=false
openshift_enable_service_catalog=false
osm_use_cockpit=false
osm_cluster_network_cidr=10.128.0.0/9
`

// newFleet serves until the function that it returns is called.
func newFleet(b testing.TB, command string, size int, far bool) (f *fleet, end func()) {
	f = &fleet{dir: b.TempDir(), command: command}
	apiClient, server := newModelAPI(f)
	f.api = apiClient
	sshtest.NewKey(b).Write(b, filepath.Join(f.dir, "key"), "")
	var nodes, known strings.Builder
	var listeners []net.Listener
	for i := range size {
		h := &modelHost{
			fleet: f, name: fmt.Sprintf("h%d.model.example", i), ip: fmt.Sprintf("10.0.%d.%d", i/250, i%250+1), files: map[string]*modelFile{},
			has: map[string]string{},
		}
		listener, hostKey := must(net.Listen("tcp", "127.0.0.1:0")), sshtest.NewKey(b)
		config := &ssh.ServerConfig{PublicKeyCallback: func(ssh.ConnMetadata, ssh.PublicKey) (*ssh.Permissions, error) {
			return &ssh.Permissions{}, nil
		}}
		config.AddHostKey(hostKey)
		go serve(listener, func(conn net.Conn) {
			if far {
				conn = delayed(conn)
			}
			h.serveSSH(conn, config)
		})
		f.hosts, listeners = append(f.hosts, h), append(listeners, listener)
		group := map[bool]string{true: "master-infra", false: "compute"}[i == 0]
		fmt.Fprintf(&nodes, "%s ansible_port=%d openshift_node_group_name=node-config-%s\n", h.name, listener.Addr().(*net.TCPAddr).Port, group)
		fmt.Fprintln(&known, knownhosts.Line([]string{listener.Addr().String()}, hostKey.PublicKey()))
	}
	write(b, f.dir, "hosts",
		fmt.Sprintf("[nodes]\n%s%sansible_ssh_private_key_file=%s\nansible_ssh_common_args='-F /dev/null -o UserKnownHostsFile=%s'\n",
			&nodes, fleetVariables, filepath.Join(f.dir, "key"), write(b, f.dir, "known_hosts", known.String())))
	return f, func() {
		server.Close()
		for _, listener := range listeners {
			listener.Close()
		}
	}
}

// install runs with the usual soft limit of 1,024 open files, and starts the counts afresh.
func (f *fleet) install(b testing.TB) cost {
	for _, count := range []*atomic.Int64{&f.commands, &f.transfers, &f.requests, &f.served} {
		count.Store(0)
	}
	return measure(b, exec.Command("sh", "-c", `ulimit -Sn 1024 && exec "$@"`, "sh", f.command, "install", "-i", filepath.Join(f.dir, "hosts"),
		"--skip-phase=verify"), f.dir)
}

// TestAnInstallOnModelHosts is the one whole install that needs no lab. It also keeps the models in step with the scripts.
func TestAnInstallOnModelHosts(t *testing.T) {
	f, end := newFleet(t, program(t), 3, false)
	defer end()
	f.install(t)
	for _, h := range f.hosts {
		if h.readyAt.IsZero() {
			t.Errorf("%s has not joined", h.name)
		}
	}
	if progress := f.install(t).progress; strings.Contains(progress, "changed: ") {
		t.Errorf("the re-run made changes:\n%s", progress)
	}
}

func BenchmarkFleet(b *testing.B) {
	all, command := newFigures(b), program(b)
	for range *runs {
		for _, size := range []int{20, 200, 2000} {
			f, end := newFleet(b, command, size, false)
			for _, work := range []string{"install", "re-run"} {
				took, name := f.install(b), fmt.Sprintf("%s, %d hosts: ", work, size)
				if work == "re-run" && strings.Contains(took.progress, "changed: ") {
					b.Fatalf("the re-run made changes:\n%s", took.progress)
				}
				all.add(name+"s", took.wall)
				all.add(name+"CPU s", took.cpu)
				all.add(name+"MiB", took.memory)
				all.add(name+"commands a host", float64(f.commands.Load())/float64(size))
				all.add(name+"transfers a host", float64(f.transfers.Load())/float64(size))
				all.add(name+"API requests a host", float64(f.requests.Load())/float64(size))
				all.add(name+"MiB from the API", float64(f.served.Load())/(1<<20))
			}
			all.add(fmt.Sprintf("install, %d hosts: most pulls at once", size), float64(f.pulls.most))
			end()
		}
	}
	for _, work := range []string{"install", "re-run"} {
		all.derive(work+", 200 against 20: CPU", all.median(work+", 200 hosts: CPU s")/all.median(work+", 20 hosts: CPU s"), "target: at most 10")
		all.derive(work+": MiB more a host", (all.median(work+", 200 hosts: MiB")-all.median(work+", 20 hosts: MiB"))/180,
			"target: at most 0.4")
		for _, unit := range []string{"CPU s", "MiB"} {
			all.derive(work+", 2000 against 200: "+unit, all.median(work+", 2000 hosts: "+unit)/all.median(work+", 200 hosts: "+unit),
				"target: at most 11")
		}
	}
}

// BenchmarkRoundTrips counts the round trips on the critical path, by the time that each adds.
func BenchmarkRoundTrips(b *testing.B) {
	all, command := newFigures(b), program(b)
	for range *runs {
		for _, far := range []bool{false, true} {
			f, end := newFleet(b, command, 3, far)
			where := map[bool]string{false: ", near: s", true: ", 50 ms away: s"}[far]
			// What lies between the facts and the health checks is left out, since the time that the keys take is a matter of luck.
			took, master := f.install(b).wall, f.hosts[0]
			all.add("install without its keys"+where, took-master.checkedAt.Sub(master.gatheredAt).Seconds())
			all.add("re-run"+where, f.install(b).wall)
			end()
		}
	}
	for _, work := range []string{"install without its keys", "re-run"} {
		all.derive(work+": round trips in a row", (all.median(work+", 50 ms away: s")-all.median(work+", near: s"))/roundTrip.Seconds(), "")
	}
}

// BenchmarkSlowWorkers times the healthy hosts of 40, with and without five on which every command takes long.
func BenchmarkSlowWorkers(b *testing.B) {
	const slow = 5
	all, command := newFigures(b), program(b)
	for range *runs {
		for _, lag := range []time.Duration{0, 500 * time.Millisecond} {
			f, end := newFleet(b, command, 40, false)
			for _, h := range f.hosts[1 : 1+slow] {
				h.lag = lag
			}
			began := time.Now()
			whole := f.install(b).wall
			var last time.Duration
			for _, h := range f.hosts[1+slow:] {
				last = max(last, h.readyAt.Sub(began))
			}
			all.add(fmt.Sprintf("lag %s: s until the others are Ready", lag), last.Seconds())
			all.add(fmt.Sprintf("lag %s: s in all", lag), whole)
			end()
		}
	}
}
