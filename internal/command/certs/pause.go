package certs

import (
	"context"
	"fmt"
	"os"
	"slices"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/shiftctl/shiftctl/internal/expiry"
	"github.com/shiftctl/shiftctl/internal/kube"
	"github.com/shiftctl/shiftctl/internal/layout"
	"github.com/shiftctl/shiftctl/internal/pki"
	"github.com/shiftctl/shiftctl/internal/resource/api"
	"github.com/shiftctl/shiftctl/internal/session"
)

// A rotation stops between its stages, since the next one shuts out whoever has not followed the last.

func commandFor(stage pki.Stage) string {
	return "`shiftctl certs rotate-ca --phase " + stagePhases[stage] + "`"
}

// lastStage is the one at which this run ends.
func (w *renewer) lastStage(selection session.Selection) pki.Stage {
	if !selection.Named && !w.rotation.HasNoClients() {
		return max(pki.BothTrusted, w.rotation.Begun, w.rotation.Done)
	}
	last := w.rotation.Done
	for stage, phase := range stagePhases {
		if selection.HasPhase(phase) {
			last = max(last, stage)
		}
	}
	return last
}

// NextSteps says what the operator must do before the next stage.
func (r *Rotation) NextSteps(ctx context.Context, l *session.Live) []string {
	w := r.renewer
	done := w.lastStage(l.Selection)
	if done == pki.OldDropped {
		return []string{"The old CAs have been removed. Take a new backup: older backups contain the old keys."}
	}
	lines := []string{"The rotation is not finished, and the old CAs are still trusted. Before the next phase:"}
	for _, line := range slices.Concat(w.clientsToPrepare(done), w.podsToPrepare(ctx, l, done)) {
		lines = append(lines, "  "+line)
	}
	return append(lines, "Then run "+commandFor(done+1)+". To see this list again, run `shiftctl certs rotate-ca`.")
}

// warnOfUnprepared comes before the question whether to go on.
func (w *renewer) warnOfUnprepared(ctx context.Context, l *session.Live) error {
	if done := w.rotation.Done; done > pki.Unchanged && done < w.lastStage(l.Selection) && w.rotation.Begun <= done {
		for _, line := range slices.Concat(w.staleKubeconfigs(done), w.podsToPrepare(ctx, l, done)) {
			l.Notify(line)
		}
	}
	return ctx.Err()
}

func (w *renewer) clientsToPrepare(done pki.Stage) []string {
	switch {
	case !slices.Contains(w.rotation.CAs(), pki.OfCluster):
		return []string{"Add the new CA to any of your own programs that trust the old CA."}
	case done == pki.BothTrusted:
		return append([]string{
			"Copy the masters' " + pki.CABundle + " to every client outside the cluster: kubeconfigs, browsers, CI, and docker for the registry.",
			"The next phase immediately replaces the service account tokens in the kube-* and openshift-* projects. " +
				"Be ready to update any external client that uses them.",
		}, w.staleKubeconfigs(done)...)
	default:
		return append([]string{
			"Replace every copy of " + layout.AdminKubeconfig + ", and any other client certificate signed by the old CA.",
			"Give each external client of a service account its new token: `oc serviceaccounts get-token NAME`.",
		}, w.staleKubeconfigs(done)...)
	}
}

// staleKubeconfigs are those on the bastion that the next stage would shut out.
func (w *renewer) staleKubeconfigs(done pki.Stage) (lines []string) {
	for _, file := range clientcmd.NewDefaultClientConfigLoadingRules().Precedence {
		content, _ := os.ReadFile(file) // Most bastions have none.
		if w.renewal.Behind(content) || done == pki.Reissued && w.renewal.HasOldLeaf(content) {
			lines = append(lines, "Update "+file+" on this machine: it is not ready for the next phase.")
		}
	}
	return lines
}

// maxPodsNamed keeps the summary on one screen.
const maxPodsNamed = 20

func (w *renewer) podsToPrepare(ctx context.Context, l *session.Live, done pki.Stage) []string {
	pods, err := w.unreadyPods(ctx, l, done)
	switch {
	case err != nil:
		return []string{"The pods could not be checked: " + err.Error()}
	case len(pods) == 0:
		return []string{"No pods need to be restarted."}
	}
	lines := []string{
		"These pods started before the new CA was added. Restart them if they call the API or a service with a cluster-signed certificate:",
	}
	if done == pki.Reissued {
		lines = []string{
			"These pods have an old token or certificate. If they call the API or use a service serving certificate, " +
				"delete them so that their controllers recreate them:",
		}
	}
	for _, pod := range pods[:min(len(pods), maxPodsNamed)] {
		lines = append(lines, "  "+pod)
	}
	if len(pods) > maxPodsNamed {
		lines = append(lines, fmt.Sprintf("  and %d more", len(pods)-maxPodsNamed))
	}
	return lines
}

// unreadyPods have not read what the last stage has changed. Whether one needs it, only its owner knows.
func (w *renewer) unreadyPods(ctx context.Context, l *session.Live, done pki.Stage) (names []string, err error) {
	if !w.rotation.AffectsPods() {
		return nil, nil
	}
	changed, old, err := w.secretsAt(ctx, l, done)
	if err != nil {
		return nil, err
	}
	pods, err := l.API.Pods(ctx, kube.PodSelector{})
	nodes := nodesByName(l)
	for _, pod := range pods {
		h := nodes[pod.Spec.NodeName]
		if h == nil || pod.Ended() || pod.IsClustersOwn() {
			continue
		}
		outdated, err := api.FindOutdated(ctx, h.Exec, pod, api.SecretFiles(pod, func(ref kube.Ref) api.Data { return changed[ref] }))
		if err != nil {
			return nil, err
		}
		if outdated.Undelivered || len(outdated.Containers) > 0 ||
			slices.ContainsFunc(secretsOf(pod), func(ref kube.Ref) bool { return old[ref] }) {
			names = append(names, pod.Metadata.Namespace+"/"+pod.Metadata.Name)
		}
	}
	return names, err
}

// secretsAt gives the secrets that a stage has changed, and the tokens that the next one ends.
func (w *renewer) secretsAt(
	ctx context.Context, l *session.Live, done pki.Stage,
) (changed map[kube.Ref]api.Data, old map[kube.Ref]bool, err error) {
	changed, old = map[kube.Ref]api.Data{}, map[kube.Ref]bool{}
	kind := expiry.TokenType
	if done == pki.Reissued {
		kind = "kubernetes.io/tls"
	}
	var list kube.List[expiry.Secret]
	if err := l.API.ListByField(ctx, kube.Ref{Kind: "Secret"}, "type="+kind, &list); err != nil {
		return nil, nil, err
	}
	for _, secret := range list.Items {
		if secret.IsToken() || w.renewal.HasNewLeaf(secret.Data["tls.crt"]) {
			changed[secret.Ref()] = secret.Data
		}
	}
	if done == pki.Reissued && w.accounts != nil {
		var rewrites []api.RewriteObject
		rewrites, err = oldTokens(ctx, l.API, w.accounts)
		for _, rewrite := range rewrites {
			old[rewrite.Of] = true
		}
	}
	return changed, old, err
}
