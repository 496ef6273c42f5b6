package phases

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/backup"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
)

// readControlPlane reads the keys and the configuration on every host that has
// any, and chooses the master through which the API is reached.
func (r *run) readControlPlane(ctx context.Context) error {
	r.holders = nil
	for _, host := range r.cluster.Hosts {
		if s := r.sites[host.Name]; host.HoldsKeys() && r.stays(s) && (s.found.Known || !r.spares(host)) {
			r.holders = append(r.holders, s)
		}
	}
	if err := r.lookAtAll(r.holders, func(s *site) error { return s.readKeysAndConfig(ctx) }); err != nil {
		return err
	}
	switch {
	case len(r.masters()) > 0:
	case r.command == uninstallCommand:
		return nil // A node can be cleared without them.
	case r.command == removeCommand:
		return &engine.Problem{Cause: "no other master has been set up", Fix: "Add one with `shiftctl scaleup masters` first."}
	default:
		return &engine.Problem{Cause: "no master can be reached", Fix: "Mend the way to one of them.", Class: engine.Unreachable}
	}
	// Pods outlive a kubelet that has stopped, so it is the runtime that counts.
	running := slices.ContainsFunc(r.cluster.Hosts, func(h *cluster.Host) bool {
		found := r.sites[h.Name].found
		return (found.DockerRunning || found.CRIORunning) && h.IsNode || found.EtcdRunning
	})
	r.serving.Store(r.hasServed() && running)
	// A command that goes on regardless must not lock the users out, nor record that as the baseline.
	if r.hasUnnamedAllowAll() {
		r.setCluster(r.cluster.WithAllowAll())
	}
	r.chooseControl(ctx)
	return nil
}

func (s *site) readKeysAndConfig(ctx context.Context) error {
	s.stored = pki.Material{}
	paths := []string{render.MasterConfigPath, render.EtcdConfigPath}
	for _, file := range pki.Files(s.roles()) {
		paths = append(paths, file.Path)
	}
	contents, err := s.on.ReadFiles(ctx, paths...)
	if err != nil {
		return err
	}
	for i, content := range contents[2:] {
		if content != nil {
			s.stored[paths[i+2]] = content
		}
	}
	if member, unreadable := backup.MemberOf(s.Name, s.on, func(path string) []byte {
		return map[string][]byte{render.EtcdConfigPath: contents[1]}[path]
	}); unreadable == nil && s.found.HasEtcdData && etcd.IsURL(member.PeerURL) && etcd.IsURL(member.ClientURL) {
		s.listed = member
	}
	// One that cannot be parsed is reported by the step that wants it.
	if live, unreadable := render.ParseLiveConfig(contents[0]); unreadable == nil {
		s.config = &live
	}
	return nil
}

// chooseControl takes a master whose API is ready, or else the one that has come furthest.
func (r *run) chooseControl(ctx context.Context) {
	masters := r.masters()
	progress := func(s *site) int {
		return slices.Index([]bool{s.found.HasAPIPod && s.config != nil, s.established(), true}, true)
	}
	slices.SortStableFunc(masters, func(a, b *site) int { return progress(a) - progress(b) })
	r.control = masters[0]
	if len(masters) > 1 {
		if i := slices.IndexFunc(masters, func(s *site) bool { return r.servesAsFound(ctx, s) == nil }); i >= 0 {
			r.control = masters[i]
		}
	}
}

// servesAsFound asks a master's API with the keys and at the port that the host itself has.
func (r *run) servesAsFound(ctx context.Context, s *site) error {
	if !s.found.HasAPIPod || s.config == nil {
		return errors.New("it has not been set up")
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return healthy(ctx, func() (*kube.Client, error) { return r.clientAsFound(s) }, readyPath, "ok")
}

// clientAsFound goes by the master's own keys and port, whatever the inventory says.
func (r *run) clientAsFound(s *site) (*kube.Client, error) {
	return s.client(s.stored, cmp.Or(s.config.Running().APIPort, r.cluster.Master.APIPort))
}

// client reaches a server on a host, as the administrator, through that host's connection.
func (s *site) client(keys pki.Material, port int) (*kube.Client, error) {
	return kube.New(kube.Endpoint{
		Address: hostPort("127.0.0.1", port), ServerName: s.Facts.Hostname, Dial: s.on.Dial,
		CA: keys[pki.CABundle], Cert: keys[pki.Admin.Cert()], Key: keys[pki.Admin.Key()],
	})
}

// awaitAPI refuses a cluster without one. It outlasts a restart that an interrupted run has begun.
func (r *run) awaitAPI(ctx context.Context) error {
	for deadline := time.Now().Add(time.Minute); ; {
		err := r.servesAsFound(ctx, r.control)
		if err == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		restarting, _ := r.control.on.RestartOwed(ctx, render.API)
		if !restarting || time.Now().After(deadline) {
			return r.explainNoAPI(ctx, err)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
		}
	}
}

// explainNoAPI adds to the reason why the master in control does not answer what its host shows.
func (r *run) explainNoAPI(ctx context.Context, reason error) error {
	problem := engine.Problems(reason)[0]
	problem.Host, problem.Cause = r.control.Name, "no master's API is ready: "+problem.Cause
	problem.Fix = "Repair the cluster first. `shiftctl doctor` finds the cause, and `shiftctl install` starts what has stopped."
	if r.material != nil {
		problem.Details = append(problem.Details, detailsOf(r.watchAPI(r.control, func(context.Context) error { return reason }).Why(ctx))...)
	}
	if file := r.control.expiredFile(); file != "" {
		problem.Details, problem.Fix = append(problem.Details, file+" has expired"), "Run `shiftctl certs renew` first."
	}
	return &problem
}
