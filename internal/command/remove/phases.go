package remove

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/catalog"
	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/etcd"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/masterconfig"
	"github.com/shiftctl/shiftctl/internal/membership"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
	"github.com/shiftctl/shiftctl/internal/teardown"
)

// command marks the cordon as this command's.
const command = "remove"

var memberRemoved = step.ID{Phase: "etcd", Name: "member"}

// Strictly has phases go one after another, and stop at the first failure.
func Strictly(init engine.Phase, phases ...engine.Phase) []engine.Phase {
	for _, phase := range phases {
		for i := range phase.Steps {
			phase.Steps[i].Critical = true
		}
	}
	return step.Sequence(slices.Insert(phases, 0, init)...)
}

// unlessLacks skips a phase for a host that the inventory knows to lack a role.
func (r *Removal) unlessLacks(has func(*cluster.HostSpec) bool, reason string, phase engine.Phase) engine.Phase {
	if r.listed != nil && !has(r.listed) && phase.Skipped == "" {
		phase.Skipped = reason
	}
	return phase
}

func (r *Removal) ofNode(phase engine.Phase) engine.Phase {
	return r.unlessLacks(func(host *cluster.HostSpec) bool { return host.IsNode }, "the host is not a node", phase)
}

func (r *Removal) ofControlPlane(phase engine.Phase) engine.Phase {
	return r.unlessLacks((*cluster.HostSpec).InControlPlane, "the host is not a master or an etcd member", phase)
}

// Drain moves the pods off the node.
func (r *Removal) Drain() engine.Phase {
	drain := r.session.Step(step.ID{Name: "pods"}, "", nil, r.drain)
	drain.RollingGroup = "drain"
	phase := engine.Phase{Name: "drain", Title: "Drain", Steps: []engine.Step{drain}}
	if r.Dead {
		phase.Skipped = "the host is dead; its pods are deleted with its Node"
	}
	return r.ofNode(phase)
}

func (r *Removal) drain(l *session.Live) engine.Work {
	if r.target.node == "" {
		return engine.Work{}
	}
	h := l.Host(r.Host)
	cordon := h.Cordon()
	cordon.Node = r.target.node
	cordon.ForGood = true
	evict := step.Want(api.Cordoned{Cordon: cordon, By: command, For: command})
	// Without a kubelet no pod would ever be seen to end. They go with the Node.
	if h.Found.KubeletRunning {
		evict.Until = &engine.Condition{What: "the node to drain", Timeout: 10 * time.Minute, Check: cordon.Drained}
	}
	return engine.Work{Parts: []engine.Part{step.TakeTurn, evict}, Rollback: func(context.Context, bool) engine.Rollback {
		return engine.Rollback{
			Parts:   []engine.Part{step.Want(api.Uncordoned{Cordon: cordon, For: command})},
			Outcome: "The drain was cancelled, and the node's previous cordon state was restored.",
		}
	}}
}

// Membership takes the host off the lists of the masters that stay, and of the service catalog.
func (r *Removal) Membership() engine.Phase {
	s := r.session
	phase := engine.Phase{Name: membership.Lists.Phase, Title: membership.Title}
	for _, host := range s.Spec.Masters() {
		if host.Name != r.Host {
			phase.Steps = append(phase.Steps, step.Rolling(s.HostStep(membership.Lists, host, nil, r.amendLists)))
		}
	}
	phase.Steps = append(phase.Steps, s.Step(membership.Catalog, "", step.After(membership.Lists.Everywhere()),
		func(l *session.Live) engine.Work {
			if !l.HasAPIPod() {
				return engine.Work{}
			}
			return step.Apply(catalog.AmendEtcdServers(l, nil, r.target.hasName))
		}))
	return r.ofControlPlane(phase)
}

func (r *Removal) amendLists(h *session.Host) engine.Work {
	if !r.stays(h) || !h.Found.HasAPIPod {
		return engine.Work{}
	}
	return membership.Amend(h, membership.Edit{
		MasterCount: func(int) int { return len(h.Live.Masters()) },
		EtcdMembers: func(live masterconfig.Config) ([]byte, error) { return live.WithoutEtcdMembers(r.target.hasName) },
	})
}

// LoadBalancer takes a master off the load balancers.
func (r *Removal) LoadBalancer() engine.Phase {
	phase := engine.Phase{Name: step.LoadBalancer.Phase, Title: "Load Balancer"}
	for _, host := range r.session.Spec.LoadBalancers() {
		if host.Name != r.Host || !r.Dead {
			phase.Steps = append(phase.Steps, step.Rolling(r.session.HostStep(step.LoadBalancer, host, nil, r.amendHAProxy)))
		}
	}
	if len(phase.Steps) == 0 {
		phase.Skipped = "no hosts in [lb]; if the host is a master, remove it from your own load balancer"
	}
	return r.unlessLacks(func(host *cluster.HostSpec) bool { return host.IsMaster }, "the host is not a master", phase)
}

func (r *Removal) amendHAProxy(h *session.Host) engine.Work {
	if !h.Found.IsBalancer {
		return engine.Work{}
	}
	leaves := func(server render.BalancedMaster) bool { return r.target.is(server.Name, server.Address) }
	stays := func(server render.BalancedMaster) bool {
		return r.target.isOthers(server.Name) || r.target.isOthers(server.Address)
	}
	return install.ChangeHAProxy(h, resource.FilePatch{
		File: install.HAProxyConfig(), Summary: "remove " + r.Host,
		Transform: func(config []byte) ([]byte, error) {
			left := render.WithoutBalancedMasters(config, leaves)
			if !bytes.Equal(left, config) && !slices.ContainsFunc(render.BalancedMasters(left), stays) {
				return nil, errors.New("no other master is listed in it; finish the scaleup that adds one first")
			}
			return left, nil
		},
	})
}

// EtcdMember takes the host out of etcd.
func (r *Removal) EtcdMember() engine.Phase {
	remove := r.session.Step(memberRemoved, "", nil, func(l *session.Live) engine.Work {
		var part engine.Part
		if member := r.target.member; member != nil {
			part = step.Want(etcd.Membership{Etcd: l.Etcd, Name: member.String(), PeerURL: member.PeerURLs[0], Gone: true})
		}
		return step.Do(part.WaitFor(&engine.Condition{What: "etcd to have a quorum", Timeout: 2 * time.Minute,
			Check: func(ctx context.Context) error {
				status, err := l.Etcd.Status(ctx)
				if err != nil {
					return err
				}
				return status.Client.Health(ctx)
			}}))
	})
	phase := engine.Phase{Name: memberRemoved.Phase, Title: "etcd Member", Steps: []engine.Step{remove}}
	return r.unlessLacks((*cluster.HostSpec).InControlPlane, "the host is not an etcd member", phase)
}

// Stop leaves a host that can be added again. The pods' tokens go with their mounts.
func (r *Removal) Stop() engine.Phase {
	phase := engine.Phase{Name: "stop", Title: "Stop Host"}
	if r.Dead {
		phase.Skipped = "the host is dead"
	} else {
		phase.Steps = []engine.Step{r.session.HostStep(step.ID{Name: "services"}, r.listed, nil, stop)}
	}
	return phase
}

func stop(h *session.Host) engine.Work {
	var items []resource.Item
	if h.RunsEtcdService() {
		items = append(items, resource.Stopped(layout.Etcd))
	}
	for _, unit := range h.Found.NodeUnits {
		items = append(items, resource.Stopped(unit))
	}
	if h.IsNode {
		items = append(items, teardown.NoContainers(), teardown.Unmounted(teardown.NodeDirectories))
	}
	for _, path := range []string{
		layout.APIPodPath, layout.ControllersPodPath, layout.EtcdPodPath, pki.MasterDir,
		layout.CertificatesDir, layout.NodeKubeconfig, layout.BootstrapKubeconfig,
	} {
		items = append(items, resource.SetAside{Path: path})
	}
	return h.Apply(items...)
}

// Exports keeps the node from mounting from the NFS server. There is no phase without one.
func (r *Removal) Exports() []engine.Phase {
	return install.AmendExports(r.session, "remove "+r.Host, func(_ *session.Live, exports []byte) []byte {
		return render.WithoutNFSClients(exports, func(client render.NFSClient) bool { return r.target.is(client.Node, client.Address) })
	})
}

// DeleteNode deletes the Node object.
func (r *Removal) DeleteNode() engine.Phase {
	deletion := r.session.Step(step.ID{Name: "object"}, "", nil, func(l *session.Live) engine.Work {
		if r.target.node == "" {
			return engine.Work{}
		}
		identity := install.KubeletIdentityRef(r.target.node)
		return step.Apply(
			api.AbsentObject{API: l.API, Ref: identity, Spent: true}, api.Deletion{API: l.API, Ref: kube.Ref{Kind: "Node", Name: r.target.node}},
		)
	})
	return r.ofNode(engine.Phase{Name: "node", Title: "Delete Node", Steps: []engine.Step{deletion}})
}
