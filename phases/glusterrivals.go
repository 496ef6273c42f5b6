package phases

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// refuseRivals keeps an inventory that no longer describes a running GlusterFS from starting
// a second beside it, on the same state and disks, or from taking its servers off their nodes.
func (g gluster) refuseRivals(ctx context.Context) error {
	pods, err := g.api.Pods(ctx, kube.PodSelector{Labels: "glusterfs-node=pod"})
	if err != nil {
		return resource.Unobservable(err)
	}
	afresh, err := g.beginsAfresh(ctx)
	if err != nil {
		return err
	}
	var problems []error
	for _, pod := range pods {
		problems = append(problems, g.judgeServerPod(ctx, pod))
	}
	for _, server := range g.settings().Servers {
		if g.selection.changes(server.Host) && (afresh || g.settings().InPods) {
			problems = append(problems, g.judgeServerHost(ctx, server.Host, afresh))
		}
	}
	return errors.Join(problems...)
}

// beginsAfresh is true if the run would start a heketi with an empty database.
func (g gluster) beginsAfresh(ctx context.Context) (bool, error) {
	if !g.settings().Heketi.InPod {
		return false, nil
	}
	if progress, err := g.progress(ctx); err != nil || progress != databaseInPod {
		return false, err
	}
	begun, err := g.find(ctx, g.ref("DeploymentConfig", render.FirstHeketiName(g.settings())), nil)
	return !begun, err
}

func (g gluster) judgeServerHost(ctx context.Context, host string, afresh bool) error {
	settings := g.settings()
	found, err := g.sites[host].on.Gluster(ctx, resource.GlusterState, render.HeketiVolume)
	switch {
	case err != nil:
		return err
	case found.Installed && settings.InPods:
		return &engine.Problem{
			Host: host, Cause: "it runs glusterd itself, and a server's pod would use the same " + resource.GlusterState,
			Fix: "Set " + settings.InPodsSetting + "=false.",
		}
	case found.HasVolume && afresh:
		endpoints := render.HeketiEndpoints(settings)
		return &engine.Problem{
			Host: host, Cause: fmt.Sprintf("it has heketi's volume %s, and the project %s has no %s; a new heketi would not know the volumes that exist", render.HeketiVolume, settings.Namespace, render.HeketiName(settings)),
			Fix: fmt.Sprintf("Give [%s] the name and the namespace that it was installed with. If they are right and no other heketi uses that volume, "+
				"have the install use it: `oc annotate -n %s endpoints %s %s=%s`.", settings.Group, settings.Namespace, endpoints, databaseMark, databaseFormat),
		}
	default:
		return nil
	}
}

func (g gluster) judgeServerPod(ctx context.Context, pod kube.Pod) error {
	settings, name := g.settings(), pod.Metadata.Namespace+"/"+pod.Metadata.Name
	at := slices.IndexFunc(settings.Servers, func(s cluster.GlusterServer) bool { return g.cluster.Host(s.Host).Facts.NodeName == pod.Spec.NodeName })
	switch own := settings.InPods && pod.Metadata.Namespace == settings.Namespace && pod.Metadata.Labels["glusterfs"] == settings.Name+"-pod"; {
	case pod.Spec.NodeName == "":
		return nil
	case own:
		return g.keepsItsNode(ctx, pod, at >= 0 && g.selection.changes(settings.Servers[at].Host))
	case at >= 0:
		return &engine.Problem{
			Host: settings.Servers[at].Host, Cause: fmt.Sprintf("it runs the GlusterFS server %s, which is not the one that the inventory describes for [%s]", name, settings.Group),
			Fix: "Give the group the name, the namespace and the " + settings.InPodsSetting + " that it was installed with.",
		}
	default:
		return nil
	}
}

// keepsItsNode matters whatever the update strategy: a DaemonSet deletes at once all its pods whose nodes it no longer selects.
// labelled says that the run gives the node the labels that it lacks.
func (g gluster) keepsItsNode(ctx context.Context, pod kube.Pod, labelled bool) error {
	var node struct{ Metadata kube.Metadata }
	if found, err := g.find(ctx, kube.Ref{Kind: "Node", Name: pod.Spec.NodeName}, &node); !found {
		return err
	}
	for _, label := range g.settings().Labels {
		if value, present := node.Metadata.Labels[label.Key]; present && value != label.Value || !present && !labelled {
			return &engine.Problem{
				Cause: fmt.Sprintf("the GlusterFS server %s/%s would be deleted, since %s does not have the label %s=%s", pod.Metadata.Namespace, pod.Metadata.Name, pod.Spec.NodeName, label.Key, label.Value),
				Fix:   "Put the node selector of [" + g.settings().Group + "] back. A new one needs keys that the nodes do not use, and a run on all the servers.",
			}
		}
	}
	return nil
}
