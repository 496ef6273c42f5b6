package phases

import (
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
)

var olmRuns = stage{"olm", "the operator lifecycle manager"}

func (r *run) olm() engine.Phase {
	return r.optional(olmRuns.phase, "OLM Install", func() []engine.Step {
		return r.componentSteps(component{stage: olmRuns, want: func() []engine.Resource { return r.objects(render.OLM(r.cluster.OLM)...) }})
	})
}
