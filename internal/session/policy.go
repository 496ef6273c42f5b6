package session

import (
	"context"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
)

// Policy is how a command treats the hosts and the operator, whatever its phases. Every field may be left out.
type Policy struct {
	// Targets picks the hosts that the command needs, before any selection. Nil picks all.
	Targets func(*cluster.HostSpec) bool
	// Optional picks the targets that the command goes on without, if they cannot be reached.
	Optional func(*cluster.HostSpec) bool
	// OnUnreachable may add advice to the problem of any other target that cannot be reached, or return nil to go on.
	OnUnreachable func(*Host, *engine.Problem) error
	// SkipOthers leaves the hosts that are no part of the run alone. Otherwise their facts are read, for the guards.
	SkipOthers bool
	// ExpectedDown names an optional host whose silence needs no notice.
	ExpectedDown string
	// InstallsOn picks the hosts that the command sets up by the inventory.
	InstallsOn func(*cluster.HostSpec) bool
	// CheckHost refuses a host that is unfit, as soon as it has answered.
	CheckHost func(context.Context, *Host) error
	// InControlPlane picks, among the inventory's masters and etcd members, those that count for this run. Nil picks all.
	InControlPlane func(*Host) bool
	// WithoutMasters returns the refusal, or nil to go on, when no master counts.
	WithoutMasters func() error
	// AllowUnfinishedRestore lets the command work on a host where a restore has stopped halfway.
	AllowUnfinishedRestore bool

	// ConfirmPrompt completes "this would ...". With one, consent is needed even where nothing is serving.
	ConfirmPrompt string
	// OwnConfirmation is true if an init task says what will happen and asks, in place of the preview.
	OwnConfirmation bool
	// NeedsConsent picks the steps whose disruptive changes need consent. Nil picks all.
	NeedsConsent func(*Live, engine.Need) bool
	// CheckPreview may refuse the run for the changes that the preview has found.
	CheckPreview func(*Live, []engine.Event) error
	// ReusesPreview is true if a step needs no second look when the preview has found no change at all.
	ReusesPreview bool
	// ReadOnly is true if the command changes nothing, and so takes no lock.
	ReadOnly bool
}

func (p Policy) isOptional(host *cluster.HostSpec) bool { return p.Optional != nil && p.Optional(host) }
