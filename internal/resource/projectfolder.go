package resource

import (
	"context"
	"fmt"
	"strings"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
)

// ProjectFolder is one on a host that a project's pods may write to.
type ProjectFolder struct {
	API             *API
	On              *Host
	Namespace, Path string
}

func (f ProjectFolder) ID() string { return f.Path + "/" }

func (f ProjectFolder) Observe(ctx context.Context) (*engine.Change, error) {
	var project struct{ Metadata kube.Metadata }
	if err := f.API.Get(ctx, kube.Ref{Kind: "Namespace", Name: f.Namespace}, &project); err != nil {
		return nil, Unobservable(err)
	}
	// A pod that asks for no user gets the first of its project's range.
	user, _, found := strings.Cut(project.Metadata.Annotations["openshift.io/sa.scc.uid-range"], "/")
	if !found {
		return nil, engine.NotYet(fmt.Errorf("project %s has no range of users yet", f.Namespace))
	}
	return f.On.Place(PodFolder(f.Path, user))[0].Observe(ctx)
}
