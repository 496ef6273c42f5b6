package phases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

// Upgrade plans the move of a running cluster to the 3.11 build that the inventory
// asks for. The part is "control-plane" or "nodes", or empty for both.
func Upgrade(inv *inventory.Inventory, part string, backup BackupOptions, options Options) (*Plan, error) {
	if !slices.Contains([]string{"", "control-plane", nodesRole}, part) {
		return nil, errors.New("there is no part " + part + " to upgrade; the parts are control-plane and nodes")
	}
	to, err := backup.destination()
	if err != nil {
		return nil, err
	}
	ofControlPlane, ofNodes := part != nodesRole, part != "control-plane"
	return newPlan("upgrade", conduct{
		concerns: func(_ *run, h *cluster.Host) bool { return h.HoldsKeys() || h.IsNode && ofNodes },
		deed:     "upgrade a running cluster",
		// Their order is what makes the others safe.
		firstOptional: map[bool]string{true: projectsMade.phase, false: podRan.phase}[ofControlPlane],
	}, func(r *run) []engine.Phase {
		r.upgrade = &upgrade{run: r, ofControlPlane: ofControlPlane, hosts: map[string]*upgradee{}, drains: &resource.Drains{Patience: replacementTime}}
		return r.upgrade.phases(to)
	}, inv, options.request())
}

// upgrade is what the steps of one share. Init fills in the hosts and the target.
type upgrade struct {
	*run
	ofControlPlane bool
	drains         *resource.Drains
	hosts          map[string]*upgradee
	// target is the VERSION-RELEASE of the product's packages.
	target string
}

// phases is the upgrade's table of contents. The DaemonSets go before the
// nodes, so that each node gets its new network pods while it is drained.
func (u *upgrade) phases(to backupDestination) []engine.Phase {
	daemonSets, workloads := u.installedPhases()
	one := func(phase engine.Phase) []engine.Phase { return []engine.Phase{phase} }
	return inSequence(
		one(u.initialize(u.refuseBare, u.takeKeptFiles, u.refuseMisfits, u.completeKeys, u.settleMembers, u.settleVersions, u.judgeCordons, u.judgeMasters, u.findLogMembers)),
		one(u.healthCheck()),
		one(u.backup(to)),
		one(u.onHosts("download", "Download", anyHost, u.download)),
		one(u.onHosts(etcdHealthy.phase, "etcd Upgrade", memberHost, u.member)),
		one(u.onHosts(apiHealthy.phase, "Master Upgrade", masterHost, func(s *site) hostStep { return u.changeMaster(s, nil) })),
		daemonSets,
		one(u.nodePhase("master-nodes", "Master Node Upgrade", func(s *site) bool { return s.IsNode && s.HoldsKeys() })),
		one(u.constraints()),
		one(u.workers()),
		one(u.nodeGroups()),
		workloads,
		one(u.proof()),
	)
}

func (u *upgrade) backup(to backupDestination) engine.Phase {
	phase := u.backupFirst(to)
	phase.SkipIf = func() string {
		if len(u.visited(func(s *site) bool {
			return u.hosts[s.Name] != nil && u.hosts[s.Name].begun && !u.hosts[s.Name].downloads
		})) > 0 {
			return "the upgrade is under way, and a backup now would be of a cluster in mid-change"
		}
		return ""
	}
	for i := range phase.Steps {
		phase.Steps[i].Due = func() bool { return len(u.visited(func(s *site) bool { return u.hosts[s.Name].due() })) > 0 }
	}
	return phase
}

// takes is true of the hosts that this run upgrades, unless they turn out to need nothing.
func (u *upgrade) takes(s *site) bool {
	return u.visits(s.Host) && u.selection.changes(s.Name) && (u.ofControlPlane || !s.HoldsKeys())
}

func (u *upgrade) onHosts(name, title string, has func(*site) bool, step func(*site) hostStep) engine.Phase {
	phase := engine.Phase{Name: name, Title: title}
	for _, s := range u.visited(func(s *site) bool { return u.takes(s) && has(s) }) {
		phase.Steps = append(phase.Steps, step(s).build(s))
	}
	return phase
}

func (u *upgrade) healthCheck() engine.Phase {
	phase := engine.Phase{Name: healthCheckPhase, Title: "Health Check", Barrier: true}
	for _, s := range u.visited(u.takes) {
		all := checks.ForUpgrade(s.Host, func() resource.Updated { return u.packagesOf(s) })
		for _, check := range append(all, checks.Check{Name: "in_service", Run: func(ctx context.Context, _ checks.Subject) error { return u.inService(ctx, s) }}) {
			phase.Steps = append(phase.Steps, engine.Step{Name: check.Name, Host: s.Name, Inspect: func(ctx context.Context) error {
				if !u.hosts[s.Name].due() {
					return nil
				}
				return check.Run(ctx, u.amongPeers(s, nil))
			}})
		}
	}
	return phase
}

// inService keeps an upgrade from beginning on a host that is in trouble. One that it has begun on may be in the middle of a restart.
func (u *upgrade) inService(ctx context.Context, s *site) (err error) {
	if u.hosts[s.Name].begun {
		return nil
	}
	if len(s.found.DamagedPairs) > 0 {
		return &engine.Problem{Cause: "its kubelet's certificates are missing or damaged", Fix: "Run `shiftctl certs renew --only node` first."}
	}
	if s.IsEtcd {
		err = s.way.Health(ctx)
	}
	if err == nil && s.IsMaster {
		err = s.apiAnswers(ctx)
	}
	if err == nil && s.IsNode {
		err = u.kubeletAnswers(ctx, s)
	}
	if err == nil || resource.IsUnreachable(err) {
		return err
	}
	return &engine.Problem{Cause: "it is not healthy: " + err.Error(), Fix: "Mend it first. `upgrade nodes --limit` can leave a node out."}
}

func (u *upgrade) download(s *site) hostStep {
	fetch := []engine.Resource{&act{summary: "download the packages", do: func(ctx context.Context) error { return u.packagesOf(s).Download(ctx, s.on) }}}
	if s.IsNode {
		fetch = append(fetch, &act{summary: "pull the images", do: func(ctx context.Context) error {
			for _, image := range u.cluster.RequiredImages(s.Host) {
				if err := u.pull(ctx, s, image); err != nil {
					return err
				}
			}
			return nil
		}})
	}
	return hostStep{stage: stage{"download", "all"}, due: func() bool { return u.hosts[s.Name].due() && u.hosts[s.Name].downloads }, objects: func(s *site) []engine.Resource {
		return slices.Concat(s.on.Place(repositories(s)...), fetch, s.on.Place(u.downloaded(s)))
	}}
}

// pull asks the registry again only for a tag that moves, so that images which were loaded by hand will do.
func (u *upgrade) pull(ctx context.Context, s *site, image string) error {
	if tag := tagOf(image); tag == "v"+checks.MinorOf(tag) {
		return s.on.Pull(ctx, image)
	}
	return ensure(ctx, s.on.Place(u.images(s, image)...)[0])
}

func (u *upgrade) member(s *site) hostStep {
	step := hostStep{stage: etcdHealthy, roll: true, gate: gate("etcd to be able to spare a member", s, u.keepsQuorum), objects: u.etcdMember, until: u.memberHealthy(s)}
	trial := u.memberTrial(s)
	if s.RunsEtcdService() {
		step.items = func(s *site) []resource.Item { return []resource.Item{u.hosts[s.Name].etcdPackage} }
		trial.files = func() []resource.Item { return []resource.Item{u.hosts[s.Name].etcdPackage, u.memberConfig(s)} }
	}
	if step = u.tried(s, step, trial); !s.IsNode {
		step.then = append(step.then, u.finished(s))
	}
	return step
}

func (u *upgrade) nodePhase(name, title string, has func(*site) bool) engine.Phase {
	order := &precedence{run: u.run, due: func() []*site {
		return u.visited(func(s *site) bool { return has(s) && u.hosts[s.Name].due() })
	}}
	return u.onHosts(name, title, has, func(s *site) hostStep { return u.node(s, order) })
}

func (u *upgrade) node(s *site, order *precedence) hostStep {
	settings, kubelet := u.planned.Upgrade, u.nodeServiceTrial(s)
	m := maintenance{id: u.name, drains: u.drains, goOnAfter: settings.DrainTimeout, record: u.finished(s), work: []engine.Part{
		s.part(func() []resource.Item {
			// The group's ConfigMap may have edits that the inventory lacks, and a kubelet is down here only between two starts.
			items := append([]resource.Item{u.productOf(s)}, slices.DeleteFunc(u.kubeletFiles(s), func(item resource.Item) bool {
				return item.ID() == render.NodeDir+"/"+render.NodeConfigKey
			})...)
			for _, excluder := range u.cluster.Excluders(s.Host) {
				items = append(items, resource.Excluder(excluder))
			}
			return kubelet.of(items)
		}, nil),
		u.restartedKubelet(s),
		u.endTrial(s, kubelet),
	}}
	m.safe = append(m.safe, u.keepsQuorum, u.keepsAnAPI, order.admits)
	if u.planned.Network.SDN {
		m.work = append(m.work, u.newNetworkPods(s))
	}
	if settings.Reboots {
		m.work = append(m.work, u.rebooted(s)...)
	} else if s.HoldsKeys() {
		// A new kubelet may start the static pods anew.
		m.work = append(m.work, u.hostServes(s)...)
	}
	step := u.maintain(stage{step: "node"}, s, func() bool { return u.hosts[s.Name].due() }, m)
	ofDrain := step.retreat
	step.retreat = func(ctx context.Context, stopped bool) engine.Retreat {
		files, drain := kubelet.retreat(ctx, s, stopped), ofDrain(ctx, stopped)
		if files.Outcome == "" {
			return drain
		}
		return engine.Retreat{
			Parts:   append(files.Parts, drain.Parts...),
			Outcome: strings.TrimSpace(files.Outcome + " Its packages stay upgraded. " + drain.Outcome),
		}
	}
	return step
}

// name follows from the target, so that repeating the command continues the work, from another bastion too.
func (u *upgrade) name() string { return "upgrade to " + u.target + ", " + u.cluster.Images.Tag }

func (u *upgrade) judgeCordons(ctx context.Context) error {
	return u.refuseOthersCordons(ctx, u.name())
}

// constraints follows the masters' packages, since it is their oc that knows the new defaults.
func (u *upgrade) constraints() engine.Phase {
	const reconcile = `oc --config="$1" adm policy reconcile-sccs --additive-only=true --output=name`
	phase := engine.Phase{Name: "constraints", Title: "Security Constraints"}
	if u.ofControlPlane {
		phase.Steps = clusterStep(stage{step: "defaults"}, func() []engine.Resource {
			return u.control.on.Place(resource.Setting{
				Summary: "add the new defaults to the security context constraints", Args: []string{adminKubeconfigPath},
				Test: `behind=$(` + reconcile + `) && [ -z "$behind" ]`, Set: reconcile + " --confirm",
			})
		})
		phase.Steps[0].Due = func() bool { return len(u.visited(func(s *site) bool { return u.hosts[s.Name].due() })) > 0 }
	}
	return phase
}

func (u *upgrade) workers() engine.Phase {
	isWorker := func(s *site) bool { return s.IsNode && !s.HoldsKeys() }
	phase := u.nodePhase(nodesRole, "Node Upgrade", isWorker)
	pace := func() (pace engine.Pace) {
		// Those that are done count too, so that a share stays the same number when the run is resumed.
		chosen := u.visited(func(s *site) bool { return isWorker(s) && u.hosts[s.Name] != nil })
		pace.Width, pace.Failures = u.planned.Upgrade.Pace(len(chosen))
		return pace
	}
	for i := range phase.Steps {
		phase.Steps[i].Roll, phase.Steps[i].Pace = nodesRole, pace
	}
	return phase
}

// nodeGroups name the pods' infrastructure image. They wait for the run that takes all nodes, since a group's change restarts each of its kubelets.
func (u *upgrade) nodeGroups() engine.Phase {
	phase := engine.Phase{Name: nodeGroupsCreated.step, Title: "Node Groups"}
	if len(u.sitesWhere(func(s *site) bool { return s.IsNode && !s.HoldsKeys() && !u.takes(s) })) > 0 || u.selection.hosts != nil {
		phase.Skipped = "they change with the run that takes all nodes"
		return phase
	}
	phase.Steps = []engine.Step{hostStep{stage: nodeGroupsCreated, objects: u.emptyGroups}.build(u.apiHost())}
	var changed []engine.Need
	for _, step := range u.changeGroups(nil) {
		step.needs, changed = changed, after(stage{phase.Name, step.stage.step}.on(u.apiHost()))
		phase.Steps = append(phase.Steps, step.build(u.apiHost()))
	}
	plane := sync.OnceValue(u.watchControlPlane)
	for _, s := range u.visited(nodeHost) {
		node := sync.OnceValue(func() *diagnose.Node { return u.watchNode(s, plane(), nil) })
		phase.Steps = append(phase.Steps, engine.Step{Name: nodeReady.step, Host: s.Name, Needs: changed, Until: u.nodeInSync(s, s.NodeGroup, node), Due: func() bool {
			_, hasChanged := u.trials.passed.Load(s.NodeGroup)
			return hasChanged
		}})
	}
	return phase
}

// installedPhases are those of an install whose objects name images: the ones that run on every node, and the rest.
func (u *upgrade) installedPhases() (daemonSets, workloads []engine.Phase) {
	if !u.ofControlPlane {
		return nil, nil
	}
	install := installPhases(u.run)
	at := func(name string) int {
		return slices.IndexFunc(install, func(p engine.Phase) bool { return p.Name == name })
	}
	first, end := at(projectsMade.phase), at(podRan.phase)
	isWorkload := func(step engine.Need) bool { return at(step.Phase) >= first && at(step.Phase) < end }
	kept, _ := engine.Select(install, func(step engine.Need) bool {
		return (step.Host == "" || u.visits(u.sites[step.Host].Host)) && isWorkload(step) && u.selection.without[step.Phase] == ""
	})
	// One that is left out goes here, or the proof would wait for it, and the run be refused unless all of it is installed.
	for i, phase := range kept {
		kept[i].Skipped = cmp.Or(phase.Skipped, u.selection.without[phase.Name])
	}
	return []engine.Phase{{Name: "network", Title: "Sync and SDN Upgrade", Steps: clusterStep(stage{step: "daemon-sets"}, func() []engine.Resource {
		resources := u.syncPods(nil)
		if u.cluster.Network.SDN {
			resources = append(resources, u.sdn()...)
		}
		if u.cluster.Hosted.Approver {
			resources = append(resources, u.approver()...)
		}
		return resources
	})}}, kept[first:end]
}

// proof is the verification, on the hosts of this run.
func (u *upgrade) proof() engine.Phase {
	whole := u.verify()
	phase := engine.Phase{Name: whole.Name, Title: whole.Title}
	for _, step := range whole.Steps {
		if !u.takes(u.sites[step.Host]) {
			continue
		}
		step.Needs = slices.DeleteFunc(step.Needs, func(need engine.Need) bool { return need.Phase != whole.Name })
		step.Due = func() bool { return u.hosts[step.Host] != nil }
		phase.Steps = append(phase.Steps, step)
	}
	return phase
}

// upgradeMarker is owed by a host from its download until its upgrade has been seen through.
const upgradeMarker = "upgrade"

// finished forgets the download too. A host that fell behind again would otherwise go through its next upgrade without a marker.
func (u *upgrade) finished(s *site) engine.Part {
	return s.part(func() []resource.Item {
		return []resource.Item{resource.Absent(u.downloaded(s).Path), resource.Refresh{Name: upgradeMarker, Summary: "note that the host is upgraded", Script: ":"}}
	}, nil)
}

// downloaded says for which build. With it come the restarts that no file would call for under a tag that moves.
func (u *upgrade) downloaded(s *site) resource.File {
	host := u.hosts[s.Name]
	file := resource.File{Path: s.on.StateDir + "/downloaded-v1", Mode: 0o600, Restarts: []string{upgradeMarker}}
	file.Content = []byte(u.target + " " + u.cluster.Images.Tag + " " + host.etcdTarget + "\n")
	if s.IsMaster && host.behind {
		file.Restarts = append(file.Restarts, controlPlane...)
	}
	if s.RunsEtcdService() && host.etcdBehind {
		file.Restarts = append(file.Restarts, render.Etcd)
	}
	return file
}
