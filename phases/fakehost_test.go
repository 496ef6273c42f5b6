package phases_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/resourcetest"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Each program that starts takes a copy of /etc, and goes by that until its next start.
const startFunction = `start() {
  copy=$(mktemp -d -p $ROOT) && cp -aL $ROOT/etc $copy && ln -s $copy $copy.link && mv -T $copy.link $ROOT/running-$1
}
`

// programs are those of a host. A server keeps exiting, and a unit fails, if its configuration has the word "fatal".
var programs = map[string]string{
	"docker": startFunction + `case $1 in
ps) [[ $* =~ container.name=([a-z]+) ]] || exit 0
  if [[ ${BASH_REMATCH[1]} = api && -e $ROOT/crashing ]]; then echo "api$RANDOM Exited"; else echo "${BASH_REMATCH[1]} Up"; fi ;;
logs) echo 'F0101 00:00:00.000000 1 start.go:1] unknown flag: --fatal' ;;
stop | rm) name=${!#}; name=${name%%[0-9]*}; echo $name >> $ROOT/restarts; start $name
  if grep -q fatal $ROOT/etc/origin/master/master-config.yaml; then touch $ROOT/crashing; else rm -f $ROOT/crashing; fi ;;
esac`,
	"systemctl": startFunction + `unit=${!#}; unit=${unit%.service}
case $* in
show*) [ -e $ROOT/failed-$unit ] && echo ActiveState=failed || echo ActiveState=active; echo "MainPID=$(grep -c $unit $ROOT/restarts)" ;;
is-enabled*) echo enabled ;;
*start\ *) echo $unit >> $ROOT/restarts; rm -f $ROOT/failed-$unit; [ ! -e $ROOT/broken ] || exit
  start ${unit/origin-node/kubelet}
  ! grep -qs fatal $ROOT/etc/sysconfig/$unit || touch $ROOT/failed-$unit ;;
esac`,
	"rpm": `[[ $1 = -q && $2 = --qf ]] || exit 0
for name in "${@:4}"; do [[ $3 != *NAME* ]] || printf '%s ' "$name"; cat $ROOT/etc/installed; done`,
	// The host's own metadata lacks the later builds until it has expired.
	"yum": `case $* in
*expire-cache*) : > $ROOT/expired ;;
*' list '*) for name in origin{,-node,-clients,-hyperkube}; do printf "$name.x86_64 3.11.%s-1.el7 repo\n" 98 117 219; done ;;
*--assumeno*) ;;
*--downloadonly*) [ -e $ROOT/expired ] && : > $ROOT/cached ;;
*) [ -e $ROOT/cached ] && last=${!#} && echo "3.11${last#*-3.11}" > $ROOT/etc/installed ;;
esac`,
	// A later build has other defaults.
	"oc": `[[ $* != *--confirm ]] || : > $ROOT/reconciled
[ -e $ROOT/reconciled ] || { [ ! -e $ROOT/edited-scc ] && grep -q 3.11.98 $ROOT/etc/installed; } || echo scc/restricted`,
	"findmnt": "echo /",
	// These must not look at this machine, nor change it.
	"journalctl": "", "timeout": "", "ss": "", "iptables": "", "iptables-save": "", "update-ca-trust": "", "chown": "",
	"curl": "", "matchpathcon": "", "restorecon": "", "semanage": "",
}

// fakeHost is a temporary directory, with servers of its own.
type fakeHost struct {
	*resourcetest.Machine
	name, ip string
	// facts replace those that follow from the host's files.
	facts map[string]string
	// answers replace the scripts whose first line has those words.
	answers map[string]string
	// down hosts cannot be reached.
	down bool
}

// Two scripts, by words of their first lines.
const diskScript, glusterScript = "what a disk holds", "look for a GlusterFS"

func newFakeHost(t *testing.T, name, ip string) *fakeHost {
	h := &fakeHost{Machine: resourcetest.New(t), name: name, ip: ip, facts: map[string]string{}, answers: map[string]string{}}
	for program, script := range programs {
		h.Program(program, script)
	}
	h.answers[diskScript] = ""
	h.Write("restarts", "", 0o600)
	h.Write("etc/installed", "3.11.98-1.el7\n", 0o600)
	return h
}

func (h *fakeHost) has(path string) bool {
	_, err := os.Stat(h.Path(path))
	return err == nil
}

// gatherFacts stands in for the script, whose paths are this machine's.
func (h *fakeHost) gatherFacts() (lines []byte) {
	const unit = "/etc/systemd/system/origin-node.service"
	list := func(dir string) (names string) {
		entries, _ := os.ReadDir(h.Path(resource.StateDir + dir))
		for _, entry := range entries {
			names += entry.Name() + " "
		}
		return names
	}
	ca, _ := os.ReadFile(h.Path(layout.NodeCAPath))
	facts := map[string]string{
		"distribution": "centos", "version": "7", "architecture": "x86_64", "cpus": "4", "memory_kib": "16777216", "selinux": "yes",
		"nodename": h.name, "fqdn": h.name, "ip": h.ip, "interface": "eth0", "mtu": "1500", "nameservers": "192.0.2.1",
		"user": "root", "group": "root", "home": "/root", "firewall": "iptables", "network_manager": "yes",
		"trials": list("/trial-v1"), "restarts": list("/restart"), "node_ca": base64.StdEncoding.EncodeToString(ca),
	}
	if h.has(unit) {
		facts["node_units"] = "origin-node"
	}
	for fact, holds := range map[string]bool{
		"managed": h.has(resource.StateDir + "/baseline"), "master_config": h.has(layout.MasterConfigPath),
		"api_pod": h.has(layout.APIPodPath), "etcd_pod": h.has(layout.EtcdPodPath), "etcd_data": h.has(layout.EtcdDataDir + "/member"),
		"node_config": h.has(layout.NodeConfigPath), "node_credentials": h.has(layout.NodeKubeconfig),
		"kubelet_running": h.has(unit) && !h.has("failed-origin-node"), "docker_running": h.has(unit) && !h.has("failed-docker"),
	} {
		if holds {
			facts[fact] = "yes"
		}
	}
	maps.Copy(facts, h.facts)
	for fact, value := range facts {
		lines = fmt.Appendf(lines, "%s=%s\n", fact, value)
	}
	return lines
}

var errKilled = errors.New("the run has been killed")

// link is one run's connection to a host.
type link struct {
	shell.Transport
	host    *fakeHost
	cluster *fakeCluster
	killed  *atomic.Bool
}

func (link) LoginUser() string                             { return "root" }
func (link) LostSince(context.Context, time.Time) bool     { return false }
func (link) Reconnect(context.Context, func(string)) error { return nil }
func (link) ExpectReboot(bool)                             {}
func (link) Rebooting() bool                               { return false }

func (l link) Run(ctx context.Context, command remote.Command) (remote.Result, error) {
	title, _, _ := strings.Cut(strings.TrimSpace(command.Script), "\n")
	for words, answer := range l.host.answers {
		if strings.Contains(title, words) {
			return remote.Result{Stdout: []byte(answer)}, nil
		}
	}
	switch {
	case l.killed.Load():
		return remote.Result{}, errKilled
	case title == "# gather facts":
		return remote.Result{Stdout: l.host.gatherFacts()}, nil
	case strings.HasPrefix(title, "# list the certificates"):
		// Its first argument is the root, beneath which it finds all the others.
		command.Args = append([]string{l.host.Root}, command.Args[1:]...)
		return l.host.Host().Transport.Run(ctx, command)
	default:
		return l.Transport.Run(ctx, command)
	}
}

func (l link) WriteFile(ctx context.Context, path string, data []byte) error {
	if l.killed.Load() {
		return errKilled
	}
	return l.Transport.WriteFile(ctx, path, data)
}

func (l link) Dial(ctx context.Context, address string) (net.Conn, error) {
	server := cmp.Or(l.cluster.servers[strings.Replace(address, "127.0.0.1", l.host.ip, 1)], l.cluster.servers[anyAddress])
	if server == nil {
		return nil, syscall.ECONNREFUSED
	}
	conn, err := l.Transport.Dial(ctx, server.Listener.Addr().String())
	return mortalConn{conn, l.killed}, err
}

type mortalConn struct {
	net.Conn
	killed *atomic.Bool
}

func (c mortalConn) Write(data []byte) (int, error) {
	if c.killed.Load() {
		return 0, errKilled
	}
	return c.Conn.Write(data)
}
