package certs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// RotatePolicy is the session policy of a rotation.
func RotatePolicy() session.Policy {
	policy := Policy()
	policy.ConfirmPrompt = "replace CAs, and restart every cluster component up to three times"
	return policy
}

// RotationPhases are in their order.
var RotationPhases = []string{stagePhases[pki.BothTrusted], stagePhases[pki.Reissued], stagePhases[pki.OldDropped]}

// stagePhases names the phase that reaches each stage.
var stagePhases = map[pki.Stage]string{pki.BothTrusted: "trust", pki.Reissued: "reissue", pki.OldDropped: "drop"}

// Rotation is one run that replaces CAs. Its phases go in the order of the calls.
type Rotation struct {
	renewer *renewer
	session *session.Session
	// cas are those that were asked for, or none for all.
	cas  []pki.CA
	last []engine.Need
}

// NewRotation begins a run.
func NewRotation(s *session.Session, cas []pki.CA) *Rotation {
	return &Rotation{renewer: &renewer{parts: expiry.Groups}, session: s, cas: cas}
}

// Init lays out the first phase.
func (r *Rotation) Init() engine.Phase {
	w := r.renewer
	return r.session.Init(
		requireAsInventoried, checkClocks, r.beginOrContinue, w.refuseSkippedStage, w.findCAs,
		refuseOutage, w.refuseLeftExpired, w.refuseUnlisted, w.warnOfUnprepared, health.WarnOfSmallQuorum,
	)
}

// Backup saves the keys and certificates of each host where any are to change.
func (r *Rotation) Backup() engine.Phase { return r.renewer.backup(r.session) }

// Stage lays out the phase that takes the cluster to a stage. It is skipped until the operator asks for it.
func (r *Rotation) Stage(to pki.Stage, title string) engine.Phase {
	p := &renewalRound{renewer: r.renewer, layers: layers{session: r.session, phase: stagePhases[to], last: r.last}, to: to}
	phase := engine.Phase{Name: p.phase, Title: title, Steps: p.rotate(), SkipIf: func() string {
		if to > p.lastStage(r.session.Selection) {
			return "runs later, with " + commandFor(to)
		}
		return ""
	}}
	r.last = p.last
	return phase
}

func (p *renewalRound) rotate() []engine.Step {
	steps := p.layer("begin", isMaster, p.record(p.to-1))
	p.done = func() bool { return p.rotation.Done >= p.to }
	if p.to == pki.OldDropped {
		// Pull secrets must have their new tokens before the API forgets the old key.
		steps = append(steps, p.once("new tokens", loading(p.newTokens))...)
	}
	steps = slices.Concat(steps, p.files(), p.controlPlane(), p.kubelets())
	if p.to == pki.Reissued {
		// The tokens come as late as they can, since the cluster's pods are shut out from then until they restart.
		steps = slices.Concat(steps, p.once("new tokens", loading(p.newTokens)), p.controllers("controllers' tokens"))
	}
	steps = slices.Concat(steps, p.stampStage(), p.secrets(), p.nodesReady(),
		p.once("proof", waiting("every server to accept the next phase's certificates", 2*time.Minute, p.acceptsNextStage)))
	p.done = nil
	steps = append(steps, p.layer("record", isMaster, p.record(p.to))...)
	if p.to < pki.OldDropped {
		return steps
	}
	absent := func(path string) func(*session.Host) engine.Work {
		return func(h *session.Host) engine.Work { return h.Apply(resource.Absent(path)) }
	}
	// The record goes last, since without it there is no rotation to finish.
	return slices.Concat(steps, p.layer("stamps", anyHost, absent(stageStampPath)), p.layer("end", isMaster, absent(session.RotationPath)))
}

// record puts the new keys on every master before any host trusts them.
func (p *renewalRound) record(done pki.Stage) func(*session.Host) engine.Work {
	return func(h *session.Host) engine.Work {
		file := h.Exec.Place(resource.File{Path: session.RotationPath, Mode: 0o600, Content: p.rotation.At(p.to, done), Secret: true})[0]
		return step.Apply(step.OnChange(file, func(change *engine.Change) {
			// Making the file commits the cluster to the rotation, even one that is down and has nothing to restart.
			if done == pki.Unchanged {
				change.Summary = "start rotating the CAs " + p.rotation.Names()
				change.Disruptive = true
			}
		}))
	}
}

// acceptsNextStage proves a stage by acting as the next: with a certificate of the new CA, and then trusting no other.
func (p *renewalRound) acceptsNextStage(ctx context.Context, l *session.Live) error {
	if err := l.Keys.UseStage(p.renewal, min(p.to+1, pki.OldDropped)); err != nil {
		return engine.Permanent(err)
	}
	for _, h := range l.ControlPlane {
		var err error
		if h.IsMaster {
			err = health.APIReady(h)(ctx)
		}
		if h.IsEtcd && err == nil {
			err = h.Etcd.Client.Health(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	return nil
}

func (r *Rotation) beginOrContinue(ctx context.Context, l *session.Live) (err error) {
	w := r.renewer
	if err := w.readRotation(ctx, l); err != nil {
		return err
	}
	switch {
	case w.rotation == nil && l.ResumesPast(stagePhases[pki.OldDropped]):
		return session.ErrFinished
	case w.rotation == nil:
		if w.rotation, err = r.begin(ctx, l); err != nil {
			return err
		}
	case len(r.cas) > 0 && !slices.Equal(slices.Sorted(slices.Values(r.cas)), slices.Sorted(slices.Values(w.rotation.CAs()))):
		return &engine.Problem{
			Cause: "the rotation of the CAs " + w.rotation.Names() + " is unfinished",
			Fix:   "Finish that rotation first: run the command without --ca.",
		}
	default:
		l.Notify("continuing the rotation of the CAs " + w.rotation.Names())
	}
	for _, succession := range w.rotation.Successions {
		l.Redactor.Add(succession.Key)
		if succession.AtOnce {
			l.Notify(fmt.Sprintf("the old %s CA is no longer usable, so it is replaced in the first phase", succession.CA))
		}
	}
	if keys := w.rotation.Accounts; keys != nil {
		l.Redactor.Add(keys.Key)
		if w.accounts, err = pki.NewAccountKeyChange([]byte(keys.Old), []byte(keys.Key)); err != nil {
			return fmt.Errorf("%s: %w", session.RotationPath, err)
		}
	}
	return nil
}

// begin makes the new CAs and keys, in memory.
func (r *Rotation) begin(ctx context.Context, l *session.Live) (*pki.Rotation, error) {
	cas := r.cas
	if len(cas) == 0 {
		cas = pki.CAs
	}
	rotation, err := pki.Rotate(l.Keys.Policy(), l.Keys.Holders(), cas, time.Now())
	if err != nil || rotation.Accounts == nil {
		return rotation, session.AsProblems(err)
	}
	old, err := l.ReadSharedFile(ctx, layout.SessionSecretsPath)
	rotation.SessionSecrets = string(l.Keys.NewSessionSecrets())
	rotation.OldSessionSecrets = pki.RetiredSessionSecrets(old)
	return rotation, err
}

// refuseOutage begins no rotation that could not be finished, since most commands are refused until it is.
// A rotation may still end an outage that expiry has caused.
func refuseOutage(ctx context.Context, l *session.Live) error {
	// Only the record's presence tells a new rotation from one that an earlier release left before its first stage was done.
	begun, err := l.Keys.ReadRotation(ctx)
	if err != nil || begun != nil || l.ControlPlane.Any(func(h *session.Host) bool { return h.ExpiredFile() != "" }) {
		return err
	}
	if err := l.Primary.ServesAsFound(ctx); err != nil {
		return health.ExplainNoAPI(ctx, l, err)
	}
	return nil
}

func (w *renewer) refuseSkippedStage(_ context.Context, l *session.Live) error {
	skipped := ""
	for stage := pki.BothTrusted; stage <= pki.OldDropped; stage++ {
		switch name := stagePhases[stage]; {
		case !l.Selection.HasPhase(name):
			if w.rotation.Done < stage {
				skipped = cmp.Or(skipped, name)
			}
		case skipped == "":
		case w.rotation.Begun == pki.Unchanged && w.rotation.Done == pki.Unchanged:
			return &engine.Problem{
				Cause: "no CA rotation has completed the phase " + skipped + ", so there is nothing to " + name,
				Fix:   "If the last rotation has finished, there is nothing to do. To start a new rotation, omit --phase.",
			}
		default:
			return &engine.Problem{
				Cause: skipped + " has not been completed, and the phase " + name + " depends on it",
				Fix:   "Run the phases in order: trust, reissue, drop.",
			}
		}
	}
	return nil
}

// refuseUnlisted finds the nodes and etcd members that the rotation would cut off, as far as the cluster can say.
func (w *renewer) refuseUnlisted(ctx context.Context, l *session.Live) error {
	var problems []error
	refuse := func(what string) {
		problems = append(problems, &engine.Problem{
			Cause: what + " is not in the inventory, and would be cut off by the CA rotation",
			Fix:   "Add it to the inventory, or remove it from the cluster.",
		})
	}
	var nodes kube.List[kube.Node]
	if l.API.Get(ctx, kube.Ref{Kind: "Node"}, &nodes) == nil {
		for _, node := range nodes.Items {
			affected := slices.Contains(w.rotation.CAs(), pki.OfCluster) || node.Metadata.Labels["node-role.kubernetes.io/master"] != ""
			listed := l.Hosts().Any(func(h *session.Host) bool {
				return inCluster(&h.HostSpec) && h.Found.Known && h.Facts.NodeName == node.Metadata.Name
			})
			if affected && !listed && node.Ready() == nil {
				refuse("the node " + node.Metadata.Name)
			}
		}
	}
	if status, err := l.Etcd.Status(ctx); err == nil && slices.Contains(w.rotation.CAs(), pki.OfEtcd) {
		for _, member := range status.Members {
			if member.Down == nil && !l.EtcdMembers().Any(func(h *session.Host) bool { return slices.Contains(member.PeerURLs, h.PeerURL()) }) {
				refuse("the etcd member " + member.String())
			}
		}
	}
	return errors.Join(problems...)
}

// SignRestoredData is for data from before a rotation that has been restored on hosts which keep their newer keys.
// then and now read a master's files as of the backup, and as they are.
func SignRestoredData(ctx context.Context, l *session.Live, then, now func(path string) []byte) (err error) {
	p := &renewalRound{renewer: &renewer{parts: expiry.Groups, rotation: pki.RotationBetween(then, now)}, to: pki.OldDropped}
	if p.rotation == nil {
		return nil
	}
	if p.renewal, err = pki.NewRenewal(l.Keys.Policy(), l.Keys.Holders(), p.rotation, time.Now()); err != nil {
		return session.AsProblems(err)
	}
	resources, err := p.objectChanges(ctx, l)
	if err != nil {
		return err
	}
	if old, key := then(pki.ServiceAccountKey), now(pki.ServiceAccountKey); !bytes.Equal(bytes.TrimSpace(old), bytes.TrimSpace(key)) {
		change, err := pki.NewAccountKeyChange(old, key)
		if err != nil {
			return err
		}
		rewrites, err := oldTokens(ctx, l.API, change)
		if err != nil {
			return err
		}
		for _, rewrite := range rewrites {
			resources = append(resources, rewrite)
		}
	}
	if err := step.Ensure(ctx, resources...); err != nil {
		return err
	}
	l.Notify("the backup predates the cluster's CAs, so its certificates and tokens are re-signed; " +
		"run `shiftctl install` next to update the service catalog's brokers")
	return nil
}
