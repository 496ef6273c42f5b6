package diagnose

import (
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// Node follows a kubelet from its start until its node is Ready.
type Node struct {
	Host *resource.Host
	// Runtime and Kubelet are units.
	Runtime, Kubelet string
	// Name is what the kubelet should register as.
	Name string
	// APIAddress is where it looks for the API, and Port where it serves.
	APIAddress, Port string
	// ByAddress is true if the API does not dial it by that name, so trouble with the name proves nothing.
	ByAddress bool
	// NetworkDir is where it looks for a network plugin's configuration.
	NetworkDir   string
	API          *api.Client
	ControlPlane *ControlPlane
	// Approvals are those of its certificates, in the order in which it asks for them.
	Approvals []*api.CSRApproval

	seen nodeEvidence
}

type nodeEvidence struct {
	began time.Time
	units resource.UnitWatch
	// fault is the one that ended the last look at the kubelet.
	fault    Streak
	notReady Streak
	// earlier holds, by purpose, the requests of the first look.
	earlier map[string][]api.CSR
	// failures follows the kubelet's errors of each kind, by their pattern.
	failures map[string]*failureLog
}

type failureLog struct {
	tally
	pace
	journal journalWindow
	last    []string
}

func (n *Node) ref() kube.Ref { return kube.Ref{Kind: "Node", Name: n.Name} }

// Joined says why the API does not reach the kubelet, which takes both of its certificates.
func (n *Node) Joined(ctx context.Context) error {
	if err := n.ControlPlane.APIServes(ctx); err != nil {
		n.seen = nodeEvidence{}
		return err
	}
	if n.seen.began.IsZero() {
		n.seen.began = now()
		n.seen.earlier = map[string][]api.CSR{}
		n.seen.failures = map[string]*failureLog{}
	}
	looks := n.seen.fault.looks
	err := n.joined(ctx)
	if void(err) {
		n.seen = nodeEvidence{}
	} else if n.seen.fault.looks == looks {
		n.seen.fault.Reset()
	}
	return err
}

func (n *Node) joined(ctx context.Context) error {
	dead := n.seen.units.Running(ctx, n.Host, n.Runtime, n.Kubelet)
	if void(dead) {
		return dead
	}
	// A new kubelet exits for as long as it cannot reach the API, so this is the lower layer.
	if err := n.reachesAPI(ctx); err != nil {
		return err
	}
	// It tells systemd that it has started only once it has its first certificate.
	if dead != nil && !resource.IsStarting(dead, n.Kubelet) {
		return dead
	}
	for _, approval := range n.Approvals {
		held, err := approval.Held(ctx)
		if err != nil {
			return err
		}
		if !held {
			return n.whyNoCertificate(ctx, approval)
		}
	}
	if dead != nil {
		return dead
	}
	return n.reachedByAPI(ctx)
}

func (n *Node) reachesAPI(ctx context.Context) error {
	why, err := obstacle(ctx, n.Host, n.APIAddress)
	if err != nil || why == "" {
		return err
	}
	problem := &engine.Problem{
		Cause: fmt.Sprintf("the node cannot reach the API at %s: %s", n.APIAddress, why),
		Fix: "The API responds on " + n.ControlPlane.Master +
			". Check which address the API hostname resolves to on the node, and the firewalls in between.",
	}
	if unresolved(why) {
		name, _, _ := net.SplitHostPort(n.APIAddress)
		problem.Cause = fmt.Sprintf("the node cannot resolve the API hostname %s: %s", name, why)
		problem.Fix = addAPIName
	}
	return n.evaluateRoute(ctx, problem, n.APIAddress, "dial tcp|certificate")
}

// evaluateRoute gathers its evidence only when it ends the wait.
func (n *Node) evaluateRoute(ctx context.Context, problem *engine.Problem, address, kubeletsWords string) error {
	if !n.seen.fault.lasted(problem.Cause, settled) {
		return problem
	}
	own, err := blockingRules(ctx, n.Host, n.Name, address)
	if cutOff(ctx, err) {
		return err
	}
	problem.Details = append(problem.Details, own...)
	if master := n.ControlPlane.host(); master != n.Host {
		masters, err := blockingRules(ctx, master, n.ControlPlane.Master, address)
		if cutOff(ctx, err) {
			return err
		}
		problem.Details = append(problem.Details, masters...)
	}
	if kubeletsWords == "" {
		return engine.Permanent(problem)
	}
	return n.giveUp(ctx, problem, kubeletsWords)
}

// giveUp ends the wait, and quotes the kubelet's last error on a subject.
func (n *Node) giveUp(ctx context.Context, problem *engine.Problem, subject string) error {
	log, err := n.Host.Journal(ctx, shell.JournalQuery{Unit: n.Kubelet, Within: now().Sub(n.seen.began) + lasting, Pattern: subject})
	if cutOff(ctx, err) {
		return err
	}
	problem.Details = append(problem.Details, excerpt.Errors(log, 1)...)
	return engine.Permanent(problem)
}

// evaluateFailures ends the wait if the kubelet keeps failing at what the problem
// says is not done, or if nothing at all comes of it.
func (n *Node) evaluateFailures(ctx context.Context, problem *engine.Problem, pattern string) error {
	failures := n.seen.failures[pattern]
	if failures == nil {
		failures = new(failureLog)
		n.seen.failures[pattern] = failures
	}
	if failures.due(2 * time.Second) {
		log, err := failures.journal.read(ctx, n.Host, n.Kubelet, pattern)
		if err != nil {
			return err
		}
		lines := slices.DeleteFunc(excerpt.Errors(log, 300), overloaded.MatchString)
		failures.see(len(lines))
		failures.last = lines[max(0, len(lines)-1):]
	}
	// Errors from before this fault began were another's.
	ongoing := n.seen.fault.lasted(problem.Cause, settled)
	if ongoing && failures.spans(12*time.Second) && now().Sub(failures.tally.last) < retried {
		problem.Details = failures.last
		return engine.Permanent(problem)
	}
	if n.seen.fault.lasted(problem.Cause, stalled) {
		return n.giveUp(ctx, problem, "")
	}
	return problem
}

func (n *Node) reachedByAPI(ctx context.Context) error {
	switch err := n.API.Get(ctx, n.ref(), nil); {
	case kube.IsNotFound(err):
		return n.evaluateFailures(ctx, &engine.Problem{Cause: "the kubelet has not registered as " + n.Name, Fix: seeJournal(n.Kubelet)},
			"Unable to register node")
	case err != nil:
		return err
	}
	// The API prefers a node's name to its address.
	address := net.JoinHostPort(n.Name, n.Port)
	why, err := obstacle(ctx, n.ControlPlane.host(), address)
	if err != nil {
		return err
	}
	request := ctx
	if why != "" {
		// It may have been told to do otherwise, so it is asked all the same, but not waited for.
		var cancel context.CancelFunc
		request, cancel = context.WithTimeout(ctx, 3*time.Second)
		defer cancel()
	}
	answer, failure := n.API.Fetch(request, n.ref().Path("proxy", "healthz"))
	if failure == nil || cutOff(ctx, failure) {
		return failure
	}
	listening, err := listens(ctx, n.Host, address)
	if cutOff(ctx, err) {
		return err
	}
	problem := &engine.Problem{Cause: "the API cannot reach the kubelet at " + address, Fix: seeJournal(n.Kubelet)}
	switch {
	case n.ByAddress:
	case unresolved(why):
		problem.Cause += ": " + n.ControlPlane.Master + " cannot resolve the name"
		problem.Fix = "Add the node's name to DNS, or to /etc/hosts on the master."
		return n.seen.fault.Evaluate(problem, settled)
	case why != "" && listening:
		problem.Cause += ": " + why
		problem.Fix = "The kubelet is listening. Check which address the node's name resolves to on " +
			n.ControlPlane.Master + ", and the firewalls in between."
		return n.evaluateRoute(ctx, problem, address, "")
	}
	problem.Details = excerpt.Last(failure.Error()+"\n"+string(answer), 4)
	if n.seen.fault.lasted(problem.Cause, stalled) {
		return n.giveUp(ctx, problem, "")
	}
	return problem
}

// Ready says why the node is not.
func (n *Node) Ready(ctx context.Context) error {
	var node kube.Node
	// Ready stays so for a while after a kubelet has gone.
	lost := n.Joined(ctx)
	if lost == nil {
		lost = n.API.Get(ctx, n.ref(), &node)
	}
	unready := node.Ready()
	if lost != nil || unready == nil {
		n.seen.notReady.Reset()
		return lost
	}
	problem := &engine.Problem{Cause: unready.Error(), Fix: seeJournal(n.Kubelet)}
	if node.LacksNetwork() {
		return n.whyNoNetwork(ctx, problem)
	}
	// The kubelet's reasons hold times, so they differ from one report to the next.
	if n.seen.notReady.lasted("not ready", stalled) {
		return n.giveUp(ctx, problem, "")
	}
	return problem
}

const networkScript = `# look for a pod network, or for a boot that may yet bring one
ls -A -- "$1" 2> /dev/null | grep . || systemctl is-system-running | grep -x starting || :`

// mayHavePlugin reports whether a node has a pod that could be setting up its network.
func mayHavePlugin(ctx context.Context, apiClient *api.Client, node string) (bool, error) {
	pods, err := apiClient.Pods(ctx, kube.PodSelector{NodeName: node, Labels: "!openshift.io/control-plane,openshift.io/component!=sync"})
	return slices.ContainsFunc(pods, func(pod kube.Pod) bool { return pod.Spec.HostNetwork && !pod.Ended() }), err
}

// whyNoNetwork waits for as long as something on the node may be setting one up.
func (n *Node) whyNoNetwork(ctx context.Context, problem *engine.Problem) error {
	coming, err := n.Host.Run(ctx, networkScript, n.NetworkDir)
	if err != nil {
		return err
	}
	plugin, err := mayHavePlugin(ctx, n.API, n.Name)
	if err != nil {
		return err
	}
	problem.Fix = "Install your network plugin, which writes its configuration to " + n.NetworkDir + ", and run `shiftctl resume`."
	if coming != "" || plugin {
		n.seen.notReady.Reset()
		return problem
	}
	problem.Details = []string{n.NetworkDir + " is empty, and no network plugin pod runs on the node"}
	return finalIf(n.seen.notReady.lasted("no network", lasting), problem)
}
