package glusterfs

import (
	"context"
	"embed"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

const phase = "glusterfs"

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is GlusterFS.
var AddOn = addon.AddOn{
	Feature: feature, PhaseTitle: "GlusterFS Install", Steps: steps, ProvidesStorage: true, BeforeInstall: checkDisks,
	BeforeUninstall: refuseClaimed,
	Playbooks: map[string]addon.Action{
		"openshift-glusterfs/config.yml": addon.Installs, "openshift-glusterfs/uninstall.yml": addon.Removes,
	},
}

// feature has no variables: package cluster reads them, since GlusterFS gives hosts a role, and the registry a volume.
var feature = cluster.Feature{
	Name: phase, Groups: []string{"glusterfs", "glusterfs_registry"}, Prefixes: []string{"openshift_storage_glusterfs_", "glusterfs_"},
}

var registryVolumeMade = step.ID{Phase: phase, Name: "the registry's volume"}

// group is one GlusterFS as the inventory has it.
type group struct {
	*cluster.Gluster
	session *session.Session
	index   int
}

func groups(s *session.Session) (all []group) {
	for i, settings := range s.Spec.Glusters {
		all = append(all, group{settings, s, i})
	}
	return all
}

func (l group) id(what string) step.ID {
	return step.ID{Phase: phase, Name: what + " of [" + l.Group + "]"}
}

func (l group) classesMade() step.ID { return l.id("the storage classes") }

func (l group) pool(live *session.Live) pool { return pool{live.Cluster.Glusters[l.index], live} }

func (l group) want(resources func(pool) []engine.Resource) func(*session.Live) []engine.Resource {
	return func(live *session.Live) []engine.Resource { return resources(l.pool(live)) }
}

func steps(s *session.Session) (steps []engine.Step) {
	// The groups may share a project, and do share a role.
	var before []engine.Need
	for _, l := range groups(s) {
		project := component.Component{
			ID: l.id("the project"), Needs: before, NoWait: true,
			Load: func(ctx context.Context, live *session.Live) ([]engine.Resource, error) {
				return l.pool(live).project(ctx)
			},
			Last: func(live *session.Live, _ []engine.Resource) []engine.Resource {
				return l.pool(live).databaseEndpoints()
			},
		}
		before = step.After(s.Done(project.ID))
		steps = slices.Concat(steps, l.hostSteps(), component.Steps(s, l.components(project)...))
	}
	return steps
}

func (l group) hostSteps() (steps []engine.Step) {
	for _, server := range l.Servers {
		var needs []engine.Need
		if l.InPods {
			needs = step.After(step.NodeReady.On(server.Host), step.Ports.On(server.Host), step.StorageClients.On(server.Host))
		}
		steps = append(steps,
			step.Isolated(l.session.HostStep(l.id("the host"), l.session.Spec.Host(server.Host), needs, func(h *session.Host) engine.Work {
				return l.pool(h.Live).prepareHost(h)
			})))
	}
	return steps
}

// components go one after another as far as heketi's topology. The rest need only that.
func (l group) components(project component.Component) []component.Component {
	chain := []component.Component{project}
	then := func(next ...component.Component) {
		for _, c := range next {
			c.Needs = append(slices.Clone(c.Needs), l.session.Done(chain[len(chain)-1].ID))
			chain = append(chain, c)
		}
	}
	hosts := step.After(l.id("the host").Everywhere())
	if l.InPods {
		then(component.Component{
			ID: l.id("the servers"), Needs: hosts, Want: l.want(pool.servers),
			Ready: func(live *session.Live) component.Check { return l.pool(live).everyServerRuns() },
		})
	}
	then(l.heketiComponents(hosts)...)
	if l.Heketi.LoadsTopology {
		then(component.Component{ID: l.id("the topology"), NoWait: true, Want: l.want(func(g pool) []engine.Resource {
			return g.topology(g.lastingHeketi())
		})})
	}
	managed := step.After(l.session.Done(chain[len(chain)-1].ID))
	if l.BlockImage != "" {
		chain = append(chain, component.Component{ID: l.id("the block provisioner"), Needs: managed, Want: l.want(pool.blockProvisioner)})
	}
	if len(l.Classes()) > 0 {
		chain = append(chain, component.Component{ID: l.classesMade(), Needs: managed, NoWait: true, Want: l.want(pool.storageClasses)})
	}
	if l.S3 != nil {
		chain = append(chain, component.Component{ID: l.id("the S3 gateway"), Needs: managed, Want: l.want(pool.s3Gateway)})
	}
	if l.Gluster == l.session.Spec.RegistryGluster() {
		chain = append(chain, component.Component{
			ID: registryVolumeMade, Needs: managed, NoWait: true,
			Load: func(ctx context.Context, live *session.Live) ([]engine.Resource, error) {
				return l.pool(live).registryVolume(ctx)
			},
		})
	}
	return chain
}

// AfterClasses is what must be done before claims are made. A nil class is the default, which a claim gets only as it is made.
func AfterClasses(s *session.Session, classes ...*string) (needs []engine.Need) {
	for _, l := range groups(s) {
		if slices.ContainsFunc(classes, l.Provides) {
			needs = append(needs, s.Done(l.classesMade()))
		}
	}
	return needs
}

// AfterClassesOf is AfterClasses for the classes of claims.
func AfterClassesOf(s *session.Session, claims []cluster.DataClaim) []engine.Need {
	var classes []*string
	for _, claim := range claims {
		classes = append(classes, claim.Class)
	}
	return AfterClasses(s, classes...)
}

// AfterRegistryVolume is the need for the volume that the add-on makes for the registry.
func AfterRegistryVolume(s *session.Session) []engine.Need {
	return step.After(s.Done(registryVolumeMade))
}

// RegistryEndpoints lead to that volume. There are none where the registry has other storage.
func RegistryEndpoints(l *session.Live) []render.Object {
	settings := l.Cluster.RegistryGluster()
	if settings == nil {
		return nil
	}
	return render.GlusterEndpoints(layout.RegistryNamespace, l.Cluster.Hosted.Registry.Storage.GlusterEndpoints, l.Cluster.FirstPool(settings))
}
