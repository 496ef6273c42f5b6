package engine

import "slices"

// Select cuts a plan down to the steps to keep. They stay in the order that the
// whole plan gave them, even where it ran through a step that is gone. assumed
// has the steps that are gone and that a kept one needs, however indirectly; it
// is for the caller to see that their work has been done.
func Select(phases []Phase, keep func(Need) bool) (kept, assumed []Phase) {
	s := selection{byNeed: map[Need][]*chosen{}}
	all := make([][]*chosen, len(phases))
	for p, phase := range phases {
		for _, step := range phase.Steps {
			c := &chosen{Step: step, kept: keep(Need{phase.Name, step.Name, step.Host})}
			c.Needs = s.rewire(c, step.Needs)
			for _, need := range []Need{{phase.Name, step.Name, step.Host}, {phase.Name, step.Name, EveryHost}} {
				s.byNeed[need] = append(s.byNeed[need], c)
			}
			all[p] = append(all[p], c)
		}
	}
	for p, phase := range phases {
		relied, leftOut := Phase{Name: phase.Name, Title: phase.Title}, map[string]bool{}
		phase.Steps = nil
		for _, c := range all[p] {
			if c.kept {
				phase.Steps = append(phase.Steps, c.Step)
				continue
			}
			leftOut[c.Host] = true
			if c.Needs = nil; c.assumed {
				relied.Steps = append(relied.Steps, c.Step)
			}
		}
		if len(phase.Steps) > 0 {
			phase.LeftOut = len(leftOut)
		}
		kept = append(kept, phase)
		if len(relied.Steps) > 0 {
			assumed = append(assumed, relied)
		}
	}
	return kept, assumed
}

type selection struct{ byNeed map[Need][]*chosen }

// chosen is a step whose Needs name only kept steps.
type chosen struct {
	Step
	kept, assumed bool
	// gone are the steps that it needs directly and that are not kept.
	gone []*chosen
}

func (s selection) rewire(c *chosen, needs []Need) (rewired []Need) {
	for _, need := range needs {
		if len(s.byNeed[need]) == 0 {
			// Run will report it.
			rewired = append(rewired, need)
		}
		for _, needed := range s.byNeed[need] {
			through := []Need{need}
			if !needed.kept {
				through, c.gone = needed.Needs, append(c.gone, needed)
			}
			for _, next := range through {
				if !slices.Contains(rewired, next) {
					rewired = append(rewired, next)
				}
			}
		}
	}
	if c.kept {
		c.assumeGone()
	}
	return rewired
}

func (c *chosen) assumeGone() {
	for _, needed := range c.gone {
		if !needed.assumed {
			needed.assumed = true
			needed.assumeGone()
		}
	}
}
