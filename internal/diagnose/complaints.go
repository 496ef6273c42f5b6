package diagnose

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/shiftctl/shiftctl/internal/engine"
	"github.com/shiftctl/shiftctl/internal/excerpt"
	"github.com/shiftctl/shiftctl/internal/shell"
)

// complaints are what the kubelet has said of a pod during the wait.
type complaints struct {
	// manifest is about the file as it is now.
	manifest string
	// failures are attempts to admit the pod, or to make its sandbox or container.
	failures []string
	// latest may also be a pause or a timeout.
	latest string
}

var (
	ofManifest = regexp.MustCompile(`[Cc]an't process (config|manifest) file`)
	admission  = regexp.MustCompile(`Failed to admit pod|Predicate failed on Pod`)
	pulling    = regexp.MustCompile(`ErrImagePull|InvalidImageName|ErrImageNeverPull|failed pulling image`)
)

func (p *StaticPod) readComplaints(ctx context.Context) (complaints, error) {
	var said complaints
	written, err := p.Host.Run(ctx, `[ ! -e "$1" ] || date -r "$1" +@%s`, p.Manifest)
	if err != nil {
		return said, err
	}
	// The kubelet reads its manifests every 20 seconds, and when one is written.
	log, err := p.Host.Journal(ctx, shell.JournalQuery{
		Unit: p.Kubelet, Within: 45 * time.Second, NotBefore: strings.TrimSpace(written),
		Pattern: ofManifest.String() + ".*" + regexp.QuoteMeta(p.Manifest),
	})
	if err != nil {
		return said, err
	}
	said.manifest = strings.Join(excerpt.Last(log, 1), "")
	log, err = p.seen.journal.read(ctx, p.Host, p.Kubelet, "(Error syncing pod|"+admission.String()+").*master-"+p.Component+"-")
	for _, line := range excerpt.Last(log, 300) {
		said.latest = line
		if !strings.Contains(line, "BackOff") && !overloaded.MatchString(line) {
			said.failures = append(said.failures, line)
		}
	}
	return said, err
}

func (p *StaticPod) evaluateComplaints() error {
	seen := &p.seen
	if line := seen.complaints.manifest; line != "" {
		return seen.rejected.Evaluate(&engine.Problem{
			Cause: "the kubelet rejects the manifest " + p.Manifest, Details: []string{line},
			Fix: "Fix the manifest, or delete it and run `shiftctl install` to recreate it.",
		}, settled)
	}
	failures := seen.complaints.failures
	if len(failures) == 0 {
		seen.rejected.Reset()
		return nil
	}
	line := failures[len(failures)-1]
	problem := &engine.Problem{
		Cause: "the kubelet cannot start the container " + p.Component, Details: []string{line}, Fix: seeJournal(p.Kubelet),
	}
	switch {
	case admission.MatchString(line):
		// It says so once, and does not try again.
		problem.Cause = "the kubelet refuses to admit the pod master-" + p.Component
		return seen.rejected.Evaluate(problem, lasting)
	case pulling.MatchString(line):
		problem.Cause = "the kubelet cannot pull an image of the pod master-" + p.Component
		problem.Fix = "Check the image name, and that the host can reach the registry."
		if seen.failures.fresh() > 0 && refusedPull.MatchString(line) {
			return engine.Permanent(problem)
		}
	case strings.Contains(line, "CreatePodSandbox"):
		problem.Cause = "the kubelet cannot create the sandbox for the pod master-" + p.Component
	case len(seen.exited) > 0 && !seen.failures.spans(retried):
		// A container that exits at once can trip the kubelet up, and its own words say more.
		return nil
	}
	return finalIf(seen.failures.spans(retried), problem)
}
