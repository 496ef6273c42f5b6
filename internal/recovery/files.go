package recovery

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/archive"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// Manifests are the control plane's static pods.
var Manifests = []string{layout.APIPodPath, layout.ControllersPodPath, layout.EtcdPodPath}

// Files puts back a host's entries of one use. What they replace is kept, and what the archive lacks stays.
func Files(h *resource.Host, saved *archive.Host, use archive.Use) []engine.Resource {
	resources := h.Place(resource.Directory{Path: h.StateDir, Mode: 0o700})
	for _, entry := range saved.Entries {
		// subscription-manager writes that one, for the keys of the host that is gone.
		if entry.Use() != use || entry.Path == "/etc/yum.repos.d/redhat.repo" {
			continue
		}
		placed := h.Place(itemOf(entry))[0]
		// A kubelet renews its own certificates, so those that it has are the better ones.
		if use == archive.Repositories || use == archive.Named || archive.Within(entry.Path, layout.CertificatesDir) {
			placed = unlessPresent{placed, h, entry.Path}
		}
		resources = append(resources, placed)
		if use == archive.Cluster && entry.Kind != archive.Link && archive.Within(entry.Path, pki.EtcdDir) && entry.Owner != "root:root" {
			resources = append(resources, h.Place(owned(entry))...)
		}
	}
	return resources
}

// owned is for what exists already, and so has kept its owner. etcd's package gives its directory to
// root, and with the archive's mode of 0700 a member that is a unit could not read its keys.
func owned(entry archive.Entry) resource.Setting {
	return resource.Setting{
		Summary: "change the owner of " + entry.Path + " to " + entry.Owner, Args: []string{entry.Path, entry.Owner},
		Test: `[ -z "$(find -H "$1" -maxdepth 0 \( ! -user "${2%:*}" -o ! -group "${2#*:}" \))" ]`, Set: `chown -- "$2" "$1"`,
	}
}

func itemOf(entry archive.Entry) resource.Item {
	switch entry.Kind {
	case archive.Directory:
		return resource.Directory{Path: entry.Path, Mode: fs.FileMode(entry.Mode), Owner: entry.Owner}
	case archive.Link:
		return resource.Link{Path: entry.Path, Target: entry.Target, Restarts: readersOf(entry.Path)}
	default:
		file := resource.File{
			Path: entry.Path, Mode: fs.FileMode(entry.Mode), Owner: entry.Owner, Content: entry.Content, Secret: true,
			Restarts: readersOf(entry.Path),
		}
		if slices.Contains(Manifests, entry.Path) {
			file.Path = HeldPath(entry.Path)
		}
		return file
	}
}

// The refreshes that a restored file may call for.
const (
	SystemTrust    = "ca-trust"
	NetworkManager = "NetworkManager"
)

// readersOf names what must be told of a new file. A unit that is named has systemd read its files again.
func readersOf(file string) []string {
	switch within, isUnit := strings.CutPrefix(file, "/etc/systemd/system/"); {
	case isUnit:
		unit, _, _ := strings.Cut(within, ".service")
		return []string{unit}
	case archive.Within(file, "/etc/pki/ca-trust"):
		return []string{SystemTrust}
	case archive.Within(file, "/etc/NetworkManager/conf.d"):
		return []string{NetworkManager}
	default:
		return nil
	}
}

type unlessPresent struct {
	engine.Resource
	on   *resource.Host
	path string
}

func (u unlessPresent) Observe(ctx context.Context) (*engine.Change, error) {
	if out, err := u.on.Run(ctx, `[ ! -e "$1" ] || echo present`, u.path); err != nil || out != "" {
		return nil, err
	}
	return u.Resource.Observe(ctx)
}

// Units are those that a rebuilt host runs beside the kubelet and etcd.
func Units(saved *archive.Host) []string {
	return slices.DeleteFunc(slices.Clone(supportUnits), func(unit string) bool { return !slices.Contains(saved.Units, unit) })
}

// Rebuild gives a bare host the packages and all the files that it had. It starts nothing.
// forYum come once the repositories' files and the site's CAs are back.
func Rebuild(h *resource.Host, saved *archive.Host, forYum ...resource.Item) []engine.Resource {
	trust := *saved
	trust.Entries = slices.DeleteFunc(slices.Clone(saved.Entries), func(entry archive.Entry) bool {
		return entry.Kind == archive.Link || !archive.Within(entry.Path, "/etc/pki/ca-trust")
	})
	return slices.Concat(
		h.Place(
			resource.Directory{Path: h.StateDir, Mode: 0o700},
			// A unit that runs already has yet to read the files that follow.
			resource.File{Path: rebuiltPath, Mode: 0o600, Restarts: Units(saved)},
		),
		Files(h, saved, archive.Repositories),
		Files(h, &trust, archive.System),
		h.Place(forYum...),
		[]engine.Resource{packages{h, saved.Packages}},
		h.Place(resource.Directory{Path: path.Dir(layout.RootDockerConfig), Mode: 0o700, CreateOnly: true}),
		Files(h, saved, archive.Cluster),
		Files(h, saved, archive.System),
	)
}

// packages installs OpenShift and etcd at their former versions, and leaves alone what the operator has installed.
type packages struct {
	on       *resource.Host
	versions map[string]string
}

func (packages) ID() string { return "packages" }

func (p packages) Observe(ctx context.Context) (*engine.Change, error) {
	var wanted resource.Packages
	for _, name := range slices.Sorted(maps.Keys(p.versions)) {
		wanted = append(wanted, resource.Package{Name: name})
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	missing, err := wanted.Missing(ctx, p.on)
	if len(missing) == 0 {
		return nil, err
	}
	for i := range missing {
		if name := missing[i].Name; name == "etcd" || slices.Contains(ProductPackages(), name) {
			missing[i].Version = "-" + p.versions[name]
		}
	}
	return p.on.Place(missing)[0].Observe(ctx)
}
