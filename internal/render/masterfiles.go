package render

import (
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
)

// MasterEnv is the environment of the API and the controllers.
func MasterEnv(c *cluster.Cluster, master *cluster.Host) []byte {
	return append(assignments("DEBUG_LOGLEVEL", strconv.Itoa(c.Master.DebugLevel)), serverEnvironment(c, c.ControlPlaneProxy(master))...)
}

// SchedulerPolicy has 3.11's defaults where the inventory gives no rules.
func SchedulerPolicy(c *cluster.Cluster) []byte {
	var predicates, priorities []any
	for _, name := range []string{
		"NoVolumeZoneConflict", "MaxEBSVolumeCount", "MaxGCEPDVolumeCount", "MaxAzureDiskVolumeCount", "MatchInterPodAffinity", "NoDiskConflict",
		"GeneralPredicates", "PodToleratesNodeTaints", "CheckNodeMemoryPressure", "CheckNodeDiskPressure", "CheckVolumeBinding",
	} {
		predicates = append(predicates, tree{"name": name})
	}
	predicates = append(predicates, tree{"name": "Region", "argument": tree{"serviceAffinity": tree{"labels": []string{"region"}}}})
	for _, name := range []string{
		"SelectorSpreadPriority", "InterPodAffinityPriority", "LeastRequestedPriority", "BalancedResourceAllocation",
		"NodeAffinityPriority", "TaintTolerationPriority",
	} {
		priorities = append(priorities, tree{"name": name, "weight": 1})
	}
	priorities = append(priorities,
		tree{"name": "NodePreferAvoidPodsPriority", "weight": 10000},
		tree{"name": "Zone", "weight": 2, "argument": tree{"serviceAntiAffinity": tree{"label": "zone"}}},
	)
	if c.Master.Predicates != nil {
		predicates = c.Master.Predicates
	}
	if c.Master.Priorities != nil {
		priorities = c.Master.Priorities
	}
	return toJSON(tree{"apiVersion": "v1", "kind": "Policy", "predicates": predicates, "priorities": priorities})
}

// RecyclerPod is the template of the pods that empty released volumes.
func RecyclerPod(c *cluster.Cluster) []byte {
	return YAML(tree{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": tree{"name": "recycler-", "namespace": InfraNamespace},
		"spec": tree{
			"activeDeadlineSeconds": 60, "restartPolicy": "Never", "serviceAccountName": "pv-recycler-controller",
			"containers": []tree{{
				"name": "recycler", "image": c.Images.Component("recycler"),
				"command": []string{"/usr/bin/openshift-recycle"}, "args": []string{"/scrub"},
				"securityContext": tree{"runAsUser": 0},
				"volumeMounts":    []tree{{"name": "vol", "mountPath": "/scrub"}},
			}},
			"volumes": []tree{{"name": "vol"}},
		},
	})
}
