// Package phases turns an inventory into a plan that can list itself, render
// its files offline, and run against the hosts.
package phases

import (
	"errors"
	"slices"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/inventory"
)

// Options are mostly connection defaults, which an inventory's own variables override.
type Options struct {
	Local            bool
	User, PrivateKey string
	Port             int
	Password         string
	Become           bool
	BecomePassword   string
	// SSHArgs and SSHCommonArgs are options as the ssh command takes them: the
	// defaults of ansible_ssh_args and ansible_ssh_common_args.
	SSHArgs, SSHCommonArgs string
	// SkipHostKeyCheck accepts new host keys unasked. Neither it nor SSHArgs, which stand for ansible.cfg, lets a changed key through.
	SkipHostKeyCheck bool
	// MayBeLive lets the operator's certificates be absent from this machine. A
	// run then takes them from the masters, and is refused if they have none.
	MayBeLive bool
}

func (o Options) request() cluster.Request {
	return cluster.Request{MayBeLive: o.MayBeLive, Defaults: cluster.ConnectionDefaults{
		Connection: cluster.Connection{
			Local: o.Local, User: o.User, KeyFile: o.PrivateKey, Port: o.Port, Password: o.Password,
			Become: o.Become, BecomePassword: o.BecomePassword, DefaultSSHArgs: o.SSHArgs, AcceptNewHostKeys: o.SkipHostKeyCheck,
		},
		SSHCommonArgs: o.SSHCommonArgs,
	}}
}

// forRoles is for a command that goes by the cluster. It minds only the roles and the ways to the hosts, and takes in those new_* groups.
func (o Options) forRoles(growth cluster.Growth) cluster.Request {
	request := o.request()
	request.Growth, request.OnlyRoles = growth, true
	return request
}

// The commands whose runs differ in more than their phases.
const (
	installCommand = "install"
	scaleupCommand = "scaleup"
	removeCommand  = "remove"
	verifyCommand  = "verify"
)

// Plan is an ordered list of phases for one inventory. It holds no state of a
// run, so it may be run more than once.
type Plan struct {
	command   string
	conduct   conduct
	cluster   *cluster.Cluster
	problems  []Problem
	contents  func(*run) []engine.Phase
	selection selection
	removal   Removal
	// edits are due in the inventory after a run.
	edits []string
}

// Phase describes one phase of a plan.
type Phase struct {
	Name  string   `json:"name"`
	Title string   `json:"title"`
	Hosts []string `json:"hosts"`
	// Skipped is why the phase has nothing to do, or empty.
	Skipped string `json:"skipped,omitempty"`
	// Refused is why a phase that the inventory asks for cannot be run, or empty.
	Refused string `json:"refused,omitempty"`
}

// Problem is something wrong with, or worth knowing about, an inventory.
type Problem struct {
	// File is empty when the cause is something that is not set.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
	// Severity is one of the constants below.
	Severity string `json:"severity"`
	Message  string `json:"message"`
	Fix      string `json:"fix,omitempty"`
}

// The severities of a Problem.
const (
	// SeverityError is a mistake: there is no plan.
	SeverityError = string(cluster.Error)
	// SeverityUnsupported is sound, but more than can be installed: the plan
	// lists and renders the rest, and refuses to run.
	SeverityUnsupported = string(cluster.Unsupported)
	SeverityWarning     = string(cluster.Warning)
	// SeverityNote accounts for a variable that is taken for the operator's own.
	SeverityNote = string(cluster.Note)
)

// Error reads "hosts:14: what is wrong; what to do".
func (p Problem) Error() string {
	return cluster.Problem{Position: inventory.Position{File: p.File, Line: p.Line}, Message: p.Message, Fix: p.Fix}.Error()
}

// Validate lists all of an inventory's problems, in the order of its files. It connects to nothing.
func Validate(inv *inventory.Inventory) []Problem {
	_, problems := load(inv, cluster.Request{Growth: cluster.AllGrowth})
	return problems
}

// Install plans the installation of the cluster that the inventory describes.
// It connects to nothing. The error joins each Problem that is an error.
func Install(inv *inventory.Inventory, options Options) (*Plan, error) {
	plan, err := newPlan(installCommand, installing, installPhases, inv, options.request())
	if err == nil {
		plan.problems = append(plan.problems, exported(inv, plan.cluster.LeftToScaleup())...)
	}
	return plan, err
}

// HealthCheck plans the first two phases of Install, which change nothing. It
// takes no lock, and runs for an inventory that has unsupported problems too.
func HealthCheck(inv *inventory.Inventory, options Options) (*Plan, error) {
	return newPlan("check", installing, checkPhases, inv, options.request())
}

func newPlan(command string, conduct conduct, contents func(*run) []engine.Phase, inv *inventory.Inventory, request cluster.Request) (*Plan, error) {
	c, problems := load(inv, request)
	if c == nil {
		return nil, joinProblems(problems, SeverityError)
	}
	return &Plan{command: command, conduct: conduct, cluster: c, problems: problems, contents: contents}, nil
}

func load(inv *inventory.Inventory, request cluster.Request) (*cluster.Cluster, []Problem) {
	c, found := cluster.Load(inv, request)
	if c != nil && !request.OnlyRoles {
		if misfits := render.EditProblems(c); len(misfits) > 0 {
			c, found = nil, append(found, misfits...)
		}
	}
	return c, exported(inv, found)
}

func exported(inv *inventory.Inventory, found []cluster.Problem) []Problem {
	// A message may quote a name that came out of a vault.
	var redactor engine.Redactor
	redactor.Add(inv.Secrets()...)
	problems := make([]Problem, len(found))
	for i, p := range found {
		problems[i] = Problem{p.Position.File, p.Position.Line, string(p.Severity), redactor.Redact(p.Message), redactor.Redact(p.Fix)}
	}
	return problems
}

func joinProblems(problems []Problem, severity string) error {
	var joined []error
	for _, problem := range problems {
		if problem.Severity == severity {
			joined = append(joined, problem)
		}
	}
	return errors.Join(joined...)
}

// Problems lists those of the inventory that concern the plan. None is an error.
func (p *Plan) Problems() []Problem { return slices.Clone(p.problems) }

// Phases lists the plan in the order of the status block.
func (p *Plan) Phases() []Phase {
	var phases []Phase
	r := p.newRun(p.selection, RunOptions{})
	for _, outline := range engine.Outline(r.layOut(p.contents(r))) {
		phase := Phase{Name: outline.Name, Title: outline.Title, Hosts: []string{}, Skipped: outline.Skipped}
		for _, host := range outline.Hosts {
			if host.Name != "" {
				phase.Hosts = append(phase.Hosts, host.Name)
			}
		}
		phases = append(phases, phase)
	}
	return phases
}

// Image is a container image that the inventory needs.
type Image struct {
	Name string `json:"name"`
	// Phase is the first that needs it.
	Phase string `json:"phase"`
}

// Images lists every image that the inventory needs, those of phases that
// shiftctl does not have included. Each caveat says how the list may fall short.
func (p *Plan) Images() (images []Image, caveats []string) {
	for _, image := range p.cluster.AllImages {
		images = append(images, Image(image))
	}
	return images, slices.Clone(p.cluster.ImageCaveats)
}
