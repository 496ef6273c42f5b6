package phases

import (
	"bytes"
	"context"
	"errors"
	"path"

	"github.com/shiftctl/shiftctl/internal/checks"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/merge"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Steps are laid out before it is known which hosts are Atomic Hosts, so they have no step of their own.

func (r *run) refuseUnfitAtomicHosts(ctx context.Context) error {
	problems := []error{r.lookAtAll(r.visited(func(s *site) bool { return s.Facts.Atomic && r.installsOn(s) }), func(s *site) error {
		return checks.AtomicHostFit(ctx, r.subject(s), append(systemUnits(s), append(storageUnits(s), dnsmasq, tuned)...))
	})}
	for _, host := range r.cluster.Hosts {
		if host.Joins.Masters && host.Facts.Known && host.Facts.Atomic != r.control.Facts.Atomic {
			problems = append(problems, &engine.Problem{
				Host: host.Name, Cause: "only one of it and " + r.control.Name + " is an Atomic Host, and a new master takes its peer's pods and paths",
				Fix: "Add a master of the same kind.",
			})
		}
	}
	return errors.Join(problems...)
}

// kubeletLauncher is what starts the kubelet, or on an Atomic Host what its container cannot start without.
func (r *run) kubeletLauncher(s *site) []resource.Item {
	unit := r.cluster.Product.NodeUnit()
	if !s.Facts.Atomic {
		return []resource.Item{
			script(render.NodeWrapperPath, "openshift-node.sh", unit),
			resource.File{Path: "/etc/systemd/system/" + unit + ".service", Mode: 0o644, Content: render.NodeUnit(r.cluster, s.Host), Format: merge.Text, Restarts: []string{unit}},
		}
	}
	items := []resource.Item{resource.Directory{Path: path.Dir(render.KubeletDockerConfig), Mode: 0o700}}
	// Builds of the image mount these and do not make them.
	for _, folder := range []string{render.OriginDir + "/openvswitch", "/var/lib/kubelet", "/var/lib/iscsi", "/opt/cni/bin"} {
		items = append(items, resource.Directory{Path: folder, Mode: 0o750, Seed: true})
	}
	return items
}

// startupImages has the node's own on an Atomic Host, whose kubelet comes out of it.
func (r *run) startupImages(s *site) []resource.Item {
	names := r.cluster.StartupImages(s.Host)
	if s.Facts.Atomic {
		names = append(names, r.cluster.SystemImage(s.Host))
	}
	return r.images(s, names...)
}

// runningKubelet installs an Atomic Host's container only now: docker's unit wants it, so any later start of docker starts it too.
func (r *run) runningKubelet(s *site) []resource.Item {
	if !s.Facts.Atomic {
		return []resource.Item{r.kubelet()}
	}
	container := resource.SystemContainer{
		Path: path.Join(resource.SystemContainers, r.cluster.Product.NodeUnit()), Image: r.cluster.SystemImage(s.Host), Values: render.NodeContainerValues(s.Host),
	}
	return []resource.Item{
		container,
		resource.Program("/usr/local/bin/oc", container.Path+"/rootfs/usr/bin/oc"),
		resource.Program("/usr/local/bin/openshift", container.Path+"/rootfs/usr/bin/openshift"),
		resource.Link{Path: "/usr/local/bin/kubectl", Target: "oc"},
		r.kubelet(),
	}
}

func tunedProfile(s *site, profile string) resource.File {
	file := fixedFile("/etc/tuned/"+profile+"/tuned.conf", "tuned-"+profile+".conf", tuned)
	if s.Facts.Atomic {
		file.Content = bytes.ReplaceAll(file.Content, []byte("virtual-guest"), []byte("atomic-guest"))
	}
	return file
}
