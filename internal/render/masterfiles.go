package render

import (
	"strconv"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/layout"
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
		predicates = append(predicates, Tree{"name": name})
	}
	predicates = append(predicates, Tree{"name": "Region", "argument": Tree{"serviceAffinity": Tree{"labels": []string{"region"}}}})
	for _, name := range []string{
		"SelectorSpreadPriority", "InterPodAffinityPriority", "LeastRequestedPriority", "BalancedResourceAllocation",
		"NodeAffinityPriority", "TaintTolerationPriority",
	} {
		priorities = append(priorities, Tree{"name": name, "weight": 1})
	}
	priorities = append(priorities,
		Tree{"name": "NodePreferAvoidPodsPriority", "weight": 10000},
		Tree{"name": "Zone", "weight": 2, "argument": Tree{"serviceAntiAffinity": Tree{"label": "zone"}}},
	)
	if c.Master.Predicates != nil {
		predicates = c.Master.Predicates
	}
	if c.Master.Priorities != nil {
		priorities = c.Master.Priorities
	}
	return JSON(Tree{"apiVersion": "v1", "kind": "Policy", "predicates": predicates, "priorities": priorities})
}

// RecyclerPod is the template of the pods that empty released volumes.
func RecyclerPod(c *cluster.Cluster) []byte {
	return YAML(Tree{
		"apiVersion": "v1", "kind": "Pod",
		"metadata": Tree{"name": "recycler-", "namespace": layout.InfraNamespace},
		"spec": Tree{
			"activeDeadlineSeconds": 60, "restartPolicy": "Never", "serviceAccountName": "pv-recycler-controller",
			"containers": []Tree{{
				"name": "recycler", "image": c.Images.Component("recycler"),
				"command": []string{"/usr/bin/openshift-recycle"}, "args": []string{"/scrub"},
				"securityContext": Tree{"runAsUser": 0},
				"volumeMounts":    []Tree{{"name": "vol", "mountPath": "/scrub"}},
			}},
			"volumes": []Tree{{"name": "vol"}},
		},
	})
}
