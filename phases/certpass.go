package phases

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/render"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// pass takes a whole cluster to one stage: its files, then each server after
// those that it depends on. A renewal is one pass, and a rotation three.
type pass struct {
	*renewer
	to pki.Stage
	// phase is that of the steps being laid out, and last what the next ones need.
	phase string
	last  []engine.Need
	// ofObjects is the renewal with the add-ons' CAs, once those have been read.
	ofObjects *pki.Renewal
	// unreached are the secrets of pods whose containers it could not restart.
	unreached []kube.Ref
}

// layer lays out a step on each host that has it, after all of the layer before.
func (p *pass) layer(name string, has func(*site) bool, describe func(*site) engine.Step) (steps []engine.Step) {
	var selected []engine.Need
	for _, s := range p.clusterSites() {
		if !has(s) {
			continue
		}
		step := unless(s.awaited, describe(s))
		step.Name, step.Host, step.Needs, step.Critical = name, s.Name, p.last, s.HoldsKeys()
		if steps = append(steps, step); p.selection.changes(s.Name) {
			selected = append(selected, stage{p.phase, name}.on(s))
		}
	}
	// A host outside the limit may be down, so nothing waits for it.
	switch {
	case len(selected) == 0:
	case len(selected) == len(steps):
		p.last = after(stage{p.phase, name}.everywhere())
	default:
		p.last = selected
	}
	return steps
}

// once lays out a step on the cluster as a whole, under one master.
func (p *pass) once(step engine.Step) engine.Step {
	return p.layer(step.Name, func(s *site) bool { return s == p.apiHost() }, func(*site) engine.Step { return step })[0]
}

func (p *pass) files() []engine.Step {
	return p.layer("files", anyHost, func(s *site) engine.Step {
		return engine.Step{Want: func(ctx context.Context) ([]engine.Resource, error) {
			// Looks at later stages, and earlier restarts, have left their notes. The markers are what counts.
			s.on.ForgetRestarts()
			items, err := p.fileChanges(ctx, s, p.to)
			if slices.Contains(p.parts, expiry.Node) && p.rotation == nil {
				items = append(items, p.damagedCredentials(s)...)
			}
			resources := s.on.Place(append(items, systemTrustRefresh)...)
			// A server that is down has no restart to ask about, and may be up by its turn.
			if len(items) > 0 && p.rotation == nil {
				resources[0] = onChange(resources[0], func(change *engine.Change) { change.Disruptive = true })
			}
			return resources, err
		}}
	})
}

// restart takes turns, unless certificates have already put the server out of
// service: members of etcd that waited for each other would never come back.
func restart(s *site, server resource.Item, outOfService func(context.Context) bool, gate, until *engine.Condition) engine.Step {
	return engine.Step{Roll: "restarts", Gate: gate, Until: until, Want: func(ctx context.Context) ([]engine.Resource, error) {
		wanted := s.on.Place(server)[0]
		if outOfService != nil && outOfService(ctx) {
			wanted = onChange(wanted, func(change *engine.Change) { change.Disruptive = false })
		}
		return []engine.Resource{wanted}, nil
	}}
}

// hasLapsed is true of a server that cannot work, by the files that it shows to others.
func (p *pass) hasLapsed(s *site, ca pki.CA, files ...string) bool {
	stored, _ := p.lapsed.Load(s.Name)
	places, _ := stored.([]expiry.Place)
	return p.renewal.AtOnce(ca) || slices.ContainsFunc(places, func(place expiry.Place) bool { return slices.Contains(files, place.Path) })
}

func isCertificateTrouble(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	return unverified || err != nil && strings.Contains(err.Error(), "remote error: tls:")
}

func (p *pass) controlPlane() []engine.Step {
	kubelets := p.layer("master kubelet", masterHost, func(s *site) engine.Step {
		return restart(s, p.kubelet(), nil, nil, p.kubeletRuns(s))
	})
	members := p.layer("etcd", memberHost, p.member)
	apis := p.layer("api", masterHost, func(s *site) engine.Step {
		lapsed := func(ctx context.Context) bool {
			return (p.hasLapsed(s, pki.OfCluster, pki.APIServer.Cert()) || p.hasLapsed(s, pki.OfEtcd, pki.EtcdClient.Cert())) && s.apiAnswers(ctx) != nil
		}
		return restart(s, resource.StaticPod{Component: render.API}, lapsed, gate("another master to be ready", s, p.keepsAnAPI), p.apiRuns(s))
	})
	restored := p.layer("restored data", masterHost, p.finishRestore)
	return slices.Concat(kubelets, members, apis, restored, p.controllers("controllers"))
}

func (p *pass) controllers(name string) []engine.Step {
	return p.layer(name, masterHost, func(s *site) engine.Step {
		return restart(s, resource.StaticPod{Component: render.Controllers}, nil, nil, p.controllersRun(s))
	})
}

func (p *pass) member(s *site) engine.Step {
	var server resource.Item = resource.StaticPod{Component: render.Etcd}
	if s.RunsEtcdService() {
		server = resource.Service{Unit: render.Etcd, Disruptive: true}
	}
	return restart(s, server, func(ctx context.Context) bool {
		return p.hasLapsed(s, pki.OfEtcd, pki.EtcdServer.Cert(), pki.EtcdPeer.Cert()) || isCertificateTrouble(s.way.Health(ctx))
	}, gate("etcd to be able to spare a member", s, p.keepsQuorum), p.memberHealthy(s))
}

// nodes approves too, for a kubelet whose certificates have been deleted.
func (p *pass) nodes() []engine.Step {
	plane := sync.OnceValue(p.watchControlPlane)
	return p.layer("kubelet", nodeHost, func(s *site) engine.Step {
		node := p.joiningNode(s, plane)
		lapsed := func(context.Context) bool {
			return p.hasLapsed(s, pki.OfCluster, render.CertificatesDir+"/kubelet-client-current.pem")
		}
		step := restart(s, p.kubelet(), lapsed, nil, p.kubeletServes(s, node))
		kubelet := step.Want
		step.Want = func(ctx context.Context) ([]engine.Resource, error) {
			resources, err := kubelet(ctx)
			return append(resources, afterAcceptance(node().Approvals[0]), afterAcceptance(node().Approvals[1])), err
		}
		return unless(func() bool { return !s.found.IsNode() }, step)
	})
}

func (p *pass) nodesReady() []engine.Step {
	return p.layer("ready", nodeHost, func(s *site) engine.Step {
		return unless(func() bool { return !s.found.IsNode() }, engine.Step{Until: &engine.Condition{
			What: "the node to be Ready", Timeout: 5 * time.Minute, Holds: func(ctx context.Context) error { return p.nodeIsReady(ctx, s) },
		}})
	})
}
