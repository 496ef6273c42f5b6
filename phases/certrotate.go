package phases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/inventory"
)

const rotationPath = resource.StateDir + "/rotation.json"

// rotationPhases are by the stage that each reaches.
var rotationPhases = []struct {
	to          pki.Stage
	name, title string
}{{pki.BothTrusted, "trust", "Trust Both CAs"}, {pki.Reissued, "reissue", "Reissue"}, {pki.OldDropped, "drop", "Drop the Old CA"}}

// RotateCAs plans the replacement of some of a cluster's CAs (cluster, etcd, service, front-proxy), or with none named
// of all. A run stops after the phase trust, or finishes a phase that is under way. It goes on to reissue and
// to drop only where those are selected by name, or the old CA has expired.
func RotateCAs(inv *inventory.Inventory, names []string, options Options) (*Plan, error) {
	cas, err := choose("CA", names, pki.CAs)
	if err != nil {
		return nil, err
	}
	request := options.forRoles(cluster.AllGrowth)
	request.OwnCA = len(cas) == 0 || slices.Contains(cas, pki.OfCluster)
	rotating := conduct{deed: "replace CAs, and restart every part of the cluster up to three times", tellsExpiry: true}
	return certsPlan("certs rotate-ca", rotating, func(r *run) []engine.Phase {
		w := &renewer{run: r, parts: expiry.Parts}
		settle := func(ctx context.Context) error { return w.settleRotation(ctx, cas) }
		phases := []engine.Phase{r.initialize(w.requireAsInventoried, w.refuseOtherClocks, settle, w.findCAs, w.refuseOutage, w.refuseStandstill, w.refuseStrangers, w.noticeUnready, w.noticeSmallQuorum), w.backUp()}
		r.advise = w.nextInRotation
		var last []engine.Need
		for _, phase := range rotationPhases {
			p := &pass{renewer: w, to: phase.to, phase: phase.name, last: last}
			phases, last = append(phases, engine.Phase{Name: phase.name, Title: phase.title, Steps: p.rotate(), SkipIf: p.awaitsOperator}), p.last
		}
		return phases
	}, inv, request)
}

func (p *pass) rotate() []engine.Step {
	begun := p.layer("begin", masterHost, func(s *site) engine.Step { return p.record(s, p.to-1) })
	var work []engine.Step
	tokens := engine.Step{Name: "new tokens", Want: p.newTokens}
	if p.to == pki.OldDropped {
		// Pull secrets must have their new tokens before the API forgets the old key.
		work = append(work, p.once(tokens))
	}
	work = slices.Concat(work, p.files(), p.controlPlane(), p.nodes())
	if p.to == pki.Reissued {
		// It comes as late as it can, since the cluster's pods are shut out from then until they restart.
		work = append(work, p.once(tokens))
		work = append(work, p.controllers("controllers' tokens")...)
	}
	work = slices.Concat(work, p.stampStage(), p.hosted(), p.nodesReady())
	work = append(work, p.once(engine.Step{Name: "proof", Until: &engine.Condition{
		What: "every server to accept the next stage's certificates", Timeout: 2 * time.Minute, Holds: p.acceptsNextStage,
	}}))
	for i, step := range work {
		work[i] = unless(func() bool { return p.rotation.Done >= p.to }, step)
	}
	steps := slices.Concat(begun, work, p.layer("record", masterHost, func(s *site) engine.Step { return p.record(s, p.to) }))
	if p.to < pki.OldDropped {
		return steps
	}
	absent := func(path string) func(*site) engine.Step {
		return func(s *site) engine.Step {
			return engine.Step{Want: func(context.Context) ([]engine.Resource, error) { return s.on.Place(resource.Absent(path)), nil }}
		}
	}
	// The record goes last, since without it there is no rotation to finish.
	return slices.Concat(steps, p.layer("stamps", anyHost, absent(stageStampPath)), p.layer("end", masterHost, absent(rotationPath)))
}

// record puts the new keys on every master before any host trusts them.
func (p *pass) record(s *site, done pki.Stage) engine.Step {
	return engine.Step{Want: func(context.Context) ([]engine.Resource, error) {
		file := s.on.Place(resource.File{Path: rotationPath, Mode: 0o600, Content: p.rotation.At(p.to, done), Secret: true})[0]
		return []engine.Resource{onChange(file, func(change *engine.Change) {
			// Making it commits the cluster to the rotation, even one that is down and has nothing to restart.
			if done == pki.Unchanged {
				change.Summary, change.Disruptive = "begin to replace the CAs "+joined(p.rotation.CAs()), true
			}
		})}, nil
	}}
}

// acceptsNextStage proves a stage by acting as the next: with a certificate of the new CA, and then trusting no other.
func (p *pass) acceptsNextStage(ctx context.Context) error {
	if err := p.actAs(min(p.to+1, pki.OldDropped)); err != nil {
		return engine.Final(err)
	}
	for _, s := range p.holders {
		var err error
		if s.IsMaster {
			err = s.apiReady(ctx)
		}
		if s.IsEtcd && err == nil {
			err = s.way.Health(ctx)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return nil
}

// readRotation gives the record that has come furthest, or nil. A stage is recorded only once it holds everywhere.
func (r *run) readRotation(ctx context.Context) (latest *pki.Rotation, _ error) {
	for _, s := range r.masters() {
		content, err := s.on.ReadFile(ctx, rotationPath)
		if content == nil {
			if err != nil {
				return nil, err
			}
			continue
		}
		record, err := pki.ParseRotation(content)
		if err != nil {
			return nil, &engine.Problem{Host: s.Name, Cause: rotationPath + ": " + err.Error(), Fix: "Copy it from another master, or use the shiftctl that wrote it."}
		}
		if latest != nil && latest.Successions[0].New != record.Successions[0].New {
			return nil, &engine.Problem{Host: s.Name, Cause: rotationPath + " is of another rotation than that on the other masters", Fix: "Move the older one away."}
		}
		if latest == nil || cmp.Or(record.Done-latest.Done, record.Begun-latest.Begun) > 0 {
			latest = record
		}
	}
	return latest, nil
}

func (r *run) refuseRotation(ctx context.Context) error {
	rotation, err := r.readRotation(ctx)
	if rotation == nil {
		return err
	}
	return &engine.Problem{Cause: "the replacement of the CAs " + joined(rotation.CAs()) + " is unfinished", Fix: "Run `shiftctl certs rotate-ca`, which says how to finish it."}
}

func (w *renewer) settleRotation(ctx context.Context, cas []pki.CA) (err error) {
	if w.rotation, err = w.readRotation(ctx); err != nil {
		return err
	}
	switch begun := w.rotation.CAs(); {
	case w.rotation == nil && w.resumesPast(rotationPhases[len(rotationPhases)-1].name):
		return errFinished
	case w.rotation == nil:
		if len(cas) == 0 {
			cas = pki.CAs
		}
		if w.rotation, err = pki.Rotate(w.keyPolicy(), w.keyHolders(), cas, time.Now()); err != nil {
			return asProblems(err)
		}
		if w.rotation.Accounts != nil {
			w.rotation.SessionSecrets = string(render.SessionSecrets(cluster.SessionKey{Authentication: w.newSecret(), Encryption: w.newSecret()}))
			old, err := w.onAnyMaster(ctx, render.SessionSecretsPath)
			if w.rotation.OldSessionSecrets = pki.RetiredSessionSecrets(old); err != nil {
				return err
			}
		}
	case len(cas) > 0 && !slices.Equal(slices.Sorted(slices.Values(cas)), slices.Sorted(slices.Values(begun))):
		return &engine.Problem{Cause: "the replacement of the CAs " + joined(begun) + " is unfinished", Fix: "Finish it first, by leaving out --ca."}
	default:
		engine.Notify(ctx, "going on with the replacement of the CAs "+joined(begun))
	}
	for _, succession := range w.rotation.Successions {
		w.redactor.Add(succession.Key)
		if succession.AtOnce {
			engine.Notify(ctx, fmt.Sprintf("nothing can work under the old %s CA, so it is replaced in the first phase", succession.CA))
		}
	}
	if keys := w.rotation.Accounts; keys != nil {
		w.redactor.Add(keys.Key)
		if w.accounts, err = pki.NewAccountKeyChange([]byte(keys.Old), []byte(keys.Key)); err != nil {
			return fmt.Errorf("%s: %w", rotationPath, err)
		}
	}
	return w.refuseSkippedStage()
}

// refuseOutage begins no rotation that could not be finished, since most commands are refused until it is. One may end an outage that expiry has caused.
func (w *renewer) refuseOutage(ctx context.Context) error {
	// Only the record's presence tells a new rotation from one that an earlier release left before its first stage was done.
	begun, err := w.readRotation(ctx)
	if err != nil || begun != nil || slices.ContainsFunc(w.holders, func(s *site) bool { return s.expiredFile() != "" }) {
		return err
	}
	if err := w.servesAsFound(ctx, w.control); err != nil {
		return w.explainNoAPI(ctx, err)
	}
	return nil
}

func (w *renewer) refuseSkippedStage() error {
	skipped := ""
	for _, phase := range rotationPhases {
		switch leftOut := w.selection.without[phase.name] != ""; {
		case leftOut && w.rotation.Done < phase.to && skipped == "":
			skipped = phase.name
		case !leftOut && skipped != "" && w.rotation.Begun == pki.Unchanged && w.rotation.Done == pki.Unchanged:
			return &engine.Problem{Cause: "no rotation has got past " + skipped + ", so there is nothing to " + phase.name, Fix: "If the last one has ended, all is done. To begin one, leave out --phase."}
		case !leftOut && skipped != "":
			return &engine.Problem{Cause: fmt.Sprintf("%s is left out and has not been done, and %s needs it", skipped, phase.name), Fix: "Run the phases in their order."}
		}
	}
	return nil
}

// refuseStrangers finds the nodes and members that the rotation would cut off, as far as the cluster can say.
func (w *renewer) refuseStrangers(ctx context.Context) error {
	var problems []error
	refuse := func(what string) {
		problems = append(problems, &engine.Problem{Cause: what + " is not in the inventory, and would be cut off", Fix: "Add it to the inventory, or take it out of the cluster."})
	}
	var nodes kube.List[kube.Node]
	if w.api.Get(ctx, kube.Ref{Kind: "Node"}, &nodes) == nil {
		for _, node := range nodes.Items {
			affected := slices.Contains(w.rotation.CAs(), pki.OfCluster) || node.Metadata.Labels["node-role.kubernetes.io/master"] != ""
			listed := slices.ContainsFunc(w.clusterSites(), func(s *site) bool { return s.found.Known && s.Facts.NodeName == node.Metadata.Name })
			if affected && !listed && node.Ready() == nil {
				refuse("the node " + node.Metadata.Name)
			}
		}
	}
	if survey, err := w.etcd.Look(ctx); err == nil && slices.Contains(w.rotation.CAs(), pki.OfEtcd) {
		for _, member := range survey.Members {
			if member.Down == nil && !slices.ContainsFunc(w.members(), func(s *site) bool { return slices.Contains(member.PeerURLs, s.peerURL()) }) {
				refuse("the etcd member " + member.String())
			}
		}
	}
	return errors.Join(problems...)
}
