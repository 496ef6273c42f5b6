package scaleup

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
)

// Peer is the install.Source of a scaleup: what the new hosts copy from the primary master, in place of rendering it.
type Peer struct {
	// files are those that masters share, and manifests the pods', by path.
	files     []resource.Copy
	manifests map[string]resource.Copy
	// configs has each new master's configuration, by its name.
	configs map[string]resource.Copy
	// groups has each node group's configuration.
	groups map[string]string
}

// MasterFiles follow the peer until the new master has an API, and are its own from then on.
func (p *Peer) MasterFiles(h *session.Host) (items []resource.Item) {
	// The configuration goes after all that it names.
	for _, copied := range append(slices.Clone(p.files), p.configs[h.Name]) {
		if dir := path.Dir(copied.File.Path); strings.HasPrefix(dir, pki.MasterDir+"/") {
			items = append(items, resource.Directory{Path: dir, Mode: 0o700, CreateOnly: true})
		}
		copied.File.CreateOnly = h.Found.HasAPIPod
		items = append(items, copied)
	}
	return items
}

// ControlPlanePod makes any restart that the new files have called for first, or the pod might be restarted just after its start.
func (p *Peer) ControlPlanePod(_ *session.Host, component, path string, _ []byte) []resource.Item {
	copied := p.manifests[path]
	copied.File.CreateOnly = true
	return []resource.Item{resource.StaticPod{Component: component}, copied}
}

func (*Peer) ChangesMaster(*session.Host) bool { return false }

// NodeConfig comes from the inventory only for a group that the cluster lacks.
func (p *Peer) NodeConfig(h *session.Host) []byte {
	if config := p.groups[h.NodeGroup]; config != "" {
		return []byte(config)
	}
	return install.FromInventory{}.NodeConfig(h)
}

func (*Peer) SessionKeys(*session.Live) []cluster.SessionKey { return nil }

func (u *Scaleup) readPeer(ctx context.Context, l *session.Live) error {
	var tasks []session.InitTask
	// A member that was added and not started may have cost the quorum, which starting it restores.
	if !u.repairsEtcd {
		tasks = append(tasks, health.RequireAPI, u.Peer.readGroups)
	}
	if u.adds.Masters {
		tasks = append(tasks, u.Peer.readSharedFiles, u.Peer.readManifests, u.Peer.moveConfig)
	}
	return session.InOrder(tasks...)(ctx, l)
}

func (p *Peer) readGroups(ctx context.Context, l *session.Live) error {
	p.groups = map[string]string{}
	for _, group := range groupsOfNewNodes(l) {
		var live struct{ Data map[string]string }
		err := l.API.Get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: layout.NodeNamespace, Name: group.Name}, &live)
		if err != nil && !kube.IsNotFound(err) {
			return fmt.Errorf("reading node group %s: %w", group.Name, err)
		}
		p.groups[group.Name] = live.Data[layout.NodeConfigKey]
	}
	return nil
}

// readSharedFiles takes all that is in the master's directories or that its
// configuration names, apart from its audit log and from what the ca phase makes.
func (p *Peer) readSharedFiles(ctx context.Context, l *session.Live) error {
	p.files = nil
	peer := l.Primary
	own := []string{
		layout.MasterConfigPath, layout.SessionSecretsPath, layout.CASerialPath,
		layout.AdminKubeconfig, layout.LoopbackKubeconfig, layout.AggregatorKubeconfig, layout.MasterBootstrapKubeconfig,
	}
	for _, file := range pki.Files(pki.Roles{Master: true, Etcd: true}) {
		own = append(own, file.Path)
	}
	// The log's rotated parts have the time after the name.
	log := path.Base(peer.MasterConfig.AuditLog())
	stem := strings.TrimSuffix(log, path.Ext(log))
	isLog := func(name string) bool { return stem != "" && (name == log || strings.HasPrefix(name, stem+"-20")) }
	named := slices.DeleteFunc(peer.MasterConfig.AbsolutePaths(), func(file string) bool { return !cluster.VisibleToControlPlane(file) })
	found, err := peer.Exec.ListFiles(ctx, []string{pki.MasterDir, layout.CloudProviderDir}, named)
	if err != nil {
		return err
	}
	for _, file := range found {
		if slices.Contains(own, file.Path) || isLog(path.Base(file.Path)) {
			continue
		}
		copied, err := peer.Exec.CopyOf(ctx, file.Path, file.Mode)
		if err != nil {
			return fmt.Errorf("%s: %w", peer.Name, err)
		}
		p.files = append(p.files, copied)
	}
	return nil
}

func (p *Peer) readManifests(ctx context.Context, l *session.Live) (err error) {
	p.manifests = map[string]resource.Copy{}
	for _, file := range []string{layout.APIPodPath, layout.ControllersPodPath} {
		if p.manifests[file], err = l.Primary.Exec.CopyOf(ctx, file, 0o600); err != nil {
			return fmt.Errorf("%s: %w", l.Primary.Name, err)
		}
	}
	return nil
}

// moveConfig gives each new master the peer's configuration, with its own names and addresses.
func (p *Peer) moveConfig(ctx context.Context, l *session.Live) error {
	peers, err := l.Primary.Exec.CopyOf(ctx, layout.MasterConfigPath, 0o600)
	if err != nil {
		return err
	}
	p.configs = map[string]resource.Copy{}
	for _, master := range l.Cluster.Joining(cluster.ScaleupRoles{Masters: true}) {
		move := func(content []byte) ([]byte, error) {
			live, err := masterconfig.Parse(content)
			if err != nil {
				return nil, err
			}
			return live.MovedTo(l.Cluster, l.Primary.Host, master)
		}
		config := peers
		if config.File.Content, err = move(peers.File.Content); err != nil {
			return &engine.Problem{Host: l.Primary.Name, Cause: layout.MasterConfigPath + ": " + err.Error(),
				Fix: "Fix the file, and run the command again."}
		}
		// Without a baseline the inventory wins at the next install, as it would on the peer.
		config.Baseline, _ = move(peers.Baseline)
		p.configs[master.Name] = config
	}
	return nil
}
