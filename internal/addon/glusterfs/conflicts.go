package glusterfs

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/heketi"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource/api"
)

// checkConflicts keeps an inventory that no longer describes a running GlusterFS from starting
// a second beside it, on the same state and disks, or from taking its servers off their nodes.
func (g pool) checkConflicts(ctx context.Context) error {
	pods, err := g.live.API.Pods(ctx, kube.PodSelector{Labels: "glusterfs-node=pod"})
	if err != nil {
		return api.Unobservable(err)
	}
	afresh, err := g.beginsAfresh(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, pod := range pods {
		problems = append(problems, g.checkServerPod(ctx, pod))
	}
	for _, server := range g.Servers {
		if g.live.Selection.HasHost(server.Host) && (afresh || g.InPods) {
			problems = append(problems, g.checkServerHost(ctx, server.Host, afresh))
		}
	}
	return errors.Join(problems...)
}

// beginsAfresh is true if the run would start a heketi with an empty database.
func (g pool) beginsAfresh(ctx context.Context) (bool, error) {
	if !g.Heketi.InPod {
		return false, nil
	}
	if progress, err := g.progress(ctx); err != nil || progress != databaseInPod {
		return false, err
	}
	begun, err := g.find(ctx, g.ref("DeploymentConfig", g.bootstrapName()), nil)
	return !begun, err
}

func (g pool) checkServerHost(ctx context.Context, host string, afresh bool) error {
	found, err := heketi.InspectGlusterHost(ctx, g.live.Host(host).Exec, heketi.GlusterState, heketiVolume)
	switch {
	case err != nil:
		return err
	case found.Installed && g.InPods:
		return &engine.Problem{
			Host: host, Cause: "this host runs glusterd, and a GlusterFS pod would use the same " + heketi.GlusterState,
			Fix: "Set " + g.InPodsSetting + "=false.",
		}
	case found.HasVolume && afresh:
		endpoints := g.endpointsName()
		return &engine.Problem{
			Host: host,
			Cause: fmt.Sprintf("this host has the heketi volume %s, but the project %s has no %s; a new heketi would not know the existing volumes",
				heketiVolume, g.Namespace, g.heketiName()),
			Fix: fmt.Sprintf("Give [%s] the name and namespace that it was installed with. "+
				"If they are correct and no other heketi uses that volume, reuse it with `oc annotate -n %s endpoints %s %s=%s`.",
				g.Group, g.Namespace, endpoints, databaseMark, databaseFormat),
		}
	default:
		return nil
	}
}

func (g pool) checkServerPod(ctx context.Context, pod kube.Pod) error {
	name := pod.Metadata.Namespace + "/" + pod.Metadata.Name
	at := slices.IndexFunc(g.Servers, func(s cluster.GlusterServer) bool {
		return g.live.Cluster.Host(s.Host).Facts.NodeName == pod.Spec.NodeName
	})
	switch own := g.InPods && pod.Metadata.Namespace == g.Namespace && pod.Metadata.Labels["glusterfs"] == g.Name+"-pod"; {
	case pod.Spec.NodeName == "":
		return nil
	case own:
		return g.keepsItsNode(ctx, pod, at >= 0 && g.live.Selection.HasHost(g.Servers[at].Host))
	case at >= 0:
		return &engine.Problem{
			Host:  g.Servers[at].Host,
			Cause: fmt.Sprintf("this host runs the GlusterFS server %s, which does not match the inventory's settings for [%s]", name, g.Group),
			Fix:   "Give the group the name, the namespace and the " + g.InPodsSetting + " that it was installed with.",
		}
	default:
		return nil
	}
}

// keepsItsNode matters whatever the update strategy: a DaemonSet deletes at once all its pods whose nodes it no longer selects.
// labelled says that the run gives the node the labels that it lacks.
func (g pool) keepsItsNode(ctx context.Context, pod kube.Pod, labelled bool) error {
	var node struct{ Metadata kube.Metadata }
	if found, err := g.find(ctx, kube.Ref{Kind: "Node", Name: pod.Spec.NodeName}, &node); !found {
		return err
	}
	for _, label := range g.Labels {
		if value, present := node.Metadata.Labels[label.Key]; present && value != label.Value || !present && !labelled {
			return &engine.Problem{
				Cause: fmt.Sprintf("the GlusterFS server %s/%s would be deleted, since %s does not have the label %s=%s", pod.Metadata.Namespace,
					pod.Metadata.Name, pod.Spec.NodeName, label.Key, label.Value),
				Fix: "Restore the previous node selector of [" + g.Group + "]. To change it, use label keys that the nodes do not have yet, " +
					"and include all GlusterFS servers in the run.",
			}
		}
	}
	return nil
}
