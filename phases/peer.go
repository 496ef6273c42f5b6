package phases

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// inheritance is what the new hosts of a scaleup take from the running cluster, in place of rendering it.
type inheritance struct {
	// files are those that masters share, and manifests the pods', by path.
	files     []resource.Copy
	manifests map[string]resource.Copy
	// configs are by the new master's name.
	configs map[string]resource.Copy
	// groups have each node group's configuration.
	groups map[string]string
}

func (r *run) readPeer(ctx context.Context) error {
	r.inherited = &inheritance{manifests: map[string]resource.Copy{}, configs: map[string]resource.Copy{}, groups: map[string]string{}}
	// A member that was added and not started may have cost the quorum, which starting it mends.
	if !r.mendsEtcd {
		if err := r.awaitAPI(ctx); err != nil {
			return err
		}
		if err := r.readGroups(ctx); err != nil {
			return err
		}
	}
	if !r.plansChange.masters {
		return nil
	}
	if err := r.readSharedFiles(ctx); err != nil {
		return err
	}
	for _, file := range []string{render.APIPodPath, render.ControllersPodPath} {
		manifest, err := r.control.on.CopyOf(ctx, file, 0o600)
		if err != nil {
			return fmt.Errorf("%s: %w", r.control.Name, err)
		}
		r.inherited.manifests[file] = manifest
	}
	return r.moveConfig(ctx)
}

func (r *run) readGroups(ctx context.Context) error {
	for _, group := range r.newGroups() {
		var live struct{ Data map[string]string }
		if err := r.api.Get(ctx, kube.Ref{Kind: "ConfigMap", Namespace: render.NodeNamespace, Name: group.Name}, &live); err != nil && !kube.IsNotFound(err) {
			return fmt.Errorf("reading node group %s: %w", group.Name, err)
		}
		r.inherited.groups[group.Name] = live.Data[render.NodeConfigKey]
	}
	return nil
}

// readSharedFiles takes all that is in the master's folders or that its
// configuration names, apart from its log and from what the ca phase makes.
func (r *run) readSharedFiles(ctx context.Context) error {
	peer := r.control
	own := []string{
		render.MasterConfigPath, render.SessionSecretsPath, serialPath,
		adminKubeconfigPath, render.LoopbackKubeconfig, aggregatorKubeconfigPath, render.MasterBootstrapKubeconfig,
	}
	for _, file := range pki.Files(pki.Roles{Master: true, Etcd: true}) {
		own = append(own, file.Path)
	}
	// Its rotated parts have the time after the name.
	log := path.Base(peer.config.AuditLog())
	log = strings.TrimSuffix(log, path.Ext(log))
	isLog := func(file string) bool {
		name := path.Base(file)
		return log != "" && (name == path.Base(peer.config.AuditLog()) || strings.HasPrefix(name, log+"-20"))
	}
	named := slices.DeleteFunc(peer.config.AbsolutePaths(), func(file string) bool { return !cluster.VisibleToControlPlane(file) })
	found, err := peer.on.ListFiles(ctx, []string{pki.MasterDir, render.CloudProviderDir}, named)
	if err != nil {
		return err
	}
	for _, file := range found {
		if slices.Contains(own, file.Path) || isLog(file.Path) {
			continue
		}
		copied, err := peer.on.CopyOf(ctx, file.Path, file.Mode)
		if err != nil {
			return fmt.Errorf("%s: %w", peer.Name, err)
		}
		r.inherited.files = append(r.inherited.files, copied)
	}
	return nil
}

func (r *run) moveConfig(ctx context.Context) error {
	peers, err := r.control.on.CopyOf(ctx, render.MasterConfigPath, 0o600)
	if err != nil {
		return err
	}
	for _, master := range r.joining(func(g cluster.Growth) bool { return g.Masters }) {
		move := func(content []byte) ([]byte, error) {
			live, err := render.ParseLiveConfig(content)
			if err != nil {
				return nil, err
			}
			return live.MovedTo(r.cluster, r.control.Host, master)
		}
		config := peers
		if config.File.Content, err = move(peers.File.Content); err != nil {
			return &engine.Problem{Host: r.control.Name, Cause: render.MasterConfigPath + ": " + err.Error(), Fix: "Mend the file."}
		}
		// Without a baseline the inventory wins at the next install, as it would on the peer.
		config.Baseline, _ = move(peers.Baseline)
		r.inherited.configs[master.Name] = config
	}
	return nil
}

// inheritedFiles follow the peer until the new master has an API, and are its own from then on.
func (r *run) inheritedFiles(s *site) (items []resource.Item) {
	// The configuration goes after all that it names.
	for _, copied := range append(slices.Clone(r.inherited.files), r.inherited.configs[s.Name]) {
		if folder := path.Dir(copied.File.Path); strings.HasPrefix(folder, pki.MasterDir+"/") {
			items = append(items, resource.Directory{Path: folder, Mode: 0o700, Seed: true})
		}
		copied.File.Seed = s.found.HasAPIPod
		items = append(items, copied)
	}
	return items
}

// controlPlanePod is a peer's in a scaleup.
func (r *run) controlPlanePod(component, path string, manifest []byte) []resource.Item {
	if r.inherited == nil {
		return []resource.Item{staticPod(component, path, manifest)}
	}
	copied := r.inherited.manifests[path]
	copied.File.Seed = true
	// What its new files have called for is settled first, or the pod might be restarted just after its start.
	return []resource.Item{resource.StaticPod{Component: component}, copied}
}

// groupConfig is what the node's sync pod will find.
func (r *run) groupConfig(s *site) []byte {
	if r.inherited != nil && r.inherited.groups[s.NodeGroup] != "" {
		return []byte(r.inherited.groups[s.NodeGroup])
	}
	config := render.NodeConfig(r.cluster, r.cluster.Group(s.Host))
	if s.found.KubeletNamed {
		// openshift-ansible's sync pod adds this very line. Without it the kubelet would register as another node.
		config = append(config, "nodeName: "+s.Facts.NodeName+"\n"...)
	}
	return config
}
