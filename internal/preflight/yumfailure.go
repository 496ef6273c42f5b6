package preflight

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shiftctl/shiftctl/internal/cluster"
	"github.com/shiftctl/shiftctl/internal/remote"
	"github.com/shiftctl/shiftctl/internal/shell"
)

const yumProxyFix = "Check the proxy in " + yumConf + " or in the repository's file."

// yumFailures know the words of yum 3.4 and of dnf. The first that matches is the cause.
var yumFailures = []struct {
	words      *regexp.Regexp
	cause, fix string
}{
	{regexp.MustCompile(`(?i)resolve proxy`), "cannot resolve the proxy", yumProxyFix},
	{regexp.MustCompile(`(Error|code:?) 407|response 407`), "login rejected (407) by the proxy", yumProxyFix},
	{
		regexp.MustCompile(`(Error|code:) 40[13]`), "login rejected, or access denied",
		"Check the repository's user and password, client certificate or subscription.",
	},
	{regexp.MustCompile(`(Error|code:) 429`), "rate-limited (429)", "Wait, or use a mirror."},
	{regexp.MustCompile(`curl#(51|60|77)\b|Curl error \((51|60|77)\)`), "the server's certificate is not trusted",
		"Add the server's CA to " + cluster.SiteCAsSetting +
			", copy the CA to /etc/pki/ca-trust/source/anchors and run update-ca-trust, or set sslcacert for the repository."},
	{regexp.MustCompile(`(Error|code:) 404|curl#37\b|Curl error \(37\)`), "not found",
		"Correct the repository's baseurl, or disable the repository."},
	{regexp.MustCompile(`(?i)resolve host`), "cannot resolve its server",
		"Correct the repository's baseurl or the host's DNS, or disable the repository."},
	{regexp.MustCompile(`Timeout on|Curl error \(28\)`), "timed out",
		"Check that the host can reach the repository's server, or disable the repository."},
	{regexp.MustCompile(`curl#7\b|Curl error \(7\)`), "cannot connect", "Check the repository's server and any proxy in " +
		yumConf + ", or disable the repository."},
}

var (
	failedRepository = regexp.MustCompile(`(?:metadata for repo '|baseurl for repo: |repomd\.xml from |metalink for repository: ` +
		`|\(repomd\.xml\) for repository: )([-\w.]+\w)`)
	retiredMirror = regexp.MustCompile(`\bmirror(list)?\.centos\.org\b`)
	// telling matches the lines of evidence among yum's pages of advice.
	telling = regexp.MustCompile(`Errno|[Cc]url|Status code|Error|Cannot|Could not`)
)

// explainYum says why yum could not read its repositories.
func explainYum(result remote.Result, repositories []repository) error {
	said := string(result.Stdout) + string(result.Stderr)
	problem := Refusal(repoFix, "yum cannot read its repositories")
	var evidence []string
	for line := range strings.Lines(said) {
		if telling.MatchString(line) && !slices.Contains(evidence, line) {
			evidence = append(evidence, line)
		}
	}
	if problem.Details = shell.LastLines(strings.Join(evidence, "")); len(evidence) == 0 {
		problem.Details = shell.LastLines(said)
	}
	if result.TimedOut {
		problem.Cause = "yum timed out"
		problem.Fix = "Check for another yum process that holds the lock, or a repository that does not respond."
		return problem
	}
	var failed repository
	if names := failedRepository.FindAllStringSubmatch(said, -1); names != nil {
		// Earlier ones were optional.
		failed.id = names[len(names)-1][1]
		problem.Cause = "yum cannot read repository " + failed.id
		if i := slices.IndexFunc(repositories, func(r repository) bool { return r.id == failed.id }); i >= 0 {
			failed = repositories[i]
			problem.Cause += " (" + failed.file + ")"
		}
	}
	if failed.retired() {
		// yum stops at the first, and the operator would meet the others one run at a time.
		all := slices.DeleteFunc(slices.Clone(repositories), func(r repository) bool { return !r.retired() })
		problem.Cause += ": the CentOS mirrors no longer carry version 7"
		problem.Fix = "Point " + idsOf(all) + " at " + cluster.Vault("x86_64") + " or at a local copy."
		return problem
	}
	for _, known := range yumFailures {
		if known.words.MatchString(said) {
			problem.Cause, problem.Fix = problem.Cause+": "+known.cause, known.fix
			break
		}
	}
	return problem
}

func (r repository) retired() bool { return slices.ContainsFunc(r.sources, retiredMirror.MatchString) }
