package component

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// NodeVolumes gives a component directories on its nodes, where the inventory names no storage for it.
type NodeVolumes struct {
	ID step.ID
	// Project is made first, since the claims are in it and the directories belong to its user.
	Project  render.Object
	Selector func(*cluster.Settings) []cluster.Label
	// Wanted returns no volume for a component that runs with other storage already.
	Wanted func(context.Context, *session.Live) ([]cluster.NodeVolume, error)
	// Orphaned, if set, refuses a volume whose node has left the cluster. Otherwise the volume starts empty on another.
	Orphaned func(volume cluster.NodeVolume, node string) error
}

// PlacedVolume is a volume with its node.
type PlacedVolume struct {
	cluster.NodeVolume
	Home render.VolumeHome
	// moved is true if the API still has the volume on a node that has left.
	moved bool
}

// Steps returns the steps that make the volumes, and what the component's pods must wait for.
func (n NodeVolumes) Steps(s *session.Session, needs ...engine.Need) (steps []engine.Step, done []engine.Need) {
	selector := n.Selector(s.Spec.Settings)
	steps = Steps(s, Component{ID: n.ID, Selectors: On(selector), Needs: needs, NoWait: true, Load: n.objects})
	done = step.After(s.Done(n.ID))
	directories := step.ID{Phase: n.ID.Phase, Name: n.ID.Name + ", directories"}
	for _, host := range s.Spec.Nodes() {
		if s.Spec.Matches(host, selector) {
			done = step.After(directories.Everywhere())
			steps = append(steps, step.Isolated(s.HostStep(directories, host, step.After(s.Done(n.ID)), n.directories)))
		}
	}
	return steps, done
}

func (n NodeVolumes) objects(ctx context.Context, l *session.Live) ([]engine.Resource, error) {
	placed, err := n.Place(ctx, l)
	list := New(l).CreateOnly(n.Project)
	for _, volume := range placed {
		objects := render.NodeVolume(volume.NodeVolume, kube.RefOf(n.Project).Name, volume.Home)
		if volume.moved {
			list.Add(api.Deletion{API: l.API, Ref: kube.RefOf(objects[1])}, api.Deletion{API: l.API, Ref: kube.RefOf(objects[0])})
		}
		list.Objects(objects...)
	}
	return list.Resources, err
}

func (n NodeVolumes) directories(h *session.Host) engine.Work {
	return step.Do(step.Load(func(ctx context.Context) (directories []engine.Resource, _ error) {
		placed, err := n.Place(ctx, h.Live)
		for _, volume := range placed {
			if volume.Home.Node == h.Facts.NodeName {
				directories = append(directories, api.ProjectDirectory{
					API: h.Live.API, On: h.Exec, Namespace: kube.RefOf(n.Project).Name, Path: volume.Path, Whole: true,
				})
			}
		}
		return directories, err
	}))
}

// Place keeps each volume where it is, and spreads new ones over the nodes. Every step that asks gets the same answer.
func (n NodeVolumes) Place(ctx context.Context, l *session.Live) (placed []PlacedVolume, _ error) {
	wanted, err := n.Wanted(ctx, l)
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	p := placer{live: l, selector: n.Selector(&l.Cluster.Settings), orphaned: n.Orphaned, load: map[setOnNode]int{}}
	if err := p.read(ctx); err != nil {
		return nil, err
	}
	for _, volume := range wanted {
		one, err := p.place(volume)
		if err != nil {
			return nil, err
		}
		// A volume that cannot move yet is left to a later install.
		if one.Home.Node != "" {
			placed = append(placed, one)
		}
	}
	return placed, nil
}

// placer chooses the nodes of one component's volumes.
type placer struct {
	live     *session.Live
	selector []cluster.Label
	orphaned func(cluster.NodeVolume, string) error
	nodes    kube.List[kube.Node]
	existing kube.List[kube.PersistentVolume]
	load     map[setOnNode]int
}

type setOnNode struct{ set, node string }

// read supposes offline that every node has joined, with the labels that are asked for.
func (p *placer) read(ctx context.Context) error {
	l := p.live
	if l.Offline {
		for _, host := range l.Cluster.Nodes() {
			labels := map[string]string{cluster.HostnameLabel: host.Facts.NodeName}
			for _, label := range p.selector {
				labels[label.Key] = label.Value
			}
			p.nodes.Items = append(p.nodes.Items, kube.Node{Metadata: kube.Metadata{Name: host.Facts.NodeName, Labels: labels}})
		}
		return nil
	}
	err := cmp.Or(l.API.Get(ctx, kube.Ref{Kind: "Node"}, &p.nodes),
		l.API.List(ctx, kube.Ref{Kind: "PersistentVolume"}, render.NodeVolumeLabel, &p.existing))
	for _, volume := range p.existing.Items {
		p.load[setOnNode{volume.Metadata.Labels[render.NodeVolumeLabel], volume.Metadata.Annotations[render.NodeVolumeAnnotation]}]++
	}
	return api.Unobservable(err)
}

func (p *placer) place(volume cluster.NodeVolume) (placed PlacedVolume, err error) {
	placed.NodeVolume = volume
	if i := slices.IndexFunc(p.existing.Items, func(v kube.PersistentVolume) bool { return v.Metadata.Name == volume.Name }); i >= 0 {
		placed.Home, err = p.homeOn(p.existing.Items[i].Metadata.Annotations[render.NodeVolumeAnnotation], volume)
		if err != nil || placed.Home.Node != "" {
			return placed, err
		}
		placed.moved = true
	}
	candidates := p.candidates(placed.moved)
	if len(candidates) == 0 {
		if placed.moved {
			return placed, nil
		}
		const format = "no node of the inventory can host the volume %s: no schedulable node has the labels %v"
		return placed, engine.Pending(fmt.Errorf(format, volume.Name, p.selector))
	}
	placed.Home = slices.MinFunc(candidates, func(a, b render.VolumeHome) int {
		return cmp.Or(p.load[setOnNode{volume.Set, a.Node}]-p.load[setOnNode{volume.Set, b.Node}], cmp.Compare(a.Node, b.Node))
	})
	p.load[setOnNode{volume.Set, placed.Home.Node}]++
	return placed, nil
}

// candidates lists the nodes that can take a volume. For one that moves, this run must be able to make its directory there.
func (p *placer) candidates(moving bool) (homes []render.VolumeHome) {
	for _, node := range p.nodes.Items {
		fits := func(h *session.Host) bool {
			return h.Facts.NodeName == node.Metadata.Name && p.live.Cluster.Matches(&h.HostSpec, p.selector) &&
				(!moving || h.Locked() && h.Selected())
		}
		if !node.Spec.Unschedulable && HasLabels(node, p.selector) && p.live.Hosts().Nodes().Any(fits) {
			homes = append(homes, homeOf(node))
		}
	}
	return homes
}

// homeOn returns an empty home for a node that has left both the cluster and the inventory.
func (p *placer) homeOn(name string, volume cluster.NodeVolume) (none render.VolumeHome, _ error) {
	i := slices.IndexFunc(p.nodes.Items, func(node kube.Node) bool { return node.Metadata.Name == name })
	switch {
	case i >= 0 && HasLabels(p.nodes.Items[i], p.selector):
		return homeOf(p.nodes.Items[i]), nil
	case i >= 0:
		return none, &engine.Problem{
			Cause: fmt.Sprintf("the volume %s is on %s, which lacks the labels %v that its pod now needs", volume.Name, name, p.selector),
			Fix:   "Restore the previous selector or node labels. docs/guides/network-router-registry.md says how to move the data to another node.",
			Class: engine.Conflict,
		}
	case p.live.Hosts().Nodes().Any(func(h *session.Host) bool { return h.Facts.NodeName == name || !h.Facts.Known }):
		return none, engine.Pending(fmt.Errorf("the volume %s is on %s, which has not joined the cluster", volume.Name, name))
	case p.orphaned != nil:
		return none, p.orphaned(volume, name)
	default:
		return none, nil
	}
}

func homeOf(node kube.Node) render.VolumeHome {
	return render.VolumeHome{Node: node.Metadata.Name, Hostname: cmp.Or(node.Metadata.Labels[cluster.HostnameLabel], node.Metadata.Name)}
}

// HasLabels reports whether a Node has all labels of a selector.
func HasLabels(node kube.Node, selector []cluster.Label) bool {
	return !slices.ContainsFunc(selector, func(label cluster.Label) bool { return node.Metadata.Labels[label.Key] != label.Value })
}
