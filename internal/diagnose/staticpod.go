package diagnose

import (
	"context"
	"fmt"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// StaticPod follows a control plane pod, by way of its host and not of the API.
type StaticPod struct {
	Host *resource.Host
	// Runtime and Kubelet are units.
	Runtime, Kubelet string
	// Component is the container's name, and Manifest the path of its pod.
	Component, Manifest string
	// Address is where the host reaches the server, and Answers its health check.
	Address string
	Answers func(context.Context) error
	// Needs is the pod without which this one fails through no fault of its own.
	Needs *StaticPod

	units resource.UnitWatch
	seen  staticEvidence
}

type staticEvidence struct {
	began time.Time
	// earlier holds the containers of the first look, and whether each had exited.
	earlier, exited map[string]bool
	lastExit        string
	lastLogLines    []string

	blocked, rejected Streak
	failures          tally
	journal           journalWindow
	journalPace       pace
	complaints        complaints
	logPace           pace
	logErrors         []string
}

// Runs is the plain test of the pod, with the first reason that it comes upon.
func (p *StaticPod) Runs(ctx context.Context) error {
	if err := p.units.Running(ctx, p.Host, p.Kubelet); err != nil {
		return err
	}
	containers, err := p.Host.Containers(ctx, p.Component)
	if err != nil {
		return err
	}
	if len(containers) == 0 || !containers[0].Running {
		return fmt.Errorf("the container %s is not running", p.Component)
	}
	return p.Answers(ctx)
}

// Why finds what keeps the pod from being healthy, or returns nil.
func (p *StaticPod) Why(ctx context.Context) error {
	err := p.units.Running(ctx, p.Host, p.Runtime, p.Kubelet)
	if err == nil {
		err = p.look(ctx)
	}
	if void(err) {
		p.forget()
	}
	return err
}

func (p *StaticPod) forget() {
	for ; p != nil; p = p.Needs {
		p.seen = staticEvidence{}
	}
}

// serves is the cheap look. It makes a new connection, since the client's own
// would outlast a firewall rule that keeps everyone else out.
func (p *StaticPod) serves(ctx context.Context) (bool, error) {
	why, err := obstacle(ctx, p.Host, p.Address)
	if err == nil && why == "" {
		if err = p.Answers(ctx); err == nil {
			p.forget()
			return true, nil
		}
	}
	if cutOff(ctx, err) {
		return false, err
	}
	return false, nil
}

func (p *StaticPod) look(ctx context.Context) error {
	if p.Needs != nil {
		serves, err := p.Needs.serves(ctx)
		if err == nil && !serves {
			err = p.Needs.look(ctx)
		}
		if cutOff(ctx, err) {
			return err
		}
		if err != nil {
			p.seen = staticEvidence{}
			return fmt.Errorf("%s needs %s: %w", p.Component, p.Needs.Component, err)
		}
	}
	containers, err := p.Host.Containers(ctx, p.Component)
	if err != nil {
		return err
	}
	if err := p.countExits(ctx, containers); err != nil {
		return err
	}
	if len(containers) > 0 && containers[0].Running {
		p.seen.rejected.Reset()
		return p.whyNoAnswer(ctx, containers[0].ID)
	}
	p.seen.blocked.Reset()
	return p.whyNotRunning(ctx, containers)
}

// countExits also keeps the last log lines of the newest, which the kubelet will remove.
func (p *StaticPod) countExits(ctx context.Context, containers []resource.Container) error {
	seen := &p.seen
	if seen.earlier == nil {
		seen.began, seen.earlier, seen.exited = now(), map[string]bool{}, map[string]bool{}
		for _, c := range containers {
			seen.earlier[c.ID] = c.Exited
		}
	}
	newest := ""
	for _, c := range containers {
		if c.Exited && newest == "" {
			newest = c.ID
		}
		if c.Exited && !seen.earlier[c.ID] {
			seen.exited[c.ID] = true
		}
	}
	if newest == "" || newest == seen.lastExit {
		return nil
	}
	log, err := p.log(ctx, newest)
	if words := excerpt.Fatal(log); err == nil && len(words) > 0 {
		seen.lastLogLines = words
	}
	if err == nil {
		seen.lastExit = newest
	}
	return err
}

// A container that has been removed meanwhile has no log.
const logScript = `# read a container's log
log=$("$3" logs --tail 10000 "$1" 2>&1) || exit 0
printf '%s\n' "$log" | grep -avE -e "$2" | tail -n 300`

func (p *StaticPod) log(ctx context.Context, id string) (string, error) {
	return p.Host.Run(ctx, logScript, id, excerpt.Noise, p.Host.Runtime().Client)
}

func (p *StaticPod) seeItsLog() string {
	return fmt.Sprintf("See `master-logs %[1]s %[1]s` on the host.", p.Component)
}

func (p *StaticPod) whyNoAnswer(ctx context.Context, id string) error {
	why, err := obstacle(ctx, p.Host, p.Address)
	if err != nil {
		return err
	}
	if why != "" {
		listening, err := listens(ctx, p.Host, p.Address)
		if cutOff(ctx, err) {
			return err
		}
		if listening {
			return p.blocked(ctx, why)
		}
	}
	p.seen.blocked.Reset()
	silence := fmt.Errorf("%s is running, but is not listening on %s yet", p.Component, p.Address)
	if why == "" {
		if silence = p.Answers(ctx); silence == nil || cutOff(ctx, silence) {
			return silence
		}
	}
	if now().Sub(p.seen.began) > lasting && p.seen.logPace.due(lasting) {
		log, err := p.log(ctx, id)
		if err != nil {
			return err
		}
		p.seen.logErrors = excerpt.Errors(log, 2)
	}
	return withDetails(silence, p.seen.logErrors)
}

func (p *StaticPod) blocked(ctx context.Context, why string) error {
	rules, err := blockingRules(ctx, p.Host, "this host", p.Address)
	if cutOff(ctx, err) {
		return err
	}
	return p.seen.blocked.Evaluate(&engine.Problem{
		Cause:   fmt.Sprintf("%s listens on %s, but connections to it from the same host fail: %s", p.Component, p.Address, why),
		Details: rules, Fix: "Open that port in the host's firewall.",
	}, settled)
}

func (p *StaticPod) whyNotRunning(ctx context.Context, containers []resource.Container) error {
	seen := &p.seen
	crash := &engine.Problem{Cause: "the container " + p.Component + " keeps exiting", Details: seen.lastLogLines, Fix: p.seeItsLog()}
	if len(seen.exited) >= resource.CrashLimit {
		return engine.Permanent(crash)
	}
	if seen.journalPace.due(2 * time.Second) {
		said, err := p.readComplaints(ctx)
		if err != nil {
			return err
		}
		seen.complaints = said
		seen.failures.see(len(said.failures))
	}
	if err := p.evaluateComplaints(); err != nil {
		return err
	}
	switch {
	case len(containers) == 0:
		return &engine.Problem{
			Cause: "the kubelet has not yet created the container " + p.Component, Details: excerpt.Last(seen.complaints.latest, 1),
			Fix: seeJournal(p.Kubelet),
		}
	case !containers[0].Exited:
		return fmt.Errorf("the container %s is starting", p.Component)
	}
	// After failures in an earlier run the pauses are too long to wait for three more.
	if _, old := seen.earlier[containers[0].ID]; !old && longBackOff.MatchString(seen.complaints.latest) {
		return engine.Permanent(crash)
	}
	crash.Cause = "the container " + p.Component + " has exited"
	return crash
}
