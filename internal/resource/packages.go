package resource

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
)

// Package is an RPM.
type Package struct {
	Name string
	// Version is a suffix for yum, such as "-3.11*", or empty for any.
	Version string
}

func (p Package) String() string { return p.Name + p.Version }

// Accepts reports whether a VERSION-RELEASE is one that yum would take for the package.
func (p Package) Accepts(versionRelease string) bool {
	version, _, _ := strings.Cut(versionRelease, "-")
	return p.Version == "" || slices.ContainsFunc([]string{version, versionRelease, versionRelease + ".x86_64"}, func(candidate string) bool {
		matched, _ := path.Match(p.Version, "-"+candidate)
		return matched
	})
}

// Packages are installed in one transaction. What is installed is never updated.
type Packages []Package

func (p Packages) ID() string { return "packages" }

// Missing lists the packages that are not installed. One that is installed at another
// version is an error: changing it would be an update of a running cluster.
func (p Packages) Missing(ctx context.Context, h *Host) (Packages, error) {
	installed, err := p.installed(ctx, h)
	if err != nil {
		return nil, err
	}
	var missing Packages
	var others []string
	for _, wanted := range p {
		versions := installed[wanted.Name]
		if len(versions) == 0 || versions[0] == "provided" && wanted.Version != "" {
			missing = append(missing, wanted)
			continue
		}
		for _, version := range slices.DeleteFunc(versions, wanted.Accepts) {
			others = append(others, fmt.Sprintf("%s %s is installed, but the inventory requires %s", wanted.Name, version, wanted))
		}
	}
	if len(others) > 0 {
		return nil, &engine.Problem{
			Cause: "different package versions are installed, and install does not update packages", Details: others,
			Fix: "Set the inventory to the installed version, or remove those packages if the host is not in use. To move to a newer version, " +
				"run `shiftctl upgrade`.", Class: engine.Conflict,
		}
	}
	return missing, nil
}

// installed has the VERSION-RELEASE of each that is, or "provided". After an update that was cut off, a package may have two.
func (p Packages) installed(ctx context.Context, h *Host) (map[string][]string, error) {
	if len(p) == 0 {
		return nil, nil
	}
	names := make([]string, len(p))
	for i, wanted := range p {
		names[i] = wanted.Name
	}
	// Asking for providers accepts a package that has replaced the one named.
	out, err := h.Run(ctx, `# list the installed versions
rpm --version > /dev/null || exit
found=$(rpm -q --qf '%{NAME} %{VERSION}-%{RELEASE}\n' "$@" | grep -v 'is not installed$')
echo "$found"
absent=$(rpm -q --whatprovides "$@" | sed -n 's/^no package provides //p')
for name; do
  [[ $'\n'$found == *$'\n'"$name "* || $'\n'$absent$'\n' == *$'\n'"$name"$'\n'* ]] || echo "$name provided"
done`, names...)
	if err != nil {
		return nil, fmt.Errorf("listing packages: %w", err)
	}
	installed := map[string][]string{}
	for line := range strings.Lines(out) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		installed[name] = append(installed[name], version)
	}
	return installed, nil
}

func (p Packages) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	missing, err := p.Missing(ctx, h)
	if len(missing) == 0 {
		return nil, err
	}
	specs := missing.specs()
	summary := fmt.Sprintf("install %d packages", len(specs))
	if len(specs) <= 3 {
		summary = "install " + strings.Join(specs, ", ")
	}
	return &engine.Change{
		Summary: summary,
		Diff:    "+" + strings.Join(specs, "\n+") + "\n",
		Apply:   func(ctx context.Context) error { return h.Yum().yumInstall(ctx, specs...) },
	}, nil
}

// OnlyToInstall wants an item where one of the packages is missing. A host that has them all is no worse off without it.
func (p Packages) OnlyToInstall(item Item) Item { return toInstall{item, p} }

type toInstall struct {
	Item
	packages Packages
}

func (t toInstall) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	if missing, err := t.packages.Missing(ctx, h); len(missing) == 0 {
		return nil, err
	}
	return t.Item.observe(ctx, h)
}

func (p Packages) specs() []string {
	specs := make([]string, len(p))
	for i, wanted := range p {
		specs[i] = wanted.String()
	}
	return specs
}
