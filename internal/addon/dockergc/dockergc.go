package dockergc

import (
	"embed"
	"slices"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const (
	phase = "docker-gc"
	name  = "dockergc"

	switchVariable   = "openshift_crio_enable_docker_gc"
	selectorVariable = cluster.CRIOLabelsSetting
	imageVariable    = "openshift_docker_gc_image"
)

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is docker's garbage collection.
var AddOn = addon.AddOn{
	Feature: cluster.Feature{
		Name: phase, Title: "Docker garbage collection", Switches: []string{switchVariable}, Read: read,
		Prefixes: []string{"openshift_docker_gc_"},
		Variables: []vars.Variable{
			vars.Boolean(switchVariable, "false", "delete old docker containers and images on nodes that run both CRI-O and docker"),
			vars.Text(imageVariable, "", "the image for docker garbage collection; it must contain oc"),
		},
		Images: []cluster.ImageRule{{Variable: imageVariable, Origin: cluster.ComponentImage("control-plane")}},
	},
	PhaseTitle: "Docker GC Install", Steps: steps,
	Workloads: []addon.Workload{{Kind: "DaemonSet", Namespace: "default", Name: name, Switch: switchVariable, Selector: selectorVariable}},
}

type settings struct {
	Image    string
	Selector []cluster.Label
	// Roots are docker's directories on the nodes, whose size the pod measures.
	Roots []string
}

func read(r *cluster.Reader) any {
	if !r.AsksFor(phase) {
		return settings{}
	}
	s := settings{Image: r.Image(imageVariable), Selector: r.Selector(selectorVariable)}
	for _, host := range r.Cluster.Nodes() {
		switch root := host.Docker.Root(); {
		case !r.Cluster.Matches(&host.HostSpec, s.Selector):
		case host.WithoutDocker:
			r.For(host.Name).RefuseHost("has no docker, but docker garbage collection would run on it", "narrow "+selectorVariable)
		case !slices.Contains(s.Roots, root):
			s.Roots = append(s.Roots, root)
		}
	}
	if len(s.Roots) == 0 {
		r.Warn(switchVariable, vars.NoEffect+": no node with docker matches "+selectorVariable, "")
	}
	return s
}

func steps(s *session.Session) []engine.Step {
	return component.Steps(s, component.Component{
		ID: step.ID{Phase: phase, Name: "docker's garbage collection"}, Needs: component.AfterProjects(s),
		Want: func(l *session.Live) []engine.Resource {
			own := cluster.SettingsOf[settings](l.Cluster)
			if len(own.Roots) == 0 {
				return nil
			}
			return component.New(l).Grant("privileged", "default", name).Objects(manifests.Objects("dockergc.yaml", own)...).Resources
		},
	})
}
