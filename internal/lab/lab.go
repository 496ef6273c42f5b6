package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/shiftctl/shiftctl/internal/lab/artifact"
	"github.com/shiftctl/shiftctl/internal/lab/sandbox"
	"github.com/shiftctl/shiftctl/internal/lab/site"
)

// The lab's accounts.
const (
	CloudUser         = site.CloudUser
	OperatorUser      = site.OperatorUser
	OperatorPassword  = site.OperatorPassword
	DeveloperUser     = site.DeveloperUser
	DeveloperPassword = site.DeveloperPassword
	RegistryUser      = site.RegistryUser
	RegistryPassword  = site.RegistryPassword
)

// CloudImageHost has no NetworkManager, like CentOS's cloud image, unless the lab is for openshift-ansible, which would refuse it.
const CloudImageHost = "node2"

// UseVault is a script for a test that runs yum on a bare host, whose repositories name the retired mirrors.
const UseVault = `sed -i 's/^mirrorlist/#&/; s,^#baseurl=.*releasever,baseurl=https://` + site.VaultHost +
	`/7.9.2009,' /etc/yum.repos.d/CentOS-Base.repo`

// ErrNotUp is returned by Attach when there is no lab.
var ErrNotUp = errors.New("no lab is up")

// Options choose what to boot.
type Options struct {
	// Hosts are among lb, master1 to master5 and node1 to node3. The default is master1, node1 and node2.
	Hosts []string
	// OpenShiftBin is a directory with the real 3.11 programs. Without it the payload is the stand-in.
	OpenShiftBin string
	// Light hosts refuse to start docker or a kubelet, so no cluster can be installed on them.
	Light bool
	// Defaults has the inventory leave on each part of a default install whose programs are in OpenShiftBin.
	// Otherwise all of those are off, and the hosts bring their own network plugin.
	Defaults bool
	// MemoryDisks keeps the hosts' disks in memory, which FillDisk needs.
	MemoryDisks bool
	// OpenShiftAnsible is a checkout of its branch release-3.11, for Playbook.
	OpenShiftAnsible string
	// Disks, if set, names the disks that Keep leaves. The hosts boot from a copy if there are any, and are bare otherwise.
	Disks Disks
	// Recover boots the hosts from the disks of a lab whose virtual machine lost its power.
	Recover bool
	// Progress, if set, is told of each slow step as it begins.
	Progress func(string)
}

func (o Options) hosts() ([]site.Host, error) {
	if len(o.Hosts) == 0 {
		return []site.Host{"master1", "node1", "node2"}, nil
	}
	var hosts []site.Host
	for _, name := range o.Hosts {
		host, err := site.Lookup(name)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, host)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), nil
}

// Check tells why this machine cannot boot the lab, or returns nil. It changes nothing.
func (o Options) Check() error {
	hosts, err := o.hosts()
	if err != nil {
		return err
	}
	dir, err := findHome()
	if err != nil {
		return err
	}
	if err := sandbox.Check(string(dir), len(hosts), o.MemoryDisks); err != nil {
		return err
	}
	return artifact.Builder{CacheDir: dir.cache(), OpenShiftBin: o.OpenShiftBin}.Check()
}

// Lab is a lab that is up.
type Lab struct {
	home  home
	state state
	// keeper is nil unless the lab ends with this process.
	keeper *keeperProcess
	ended  bool
}

// state is what the keeper publishes once the hosts are up.
type state struct {
	Hosts       []site.Host
	RealPayload bool
	Programs    []artifact.Program
	Defaults    bool
	Light       bool
	MemoryDisks bool
	Door        sandbox.Door
	// Ansible is as in artifact.Set.
	Ansible, OpenShiftAnsible string
	// KeptDisks is where Keep leaves them, and FromKeptDisks is true if they were there.
	KeptDisks     string
	FromKeptDisks bool
	// DeveloperHash is salted once, so that the inventory is the same each time that it is asked for.
	DeveloperHash string
}

// installs tells whether the inventory leaves on the part that the program is.
func (s state) installs(program artifact.Program) bool {
	return s.Defaults && slices.Contains(s.Programs, program)
}

func (s state) ownNetwork() bool { return !s.installs(artifact.SDN) }

// Attach finds the lab that another process brought up.
func Attach() (*Lab, error) {
	dir, err := findHome()
	if err != nil {
		return nil, err
	}
	if dir.keeperPID() == 0 {
		return nil, ErrNotUp
	}
	return dir.attach()
}

func (h home) attach() (*Lab, error) {
	published, err := os.ReadFile(h.state())
	if errors.Is(err, os.ErrNotExist) {
		return nil, ErrNotUp
	} else if err != nil {
		return nil, err
	}
	l := &Lab{home: h}
	return l, json.Unmarshal(published, &l.state)
}

// Hosts gives the short names of the hosts that are up.
func (l *Lab) Hosts() []string {
	var names []string
	for _, host := range l.state.Hosts {
		names = append(names, string(host))
	}
	return names
}

// RealPayload tells whether the packages and images hold OpenShift 3.11 rather than the stand-in.
func (l *Lab) RealPayload() bool { return l.state.RealPayload }

// Payload names the payload for people.
func (l *Lab) Payload() string {
	name := "stand-in (Kubernetes 1.15.4, not OpenShift)"
	if l.RealPayload() {
		name = "OpenShift 3.11 (real servers)"
	}
	return name
}

// KeyFile is the private key that logs in as root and as CloudUser.
func (l *Lab) KeyFile() string { return filepath.Join(l.home.run(), "id_ed25519") }

// KnownHostsFile holds every host's key, by name and by address.
func (l *Lab) KnownHostsFile() string { return filepath.Join(l.home.run(), "known_hosts") }

// HostDisk is the directory that holds what was written on a host since its image was built,
// apart from the runtimes' storage and file systems in memory. It must only be read.
func (l *Lab) HostDisk(host string) string {
	name, _ := site.Lookup(host)
	if l.state.MemoryDisks {
		return filepath.Join(l.state.Door.Root, sandbox.Disk(l.home.run(), name))
	}
	return sandbox.Disk(l.home.run(), name)
}

// Command prepares a command on the bastion, which sees the machine's files and the lab's network.
// The command is killed when the lab ends.
func (l *Lab) Command(ctx context.Context, argv ...string) *exec.Cmd {
	return l.state.Door.Command(ctx, argv...)
}

// Dial connects from the bastion to a TCP port of a host.
func (l *Lab) Dial(ctx context.Context, host string, port int) (net.Conn, error) {
	name, err := l.lookup(host)
	if err != nil {
		return nil, err
	}
	return l.state.Door.Dial(ctx, fmt.Sprintf("%s:%d", name.Address(), port))
}

func (l *Lab) lookup(host string) (site.Host, error) {
	name, err := site.Lookup(host)
	if err == nil && !slices.Contains(l.state.Hosts, name) {
		err = fmt.Errorf("%s is not up: this lab has %v", name, l.state.Hosts)
	}
	return name, err
}

// SSH runs a shell script on a host as root, and returns its standard output.
// If the script fails, the error holds its standard error.
func (l *Lab) SSH(ctx context.Context, host, script string) (string, error) {
	var stdout, stderr bytes.Buffer
	if err := l.Stream(ctx, host, script, nil, &stdout, &stderr); err != nil {
		return stdout.String(), fmt.Errorf("on %s: %w: %s", host, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout.String(), nil
}

// Stream is SSH with the script's streams in the caller's hands. A script that fails gives an *ssh.ExitError.
func (l *Lab) Stream(ctx context.Context, host, script string, stdin io.Reader, stdout, stderr io.Writer) error {
	conn, err := l.Dial(ctx, host, 22)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	session, err := l.login(conn)
	if err == nil {
		session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr
		err = session.Run(script)
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
