package certs

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/addon/logging"
	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
	"github.com/shiftctl/shiftctl/internal/step"
)

// stageStampPath dates, by a node's own clock, the moment from which the APIs have served a stage. An add-on's API server
// reads the CAs of its clients from them as it starts, so no file of its pod shows that it is behind.
const stageStampPath = resource.StateDir + "/rotation-stage"

func (p *renewalRound) stampStage() []engine.Step {
	return p.layer("stamp", isNode, func(h *session.Host) engine.Work {
		content := fmt.Appendln(nil, stagePhases[p.to], pki.Fingerprint([]byte(p.rotation.Successions[0].New)))
		return h.Apply(resource.File{Path: stageStampPath, Mode: 0o600, Content: content})
	})
}

// restartContainers deletes no pod, since a pod may hold the only copy of its data.
func (p *renewalRound) restartContainers(l *session.Live) engine.Work {
	var restarts []*api.ContainerRestarts
	chosen := false
	choose := step.Load(func(ctx context.Context) (resources []engine.Resource, err error) {
		if !chosen {
			if restarts, err = p.containerRestarts(ctx, l); err != nil {
				return nil, step.PendingIfRefused(err)
			}
			chosen = true
		}
		for _, restart := range restarts {
			resources = append(resources, restart)
		}
		return resources, nil
	})
	return step.Do(choose.WaitFor(&engine.Condition{
		What: "the containers to restart", Timeout: logging.RecoveryTimeout + time.Duration(len(l.Spec.Hosts))*time.Minute, Reconverge: true,
		Check: func(ctx context.Context) error {
			var reasons []error
			for _, restart := range restarts {
				reasons = append(reasons, restart.Finished(ctx))
			}
			return errors.Join(reasons...)
		},
	}))
}

// nodesByName has the nodes that the run has reached, by their name in the API.
func nodesByName(l *session.Live) map[string]*session.Host {
	nodes := map[string]*session.Host{}
	for _, h := range l.Locked().Nodes() {
		if h.Found.Known {
			nodes[h.Facts.NodeName] = h
		}
	}
	return nodes
}

// podFiles knows which of the files that pods mount a pass has changed.
type podFiles struct {
	api *api.Client
	// behind are secrets that it has rewritten, and tokens is true if the accounts' tokens or their CAs change.
	behind []kube.Ref
	tokens bool
	// issued dates the service serving certificates. The controllers replace each in its last hour, or when they come back
	// after it, and restart nothing: the secret is then fine, and its pod still serves the expired one.
	issued map[kube.Ref]time.Time
	// changedOn has the masters whose files for etcd have changed, by node name.
	changedOn map[string]bool
}

func (f podFiles) mountsMasterFiles(pod kube.Pod) bool {
	return f.changedOn[pod.Spec.NodeName] && slices.ContainsFunc(pod.Spec.Volumes, func(v kube.Volume) bool {
		return v.HostPath != nil && v.HostPath.Path == pki.MasterDir
	})
}

func secretsOf(pod kube.Pod) (refs []kube.Ref) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			refs = append(refs, kube.Ref{Kind: "Secret", Namespace: pod.Metadata.Namespace, Name: volume.Secret.SecretName})
		}
	}
	return refs
}

// lags is true if the pod may not have read the secret as it is now.
func (f podFiles) lags(pod kube.Pod, secret kube.Ref) bool {
	return slices.Contains(f.behind, secret) || slices.ContainsFunc(pod.Status.ContainerStatuses, func(c kube.ContainerStatus) bool {
		return c.State.Running != nil && c.State.Running.StartedAt.Before(f.issued[secret])
	})
}

func (f podFiles) affect(pod kube.Pod) bool {
	// The control plane's own pods mount a master's directory too, and have had their turn.
	restartable := pod.Spec.RestartPolicy == "Always" && pod.Spec.NodeName != "" && !pod.Ended() && !pod.IsStatic()
	return restartable && (f.tokens && pod.IsClustersClient() || f.mountsMasterFiles(pod) ||
		slices.ContainsFunc(secretsOf(pod), func(ref kube.Ref) bool { return f.lags(pod, ref) }))
}

// of reads the secrets afresh, since an operator may be at work on them too.
func (f podFiles) of(ctx context.Context, pod kube.Pod) (files []api.MountedFile, _ error) {
	changed := map[kube.Ref]api.Data{}
	for _, ref := range secretsOf(pod) {
		var secret expiry.Secret
		if err := f.api.Get(ctx, ref, &secret); err != nil && !kube.IsNotFound(err) {
			return nil, api.Unobservable(err)
		}
		if f.tokens && secret.IsToken() || f.lags(pod, ref) {
			changed[ref] = secret.Data
		}
	}
	if f.mountsMasterFiles(pod) {
		files = []api.MountedFile{{Path: pki.EtcdClient.Cert()}, {Path: pki.MasterEtcdCA}}
	}
	if f.tokens && pod.IsClustersClient() {
		files = append(files, api.MountedFile{Path: stageStampPath})
	}
	return append(files, api.SecretFiles(pod, func(ref kube.Ref) api.Data { return changed[ref] })...), nil
}

func (p *renewalRound) changedFiles(ctx context.Context, l *session.Live) (f podFiles, err error) {
	f = podFiles{api: l.API, changedOn: map[string]bool{}, issued: map[kube.Ref]time.Time{}, tokens: p.rotation.AffectsPods()}
	for _, h := range l.Masters() {
		if f.changedOn[h.Facts.NodeName], err = h.Exec.RestartPending(ctx, masterFileMounts); err != nil {
			return f, err
		}
	}
	secrets, err := expiry.Secrets(ctx, l.API)
	for _, secret := range secrets {
		if secret.Metadata.Annotations[api.PodsBehindAnnotation] != "" {
			f.behind = append(f.behind, secret.Ref())
		}
		if slices.Contains(p.parts, secret.Part()) {
			f.issued[secret.Ref()] = secret.ServingSince()
		}
	}
	return f, err
}

func (p *renewalRound) containerRestarts(ctx context.Context, l *session.Live) ([]*api.ContainerRestarts, error) {
	files, err := p.changedFiles(ctx, l)
	if err != nil {
		return nil, err
	}
	pods, err := l.API.Pods(ctx, kube.PodSelector{})
	nodes := nodesByName(l)
	byProject := map[string]*api.ContainerRestarts{}
	canSpare := func(ctx context.Context, pod kube.Pod) error { return logging.Shards(l).CanSpare(ctx, l, pod) }
	p.unreached = nil
	for _, pod := range slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !files.affect(pod) }) {
		project, h := pod.Metadata.Namespace, nodes[pod.Spec.NodeName]
		if h == nil {
			p.unreached = append(p.unreached, secretsOf(pod)...)
			l.Notify(fmt.Sprintf("the pod %s/%s keeps its old certificates until you also renew the node %s",
				project, pod.Metadata.Name, pod.Spec.NodeName))
			continue
		}
		if byProject[project] == nil {
			byProject[project] = &api.ContainerRestarts{API: l.API, Namespace: project, Files: files.of, Spare: canSpare}
		}
		byProject[project].Pods = append(byProject[project].Pods, api.PodOnHost{Pod: pod, On: h.Exec})
	}
	return slices.SortedFunc(maps.Values(byProject), func(a, b *api.ContainerRestarts) int {
		return strings.Compare(a.Namespace, b.Namespace)
	}), err
}

// clearPending removes the marks of pending restarts, but for those of pods on nodes that the run has not reached.
func (p *renewalRound) clearPending(ctx context.Context, l *session.Live) (resources []engine.Resource, _ error) {
	files, err := p.changedFiles(ctx, l)
	for _, ref := range files.behind {
		if !slices.Contains(p.unreached, ref) {
			resources = append(resources, api.NoAnnotation{API: l.API, On: ref, Key: api.PodsBehindAnnotation})
		}
	}
	for _, h := range l.Masters() {
		resources = append(resources, h.Exec.Place(h.Exec.ClearRestart(masterFileMounts))...)
	}
	return resources, step.PendingIfRefused(err)
}
