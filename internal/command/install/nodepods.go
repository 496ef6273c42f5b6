package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/canary"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// nodePods follows a node's pods through a restart of its runtime.
type nodePods struct {
	host *session.Host
	// stopping is true once the restart is known to be due, and cordoned once the step has cordoned the node for it.
	stopping, cordoned bool
	// served has the pods that were ready just before the restart.
	served []kube.Pod
}

func (p *nodePods) prepare() (parts []engine.Part) {
	h := p.host
	// Static pods outlive their kubelet, and only a kubelet starts them again.
	if h.IsMaster && !h.Found.KubeletRunning && (h.Before.Etcd || h.Before.API) {
		parts = append(parts, h.Want(h.Kubelet()).WaitFor(health.KubeletUnit(h)))
	}
	if mayServePods(h) {
		parts = append(parts, step.Load(p.makeRoom).WaitFor(&engine.Condition{
			What: "the PodDisruptionBudgets to allow a restart", Timeout: 5 * time.Minute, Reconverge: true, Check: p.canBeSpared,
		}))
	}
	return parts
}

func (p *nodePods) restart() (parts []engine.Part) {
	h := p.host
	for _, runtime := range runtimesOf(&h.HostSpec) {
		service := resource.Service{Unit: runtime.Unit, Disruptive: true}
		part := h.Want(service)
		if runtime == h.Exec.Runtime() {
			part = canary.Costly(h, p.cost, service)
		}
		parts = append(parts, part.WaitFor(health.Runtime(h, runtime)))
	}
	return parts
}

func (p *nodePods) recover() []engine.Part {
	h := p.host
	parts := health.HostRecovers(h)
	if !mayServePods(h) {
		return parts
	}
	parts = append(parts,
		step.Wait(health.NodeServes(h)),
		step.Wait(&engine.Condition{What: "the node's pods to be ready again", Timeout: 5 * time.Minute, Check: p.areBack}),
	)
	// CRI-O's pods outlive its restart, and so do not show that it can start one.
	if h.CRIO {
		node := health.WatchNode(h, health.WatchControlPlane(h.Live))
		parts = append(parts, step.Wait(node.RunsAPod(h.Live.Cluster.Images.OfServers("pod"))))
	}
	return parts
}

func (p *nodePods) release() []engine.Part {
	uncordon := step.Want(api.Uncordoned{Cordon: p.host.Cordon(), For: api.RuntimeRestart})
	uncordon.If = func(bool) bool { return p.host.Before.Cordoned || p.cordoned }
	return []engine.Part{uncordon}
}

func (p *nodePods) budgets() api.WithinBudgets {
	return api.WithinBudgets{Cordon: p.host.Cordon()}
}

func (p *nodePods) makeRoom(ctx context.Context) ([]engine.Resource, error) {
	exec := p.host.Exec
	restart, err := exec.Place(resource.Service{Unit: exec.Runtime().Unit, Disruptive: true})[0].Observe(ctx)
	if p.stopping = restart != nil && restart.Disruptive; !p.stopping {
		return nil, err
	}
	return []engine.Resource{step.OnChange(p.budgets(), func(change *engine.Change) {
		cordon := change.Apply
		change.Apply = func(ctx context.Context) error {
			p.cordoned = true
			return cordon(ctx)
		}
	})}, nil
}

func (p *nodePods) canBeSpared(ctx context.Context) (err error) {
	if !p.stopping {
		return nil
	}
	if err = p.budgets().Check(ctx); err == nil {
		p.served, err = p.host.Live.API.ServingOn(ctx, p.host.Facts.NodeName)
	}
	return err
}

// areBack asks the runtime too, since the API calls a pod ready until its kubelet has noticed the restart.
func (p *nodePods) areBack(ctx context.Context) error {
	h := p.host
	pods, err := h.Live.API.Pods(ctx, kube.PodSelector{NodeName: h.Facts.NodeName})
	if err != nil {
		return err
	}
	running, err := h.Exec.Run(ctx, h.Exec.Runtime().Running)
	if err != nil {
		return err
	}
	stale := func(c kube.ContainerStatus) bool {
		_, id, _ := strings.Cut(c.ContainerID, "://")
		return id != "" && !strings.Contains(running, id)
	}
	problem := &engine.Problem{Cause: "some pods that were ready before the restart are no longer ready",
		Fix: "Run `oc describe pod` for each of them."}
	for _, pod := range pods {
		served := slices.ContainsFunc(p.served, func(before kube.Pod) bool { return before.Metadata.UID == pod.Metadata.UID })
		if served && !pod.Ended() && (!pod.Ready() || slices.ContainsFunc(pod.Status.ContainerStatuses, stale)) {
			why := cmp.Or(pod.Running(), errors.New("pod "+pod.Metadata.Name+" is not ready"))
			problem.Details = append(problem.Details, pod.Metadata.Namespace+": "+why.Error())
		}
	}
	if len(problem.Details) == 0 {
		return nil
	}
	return problem
}

// cost says what the restart takes down, as far as that can be read.
func (p *nodePods) cost(ctx context.Context) string {
	h := p.host
	var down []string
	if cost := cmp.Or(health.CostOfAPI(h), health.CostOfEtcdMember(h)); cost != "" {
		down = append(down, cost)
	}
	var pods []kube.Pod
	if h.Before.NodeReady {
		pods, _ = h.Live.API.ServingOn(ctx, h.Facts.NodeName)
	}
	if len(pods) > 0 {
		down = append(down, fmt.Sprintf("the node's pods (%d)", len(pods)))
	}
	if whole := workloadsOnlyAmong(ctx, h.Live.API, pods); len(whole) > 0 {
		down = append(down, "including every replica of "+strings.Join(whole, ", "))
	}
	return strings.Join(down, "; ")
}

// workloadsOnlyAmong names the workloads that have no ready pod but these, and no budget that would move one.
func workloadsOnlyAmong(ctx context.Context, apiClient *api.Client, pods []kube.Pod) (names []string) {
	budgets, _ := apiClient.BudgetsOf(ctx, pods...)
	here := map[kube.Ref]int{}
	for _, pod := range pods {
		budgeted := slices.ContainsFunc(budgets, func(b kube.Budget) bool { return b.Covers(pod) })
		if !budgeted && slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet"}, pod.Controller()) {
			here[kube.Ref{Kind: pod.Controller(), Namespace: pod.Metadata.Namespace, Name: pod.Metadata.OwnerReferences[0].Name}]++
		}
	}
	for owner, replicas := range here {
		var workload struct{ Status struct{ ReadyReplicas int } }
		if apiClient.Get(ctx, owner, &workload) == nil && workload.Status.ReadyReplicas <= replicas {
			names = append(names, owner.Namespace+"/"+owner.Name)
		}
	}
	slices.Sort(names)
	return names
}
