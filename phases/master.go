package phases

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/parallel"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

var (
	masterKubeletRunning = stage{"master", "kubelet"}
	masterConfigured     = stage{"master", "config"}
	apiHealthy           = stage{"master", "api"}
	controllersHealthy   = stage{"master", "controllers"}
	syncAllowed          = stage{"master", "sync-account"}
	nodeGroupsCreated    = stage{"master", "node-groups"}
)

func (r *run) master() engine.Phase {
	steps := r.onEach(func(s *site) []hostStep {
		if !s.IsMaster {
			return nil
		}
		var steps []hostStep
		needs := after(masterConfigured.on(s), etcdHealthy.everywhere())
		if !s.IsEtcd {
			steps, needs = append(steps, r.masterKubelet(masterKubeletRunning, s)), append(needs, masterKubeletRunning.on(s))
		}
		return append(steps,
			hostStep{stage: masterConfigured, needs: after(keysStored.on(s)), items: r.unlessOnTrial(r.masterFiles)},
			r.changeMaster(s, needs),
			hostStep{stage: controllersHealthy, needs: after(apiHealthy.on(s)), roll: true, items: r.unlessOnTrial(r.controllersPod), until: r.controllersRun(s)},
		)
	})
	return engine.Phase{Name: "master", Title: "Master Install", Steps: append(steps, r.onEach(r.clusterObjects)...)}
}

func (r *run) apiPod(*site) []resource.Item {
	return r.controlPlanePod(render.API, render.APIPodPath, render.APIPod(r.cluster))
}

func (r *run) controllersPod(s *site) []resource.Item {
	return r.controlPlanePod(render.Controllers, render.ControllersPodPath, render.ControllersPod(r.cluster, s.Host))
}

func (r *run) apiRuns(s *site) *engine.Condition {
	return podHealthy(render.API, sync.OnceValue(func() *diagnose.StaticPod { return r.watchAPI(s, s.apiReady) }))
}

func (r *run) controllersRun(s *site) *engine.Condition {
	return podHealthy(render.Controllers, sync.OnceValue(func() *diagnose.StaticPod { return r.watchControllers(s) }))
}

// clusterObjects wait until no API is about to restart. The objects are listed
// under one master, and go through whichever is in control.
func (r *run) clusterObjects(s *site) []hostStep {
	if !s.IsMaster {
		return nil
	}
	groups := hostStep{stage: nodeGroupsCreated, needs: after(controllersHealthy.everywhere()), items: func(*site) []resource.Item {
		return append(r.formerCertificates(), r.bootstrapKubeconfig(render.MasterBootstrapKubeconfig))
	}}
	switch {
	case s != r.apiHost():
		return []hostStep{groups}
	case r.command == scaleupCommand:
		return []hostStep{groups, {stage: syncCreated, needs: after(nodeGroupsCreated.on(s)), objects: r.syncPods}}
	}
	// Every node waits for the sync pods, and those need nothing of the groups that have no hosts.
	allowed := hostStep{stage: syncAllowed, needs: groups.needs, objects: r.syncAccess, until: r.syncHasToken()}
	needs := after(syncAllowed.on(s))
	groups.needs, groups.objects = needs, r.emptyGroups
	steps := []hostStep{allowed, groups}
	for _, change := range r.changeGroups(needs) {
		steps, needs = append(steps, change), after(change.stage.on(s))
	}
	return append(steps, hostStep{stage: syncCreated, needs: needs, objects: r.syncPods})
}

// syncPods need no consent, as nothing feels their restart.
func (r *run) syncPods(*site) (resources []engine.Resource) {
	for _, object := range render.Sync(r.cluster) {
		resources = append(resources, resource.Object{API: r.api, Want: object})
	}
	return resources
}

// syncCreated is a step apart because a DaemonSet whose first pod is rejected,
// for want of a token, is retried only after a growing pause.
var syncCreated = stage{"master", "sync"}

func (r *run) masterFiles(s *site) []resource.Item {
	items := []resource.Item{
		resource.Directory{Path: render.CloudProviderDir, Mode: 0o755},
		resource.Directory{Path: "/etc/containers/registries.d", Mode: 0o755},
	}
	if !s.IsEtcd {
		items = append(items, masterScripts(s)...)
	}
	if r.inherited != nil {
		items = append(items, r.inheritedFiles(s)...)
	} else {
		items = append(items, r.renderedFiles(s)...)
	}
	if s.material == nil {
		return items
	}
	for _, account := range s.Administrators() {
		config := kubeconfig(path.Join(account.Home, ".kube/config"), r.adminKubeconfig(s))
		config.Seed, config.Needed, config.Owner = true, true, account.User+":"+account.Group
		items = append(items, resource.Directory{Path: path.Dir(config.Path), Mode: 0o700, Owner: config.Owner, Seed: true}, config)
	}
	return items
}

// operatorCertificates leaves out the keys offline.
func (r *run) operatorCertificates() (items []resource.Item) {
	supplied := r.cluster.Certificates
	if slices.ContainsFunc(slices.Collect(maps.Keys(supplied.Files)), func(file string) bool { return path.Dir(file) == cluster.NamedCertificatesDir }) {
		items = append(items, resource.Directory{Path: cluster.NamedCertificatesDir, Mode: 0o700})
	}
	for _, file := range slices.Sorted(maps.Keys(supplied.Files)) {
		if content := supplied.Files[file]; content != nil && (r.material != nil || !bytes.Contains(content, []byte("PRIVATE KEY"))) {
			kept := resource.File{Path: file, Mode: 0o600, Content: content, Format: merge.Text, Secret: r.material != nil}
			if supplied.ReadByAPI(file) {
				kept.Restarts = []string{render.API}
			}
			items = append(items, kept)
		}
	}
	return items
}

// formerCertificates may go only once every API is healthy without them.
func (r *run) formerCertificates() []resource.Item {
	supplied := r.cluster.Certificates
	if !supplied.ClearsOthers || r.command == scaleupCommand {
		return nil
	}
	return []resource.Item{resource.Cleared{Dir: cluster.NamedCertificatesDir, Keep: slices.Collect(maps.Keys(supplied.Files)), User: render.MasterConfigPath}}
}

func (r *run) renderedFiles(s *site) []resource.Item {
	c := r.cluster
	items := []resource.Item{
		environmentFile(render.MasterEnvPath, render.MasterEnv(c, s.Host), controlPlane...),
		resource.File{Path: render.SchedulerPath, Mode: 0o644, Content: render.SchedulerPolicy(c), Format: merge.JSON, Restarts: []string{render.Controllers}},
		resource.File{Path: render.RecyclerPath, Mode: 0o644, Content: render.RecyclerPod(c), Format: merge.Manifest, Restarts: []string{render.Controllers}},
		// The API reads this again whenever it changes.
		resource.File{Path: render.HtpasswdPath, Mode: 0o600, Content: render.Htpasswd(c), Format: merge.Htpasswd, Seed: !c.Master.Htpasswd.Managed, Secret: true},
	}
	if c.Master.Audit.NeedsLogDir {
		items = append(items, resource.Directory{Path: cluster.AuditLogDir, Mode: 0o700})
	}
	for _, file := range c.Master.Files {
		if file.Content != nil {
			items = append(items, resource.File{Path: file.Path, Mode: file.Mode, Content: file.Content, Format: merge.Text, Restarts: []string{render.API}})
		}
	}
	// It goes after all that it names, or a restart in between would fail.
	return append(append(items, r.operatorCertificates()...), resource.File{
		Path: render.MasterConfigPath, Mode: 0o600, Content: render.MasterConfig(c, s.Host),
		Format: merge.YAML, SecretKeys: cluster.SecretProviderKeys, Restarts: controlPlane,
	})
}

func (r *run) watchAPI(s *site, answers func(context.Context) error) *diagnose.StaticPod {
	pod := r.watchStaticPod(s, render.API, render.APIPodPath, hostPort("127.0.0.1", r.cluster.Master.APIPort), answers)
	if s.IsEtcd {
		pod.Needs = r.watchEtcd(s)
	}
	return pod
}

func (r *run) watchControllers(s *site) *diagnose.StaticPod {
	client := sync.OnceValues(func() (*kube.Client, error) {
		return s.client(s.material, cluster.ControllersPort)
	})
	pod := r.watchStaticPod(s, render.Controllers, render.ControllersPodPath, hostPort("127.0.0.1", cluster.ControllersPort), func(ctx context.Context) error {
		if err := healthy(ctx, client, "/healthz", "ok"); err != nil {
			return err
		}
		// They answer before they have started, and the token is proof that they work.
		_, err := r.bootstrapToken(ctx, s.api)
		return err
	})
	pod.Needs = r.watchAPI(s, s.apiAnswers)
	return pod
}

func (r *run) syncHasToken() *engine.Condition {
	plane := sync.OnceValue(r.watchControlPlane)
	return &engine.Condition{
		What: "the sync account's token", Timeout: 2 * time.Minute,
		Holds: func(ctx context.Context) error {
			_, err := r.api.ServiceAccountToken(ctx, render.NodeNamespace, render.SyncAccount)
			return err
		},
		Diagnose: func(ctx context.Context, _ error) error { return plane().ControllersRun(ctx) },
	}
}

const readyPath = "/healthz/ready"

func (s *site) apiAnswers(ctx context.Context) error {
	return healthy(ctx, func() (*kube.Client, error) { return s.api.Client, nil }, readyPath, "ok")
}

// apiReady also looks for what the API makes for itself just after it reports ready.
func (s *site) apiReady(ctx context.Context) error {
	if err := s.apiAnswers(ctx); err != nil {
		return err
	}
	made := []kube.Ref{
		{Kind: "Namespace", Name: render.NodeNamespace},
		{Kind: "Role", Namespace: render.NodeNamespace, Name: render.NodeConfigReader},
		{Kind: "SecurityContextConstraints", Name: privileged},
		{Kind: "ImageStream", Namespace: render.NodeNamespace},
	}
	return cmp.Or(parallel.Each(parallel.All, made, func(_ int, ref kube.Ref) error { return s.api.Get(ctx, ref, nil) })...)
}

const privileged = "privileged"

func (r *run) syncAccess(*site) []engine.Resource {
	resources := append(r.objects(render.Project(render.NodeNamespace, "")), r.objects(render.SyncAccess()...)...)
	return append(resources, r.grant(privileged, render.NodeNamespace, render.SyncAccount))
}

// emptyGroups leaves out those that have hosts, which have a step each.
func (r *run) emptyGroups(*site) (resources []engine.Resource) {
	for _, group := range r.cluster.NodeGroups {
		if len(r.hostsOfGroup(group.Name)) == 0 {
			resources = append(resources, r.groupMap(group))
		}
	}
	return resources
}

func (r *run) bootstrapKubeconfig(path string) resource.File {
	return resource.File{Path: path, Mode: 0o600, Secret: true, Source: func(ctx context.Context) ([]byte, error) {
		token, err := r.bootstrapToken(ctx, r.api)
		return pki.Kubeconfig{Servers: []string{r.cluster.APIURL()}, CA: r.material[pki.CABundle], User: bootstrapAccount, Token: token}.YAML(), err
	}}
}

const bootstrapAccount = "node-bootstrapper"

func (r *run) readBootstrapToken(ctx context.Context, api *resource.API) (string, error) {
	token, err := api.ServiceAccountToken(ctx, render.InfraNamespace, bootstrapAccount)
	r.redactor.Add(token)
	if err != nil && !resource.IsUnreachable(err) {
		err = engine.NotYet(err)
	}
	return token, err
}
