package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/journal"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/report"
	"github.com/shiftctl/shiftctl/internal/version"
	"github.com/shiftctl/shiftctl/inventory"
)

// BackupOptions say where a backup goes and who can read it. With the zero value it goes into the folder "backups" of
// the state directory, and RunOptions.AskSecret is asked for a passphrase. Without that the run is refused.
type BackupOptions struct {
	// Out is a file that does not exist, or a folder.
	Out string
	// Recipients are public keys of age's, or files that list some. They exclude a Passphrase.
	Recipients []string
	Passphrase string
	// NoEncrypt writes every secret of the cluster in plain text.
	NoEncrypt bool
	// Skip is for a command that would otherwise begin with a backup, and Saved for one that resumes a run which has taken it.
	Skip, Saved bool
}

// Backup plans a backup of the masters, etcd and the balancers. Of the inventory it minds only the roles and the ways to the hosts.
func Backup(inv *inventory.Inventory, wanted BackupOptions, options Options) (*Plan, error) {
	to, err := wanted.destination()
	if err != nil {
		return nil, err
	}
	request := options.forRoles(cluster.AllGrowth)
	return newPlan("backup", conduct{concerns: backedUp, spares: backedUp, ignoresOthers: true}, func(r *run) []engine.Phase {
		saved := &savedArchive{run: r, to: to}
		phase := saved.phase()
		phase.Steps = append(phase.Steps, engine.Step{Name: "hosts", Needs: after(backupSaved.everywhere()), Inspect: saved.lacksNoHost})
		return []engine.Phase{r.initialize(), phase}
	}, inv, request)
}

func backedUp(_ *run, h *cluster.Host) bool { return h.HoldsKeys() || h.Balancer != nil }

// backupDestination is BackupOptions that have been found usable.
type backupDestination struct {
	out   string
	lock  archive.Lock
	plain bool
	// skipped is the reason why there is to be none.
	skipped string
}

// destination is for a plan's constructor, so that a mistake is refused before anything connects.
func (o BackupOptions) destination() (to backupDestination, err error) {
	to = backupDestination{out: o.Out, plain: o.NoEncrypt}
	if o.Skip {
		to.skipped = "left out by --no-backup"
	} else if o.Saved {
		to.skipped = "this run continues one that is past its backup"
	}
	if o.NoEncrypt && (len(o.Recipients) > 0 || o.Passphrase != "") {
		return to, errors.New("--no-encrypt contradicts a recipient or a passphrase; give one or the other")
	}
	if to.lock, err = archive.NewLock(o.Recipients, o.Passphrase); err != nil || o.Out == "" || to.skipped != "" {
		return to, err
	}
	if info, err := os.Stat(o.Out); err == nil && !info.IsDir() {
		return to, fmt.Errorf("%s exists, and a backup never replaces a file; name another, or a folder", o.Out)
	} else if err == nil {
		return to, nil
	}
	if _, err := os.Stat(filepath.Dir(o.Out)); err != nil {
		return to, fmt.Errorf("the backup cannot go to %s: %w", o.Out, err)
	}
	return to, nil
}

var backupSaved = stage{"backup", "archive"}

// backupFirst goes straight after init in a plan that changes a cluster. It is
// a barrier, so no step need name it. It saves the hosts that init has reached.
func (r *run) backupFirst(to backupDestination) engine.Phase {
	return (&savedArchive{run: r, to: to}).first()
}

func (a *savedArchive) first() engine.Phase {
	phase := a.phase()
	phase.Barrier = true
	if a.to.skipped != "" {
		phase.Skipped, phase.Steps = a.to.skipped, nil
	}
	return phase
}

// savedArchive is this run's backup.
type savedArchive struct {
	run *run
	to  backupDestination
	// only, if set, picks the hosts. With needless there is nothing to save.
	only     func(*cluster.Host) bool
	needless bool
	// path is empty until it has been written.
	path string
}

func (a *savedArchive) phase() engine.Phase {
	steps := clusterStep(backupSaved, func() []engine.Resource { return []engine.Resource{a} })
	steps[0].Inspect = a.requireLock
	return engine.Phase{Name: backupSaved.phase, Title: "Backup", Steps: steps}
}

// requireLock asks only once the run knows that there is something to save.
func (a *savedArchive) requireLock(ctx context.Context) error {
	ask := a.run.options.AskSecret
	switch {
	case a.needless, a.to.plain, len(a.to.lock) > 0, a.run.options.Check:
		return nil
	case ask == nil:
		return &engine.Problem{
			Cause: "the backup holds every secret of the cluster, and there is no key to encrypt it with",
			Fix:   "Give --encrypt-to KEY or --passphrase-file FILE, or run the command in a terminal. --no-encrypt writes it in plain text.",
		}
	}
	passphrase, err := answerTo(ctx, func() (string, error) { return archive.AskNewPassphrase(ask) })
	if err == nil {
		a.to.lock, err = archive.NewLock(nil, passphrase)
	}
	return err
}

func (a *savedArchive) ID() string { return "the backup" }

func (a *savedArchive) Observe(context.Context) (*engine.Change, error) {
	if a.path != "" || a.needless {
		return nil, nil
	}
	return &engine.Change{Summary: "save a backup", Apply: a.save}, nil
}

func (a *savedArchive) save(ctx context.Context) error {
	manifest := archive.Manifest{Created: time.Now().UTC().Truncate(time.Second), Writer: version.String(), Cluster: a.run.liveName()}
	path, err := a.choosePath(manifest)
	if err != nil {
		return err
	}
	members, err := a.collect(ctx, &manifest)
	if err != nil {
		return err
	}
	snapshot, err := backup.TakeSnapshot(ctx, members)
	if errors.Is(err, backup.ErrNoData) {
		return &engine.Problem{Cause: err.Error(), Fix: "Check that this is the cluster's inventory, and that etcd's volume is mounted."}
	} else if err != nil {
		return err
	}
	defer snapshot.Discard(ctx)
	if manifest.Snapshot = snapshot.Snapshot; snapshot.Copied {
		engine.Notify(ctx, "no etcd member gave a snapshot, so the database of "+snapshot.Host+" is copied; it may lack the last writes")
	}
	manifest.V2Keys = backup.ReadV2Keys(ctx, members)
	if err := archive.Save(path, manifest, snapshot.Reader(ctx), a.to.lock); err != nil {
		return err
	}
	a.path, a.run.backup = path, &report.Backup{Path: path, WithoutQuorum: snapshot.Copied}
	engine.Notify(ctx, "the backup is "+path)
	return nil
}

// liveName is the name under which the nodes reach the API.
func (r *run) liveName() string {
	if config := r.control.config; config != nil && config.Running().APIHost != "" {
		return config.Running().APIHost
	}
	return r.ownName()
}

// ownName needs no facts.
func (r *run) ownName() string {
	return cmp.Or(r.planned.Master.ClusterHostname, r.planned.Hosts[0].Name)
}

var unfitForFileName = regexp.MustCompile(`[^-\w.]`)

// place is the file or the folder that the archive goes to.
func (a *savedArchive) place() (_ string, err error) {
	if a.to.out != "" {
		return filepath.Abs(a.to.out)
	}
	state := a.run.options.StateDir
	if state == "" {
		if state, err = journal.DefaultStateDir(); err != nil {
			return "", err
		}
	}
	return filepath.Abs(filepath.Join(state, "backups"))
}

func (a *savedArchive) choosePath(manifest archive.Manifest) (string, error) {
	place, err := a.place()
	if err == nil && a.to.out == "" {
		err = os.MkdirAll(place, 0o700)
	}
	if info, absent := os.Stat(place); err != nil || absent != nil || !info.IsDir() {
		return place, err
	}
	name := unfitForFileName.ReplaceAllString(manifest.Cluster, "_") + "-" + manifest.Created.Format("20060102T150405Z") + ".tar.gz"
	if len(a.to.lock) > 0 {
		name += ".age"
	}
	return filepath.Join(place, name), nil
}

// collect fills in the hosts, and gives the members among them.
func (a *savedArchive) collect(ctx context.Context, manifest *archive.Manifest) (members []backup.Member, err error) {
	var sites []*site
	for _, host := range a.run.cluster.Hosts {
		switch s := a.run.sites[host.Name]; {
		case !backedUp(a.run, host), a.only != nil && !a.only(host):
		case s.found.Known:
			sites = append(sites, s)
		default:
			manifest.Absent = append(manifest.Absent, host.Name)
		}
	}
	hosts := make([]archive.Host, len(sites))
	if err := errors.Join(parallel.Each(parallel.All, sites, func(i int, s *site) (err error) {
		hosts[i], err = backup.Collect(ctx, s.on)
		return blame(s, err)
	})...); err != nil {
		return nil, err
	}
	for i, s := range sites {
		host := hosts[i]
		host.Name, host.Hostname, host.IP = s.Name, s.found.Hostname, s.found.IP
		host.Master, host.Balancer = s.IsMaster && host.File(render.MasterConfigPath) != nil, s.Balancer != nil && s.found.IsBalancer
		if member, unfit := backup.MemberOf(s.Name, s.on, host.File); s.IsEtcd && unfit == nil {
			host.Etcd, members = true, append(members, member)
		}
		if !host.Master && !host.Etcd && !host.Balancer {
			engine.Notify(ctx, s.Name+" has not been set up, and is left out of the backup")
			continue
		}
		for _, reason := range host.LeftOut {
			engine.Notify(ctx, "left out of the backup: on "+s.Name+", "+reason)
		}
		manifest.Hosts = append(manifest.Hosts, host)
	}
	if !slices.ContainsFunc(manifest.Hosts, func(h archive.Host) bool { return h.Master && h.File(pki.ServiceAccountKey) != nil }) {
		return nil, &engine.Problem{Cause: "no master has the cluster's keys and configuration in " + pki.MasterDir, Fix: "Check that this is the cluster's inventory."}
	}
	return members, nil
}

// lacksNoHost keeps a scheduled backup from succeeding, night after night, without a master.
func (a *savedArchive) lacksNoHost(context.Context) error {
	var absent []string
	for _, host := range a.run.cluster.Hosts {
		if backedUp(a.run, host) && !host.Joins.Any() && !a.run.sites[host.Name].found.Known {
			absent = append(absent, host.Name)
		}
	}
	if len(absent) == 0 || a.path == "" {
		return nil
	}
	return &engine.Problem{
		Cause: a.path + " lacks the files of " + strings.Join(absent, ", ") + ", which could not be reached", Class: engine.Unreachable,
		Fix: "It restores the other hosts. Take another once all can be reached.",
	}
}
