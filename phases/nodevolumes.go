package phases

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// nodeVolumes gives a component directories on its nodes, where the inventory names no storage for it.
type nodeVolumes struct {
	run   *run
	stage stage
	// project is made first, since the claims are in it and the directories belong to its user.
	project  render.Object
	selector func(*cluster.Cluster) []cluster.Label
	// wanted has none for a component that runs with other storage already.
	wanted func(context.Context) ([]cluster.NodeVolume, error)
	// homeless is asked about a volume whose node has left the cluster. If it gives no error, the volume starts empty on another.
	homeless func(cluster.NodeVolume, string) error
}

type placedVolume struct {
	cluster.NodeVolume
	home render.VolumeHome
	// moved is true if the API still has it on a node that has left.
	moved bool
}

func (n nodeVolumes) directories() stage { return stage{n.stage.phase, n.stage.step + ", directories"} }

// steps also returns what the component's pods must wait for.
func (n nodeVolumes) steps(needs ...engine.Need) ([]engine.Step, []engine.Need) {
	r, namespace := n.run, kube.RefOf(n.project).Name
	var placed []placedVolume
	learn := func(ctx context.Context) (err error) {
		placed, err = n.place(ctx)
		return err
	}
	steps := r.componentSteps(component{stage: n.stage, on: n.selector(r.planned), needs: needs, unwatched: true, learnsOffline: true, learn: learn, want: func() []engine.Resource {
		resources := []engine.Resource{resource.Object{API: r.api, Want: n.project, Seed: true}}
		for _, volume := range placed {
			objects := render.NodeVolume(volume.NodeVolume, namespace, volume.home)
			if volume.moved {
				resources = append(resources, resource.Deletion{API: r.api, Ref: kube.RefOf(objects[1])}, resource.Deletion{API: r.api, Ref: kube.RefOf(objects[0])})
			}
			resources = append(resources, r.objects(objects...)...)
		}
		return resources
	}})
	done := after(r.done(n.stage))
	for _, s := range r.sitesWhere(func(s *site) bool { return s.IsNode && r.planned.Matches(s.Host, n.selector(r.planned)) }) {
		done = after(n.directories().everywhere())
		steps = append(steps, engine.Step{
			Name: n.directories().step, Host: s.Name, Needs: after(r.done(n.stage)), Isolated: true,
			Want: func(ctx context.Context) (directories []engine.Resource, _ error) {
				all, err := n.place(ctx)
				for _, volume := range all {
					if volume.home.Node == s.Facts.NodeName {
						directories = append(directories, resource.ProjectFolder{API: r.api, On: s.on, Namespace: namespace, Path: volume.Path, Whole: true})
					}
				}
				return directories, err
			},
		})
	}
	return steps, done
}

// place keeps each volume where it is, and spreads new ones over the nodes. Every step that asks gets the same answer.
func (n nodeVolumes) place(ctx context.Context) (placed []placedVolume, _ error) {
	wanted, err := n.wanted(ctx)
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	nodes, existing, err := n.read(ctx)
	if err != nil {
		return nil, err
	}
	load := map[[2]string]int{}
	for _, volume := range existing {
		load[[2]string{volume.Metadata.Labels[render.NodeVolumeLabel], volume.Metadata.Annotations[render.NodeVolumeAnnotation]}]++
	}
	for _, volume := range wanted {
		p := placedVolume{NodeVolume: volume}
		if i := slices.IndexFunc(existing, func(v kube.PersistentVolume) bool { return v.Metadata.Name == volume.Name }); i >= 0 {
			name := existing[i].Metadata.Annotations[render.NodeVolumeAnnotation]
			if p.home, err = n.homeOn(name, nodes, volume); err != nil {
				return nil, err
			}
			p.moved = p.home.Node == ""
		}
		if p.home.Node == "" {
			candidates := n.candidates(nodes, p.moved)
			if len(candidates) == 0 && p.moved {
				continue // A later install moves it.
			} else if len(candidates) == 0 {
				return nil, engine.NotYet(fmt.Errorf("no node of the inventory can take the volume %s: none is schedulable and has the labels %v", volume.Name, n.selector(n.run.cluster)))
			}
			p.home = slices.MinFunc(candidates, func(a, b render.VolumeHome) int {
				return cmp.Or(load[[2]string{volume.Set, a.Node}]-load[[2]string{volume.Set, b.Node}], cmp.Compare(a.Node, b.Node))
			})
			load[[2]string{volume.Set, p.home.Node}]++
		}
		placed = append(placed, p)
	}
	return placed, nil
}

// read offline supposes that every node has joined, with the labels that are asked for.
func (n nodeVolumes) read(ctx context.Context) ([]kube.Node, []kube.PersistentVolume, error) {
	var nodes kube.List[kube.Node]
	var volumes kube.List[kube.PersistentVolume]
	if n.run.material == nil {
		for _, host := range n.run.cluster.Nodes() {
			labels := map[string]string{cluster.HostnameLabel: host.Facts.NodeName}
			for _, label := range n.selector(n.run.cluster) {
				labels[label.Key] = label.Value
			}
			nodes.Items = append(nodes.Items, kube.Node{Metadata: kube.Metadata{Name: host.Facts.NodeName, Labels: labels}})
		}
		return nodes.Items, nil, nil
	}
	err := cmp.Or(n.run.api.Get(ctx, kube.Ref{Kind: "Node"}, &nodes), n.run.api.List(ctx, kube.Ref{Kind: "PersistentVolume"}, render.NodeVolumeLabel, &volumes))
	return nodes.Items, volumes.Items, resource.Unobservable(err)
}

func homeOf(node kube.Node) render.VolumeHome {
	return render.VolumeHome{Node: node.Metadata.Name, Hostname: cmp.Or(node.Metadata.Labels[cluster.HostnameLabel], node.Metadata.Name)}
}

func hasLabels(node kube.Node, selector []cluster.Label) bool {
	return !slices.ContainsFunc(selector, func(label cluster.Label) bool { return node.Metadata.Labels[label.Key] != label.Value })
}

// candidates for a volume that moves are only the nodes on which this run can make its directory.
func (n nodeVolumes) candidates(nodes []kube.Node, moving bool) (homes []render.VolumeHome) {
	c := n.run.cluster
	for _, node := range nodes {
		inInventory := func(h *cluster.Host) bool {
			return h.Facts.NodeName == node.Metadata.Name && c.Matches(h, n.selector(c)) && (!moving || n.run.visits(h) && n.run.selection.changes(h.Name))
		}
		if !node.Spec.Unschedulable && hasLabels(node, n.selector(c)) && slices.ContainsFunc(c.Nodes(), inInventory) {
			homes = append(homes, homeOf(node))
		}
	}
	return homes
}

// homeOn returns an empty home for a node that has left both the cluster and the inventory.
func (n nodeVolumes) homeOn(name string, nodes []kube.Node, volume cluster.NodeVolume) (render.VolumeHome, error) {
	c := n.run.cluster
	i := slices.IndexFunc(nodes, func(node kube.Node) bool { return node.Metadata.Name == name })
	switch {
	case i >= 0 && hasLabels(nodes[i], n.selector(c)):
		return homeOf(nodes[i]), nil
	case i >= 0:
		return render.VolumeHome{}, &engine.Problem{
			Cause: fmt.Sprintf("the volume %s is on %s, which lacks the labels %v that its pod now needs", volume.Name, name, n.selector(c)), Class: engine.Conflict,
			Fix: "Put the selector or the node's labels back. docs/hosted.md says how to move the data to another node.",
		}
	case slices.ContainsFunc(c.Nodes(), func(h *cluster.Host) bool { return h.Facts.NodeName == name || !h.Facts.Known }):
		return render.VolumeHome{}, engine.NotYet(fmt.Errorf("the volume %s is on %s, which has not joined the cluster", volume.Name, name))
	default:
		return render.VolumeHome{}, n.homeless(volume, name)
	}
}
