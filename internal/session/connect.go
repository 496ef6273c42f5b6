package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Link is a root connection to one host, which holds the host's lock and can be opened again.
type Link interface {
	shell.Transport
	LoginUser() string
	LostSince(context.Context, time.Time) bool
	Reconnect(ctx context.Context, notify func(string)) error
	ExpectReboot(expected bool)
	Rebooting() bool
}

// connections opens the links to a Live's hosts, and opens them again when they are lost.
type connections struct {
	live   *Live
	dialer *remote.Dialer
}

// dial asks about unknown host keys first, so that there is one question and no connection's timeout runs during it.
func dial(ctx context.Context, l *Live, notice func(host, message string)) *connections {
	remote.AllowOpenFiles(len(l.Spec.Hosts))
	prompts := l.Options.Prompts
	dialer := remote.NewDialer(remote.Options{AskSecret: prompts.AskSecret, Timeout: l.Options.ConnectTimeout, Notice: notice})
	if prompts.ConfirmHostKeys != nil {
		var targets []remote.Target
		for _, h := range l.Hosts().Where(func(h *Host) bool { return h.Locked() || !l.Policy.SkipOthers }) {
			targets = append(targets, targetOf(h))
		}
		dialer.AskAboutHostKeys(ctx, targets, func(keys []string) bool {
			return ask(ctx, prompts.ConfirmHostKeys, &engine.Problem{Details: keys}) == nil
		})
	}
	return &connections{l, dialer}
}

func (c *connections) close() { c.dialer.Close() }

func targetOf(h *Host) remote.Target {
	c := h.Connection
	return remote.Target{
		Name: h.Name, Local: c.Local, Address: c.Address, Port: c.Port, User: c.User, Password: c.Password, KeyFile: c.KeyFile,
		Become: c.Become, BecomePassword: c.BecomePassword, SSHArgs: c.SSHArgs, SkipHostKeyCheck: c.SkipHostKeyCheck,
		DefaultSSHArgs: c.DefaultSSHArgs, AcceptNewHostKeys: c.AcceptNewHostKeys,
	}
}

// connect locks a host, learns what is on it, and refuses one that the command cannot work on.
func (c *connections) connect(ctx context.Context, h *Host) error {
	l := c.live
	holder := ""
	if !l.ReadOnly() {
		holder = lockHolder(h.Exec.RunStarted)
	}
	if err := c.gather(ctx, h, holder); err != nil {
		return c.goOnWithout(h, err)
	}
	h.Log(fmt.Sprintf("node name %s, host name %s, address %s", h.Found.NodeName, h.Found.Hostname, h.Found.IP), "")
	switch {
	case h.Found.Restoring && !l.ReadOnly() && !l.Policy.AllowUnfinishedRestore:
		return &engine.Problem{Cause: "an unfinished restore was found on this host", Fix: "Run `shiftctl restore` again to finish it first."}
	case l.InstallsOn(&h.HostSpec):
		return l.Policy.CheckHost(ctx, h)
	default:
		return nil
	}
}

// goOnWithout returns nil if the command can do without a host that has failed to answer.
func (c *connections) goOnWithout(h *Host, err error) error {
	policy := c.live.Policy
	switch problem, is := errors.AsType[*engine.Problem](err); {
	case !is || problem.Class != engine.Unreachable:
		return err
	case policy.isOptional(&h.HostSpec):
		h.Notify("continuing without this host: " + problem.Cause)
		return nil
	case policy.OnUnreachable != nil:
		return policy.OnUnreachable(h, problem)
	default:
		return err
	}
}

// gather connects to a host, takes its lock unless holder is empty, and reads its facts.
func (c *connections) gather(ctx context.Context, h *Host, holder string) error {
	// A step that starts over after a lost connection finds its link restored.
	if h.Link() == nil {
		link, err := c.open(ctx, h, holder)
		if err != nil {
			return shell.Classify(err)
		}
		h.Exec.Transport = link
		h.link.Store(&link)
	}
	return h.gatherFacts(ctx)
}

// probeTimeout is short because a host is often left out for being down.
const probeTimeout = 10 * time.Second

// probeOthers reads the facts of the hosts that a run leaves out, without locking them.
// A new node that has taken the name or address of one would otherwise get past the guards.
func (c *connections) probeOthers(ctx context.Context) {
	l := c.live
	others := l.Hosts().Where(func(h *Host) bool { return !h.Locked() && !l.Policy.SkipOthers })
	parallel.Each(l.Concurrency(), others, func(_ int, h *Host) error {
		brief, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		where := "outside --limit"
		if !l.Targets(&h.HostSpec) {
			where = "not part of this run"
		}
		if err := c.gather(brief, h, ""); err != nil && ctx.Err() == nil && h.Name != l.Policy.ExpectedDown {
			l.Notify(fmt.Sprintf("%s is %s and its facts could not be gathered, so it is skipped in cross-host checks: %v", h.Name, where, err))
		}
		return nil
	})
}

// lost is the engine's question after a step has failed. Past init, any step may need the
// control plane's connections too, through which the API and etcd are reached.
func (c *connections) lost(ctx context.Context, host string, since time.Time) (reconnect func(context.Context) error) {
	l := c.live
	var broken Hosts
	for name, h := range l.hosts {
		needed := name == host || host == "" && l.Locks(l.Spec.Host(name)) || l.initialized.Load() && slices.Contains(l.ControlPlane, h)
		if link := h.Link(); needed && link != nil && link.LostSince(ctx, since) {
			broken = append(broken, h)
		}
	}
	if len(broken) == 0 {
		return nil
	}
	return func(ctx context.Context) error {
		for _, h := range broken {
			if err := h.Link().Reconnect(ctx, h.Notify); err != nil {
				return h.Named(shell.Classify(err))
			}
		}
		return nil
	}
}

// raceWindow is how close two runs must have begun to have split the hosts' locks between them,
// and how long the later one takes to give up.
const raceWindow = 15 * time.Second

// open lets the earlier of two such runs wait for the other to fail, since otherwise both would.
func (c *connections) open(ctx context.Context, h *Host, holder string) (Link, error) {
	if connect := c.live.Options.Connect; connect != nil {
		return connect(h.Name)
	}
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		link, err := c.dialer.Open(ctx, targetOf(h), holder)
		locked, isLocked := errors.AsType[*remote.LockedError](err)
		if !isLocked || !winsRace(holder, locked.Holder) || time.Since(began) > raceWindow {
			return link, err
		}
	}
}

// winsRace compares two results of lockHolder.
func winsRace(own, other string) bool {
	since := func(holder string) time.Time {
		began, _ := time.Parse(time.RFC3339Nano, holder[strings.LastIndex(holder, " ")+1:])
		return began
	}
	lead := since(other).Sub(since(own))
	return lead > 0 && lead < raceWindow
}

func lockHolder(started time.Time) string {
	name := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	bastion, _ := os.Hostname()
	return fmt.Sprintf("%s@%s, process %d, since %s", name, bastion, os.Getpid(), started.UTC().Format("2006-01-02T15:04:05.000000Z"))
}
