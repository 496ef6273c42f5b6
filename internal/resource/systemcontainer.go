package resource

import (
	"context"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/remote"
)

// SystemContainers is where `atomic` checks them out.
const SystemContainers = "/var/lib/containers/atomic"

// SystemContainer is a service that `atomic` sets up from an image of docker's, with a unit that the
// image brings. Installing enables it and starts nothing. A newer build under the same name is not followed.
type SystemContainer struct {
	// Path is the checkout's, and ends in the container's name.
	Path, Image string
	// Values fill in the image's templates.
	Values map[string]string
}

func (c SystemContainer) ID() string { return "system container " + path.Base(c.Path) }

// imageValue makes a new name count as a change. For the same build and values `atomic` would do nothing, and keep the old name.
const imageValue = "SHIFTCTL_IMAGE"

const installContainerScript = `# install a system container
# An install that broke off leaves these, and atomic refuses to write over them.
rm -f -- "/etc/systemd/system/$1.service" "/etc/tmpfiles.d/$1.conf"
atomic install --system --system-package=no --name="$1" "${@:3}" "docker:$2"`

// It stops and starts a service that runs.
const updateContainerScript = `# update a system container
atomic containers update ${2:+--rebase="docker:$2"} "${@:3}" "$1"`

func (c SystemContainer) observe(ctx context.Context, h *Host) (*engine.Change, error) {
	content, err := h.ReadFile(ctx, c.Path+"/info")
	if err != nil {
		return nil, err
	}
	if content == nil {
		return &engine.Change{Summary: "install the " + c.ID() + " from " + c.Image, Apply: c.run(h, installContainerScript, c.Image)}, nil
	}
	var installed struct {
		Image  string
		Values map[string]any
	}
	if err := json.Unmarshal(content, &installed); err != nil {
		return nil, &engine.Problem{
			Cause: c.Path + "/info cannot be read: " + err.Error(),
			Fix:   "Stop the service, remove the link " + c.Path + ", and run the command again.",
		}
	}
	var diff, rebase string
	if installed.Image != c.Image {
		diff, rebase = "-"+installed.Image+"\n+"+c.Image+"\n", c.Image
	}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if live, _ := installed.Values[name].(string); !sameValue(live, c.Values[name]) {
			diff += "-" + name + "=" + live + "\n+" + name + "=" + c.Values[name] + "\n"
		}
	}
	if diff == "" {
		return nil, nil
	}
	state, err := h.unit(ctx, path.Base(c.Path))
	return &engine.Change{
		Summary: "update the " + c.ID(), Diff: diff, Adjusts: true, Disruptive: state["ActiveState"] == "active",
		Apply: c.run(h, updateContainerScript, rebase),
	}, err
}

func (c SystemContainer) run(h *Host, script, image string) func(context.Context) error {
	args := []string{path.Base(c.Path), image, "--set=" + imageValue + "=" + c.Image}
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		args = append(args, "--set="+name+"="+c.Values[name])
	}
	return func(ctx context.Context) error {
		_, err := h.Do(ctx, remote.Command{Script: script, Args: args, Timeout: 30 * time.Minute})
		return err
	}
}

// sameValue compares the rest of a JSON list by its meaning, since openshift-ansible spaces and orders it otherwise.
func sameValue(a, b string) bool {
	var first, second any
	return a == b || json.Unmarshal([]byte("[null"+a+"]"), &first) == nil &&
		json.Unmarshal([]byte("[null"+b+"]"), &second) == nil && reflect.DeepEqual(first, second)
}

// Program is a copy of an executable that is elsewhere on the host.
func Program(file, source string) Setting {
	return Setting{
		Summary: "copy " + source + " to " + file, Args: []string{file, source, stagedPath(file)},
		Test: `cmp -s -- "$1" "$2"`, Set: `install -m 0755 -- "$2" "$3" && mv -fT -- "$3" "$1"`,
	}
}
