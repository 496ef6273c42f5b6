package localstorage

import (
	"embed"
	"encoding/json"
	"path"

	"github.com/shiftctl/shiftctl/internal/addon"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/component"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/manifest"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/vars"
)

const (
	phase  = "local-storage"
	name   = "local-volume-provisioner"
	prefix = "openshift_persistentlocalstorage_"
	// The spelling is openshift-ansible's.
	imageVariable = prefix + "provisionner_image"
)

//go:embed manifests
var files embed.FS

var manifests = manifest.In(files)

// AddOn is the provisioner of local volumes.
var AddOn = addon.AddOn{
	Feature: cluster.Feature{
		Name: phase, Title: "Local persistent storage", Switches: []string{prefix + "enabled"}, Prefixes: []string{prefix}, Read: read,
		Variables: []vars.Variable{
			vars.Boolean(prefix+"enabled", "false", "create persistent volumes from the disks that are mounted on the nodes under PATH/CLASS"),
			vars.List(prefix+"classes", "", "the names of the storage classes"),
			vars.Text(prefix+"path", "/mnt/local-storage", "the directory under which the local disks are mounted"),
			vars.Text(prefix+"project", "local-storage", "the provisioner's project"),
			vars.Text(imageVariable, "", "the local volume provisioner image"),
		},
		Images: []cluster.ImageRule{
			{Variable: imageVariable, Origin: cluster.MovableImage("quay.io/external_storage/local-volume-provisioner:v1.0.1")},
		},
	},
	PhaseTitle: "Local Storage Install", Steps: steps,
}

type settings struct {
	Project, Path, Image string
	Classes              []string
}

func read(r *cluster.Reader) any {
	if !r.AsksFor(phase) {
		return settings{}
	}
	s := settings{
		Project: r.ObjectName(prefix + "project"), Image: r.Image(imageVariable),
		Path:    path.Clean(r.Matching(prefix+"path", vars.AbsolutePath, "an absolute path")),
		Classes: r.WordsMatching(prefix+"classes", vars.ObjectNamePattern.MatchString, "a name of lower-case letters, digits and dashes"),
	}
	if !path.IsAbs(s.Path) {
		r.Refuse(prefix+"path", "is empty", "correct or remove it")
	}
	if len(s.Classes) == 0 {
		r.Warn(prefix+"enabled", "creates no volumes without "+prefix+"classes", "")
	}
	return s
}

// Config tells the provisioner each class's directory, which its pod has under the same path as the host.
func (s settings) Config() map[string]string {
	config := map[string]string{}
	for _, class := range s.Classes {
		dir := path.Join(s.Path, class)
		text, _ := json.Marshal(map[string]string{"hostDir": dir, "mountDir": dir})
		config[class] = string(text)
	}
	return config
}

func steps(s *session.Session) (steps []engine.Step) {
	prepared := step.ID{Phase: phase, Name: "directories"}
	for _, host := range s.Spec.Nodes() {
		steps = append(steps, step.Isolated(s.HostStep(prepared, host, step.After(step.Packages.On(host.Name)), makeDirectories)))
	}
	return append(steps, component.Steps(s, component.Component{
		ID: step.ID{Phase: phase, Name: "the provisioner of local volumes"}, Needs: step.After(prepared.Everywhere()), Want: resources,
	})...)
}

func makeDirectories(h *session.Host) engine.Work {
	own := cluster.SettingsOf[settings](h.Live.Cluster)
	var items []resource.Item
	for _, class := range own.Classes {
		dir := path.Join(own.Path, class)
		items = append(items, resource.Directory{Path: dir, Mode: 0o770, CreateOnly: true})
		if h.Facts.SELinux {
			items = append(items, resource.ContainerLabel(dir))
		}
	}
	return h.Apply(items...)
}

func resources(l *session.Live) []engine.Resource {
	own := cluster.SettingsOf[settings](l.Cluster)
	return component.New(l).
		CreateOnly(render.Project(own.Project, "")).
		Grant("privileged", own.Project, name).
		Objects(manifests.Objects("provisioner.yaml", own)...).Resources
}
