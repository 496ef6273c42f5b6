package api

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// ProjectDirectory is one on a host that a project's pods may write to.
type ProjectDirectory struct {
	API             *Client
	On              *resource.Host
	Namespace, Path string
	// Whole also hands over what an earlier cluster has left in it, whose project had another user.
	Whole bool
}

func (f ProjectDirectory) ID() string { return f.Path + "/" }

func (f ProjectDirectory) Observe(ctx context.Context) (*engine.Change, error) {
	var project struct{ Metadata kube.Metadata }
	if err := f.API.Get(ctx, kube.Ref{Kind: "Namespace", Name: f.Namespace}, &project); err != nil {
		return nil, Unobservable(err)
	}
	// A pod that asks for no user gets the first of its project's range.
	user, _, found := strings.Cut(project.Metadata.Annotations["openshift.io/sa.scc.uid-range"], "/")
	if !found {
		return nil, engine.Pending(fmt.Errorf("project %s has no UID range yet", f.Namespace))
	}
	directory := resource.PodDirectory(f.Path, user)
	if f.Whole {
		directory.Set = `{ [ ! -d "$1" ] || find "$1/" -mindepth 1 -exec chown -h -- "$2:$2" {} +; } && ` + directory.Set
		directory.Timeout = time.Hour
	}
	return f.On.Place(directory)[0].Observe(ctx)
}

// CopiedEmptyDir is a directory that has every file of a pod's emptyDir, at its full size.
func CopiedEmptyDir(pod kube.Pod, volume, to string) resource.Setting {
	from := "/var/lib/origin/openshift.local.volumes/pods/" + pod.Metadata.UID + "/volumes/kubernetes.io~empty-dir/" + volume
	return resource.Setting{
		Summary: "copy the data of the pod " + pod.Metadata.Name + " to " + to, Args: []string{from, to}, Timeout: 24 * time.Hour,
		Test: `files() { find "$1/" -type f -printf '%s %P\n' | sort; }
[ -d "$1" ] && [ -d "$2" ] && [ -z "$(comm -23 <(files "$1") <(files "$2"))" ]`,
		// The top directory keeps its own mode and owner.
		Set: `cd -- "$1" && find . -mindepth 1 -maxdepth 1 -exec cp -a -t "$2" {} + && sync`,
	}
}
