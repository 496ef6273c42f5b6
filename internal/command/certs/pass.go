package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/command/backup"
	"github.com/shiftctl/shiftctl/internal/command/install"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/health"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/recovery"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// renewalRound takes a whole cluster to one stage: its files, then each server after those that it depends on.
// A renewal is one pass, and a rotation three.
type renewalRound struct {
	*renewer
	layers
	to pki.Stage
	// withAddOns is the renewal with the add-ons' CAs, once those have been read.
	withAddOns *pki.Renewal
	// unreached are the secrets of pods whose containers the pass could not restart.
	unreached []kube.Ref
}

func (p *renewalRound) files() []engine.Step {
	return p.layer("files", anyHost, func(h *session.Host) engine.Work {
		return step.Do(step.Load(func(ctx context.Context) ([]engine.Resource, error) {
			// Looks at later stages, and earlier restarts, have left their notes. The markers on the host are what counts.
			h.Exec.Restarts.Forget()
			items, err := p.fileChanges(ctx, h, p.to)
			if slices.Contains(p.parts, expiry.Node) && p.rotation == nil {
				items = append(items, install.DiscardDamagedCertificates(h)...)
			}
			resources := h.Exec.Place(append(items, install.SystemTrust)...)
			// A server that is down has no restart to ask about, and may be up by its turn.
			if len(items) > 0 && p.rotation == nil {
				resources[0] = step.OnChange(resources[0], func(change *engine.Change) { change.Disruptive = true })
			}
			return resources, err
		}))
	})
}

// restart takes its turn, unless certificates have already put the server out of
// service: etcd members that waited for each other would never come back.
func restart(h *session.Host, server resource.Item, outOfService func(context.Context) bool) engine.Part {
	return step.Load(func(ctx context.Context) ([]engine.Resource, error) {
		resources := h.Exec.Place(server)
		if outOfService(ctx) {
			resources[0] = step.OnChange(resources[0], func(change *engine.Change) { change.Disruptive = false })
		}
		return resources, nil
	})
}

// hasExpired reports whether a server cannot work, by the files that it shows to others.
func (p *renewalRound) hasExpired(h *session.Host, ca pki.CA, files ...string) bool {
	stored, _ := p.expired.Load(h.Name)
	places, _ := stored.([]expiry.Place)
	return p.renewal.AtOnce(ca) || slices.ContainsFunc(places, func(place expiry.Place) bool { return slices.Contains(files, place.Path) })
}

func isCertificateError(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	return unverified || err != nil && strings.Contains(err.Error(), "remote error: tls:")
}

func (p *renewalRound) controlPlane() []engine.Step {
	return slices.Concat(
		p.restarts("master kubelet", isMaster, func(h *session.Host) engine.Work {
			return step.Do(h.Want(h.Kubelet()).WaitFor(health.KubeletUnit(h)))
		}),
		p.restarts("etcd", isMember, p.restartEtcd),
		p.restarts("api", isMaster, p.restartAPI),
		p.layer("restored data", isMaster, finishRestore),
		p.controllers("controllers"),
	)
}

func (p *renewalRound) restartEtcd(h *session.Host) engine.Work {
	down := func(ctx context.Context) bool {
		return p.hasExpired(h, pki.OfEtcd, pki.EtcdServer.Cert(), pki.EtcdPeer.Cert()) || isCertificateError(h.Etcd.Client.Health(ctx))
	}
	return engine.Work{Gate: health.EtcdGate(h), Parts: []engine.Part{restart(h, install.EtcdRestart(h), down).WaitFor(health.Etcd(h))}}
}

func (p *renewalRound) restartAPI(h *session.Host) engine.Work {
	down := func(ctx context.Context) bool {
		expired := p.hasExpired(h, pki.OfCluster, pki.APIServer.Cert()) || p.hasExpired(h, pki.OfEtcd, pki.EtcdClient.Cert())
		return expired && h.APIAnswers(ctx) != nil
	}
	apiServer := restart(h, resource.StaticPod{Component: layout.API}, down)
	return engine.Work{Gate: health.APIGate(h), Parts: []engine.Part{apiServer.WaitFor(health.API(h))}}
}

// finishRestore does, once there is an API, what a restore of expired certificates had to leave undone.
func finishRestore(h *session.Host) engine.Work {
	return step.Do(step.Load(func(ctx context.Context) ([]engine.Resource, error) {
		files, err := h.Exec.ReadFiles(ctx, recovery.HeldPath(layout.ControllersPodPath), recovery.PendingV2KeysPath)
		if err != nil || files[0] == nil || files[1] == nil {
			return nil, err
		}
		guard := &step.Action{Summary: "protect the restored volumes from reuse", Do: func(ctx context.Context) error {
			return backup.GuardVolumes(ctx, h.Live)
		}}
		return slices.Concat(
			[]engine.Resource{guard},
			recovery.V2Keys(h.Live.EtcdMembers()[0].Etcd.Client, recovery.ParseV2Keys(files[1])),
			h.Exec.Place(recovery.Released(layout.ControllersPodPath), resource.Absent(recovery.PendingV2KeysPath)),
		), nil
	}))
}

func (p *renewalRound) controllers(name string) []engine.Step {
	return p.restarts(name, isMaster, func(h *session.Host) engine.Work {
		return step.Do(h.Want(resource.StaticPod{Component: layout.Controllers}).WaitFor(health.Controllers(h)))
	})
}

// kubelets approves CSRs too, for a kubelet whose certificates have been deleted.
func (p *renewalRound) kubelets() []engine.Step {
	watch := new(health.SharedWatch)
	return p.restarts("kubelet", isNode, func(h *session.Host) engine.Work {
		if !h.Found.IsNode() {
			return engine.Work{}
		}
		resources := h.Exec.Place(h.Kubelet())
		if p.hasExpired(h, pki.OfCluster, layout.CertificatesDir+"/kubelet-client-current.pem") {
			resources[0] = step.OnChange(resources[0], func(change *engine.Change) { change.Disruptive = false })
		}
		node := health.WatchJoiningNode(h, watch.ControlPlane(h.Live))
		for _, approval := range node.Joining() {
			resources = append(resources, step.PendingWhileRefused(approval))
		}
		return step.Do(step.Want(resources...).WaitFor(node.Joined()))
	})
}

func (p *renewalRound) nodesReady() []engine.Step {
	return p.layer("ready", isNode, func(h *session.Host) engine.Work {
		if !h.Found.IsNode() {
			return engine.Work{}
		}
		ready := func(ctx context.Context) error { return health.NodeIsReady(ctx, h) }
		return step.Do(step.Wait(&engine.Condition{What: "the node to be Ready", Timeout: 5 * time.Minute, Check: ready}))
	})
}
