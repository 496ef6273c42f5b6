package phases

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const glusterPhase = "glusterfs"

var registryVolumeMade = stage{glusterPhase, "the registry's volume"}

// gluster is one GlusterFS of a run.
type gluster struct {
	*run
	at int
}

func (r *run) glusters() (all []gluster) {
	for at := range r.planned.Glusters {
		all = append(all, gluster{r, at})
	}
	return all
}

// settings are the planned ones until init is over.
func (g gluster) settings() *cluster.Gluster { return g.cluster.Glusters[g.at] }

func (g gluster) stage(what string) stage {
	return stage{glusterPhase, what + " of [" + g.settings().Group + "]"}
}

func (g gluster) classesMade() stage { return g.stage("the storage classes") }

func (r *run) glusterFS() engine.Phase {
	return r.optional(glusterPhase, "GlusterFS Install", func() (steps []engine.Step) {
		// The groups may share a project, and do share a role.
		var before []engine.Need
		for _, g := range r.glusters() {
			project := component{stage: g.stage("the project"), needs: before, unwatched: true, learn: g.refuseRivals, want: g.projectResources, last: g.lastingResources}
			before = after(r.done(project.stage))
			steps = slices.Concat(steps, g.hostSteps(), r.componentSteps(g.components(project)...))
		}
		return steps
	})
}

func (g gluster) hostSteps() (steps []engine.Step) {
	for _, server := range g.settings().Servers {
		s := g.sites[server.Host]
		step := hostStep{stage: g.stage("the host"), items: glusterHostItems}
		if g.settings().InPods {
			step.needs, step.objects = after(nodeReady.on(s), portsOpen.on(s), storageReady.on(s)), g.nodeLabels
		} else {
			step.until = unitsRunning(s, "GlusterFS", func() []string { return []string{"glusterd"} })
		}
		built := step.build(s)
		built.Critical, built.Isolated = false, true
		steps = append(steps, built)
	}
	return steps
}

func glusterHostItems(s *site) []resource.Item {
	const modules = "glusterfs-modules"
	items := []resource.Item{
		resource.File{
			Path: "/etc/modules-load.d/glusterfs.conf", Mode: 0o644, Format: merge.Text, Restarts: []string{modules},
			Content: []byte(strings.ReplaceAll(render.GlusterModules, " ", "\n") + "\n"),
		},
		resource.Refresh{Name: modules, Summary: "load the kernel modules of GlusterFS", Script: "modprobe --all " + render.GlusterModules},
	}
	if s.Gluster == cluster.GlusterInstalled {
		items = append(items, resource.Service{Unit: "glusterd", Disruptive: true})
	}
	return items
}

func (g gluster) nodeLabels(s *site) (labels []engine.Resource) {
	for _, label := range g.settings().Labels {
		// Another value may be what keeps another GlusterFS's server on the node.
		labels = append(labels, resource.Mark{API: g.api, On: nodeRef(s), Label: true, Key: label.Key, Value: label.Value})
	}
	return labels
}

// components go one after another.
func (g gluster) components(project component) []component {
	settings, chain := g.settings(), []component{project}
	then := func(next ...component) {
		for _, c := range next {
			c.needs = append(c.needs, g.done(chain[len(chain)-1].stage))
			chain = append(chain, c)
		}
	}
	hosts := after(g.stage("the host").everywhere())
	if settings.InPods {
		then(component{stage: g.stage("the servers"), needs: hosts, ready: g.everyServerRuns(), want: func() []engine.Resource {
			return g.objects(render.GlusterDaemon(g.settings()))
		}})
	}
	then(g.heketiComponents(hosts)...)
	if settings.Heketi.LoadsTopology {
		then(component{stage: g.stage("the topology"), unwatched: true, want: func() []engine.Resource { return g.topology(g.lastingHeketi()) }})
	}
	managed := after(g.done(chain[len(chain)-1].stage))
	if settings.BlockImage != "" {
		chain = append(chain, component{stage: g.stage("the block provisioner"), needs: managed, want: func() []engine.Resource {
			return g.objects(render.BlockProvisioner(g.settings())...)
		}})
	}
	if len(settings.Classes()) > 0 {
		chain = append(chain, component{stage: g.classesMade(), needs: managed, unwatched: true, want: g.classResources})
	}
	if settings.S3 != nil {
		chain = append(chain, component{stage: g.stage("the S3 gateway"), needs: managed, want: g.gatewayResources})
	}
	if settings == g.planned.RegistryGluster() {
		chain = append(chain, g.registryVolume(managed))
	}
	return chain
}

func (g gluster) projectResources() []engine.Resource {
	settings := g.settings()
	resources := []engine.Resource{resource.Object{API: g.api, Want: render.PlainProject(settings.Namespace), Seed: true, Lasting: true}}
	if !settings.KeepsDefaultSelector && (settings.InPods || settings.Heketi.InPod) {
		resources = append(resources, resource.Mark{API: g.api, On: kube.Ref{Kind: "Namespace", Name: settings.Namespace}, Key: "openshift.io/node-selector"})
	}
	if account := render.GlusterServers(settings); settings.InPods {
		resources = append(append(resources, g.objects(render.Account(settings.Namespace, account))...), g.grant("privileged", settings.Namespace, account))
	}
	if settings.Heketi.InPod {
		// No lesser constraint lets a pod mount a GlusterFS volume by itself.
		resources = append(append(resources, g.objects(render.HeketiAccess(settings)...)...), g.grant("privileged", settings.Namespace, render.HeketiAccount(settings)))
	}
	if settings.BlockImage != "" {
		resources = append(resources, g.objects(render.BlockProvisionerRole())...)
	}
	return append(resources, g.heketiSecrets()...)
}

// lastingResources outlast an uninstall: they say that heketi has a database, and where.
func (g gluster) lastingResources() []engine.Resource {
	settings := g.settings()
	if !settings.Heketi.InPod {
		return nil
	}
	return g.objects(render.HeketiDatabaseEndpoints(settings, g.cluster.FirstPool(settings))...)
}

// everyServerRuns is more than a ready DaemonSet, which may have been kept off some nodes.
func (g gluster) everyServerRuns() func(context.Context) error {
	var absent diagnose.Streak
	return func(ctx context.Context) error {
		settings := g.settings()
		pods, err := g.api.Pods(ctx, kube.PodSelector{Namespace: settings.Namespace, Labels: "glusterfs=" + settings.Name + "-pod"})
		if err != nil {
			return err
		}
		for _, server := range settings.Servers {
			node := g.cluster.Host(server.Host).Facts.NodeName
			if !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return pod.Spec.NodeName == node }) {
				return absent.Judge(&engine.Problem{
					Cause: fmt.Sprintf("DaemonSet %s/%s has no pod for %s", settings.Namespace, render.GlusterServers(settings), node),
					Fix:   fmt.Sprintf("Compare the labels and taints in `oc describe node %s` with the node selectors of the DaemonSet and its project.", node),
				}, placementTime)
			}
		}
		sum := render.TemplateSumOf(render.GlusterDaemon(settings))
		for _, pod := range pods {
			if pod.Metadata.Annotations[render.TemplateSumAnnotation] != sum {
				engine.Notify(ctx, fmt.Sprintf("the server %s/%s runs with earlier settings; delete the servers' pods one at a time, each once the volumes have healed", settings.Namespace, pod.Metadata.Name))
			}
		}
		return nil
	}
}

// placementTime is ample for a controller to notice a node's label.
const placementTime = 20 * time.Second

func (g gluster) hostnames(server cluster.GlusterServer) heketi.Hostnames {
	return heketi.Hostnames{Manage: []string{g.cluster.ManagedAs(server)}, Storage: []string{g.cluster.StorageAddress(server)}}
}

// topology has every server before any device, so that a host with a device of heketi's has peers.
func (g gluster) topology(way resource.Heketi) []engine.Resource {
	var nodes, devices []engine.Resource
	for _, server := range g.settings().Servers {
		node := resource.GlusterNode{Heketi: way, Node: heketi.Node{Hostnames: g.hostnames(server), Zone: server.Zone, Tags: map[string]string{}}}
		for _, tag := range server.Tags {
			node.Node.Tags[tag.Key] = tag.Value
		}
		for _, peer := range g.settings().PoolOf(server) {
			node.Peers = append(node.Peers, g.hostnames(peer))
		}
		// Its address may be unknown, and nothing of it may change.
		if !g.selection.changes(server.Host) {
			continue
		}
		nodes = append(nodes, node)
		for _, path := range server.Devices {
			devices = append(devices, resource.GlusterDevice{
				Heketi: way, Node: node.Node.Hostnames, On: g.sites[server.Host].on, Path: path, State: resource.GlusterState,
				Judge:   func(disk resource.Disk) error { return judgeDisk(g.settings(), server, disk) },
				MayWipe: func(ctx context.Context, disk resource.Disk) error { return g.confirmWipes(ctx, wipeOf(server, disk)) },
			})
		}
	}
	return append(nodes, devices...)
}

func (g gluster) classResources() (resources []engine.Resource) {
	if settings := g.settings(); settings.BlockClass != nil && (settings.Heketi.InPod || settings.Heketi.AdminKey != "") {
		resources = append(resources, resource.Secret{
			API: g.api, Namespace: settings.Namespace, Name: render.HeketiBlockSecret(settings), Type: "gluster.org/glusterblock", Unmounted: true,
			Made: func(ctx context.Context, _ resource.Data) (resource.Data, error) {
				key, err := g.adminKey(ctx)
				return resource.Data{render.HeketiKey: []byte(key)}, err
			},
		})
	}
	return append(resources, g.objects(render.GlusterClasses(g.settings())...)...)
}

func (g gluster) gatewayResources() []engine.Resource {
	settings := g.settings()
	account := render.GlusterS3Account(settings)
	password := resource.Secret{
		API: g.api, Namespace: settings.Namespace, Name: render.GlusterS3Secret(settings),
		Given: resource.Data{render.GlusterS3PasswordKey: []byte(settings.S3.Password)},
	}
	return slices.Concat(
		g.objects(render.Account(settings.Namespace, account)), []engine.Resource{g.grant("privileged", settings.Namespace, account), password},
		g.objects(render.GlusterS3Storage(settings)...), g.objects(render.GlusterS3Gateway(settings)...),
	)
}

// registryVolume belongs to the group that the pods of the registry's project are given.
func (g gluster) registryVolume(needs []engine.Need) component {
	var identity render.ProjectIdentity
	return component{
		stage: registryVolumeMade, needs: needs, unwatched: true,
		learn: func(ctx context.Context) (err error) {
			identity, err = g.identityOf(ctx, render.RegistryNamespace)
			return err
		},
		want: func() []engine.Resource {
			storage := g.cluster.Hosted.Registry.Storage
			return []engine.Resource{resource.GlusterVolume{
				Heketi: g.lastingHeketi(), Beside: g.hostnames(g.settings().Servers[0]),
				Volume: heketi.Volume{Name: storage.GlusterPath, GiB: storage.GiB(), Group: int64(identity.Group)},
			}}
		},
	}
}

// afterClasses is what must be done before claims are made. A nil class is the default one, which a claim gets only as it is made.
func (r *run) afterClasses(classes ...*string) (needs []engine.Need) {
	for _, g := range r.glusters() {
		if slices.ContainsFunc(classes, g.settings().Provides) {
			needs = append(needs, r.done(g.classesMade()))
		}
	}
	return needs
}

func classesOf(claims []cluster.DataClaim) (classes []*string) {
	for _, claim := range claims {
		classes = append(classes, claim.Class)
	}
	return classes
}

// afterRegistryStorage is what the registry needs of other phases.
func (r *run) afterRegistryStorage(storage cluster.Storage) []engine.Need {
	switch {
	case r.planned.RegistryGluster() != nil:
		return after(r.done(registryVolumeMade))
	case storage.UsesClaim() && !storage.MakesVolume():
		return r.afterClasses(storage.Class)
	default:
		return afterExports(storage)
	}
}

// registryEndpoints lead to a volume that the install has made.
func (r *run) registryEndpoints() []engine.Resource {
	settings := r.cluster.RegistryGluster()
	if settings == nil {
		return nil
	}
	return r.objects(render.GlusterEndpoints(render.RegistryNamespace, r.cluster.Hosted.Registry.Storage.GlusterEndpoints, r.cluster.FirstPool(settings))...)
}
