package phases

import "github.com/shiftctl/shiftctl/internal/engine"

// installPhases is the install's table of contents.
func installPhases(r *run) []engine.Phase {
	return []engine.Phase{
		r.initializeInstall(),
		r.healthCheck(),
		r.prerequisites(),
		r.registryAuth(),
		r.certificateAuthority(),
		r.nodeConfig(),
		r.runtime(),
		r.etcdInstall(),
		r.nfs(),
		r.loadBalancer(),
		r.master(),
		r.masterAdditional(),
		r.nodeJoin(),
		r.glusterFS(),
		r.hosted(),
		r.monitoring(),
		r.webConsole(),
		r.console(),
		r.metrics(),
		r.metricsServer(),
		r.logging(),
		r.serviceCatalog(),
		r.olm(),
		r.verify(),
	}
}

func (r *run) initializeInstall() engine.Phase {
	return r.initialize(r.takeKeptFiles, r.pinVersions, r.refuseMisfits, r.completeKeys, r.settleMembers, r.guardGlusterDisks, r.findLogMembers, together(r.noticeLeftRunning, r.judgeHealth))
}

// checkPhases is the part of an install that changes nothing.
func checkPhases(r *run) []engine.Phase {
	return []engine.Phase{r.initializeInstall(), r.healthCheck()}
}

// optional lays a phase out only if the inventory asks for it.
func (r *run) optional(name, title string, steps func() []engine.Step) engine.Phase {
	phase := engine.Phase{Name: name, Title: title}
	if part := r.planned.OptionalPhases[name]; !part.AskedFor {
		phase.Skipped = part.Reason
	} else if phase.Steps = steps(); len(phase.Steps) == 0 {
		phase.Skipped = "not asked for"
	}
	return phase
}
