package phases

import (
	"context"
	"fmt"
	"os"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource"
)

// A rotation stops between its stages, since the next one shuts out whoever has not followed the last.

func commandFor(stage pki.Stage) string {
	return "`shiftctl certs rotate-ca --phase " + rotationPhases[stage-1].name + "`"
}

// lastStage is the one at which this run ends.
func (w *renewer) lastStage() (last pki.Stage) {
	if !w.selection.named && !w.rotation.HasNoClients() {
		return max(pki.BothTrusted, w.rotation.Begun, w.rotation.Done)
	}
	for _, phase := range rotationPhases {
		if w.selection.without[phase.name] == "" {
			last = phase.to
		}
	}
	return max(last, w.rotation.Done)
}

func (p *pass) awaitsOperator() string {
	if p.to > p.lastStage() {
		return "waits for " + commandFor(p.to)
	}
	return ""
}

// nextInRotation ends the summary.
func (w *renewer) nextInRotation(ctx context.Context) []string {
	done := w.lastStage()
	if done == pki.OldDropped {
		return []string{"The old CAs are gone. Take a new backup: the older ones have the old keys."}
	}
	lines := []string{"The rotation is not finished, and the old CAs are still trusted. Before the next phase:"}
	for _, line := range slices.Concat(w.clientsToPrepare(done), w.podsToPrepare(ctx, done)) {
		lines = append(lines, "  "+line)
	}
	return append(lines, "Then run "+commandFor(done+1)+". To see this list again, run `shiftctl certs rotate-ca`.")
}

// noticeUnready comes before the question whether to go on.
func (w *renewer) noticeUnready(ctx context.Context) error {
	if done := w.rotation.Done; done > pki.Unchanged && done < w.lastStage() && w.rotation.Begun <= done {
		for _, line := range slices.Concat(w.staleKubeconfigs(done), w.podsToPrepare(ctx, done)) {
			engine.Notify(ctx, line)
		}
	}
	return ctx.Err()
}

func (w *renewer) clientsToPrepare(done pki.Stage) []string {
	switch {
	case !slices.Contains(w.rotation.CAs(), pki.OfCluster):
		return []string{"Give the new CA to any program of your own that trusts the old one."}
	case done == pki.BothTrusted:
		return append([]string{
			"Give the masters' " + pki.CABundle + " to every client outside the cluster: kubeconfigs, browsers, CI, and docker for the registry.",
			"The next phase replaces the tokens in the projects kube-* and openshift-* at once. Be ready to give new ones to any outside user of those.",
		}, w.staleKubeconfigs(done)...)
	default:
		return append([]string{
			"Replace every copy of " + adminKubeconfigPath + ", and any other client certificate of the old CA.",
			"Give each outside user of a service account its new token: `oc serviceaccounts get-token NAME`.",
		}, w.staleKubeconfigs(done)...)
	}
}

// staleKubeconfigs are those on the bastion that the next stage would shut out.
func (w *renewer) staleKubeconfigs(done pki.Stage) (lines []string) {
	for _, file := range clientcmd.NewDefaultClientConfigLoadingRules().Precedence {
		content, _ := os.ReadFile(file) // Most bastions have none.
		if w.renewal.Behind(content) || done == pki.Reissued && w.renewal.HasOldLeaf(content) {
			lines = append(lines, "Not ready: "+file+" on this machine.")
		}
	}
	return lines
}

// mostPodsNamed keeps the summary on one screen.
const mostPodsNamed = 20

func (w *renewer) podsToPrepare(ctx context.Context, done pki.Stage) []string {
	pods, err := w.unreadyPods(ctx, done)
	switch {
	case err != nil:
		return []string{"The pods could not be checked: " + err.Error()}
	case len(pods) == 0:
		return []string{"Every pod is ready."}
	}
	lines := []string{"Restart these pods if they call the API or a service with a certificate of the cluster's. They started before the new CA:"}
	if done == pki.Reissued {
		lines = []string{"Delete these pods, for their controllers to make again, if they call the API or serve with a service's certificate. They have an old token or certificate:"}
	}
	for _, pod := range pods[:min(len(pods), mostPodsNamed)] {
		lines = append(lines, "  "+pod)
	}
	if len(pods) > mostPodsNamed {
		lines = append(lines, fmt.Sprintf("  and %d more, which are as old", len(pods)-mostPodsNamed))
	}
	return lines
}

// unreadyPods have not read what the last stage has changed. Whether one needs it, only its owner knows.
func (w *renewer) unreadyPods(ctx context.Context, done pki.Stage) (names []string, err error) {
	if !w.rotation.AffectsPods() {
		return nil, nil
	}
	changed, old, err := w.secretsAt(ctx, done)
	if err != nil {
		return nil, err
	}
	pods, err := w.api.Pods(ctx, kube.PodSelector{})
	nodes := w.nodeSites()
	for _, pod := range pods {
		s := nodes[pod.Spec.NodeName]
		if s == nil || pod.Ended() || pod.IsClustersOwn() {
			continue
		}
		outdated, err := s.on.Outdated(ctx, pod, resource.SecretFiles(pod, func(ref kube.Ref) resource.Data { return changed[ref] }))
		if err != nil {
			return nil, err
		}
		if outdated.Undelivered || len(outdated.Containers) > 0 || slices.ContainsFunc(secretsOf(pod), func(ref kube.Ref) bool { return old[ref] }) {
			names = append(names, pod.Metadata.Namespace+"/"+pod.Metadata.Name)
		}
	}
	return names, err
}

// secretsAt gives the secrets that a stage has changed, and the tokens that the next one ends.
func (w *renewer) secretsAt(ctx context.Context, done pki.Stage) (changed map[kube.Ref]resource.Data, old map[kube.Ref]bool, err error) {
	changed, old = map[kube.Ref]resource.Data{}, map[kube.Ref]bool{}
	kind := expiry.TokenType
	if done == pki.Reissued {
		kind = "kubernetes.io/tls"
	}
	var list kube.List[expiry.Secret]
	if err := w.api.ListByField(ctx, kube.Ref{Kind: "Secret"}, "type="+kind, &list); err != nil {
		return nil, nil, err
	}
	for _, secret := range list.Items {
		if secret.IsToken() || w.renewal.HasNewLeaf(secret.Data["tls.crt"]) {
			changed[secret.Ref()] = secret.Data
		}
	}
	if done == pki.Reissued && w.accounts != nil {
		var rewrites []resource.RewriteObject
		rewrites, err = oldTokens(ctx, w.api, w.accounts)
		for _, rewrite := range rewrites {
			old[rewrite.Of] = true
		}
	}
	return changed, old, err
}
