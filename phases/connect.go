package phases

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/facts"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// connect locks a host, learns what is on it, and refuses one that cannot be installed.
func (r *run) connect(ctx context.Context, s *site) error {
	holder := ""
	if !r.readOnly {
		holder = lockHolder(s.on.RunStarted)
	}
	if err := r.gather(ctx, s, holder); err != nil {
		return r.doWithout(ctx, s, err)
	}
	engine.Log(ctx, fmt.Sprintf("node name %s, host name %s, address %s", s.found.NodeName, s.found.Hostname, s.found.IP), "")
	if s.found.Restoring && !r.readOnly && r.command != restoreCommand && r.command != uninstallCommand {
		return &engine.Problem{Cause: "a restore has stopped halfway on it", Fix: "Finish that first, by running `shiftctl restore` again."}
	}
	if !r.installsOn(s) {
		return nil
	}
	problems := []error{checks.Installable(r.planned.Product, s.IsNode, s.found), checks.KeepsItsFirewall(s.Firewall.Kind, s.found), checks.NoticeLostRules(ctx, r.subject(s))}
	if s.Balancer != nil && r.command != scaleupCommand {
		problems = append(problems, checks.KeepsItsBalancer(s.found, r.options.Overwrite))
	}
	return errors.Join(problems...)
}

// doWithout lets a removal go on without a host that is yet to be added, and otherwise says how to go on without one.
func (r *run) doWithout(ctx context.Context, s *site, err error) error {
	problem, unreachable := errors.AsType[*engine.Problem](err)
	switch {
	case !unreachable || problem.Class != engine.Unreachable:
	case r.spares(s.Host):
		engine.Notify(ctx, "going on without it: "+problem.Cause)
		return nil
	case r.command == restoreCommand:
		problem.Fix += " If it is lost, take it out of the inventory, and the cluster is restored without it."
	case r.command == uninstallCommand && r.conduct.asksItself:
		problem.Fix += " If it is lost, leave it out with --limit 'all:!" + s.Name + "'."
	case r.command == removeCommand && s.Name == r.removal.Host:
		problem.Fix += " If it is lost, add --dead."
	case r.command == removeCommand && s.Joins.Any():
		engine.Notify(ctx, "it gave no facts, so it is taken for a host that has yet to be added: "+problem.Cause)
		return nil
	case r.command == removeCommand:
		problem.Fix += " If it is lost too, take it out of the inventory now, and remove it next with --dead."
	case r.command == renewCommand && !s.HoldsKeys():
		problem.Fix += " To go on without it, add --limit '!" + s.Name + "'."
	case r.command == scaleupCommand && !s.Joins.Any() && s.HoldsKeys():
		problem.Fix += " If it is lost, run `shiftctl remove " + s.Name + " --dead` first."
	}
	return err
}

func (r *run) gather(ctx context.Context, s *site, holder string) (err error) {
	r.connecting.Store(s.Name, ctx)
	// A step that starts over after a lost connection finds its link mended.
	link := s.link.Load()
	if link == nil {
		link, err = r.open(ctx, s, holder)
		if err != nil {
			return resource.Classify(err)
		}
		s.on.Transport = link
		s.link.Store(link)
	}
	s.found, err = facts.Gather(ctx, s.on, link.LoginUser())
	r.followRuntime(s)
	s.on.ForgetBaseline = !s.found.IsNode() && !s.found.HasEtcdData && !s.found.IsBalancer && !s.found.HasExports
	if err != nil {
		return err
	}
	return errors.Join(r.askCloud(ctx, s), r.findNFSSource(ctx, s))
}

func (s *site) target() remote.Target {
	c := s.Connection
	return remote.Target{
		Name: s.Name, Local: c.Local, Address: c.Address, Port: c.Port, User: c.User, Password: c.Password, KeyFile: c.KeyFile,
		Become: c.Become, BecomePassword: c.BecomePassword, SSHArgs: c.SSHArgs, SkipHostKeyCheck: c.SkipHostKeyCheck,
		DefaultSSHArgs: c.DefaultSSHArgs, AcceptNewHostKeys: c.AcceptNewHostKeys,
	}
}

// openDialer asks about unknown host keys first, so that there is one question and no connection's timeout runs during it.
func (r *run) openDialer(ctx context.Context, notice func(host, message string)) {
	r.dialer = remote.NewDialer(remote.Options{AskSecret: r.options.AskSecret, Timeout: r.options.ConnectTimeout, Notice: notice})
	if r.options.ConfirmHostKeys == nil {
		return
	}
	var targets []remote.Target
	for _, s := range r.sites {
		if r.visits(s.Host) || !r.conduct.ignoresOthers {
			targets = append(targets, s.target())
		}
	}
	r.dialer.AskAboutHostKeys(ctx, targets, func(keys []string) bool {
		return askWith(ctx, r.options.ConfirmHostKeys, &engine.Problem{Details: keys}) == nil
	})
}

// followRuntime looks for containers where the kubelet puts them, unless the run sets the host up by the inventory.
func (r *run) followRuntime(s *site) {
	if s.found.KubeletConfigured && !r.installsOn(s) {
		s.on.UsesCRIO = s.found.KubeletUsesCRIO
	}
}

// glanceTime is short because a host is often left out for being down.
const glanceTime = 10 * time.Second

// glanceAtOthers reads the facts of the hosts that a run leaves out, without
// locking them. A new node that has taken the name or address of one would
// otherwise get past the guards.
func (r *run) glanceAtOthers(ctx context.Context) {
	others := slices.DeleteFunc(slices.Collect(maps.Values(r.sites)), func(s *site) bool { return r.visits(s.Host) || r.conduct.ignoresOthers })
	parallel.Each(r.breadth(), others, func(_ int, s *site) error {
		brief, cancel := context.WithTimeout(ctx, glanceTime)
		defer cancel()
		where := "outside --limit"
		if !r.concerns(s.Host) {
			where = "no part of the run"
		}
		if err := r.gather(brief, s, ""); err != nil && ctx.Err() == nil && s.Name != r.removal.Host {
			engine.Notify(ctx, fmt.Sprintf("%s is %s and gave no facts, so no host is compared with it: %v", s.Name, where, err))
		}
		return nil
	})
}

// lost is the engine's question after a step has failed. Past init, any step
// may need the control plane's connections too, through which the API and etcd are reached.
func (r *run) lost(ctx context.Context, host string, since time.Time) func(context.Context) error {
	var broken []*site
	for _, s := range r.sites {
		needed := s.Name == host || host == "" && r.visits(s.Host) || r.frozen.Load() && slices.Contains(r.holders, s)
		if link := s.link.Load(); needed && link != nil && link.LostSince(ctx, since) {
			broken = append(broken, s)
		}
	}
	if len(broken) == 0 {
		return nil
	}
	return func(ctx context.Context) error {
		for _, s := range broken {
			r.connecting.Store(s.Name, ctx)
			err := s.link.Load().Mend(ctx, func(news string) {
				if s.Name != host {
					news = s.Name + ": " + news
				}
				engine.Notify(ctx, news)
			})
			if err != nil {
				problem := engine.Problems(resource.Classify(err))[0]
				problem.Host = s.Name
				return &problem
			}
		}
		return nil
	}
}

// notice passes on what the transport has to say. A jump host has no step of
// its own, so its news goes to that of any host.
func (r *run) notice(host, message string) {
	stored, known := r.connecting.Load(host)
	if !known {
		r.connecting.Range(func(_, first any) bool { stored = first; return false })
	}
	if ctx, ok := stored.(context.Context); ok {
		engine.Notify(ctx, message)
	}
}

// rivalryTime is how close two runs must have begun to have split the hosts' locks between them, and how long the later one takes to give up.
const rivalryTime = 15 * time.Second

// open lets the earlier of two such runs wait for the other to fail, since otherwise both would.
func (r *run) open(ctx context.Context, s *site, holder string) (*remote.Link, error) {
	for began := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		link, err := r.dialer.Open(ctx, s.target(), holder)
		if locked, is := errors.AsType[*remote.LockedError](err); !is || !precedes(holder, locked.Holder) || time.Since(began) > rivalryTime {
			return link, err
		}
	}
}

// precedes compares two lockHolders.
func precedes(own, rival string) bool {
	since := func(holder string) time.Time {
		began, _ := time.Parse(time.RFC3339Nano, holder[strings.LastIndex(holder, " ")+1:])
		return began
	}
	lead := since(rival).Sub(since(own))
	return lead > 0 && lead < rivalryTime
}

func lockHolder(started time.Time) string {
	name := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	bastion, _ := os.Hostname()
	return fmt.Sprintf("%s@%s, process %d, since %s", name, bastion, os.Getpid(), started.UTC().Format("2006-01-02T15:04:05.000000Z"))
}
