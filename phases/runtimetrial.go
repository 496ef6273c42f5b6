package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
)

const runtimeTrialName = "runtime"

func (s *site) runtimes() (runtimes []*resource.Runtime) {
	if !s.WithoutDocker {
		runtimes = append(runtimes, resource.Docker)
	}
	if s.CRIO {
		runtimes = append(runtimes, resource.CRIO)
	}
	return runtimes
}

// runtimeRuns is about the one that has the host's pods.
func (s *site) runtimeRuns() bool {
	return s.on.UsesCRIO && s.found.CRIORunning || !s.on.UsesCRIO && s.found.DockerRunning
}

func (s *site) owesRuntimeRestart() bool {
	return slices.Contains(s.found.Restarts, s.on.Runtime().Unit)
}

// runtimeTrial has both runtimes of a host, since they share a file.
func (r *run) runtimeTrial(s *site) trial {
	t := trial{
		Trial: resource.Trial{Name: runtimeTrialName}, subject: "the container runtime", sound: s.runtimeRuns,
		applies: func() bool { return s.found.IsNode() && s.runtimeRuns() },
		files: func() (items []resource.Item) {
			for _, runtime := range s.runtimes() {
				items = append(items, r.runtimeFiles(s, runtime)...)
			}
			return items
		},
	}
	for _, runtime := range s.runtimes() {
		t.Units = append(t.Units, runtime.Unit)
	}
	pods := &nodePods{run: r, site: s}
	t.runs = func() (parts []engine.Part) {
		for _, runtime := range s.runtimes() {
			part := s.part(just(resource.Service{Unit: runtime.Unit, Disruptive: true}), runtimeAnswers(s, runtime))
			if runtime == s.on.Runtime() {
				part = withCost(part, pods.cost)
			}
			parts = append(parts, part)
		}
		return parts
	}
	t.recovers = func() []engine.Part {
		back := []engine.Part{{Until: r.nodeServes(s)}, {Until: &engine.Condition{What: "the node's pods to be ready again", Timeout: 5 * time.Minute, Holds: pods.areBack}}}
		// CRI-O's pods outlive its restart, and so do not show that it can start one.
		if s.CRIO {
			back = append(back, engine.Part{Until: r.provePod(s, sync.OnceValue(r.watchControlPlane)).until})
		}
		return append(r.hostRecovers(s), where(s.mayServePods, back...)...)
	}
	// A restart that an earlier run has left owed comes with no file that would take the turn.
	t.owed = s.owesRuntimeRestart
	t.prepare = slices.Concat(
		// Static pods outlive their kubelet, and only a kubelet starts them again.
		where(func() bool { return s.IsMaster && !s.found.KubeletRunning && (s.before.etcd || s.before.api) }, s.part(just(r.kubelet()), r.kubeletRuns(s))),
		where(s.mayServePods, engine.Part{Want: pods.makeRoom, Until: &engine.Condition{
			What: "the disruption budgets to allow a restart", Timeout: 5 * time.Minute, Reconverge: true, Holds: pods.maySpare,
		}}),
	)
	t.release = where(func() bool { return s.before.cordoned || pods.cordoned }, wanting(func() []engine.Resource {
		return []engine.Resource{resource.Returned{Cordon: resource.Cordon{API: r.api, Node: s.Facts.NodeName}, For: resource.RuntimeRestart}}
	}, nil))
	return t
}

// workerTime is how long a master waits for a worker to try a change first.
const workerTime = time.Minute

// afterAWorker spares the control plane a change that no runtime has yet survived.
func (r *run) afterAWorker() func(context.Context, *site) error {
	since := sync.OnceValue(time.Now)
	return func(_ context.Context, s *site) error {
		if _, passed := r.trials.passed.Load(runtimeTrialName); passed || !s.HoldsKeys() || !r.hadAnAPI() || s.leftOnTrial(runtimeTrialName) {
			return nil
		}
		for step := range r.foreseen {
			if worker := r.sites[step.Host]; step.Phase == dockerRunning.phase && !worker.HoldsKeys() && time.Since(since()) < workerTime {
				return errors.New("a worker tries the change first")
			}
		}
		return nil
	}
}

// refuseRestartsOverDamage is told of the hosts with files to repair. The runtime's phase comes before those of the servers that read them.
func (r *run) refuseRestartsOverDamage(repairs map[string][]string) error {
	var problems []error
	for _, s := range r.sitesWhere(func(s *site) bool { return s.IsMaster && len(repairs[s.Name]) > 0 && (s.before.api || s.before.etcd) }) {
		if r.foreseen[engine.Need{Phase: dockerRunning.phase, Step: s.runtimes()[0].Unit, Host: s.Name}] {
			problems = append(problems, &engine.Problem{
				Host: s.Name, Cause: "a restart of its container runtime would start the control plane from damaged files", Details: repairs[s.Name],
				Fix: "Repair them first with `shiftctl install --skip-phase runtime`, and then run this command again.",
			})
		}
	}
	return errors.Join(problems...)
}

// seesBudgets holds a worker back while the run repairs the API, which alone knows the disruption budgets.
func (r *run) seesBudgets(ctx context.Context, s *site) error {
	if !r.serving.Load() || s.HoldsKeys() || !s.mayServePods() || !s.runtimeRuns() {
		return nil
	}
	if err := r.api.Get(ctx, kube.Ref{Kind: "Namespace", Name: "default"}, nil); err != nil && !kube.IsNotFound(err) {
		return fmt.Errorf("the disruption budgets cannot be read: %w", err)
	}
	return nil
}

// nodePods follows a node's pods through a restart of its runtime.
type nodePods struct {
	run  *run
	site *site
	// stopping is true once the restart is known to be due, and served has the pods that served just before it.
	stopping, cordoned bool
	served             []kube.Pod
}

// mayServePods is true of a node that was Ready, and of a worker that no API could vouch for.
func (s *site) mayServePods() bool {
	return s.before.nodeReady || !s.HoldsKeys() && !s.before.nodeNotReady && s.found.KubeletRunning
}

func (p *nodePods) budgets() resource.WithinBudgets {
	return resource.WithinBudgets{API: p.run.api, Node: p.site.Facts.NodeName}
}

func (p *nodePods) makeRoom(ctx context.Context) ([]engine.Resource, error) {
	restart, err := p.site.on.Place(resource.Service{Unit: p.site.on.Runtime().Unit, Disruptive: true})[0].Observe(ctx)
	if p.stopping = restart != nil && restart.Disruptive; !p.stopping {
		return nil, err
	}
	return []engine.Resource{onChange(p.budgets(), func(change *engine.Change) {
		cordon := change.Apply
		change.Apply = func(ctx context.Context) error { p.cordoned = true; return cordon(ctx) }
	})}, nil
}

func (p *nodePods) maySpare(ctx context.Context) (err error) {
	if !p.stopping {
		return nil
	}
	if err = p.budgets().Holds(ctx); err == nil {
		p.served, err = p.run.api.ServingOn(ctx, p.site.Facts.NodeName)
	}
	return err
}

// areBack asks the runtime too, since the API calls a pod ready until its kubelet has noticed the restart.
func (p *nodePods) areBack(ctx context.Context) error {
	pods, err := p.run.api.Pods(ctx, kube.PodSelector{NodeName: p.site.Facts.NodeName})
	if err != nil {
		return err
	}
	running, err := p.site.on.Run(ctx, p.site.on.Runtime().Running)
	if err != nil {
		return err
	}
	stale := func(c kube.ContainerStatus) bool {
		_, id, _ := strings.Cut(c.ContainerID, "://")
		return id != "" && !strings.Contains(running, id)
	}
	problem := &engine.Problem{Cause: "pods that were ready before the restart are not", Fix: "See `oc describe pod` for each."}
	for _, pod := range pods {
		served := slices.ContainsFunc(p.served, func(before kube.Pod) bool { return before.Metadata.UID == pod.Metadata.UID })
		if served && !pod.Ended() && (!pod.Ready() || slices.ContainsFunc(pod.Status.ContainerStatuses, stale)) {
			problem.Details = append(problem.Details, pod.Metadata.Namespace+": "+cmp.Or(pod.Running(), errors.New("pod "+pod.Metadata.Name+" is not ready")).Error())
		}
	}
	if len(problem.Details) == 0 {
		return nil
	}
	return problem
}

// cost uses what can be read: the restart is listed without it too.
func (p *nodePods) cost(ctx context.Context) string {
	var down []string
	if cost := cmp.Or(p.run.costOfAPI(p.site), p.run.costOfMember(p.site)); cost != "" {
		down = append(down, cost)
	}
	var pods []kube.Pod
	if p.site.before.nodeReady {
		pods, _ = p.run.api.ServingOn(ctx, p.site.Facts.NodeName)
	}
	if len(pods) > 0 {
		down = append(down, fmt.Sprintf("the node's pods (%d)", len(pods)))
	}
	if whole := p.whollyHere(ctx, pods); len(whole) > 0 {
		down = append(down, "among them every replica of "+strings.Join(whole, ", "))
	}
	return strings.Join(down, "; ")
}

// whollyHere names the workloads that have no ready pod on another node, and no budget that would move one.
func (p *nodePods) whollyHere(ctx context.Context, pods []kube.Pod) (names []string) {
	budgets, _ := p.run.api.BudgetsOf(ctx, pods...)
	here := map[kube.Ref]int{}
	for _, pod := range pods {
		budgeted := slices.ContainsFunc(budgets, func(b kube.Budget) bool { return b.Covers(pod) })
		if !budgeted && slices.Contains([]string{"ReplicaSet", "ReplicationController", "StatefulSet"}, pod.Controller()) {
			here[kube.Ref{Kind: pod.Controller(), Namespace: pod.Metadata.Namespace, Name: pod.Metadata.OwnerReferences[0].Name}]++
		}
	}
	for owner, replicas := range here {
		var workload struct{ Status struct{ ReadyReplicas int } }
		if p.run.api.Get(ctx, owner, &workload) == nil && workload.Status.ReadyReplicas <= replicas {
			names = append(names, owner.Namespace+"/"+owner.Name)
		}
	}
	slices.Sort(names)
	return names
}
