package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

func (s *site) peerURL() string { return render.EtcdURL(s.Host, cluster.EtcdPeerPort) }

// reachEtcd makes a way through each member's host.
func (r *run) reachEtcd() error {
	r.etcd.Ways, r.etcd.Keepers = nil, map[string]resource.Keeper{}
	for _, s := range r.members() {
		// A member that has run is where its own file says, whatever the inventory does.
		clientURL := cmp.Or(s.listed.ClientURL, render.EtcdURL(s.Host, cluster.EtcdClientPort))
		way, err := etcd.NewWay(cmp.Or(s.listed.PeerURL, s.peerURL()), clientURL, etcd.Credentials{
			CA: s.material[pki.MemberEtcdCA], Cert: s.material[pki.EtcdPeer.Cert()], Key: s.material[pki.EtcdPeer.Key()],
		}, s.on.Dial)
		if err != nil {
			return err
		}
		command := []string{
			"env", "ETCDCTL_API=3", "etcdctl", "--endpoints", clientURL,
			"--cacert", pki.MemberEtcdCA, "--cert", pki.EtcdPeer.Cert(), "--key", pki.EtcdPeer.Key(),
		}
		if s.IsMaster {
			command = append([]string{masterExecPath, render.Etcd, render.Etcd}, command...)
		}
		s.way, r.etcd.Ways = way, append(r.etcd.Ways, way)
		r.etcd.Keepers[way.PeerURL] = resource.Keeper{Name: s.Name, Host: s.on, DataDir: render.EtcdDataDir, Etcdctl: command}
	}
	return nil
}

// settleMembers tells, for each member, whether it has its data, founds the
// cluster with the others, or joins one that exists.
func (r *run) settleMembers(ctx context.Context) error {
	withData := r.holdersWhere(func(s *site) bool { return s.IsEtcd && s.found.HasEtcdData })
	if len(withData) == 0 && r.hasRun() {
		return &engine.Problem{
			Host: r.members()[0].Name, Cause: "etcd's data is missing from " + render.EtcdDataDir + ", and an empty etcd would have the nodes drop every pod",
			Fix: "Mount its volume, or restore it from a backup. To begin again, reinstall the hosts.",
		}
	}
	for _, s := range withData {
		if err := s.readEtcdStart(ctx); err != nil {
			return err
		}
	}
	for _, s := range r.members() {
		if s.found.HasEtcdData || len(withData) == 0 {
			continue
		}
		founder := slices.IndexFunc(withData, func(other *site) bool {
			return other.etcdStart != nil && !other.etcdStart.Joins && slices.Contains(other.etcdStart.Peers, render.EtcdPeer(s.Host))
		})
		// Founders without data could outvote the one that has it, unless it has never held anything.
		if s.joinsEtcd = founder < 0 || r.hasRun(); !s.joinsEtcd {
			s.etcdStart = withData[founder].etcdStart
		}
	}
	joiners := r.holdersWhere(func(s *site) bool { return s.joinsEtcd })
	if len(withData) == 0 {
		return nil
	}
	survey, err := etcd.Look(ctx, r.etcd.Ways)
	switch {
	case err != nil && len(joiners) > 0:
		return &engine.Problem{
			Host: joiners[0].Name, Cause: "it has no etcd data, and cannot join while " + err.Error(),
			Fix: "Start the members that have data. If this one should have some, mount its volume.",
		}
	case err != nil:
		return ctx.Err() // The run will start them.
	default:
		return r.judgeMembers(ctx, survey, len(joiners) > 0)
	}
}

// readEtcdStart keeps what was first written, so that a later member restarts none of the others.
func (s *site) readEtcdStart(ctx context.Context) error {
	config, err := s.on.ReadBaseline(ctx, render.EtcdConfigPath)
	if err == nil && config == nil {
		config, err = s.on.ReadFile(ctx, render.EtcdConfigPath)
	}
	if start := render.EtcdStartOf(config); len(start.Peers) > 0 {
		s.etcdStart = &start
	}
	return err
}

func (r *run) judgeMembers(ctx context.Context, survey etcd.Survey, grows bool) error {
	var problems []error
	for _, member := range survey.Members {
		if member.Down != nil && !slices.ContainsFunc(r.members(), func(s *site) bool { return slices.Contains(member.PeerURLs, s.peerURL()) }) {
			engine.Notify(ctx, fmt.Sprintf("etcd counts the member %[1]s, which is down and not in [etcd]; if it is lost, run `shiftctl remove %[1]s --dead`", member))
		}
	}
	for _, s := range r.members() {
		refuse := func(cause, fix string) {
			problems = append(problems, &engine.Problem{Host: s.Name, Cause: cause, Fix: fix})
		}
		member, counted := survey.Member(s.peerURL())
		s.before.etcd = counted && member.Down == nil
		switch mine := r.command != scaleupCommand || s.Joins.Etcd; {
		case s.found.HasEtcdData && !counted:
			refuse("it has etcd data, and the cluster has no member at "+s.peerURL(),
				"If it was removed as dead, take it out of the inventory, or reinstall it before adding it again. Otherwise give it back its address.")
		case s.joinsEtcd && counted && member.Started():
			refuse("etcd's data is missing from "+render.EtcdDataDir+", and the cluster still counts it as a member",
				fmt.Sprintf("Mount its volume. If the data is lost, run `shiftctl remove %s`, and add the host again.", s.Name))
		case s.joinsEtcd && !mine:
			refuse("it is in [etcd], and is no member", "Take it out of that group, or move it to [new_etcd].")
		case mine && counted && member.Down != nil:
			r.mendsEtcd = true
		}
	}
	// Once the run has started its own members, each addition is judged again.
	if grows && !r.mendsEtcd && len(problems) == 0 {
		return resource.QuorumProblem(survey.MayAdd())
	}
	return errors.Join(problems...)
}

// startOfJoiner lists the members as they are now, which must agree with the cluster's own list when it starts.
func (r *run) startOfJoiner(ctx context.Context, s *site) (render.EtcdStart, error) {
	survey, err := r.etcd.Look(ctx)
	start := render.EtcdStart{Joins: true, Peers: []string{render.EtcdPeer(s.Host)}}
	for _, member := range survey.Members {
		for _, peerURL := range member.PeerURLs {
			if peerURL != s.peerURL() {
				start.Peers = append(start.Peers, member.String()+"="+peerURL)
			}
		}
	}
	slices.Sort(start.Peers)
	return start, err
}
