package glusterfs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/diagnose"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// pool is one GlusterFS once the hosts have answered.
type pool struct {
	*cluster.Gluster
	live *session.Live
}

func (g pool) prepareHost(h *session.Host) engine.Work {
	const modules = "glusterfs-modules"
	items := []resource.Item{
		resource.File{
			Path: "/etc/modules-load.d/glusterfs.conf", Mode: 0o644, Format: merge.Text, Restarts: []string{modules},
			Content: []byte(strings.ReplaceAll(kernelModules, " ", "\n") + "\n"),
		},
		resource.Refresh{Name: modules, Summary: "load the kernel modules of GlusterFS", Script: "modprobe --all " + kernelModules},
	}
	if h.Gluster == cluster.GlusterInstalled {
		items = append(items, resource.Service{Unit: "glusterd", Disruptive: true})
	}
	if !g.InPods {
		return step.Do(h.Want(items...).WaitFor(health.Units(h, "GlusterFS", "glusterd")))
	}
	resources := h.Exec.Place(items...)
	for _, label := range g.Labels {
		// The label is never changed: another value may be what keeps another GlusterFS's server on the node.
		resources = append(resources, api.LabelOrAnnotation{API: g.live.API, On: h.NodeRef(), Label: true, Key: label.Key, Value: label.Value})
	}
	return step.Apply(resources...)
}

func (g pool) project(ctx context.Context) ([]engine.Resource, error) {
	apiClient := g.live.API
	if !g.live.Offline {
		if err := g.checkConflicts(ctx); err != nil {
			return nil, err
		}
	}
	list := component.New(g.live).Add(api.Object{API: apiClient, Want: render.PlainProject(g.Namespace), CreateOnly: true, Lasting: true})
	if !g.KeepsDefaultSelector && (g.InPods || g.Heketi.InPod) {
		list.Add(api.LabelOrAnnotation{API: apiClient, On: kube.Ref{Kind: "Namespace", Name: g.Namespace}, Key: "openshift.io/node-selector"})
	}
	if account := g.serversName(); g.InPods {
		list.Objects(render.Account(g.Namespace, account)).Grant("privileged", g.Namespace, account)
	}
	if g.Heketi.InPod {
		// No lesser constraint lets a pod mount a GlusterFS volume by itself.
		list.Objects(manifests.Objects("heketi-rbac.yaml", g.Gluster)...).Grant("privileged", g.Namespace, g.heketiName()+"-service-account")
	}
	if g.BlockImage != "" {
		list.Objects(manifests.Document("block-role.yaml", nil))
	}
	return list.Add(g.heketiSecrets()...).Resources, nil
}

// databaseEndpoints outlast an uninstall: they say that heketi has a database, and where.
func (g pool) databaseEndpoints() []engine.Resource {
	if !g.Heketi.InPod {
		return nil
	}
	objects := render.GlusterEndpoints(g.Namespace, g.endpointsName(), g.live.Cluster.FirstPool(g.Gluster))
	for i, kind := range []string{"-db-service", "-db-endpoints"} {
		objects[i] = render.Labelled(objects[i], map[string]any{"glusterfs": g.heketiName() + kind, "heketi": g.Name + kind})
	}
	return component.Objects(g.live, objects...)
}

func (g pool) servers() []engine.Resource {
	return component.Objects(g.live, manifests.Document("servers.yaml", g.Gluster))
}

// placementTimeout is ample for a controller to notice a node's label.
const placementTimeout = 20 * time.Second

// everyServerRuns is more than a ready DaemonSet, which may have been kept off some nodes.
func (g pool) everyServerRuns() component.Check {
	var absent diagnose.Streak
	return func(ctx context.Context, resources []engine.Resource) error {
		pods, err := g.live.API.Pods(ctx, kube.PodSelector{Namespace: g.Namespace, Labels: "glusterfs=" + g.Name + "-pod"})
		if err != nil {
			return err
		}
		for _, server := range g.Servers {
			node := g.live.Host(server.Host).Facts.NodeName
			if !slices.ContainsFunc(pods, func(pod kube.Pod) bool { return pod.Spec.NodeName == node }) {
				return absent.Evaluate(&engine.Problem{
					Cause: fmt.Sprintf("DaemonSet %s/%s has no pod for %s", g.Namespace, g.serversName(), node),
					Fix:   "Compare the labels and taints in `oc describe node " + node + "` with the node selectors of the DaemonSet and its project.",
				}, placementTimeout)
			}
		}
		sum := render.TemplateSumOf(component.Workloads(resources)[0].Want)
		for _, pod := range pods {
			if pod.Metadata.Annotations[render.TemplateSumAnnotation] != sum {
				const format = "the GlusterFS pod %s/%s runs with outdated settings; delete the GlusterFS pods one at a time, " +
					"and wait for the volumes to heal after each"
				g.live.Notify(fmt.Sprintf(format, g.Namespace, pod.Metadata.Name))
			}
		}
		return nil
	}
}

func (g pool) hostnames(server cluster.GlusterServer) heketi.Hostnames {
	c := g.live.Cluster
	return heketi.Hostnames{Manage: []string{c.ManagedAs(server)}, Storage: []string{c.StorageAddress(server)}}
}

// topology has every server before any device, so that a host with a device of heketi's has peers.
func (g pool) topology(manager heketi.Heketi) []engine.Resource {
	var nodes, devices []engine.Resource
	for _, server := range g.Servers {
		// The address of a server outside --limit may be unknown, and nothing of it may change.
		h := g.live.Host(server.Host)
		if !h.Selected() {
			continue
		}
		node := heketi.GlusterNode{
			Heketi: manager, Node: heketi.Node{Hostnames: g.hostnames(server), Zone: server.Zone, Tags: map[string]string{}},
		}
		for _, tag := range server.Tags {
			node.Node.Tags[tag.Key] = tag.Value
		}
		for _, peer := range g.PoolOf(server) {
			node.Peers = append(node.Peers, g.hostnames(peer))
		}
		nodes = append(nodes, node)
		for _, path := range server.Devices {
			devices = append(devices, heketi.GlusterDevice{
				Heketi: manager, Node: node.Node.Hostnames, On: h.Exec, Path: path, State: heketi.GlusterState,
				Check: func(disk heketi.Disk) error { return checkDisk(g.Gluster, server, disk) },
				MayWipe: func(ctx context.Context, disk heketi.Disk) error {
					return g.live.Consent.ConfirmWipes(ctx, wipeOf(server, disk))
				},
			})
		}
	}
	return append(nodes, devices...)
}

func (g pool) blockProvisioner() []engine.Resource {
	return component.Objects(g.live, manifests.Objects("block-provisioner.yaml", g.Gluster)...)
}

func (g pool) storageClasses() []engine.Resource {
	list := component.New(g.live)
	if g.BlockClass != nil && (g.Heketi.InPod || g.Heketi.AdminKey != "") {
		list.Add(api.Secret{
			API: g.live.API, Namespace: g.Namespace, Name: g.adminSecretName() + "-block", Type: "gluster.org/glusterblock", Unmounted: true,
			Made: func(ctx context.Context, _ api.Data) (api.Data, error) {
				key, err := g.adminKey(ctx)
				return api.Data{heketiKey: []byte(key)}, err
			},
		})
	}
	if g.FileClass != nil {
		list.Objects(fileClass(g.Gluster, g.FileClass))
	}
	if g.BlockClass != nil {
		list.Objects(manifests.Document("block-class.yaml", g.Gluster))
	}
	return list.Resources
}

func (g pool) s3Gateway() []engine.Resource {
	account := "gluster-s3-" + g.Name
	password := api.Secret{
		API: g.live.API, Namespace: g.Namespace, Name: account + "-" + g.S3.Account + "-secret",
		Given: api.Data{"password": []byte(g.S3.Password)},
	}
	return component.New(g.live).
		Objects(render.Account(g.Namespace, account)).
		Grant("privileged", g.Namespace, account).
		Add(password).
		Objects(s3Storage(g.Gluster)...).
		Objects(manifests.Objects("s3-gateway.yaml", g.Gluster)...).Resources
}

// registryVolume belongs to the group that the pods of the registry's project are given.
func (g pool) registryVolume(ctx context.Context) ([]engine.Resource, error) {
	identity, err := component.ReadProjectIdentity(ctx, g.live, layout.RegistryNamespace)
	storage := g.live.Cluster.Hosted.Registry.Storage
	return []engine.Resource{heketi.GlusterVolume{
		Heketi: g.lastingHeketi(), Beside: g.hostnames(g.Servers[0]),
		Volume: heketi.Volume{Name: storage.GlusterPath, GiB: storage.GiB(), Group: int64(identity.Group)},
	}}, err
}
