package phases

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// stageStampPath dates, by a node's own clock, the moment from which the APIs have served a stage. An add-on's API server
// reads the CAs of its clients from them as it starts, so no file of its pod shows that it is behind.
const stageStampPath = resource.StateDir + "/rotation-stage"

func (p *pass) stampStage() []engine.Step {
	return p.layer("stamp", nodeHost, func(s *site) engine.Step {
		return engine.Step{Want: func(context.Context) ([]engine.Resource, error) {
			content := fmt.Appendln(nil, p.phase, pki.Fingerprint([]byte(p.rotation.Successions[0].New)))
			return s.on.Place(resource.File{Path: stageStampPath, Mode: 0o600, Content: content}), nil
		}}
	})
}

// podStep restarts containers and deletes no pod, since a pod may hold the only copy of its data.
func (p *pass) podStep() engine.Step {
	var restarts []*resource.ContainerRestarts
	var chosen bool
	return engine.Step{
		Name: "pods",
		// The preview sees only pods that an earlier run owes, so its choice is not kept.
		Inspect: func(context.Context) error { chosen = false; return nil },
		Want: func(ctx context.Context) (resources []engine.Resource, err error) {
			if !chosen {
				if restarts, err = p.containerRestarts(ctx); err != nil {
					return nil, onceAccepted(err)
				}
				chosen = true
			}
			for _, restart := range restarts {
				resources = append(resources, restart)
			}
			return resources, nil
		},
		Until: &engine.Condition{
			What: "the containers to restart", Timeout: shardsTime + time.Duration(len(p.planned.Hosts))*time.Minute, Reconverge: true,
			Holds: func(ctx context.Context) error {
				var reasons []error
				for _, restart := range restarts {
					reasons = append(reasons, restart.Finished(ctx))
				}
				return errors.Join(reasons...)
			},
		},
	}
}

// nodeSites are the nodes that the run has reached, by their name in the API.
func (r *run) nodeSites() map[string]*site {
	sites := map[string]*site{}
	for _, s := range r.visited(func(s *site) bool { return s.IsNode && s.found.Known }) {
		sites[s.Facts.NodeName] = s
	}
	return sites
}

// podsFiles knows which of the files that pods mount a pass has changed.
type podsFiles struct {
	api *resource.API
	// behind are secrets that it has rewritten, and tokens is true if the accounts' tokens or their CAs change.
	behind []kube.Ref
	tokens bool
	// lending are the masters whose files for etcd have changed, by node name.
	lending map[string]bool
}

func (f podsFiles) borrows(pod kube.Pod) bool {
	return f.lending[pod.Spec.NodeName] && slices.ContainsFunc(pod.Spec.Volumes, func(v kube.Volume) bool { return v.HostPath != nil && v.HostPath.Path == pki.MasterDir })
}

func secretsOf(pod kube.Pod) (refs []kube.Ref) {
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret != nil {
			refs = append(refs, kube.Ref{Kind: "Secret", Namespace: pod.Metadata.Namespace, Name: volume.Secret.SecretName})
		}
	}
	return refs
}

func (f podsFiles) concern(pod kube.Pod) bool {
	// The control plane's own pods mount a master's folder too, and have had their turn.
	restartable := pod.Spec.RestartPolicy == "Always" && pod.Spec.NodeName != "" && !pod.Ended() && !pod.IsStatic()
	return restartable && (f.tokens && pod.IsClustersClient() || f.borrows(pod) || slices.ContainsFunc(secretsOf(pod), func(ref kube.Ref) bool { return slices.Contains(f.behind, ref) }))
}

// of reads the secrets afresh, since an operator may be at work on them too.
func (f podsFiles) of(ctx context.Context, pod kube.Pod) (files []resource.MountedFile, _ error) {
	changed := map[kube.Ref]resource.Data{}
	for _, ref := range secretsOf(pod) {
		var secret expiry.Secret
		if err := f.api.Get(ctx, ref, &secret); err != nil && !kube.IsNotFound(err) {
			return nil, resource.Unobservable(err)
		}
		if f.tokens && secret.IsToken() || slices.Contains(f.behind, ref) {
			changed[ref] = secret.Data
		}
	}
	if f.borrows(pod) {
		files = []resource.MountedFile{{Path: pki.EtcdClient.Cert()}, {Path: pki.MasterEtcdCA}}
	}
	if f.tokens && pod.IsClustersClient() {
		files = append(files, resource.MountedFile{Path: stageStampPath})
	}
	return append(files, resource.SecretFiles(pod, func(ref kube.Ref) resource.Data { return changed[ref] })...), nil
}

func (p *pass) changedFiles(ctx context.Context) (f podsFiles, err error) {
	f = podsFiles{api: p.api, lending: map[string]bool{}, tokens: p.rotation.AffectsPods()}
	for _, s := range p.masters() {
		if f.lending[s.Facts.NodeName], err = s.on.RestartOwed(ctx, borrowers); err != nil {
			return f, err
		}
	}
	secrets, err := expiry.Secrets(ctx, p.api)
	for _, secret := range secrets {
		if secret.Metadata.Annotations[resource.PodsBehindAnnotation] != "" {
			f.behind = append(f.behind, secret.Ref())
		}
	}
	return f, err
}

func (p *pass) containerRestarts(ctx context.Context) ([]*resource.ContainerRestarts, error) {
	files, err := p.changedFiles(ctx)
	if err != nil {
		return nil, err
	}
	pods, err := p.api.Pods(ctx, kube.PodSelector{})
	nodes, byProject := p.nodeSites(), map[string]*resource.ContainerRestarts{}
	p.unreached = nil
	for _, pod := range slices.DeleteFunc(pods, func(pod kube.Pod) bool { return !files.concern(pod) }) {
		project, s := pod.Metadata.Namespace, nodes[pod.Spec.NodeName]
		if s == nil {
			p.unreached = append(p.unreached, secretsOf(pod)...)
			engine.Notify(ctx, fmt.Sprintf("the pod %s/%s keeps its old certificates until %s is renewed too", project, pod.Metadata.Name, pod.Spec.NodeName))
			continue
		}
		if byProject[project] == nil {
			byProject[project] = &resource.ContainerRestarts{API: p.api, Namespace: project, Files: files.of, Spare: p.elasticsearchSpares}
		}
		byProject[project].Pods = append(byProject[project].Pods, resource.PodOnHost{Pod: pod, On: s.on})
	}
	return slices.SortedFunc(maps.Values(byProject), func(a, b *resource.ContainerRestarts) int { return strings.Compare(a.Namespace, b.Namespace) }), err
}

// paidDebts leaves those of pods on nodes that the run has not reached.
func (p *pass) paidDebts(ctx context.Context) (resources []engine.Resource, _ error) {
	files, err := p.changedFiles(ctx)
	for _, ref := range files.behind {
		if !slices.Contains(p.unreached, ref) {
			resources = append(resources, resource.NoAnnotation{API: p.api, On: ref, Key: resource.PodsBehindAnnotation})
		}
	}
	for _, s := range p.masters() {
		resources = append(resources, s.on.Place(s.on.ClearRestart(borrowers))...)
	}
	return resources, onceAccepted(err)
}
